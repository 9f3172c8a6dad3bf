package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/edgefeed/edgefeed/loader/refit"
)

const refitFeatures = 32

var refitFamily = family{
	name: "refit",
	usage: `ROWSxTREESxLEAVES
Routes rows of 32 normal features on the host, and refits a regression to them.`,
	onCPU: []string{"1000000x100x63"},
	onGPU: []string{"1000000x100x63"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var rows, trees, leaves int
		_, ok := parseParams(params, "%dx%dx%d", []any{&rows, &trees, &leaves})
		return func(env *Env) (*Workload, error) {
			model, err := randomModel(env, trees, leaves)
			if err != nil {
				return nil, err
			}
			data := refit.Rows{Features: randomNormals(env, rows*refitFeatures), Labels: randomFloats(env, rows)}
			return repeating(rows, "rows", func() {}, func(ctx context.Context, _ int64) error {
				_, err := refit.Refit(ctx, model, data, refit.Config{Device: env.Device, Workers: env.Workers})
				return err
			}), nil
		}, ok && fits(rows, refitFeatures) && fits(trees, leaves, 1<<8)
	},
}

var leafSumsFamily = family{
	name: "leafsums",
	usage: `ROWSxLEAVES
Exact sums of gradients and hessians that are on the device, by int32 leaf.`,
	onCPU: []string{"4194304x255"},
	onGPU: []string{"33554432x31", "33554432x255", "33554432x2048"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var rows, leaves int
		_, ok := parseParams(params, "%dx%d", []any{&rows, &leaves})
		return func(env *Env) (*Workload, error) { return prepareLeafSums(env, rows, leaves) }, ok && fits(rows) && fits(leaves)
	},
}

func prepareLeafSums(env *Env, rows, count int) (*Workload, error) {
	r := newResources(env)
	leaves, gradients, hessians := randomBelow[int32](env, rows, uint64(count), 0), randomNormals(env, rows), randomFloats(env, rows)
	deviceLeaves, deviceGradients, deviceHessians := upload(&r, leaves), upload(&r, gradients), upload(&r, hessians)
	sums, err := refit.NewSums(count, refit.Options{Device: env.Device, Workers: env.Workers})
	r.own(sums, err)
	return r.settle(repeating(rows, "rows", r.close, func(context.Context, int64) error {
		if r.gpu == nil {
			return sums.Add(leaves, gradients, hessians)
		}
		return sums.AddOnDevice(deviceLeaves, deviceGradients, deviceHessians, 0)
	}))
}

// randomModel returns trees that grow where the rows are, as LightGBM's do, so that normal
// rows take long paths.
func randomModel(env *Env, trees, leaves int) (*refit.Model, error) {
	var text strings.Builder
	list := func(key string, values any) {
		fmt.Fprintf(&text, "%s=%s\n", key, strings.Trim(fmt.Sprint(values), "[]"))
	}
	fmt.Fprintf(&text, "tree\nnum_tree_per_iteration=1\nobjective=regression\nmax_feature_idx=%d\nfeature_names=", refitFeatures-1)
	for feature := range refitFeatures {
		fmt.Fprint(&text, "Column_", feature, " ")
	}
	random, splits := rand.New(rand.NewPCG(env.Seed, 0)), leaves-1
	for tree := range trees {
		features, thresholds := make([]int, splits), make([]float64, splits)
		// children has each split's left ones, its right ones, and then the root.
		children := append(make([]int, 2*splits), ^0)
		for split := range splits {
			link := &children[2*splits]
			for *link >= 0 {
				goesRight := int(math.Float64bits(thresholds[*link]-random.NormFloat64()) >> 63)
				link = &children[goesRight*splits+*link]
			}
			features[split], thresholds[split] = random.IntN(refitFeatures), random.NormFloat64()
			children[split], children[splits+split], *link = *link, ^(split + 1), split
		}
		fmt.Fprintf(&text, "\nTree=%d\nnum_leaves=%d\nshrinkage=0.1\n", tree, leaves)
		list("split_feature", features)
		list("threshold", thresholds)
		list("decision_type", make([]int, splits))
		list("left_child", children[:splits])
		list("right_child", children[splits:2*splits])
		list("leaf_value", make([]int, leaves))
	}
	return refit.ReadModel(strings.NewReader(text.String() + "end of trees\n"))
}
