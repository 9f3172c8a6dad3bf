package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/loader/refit"
)

const shopping = "price,shop,cost,name\n3,2,1,a\n1.5,0,2,b\n-1,,1,c\n9,1,0,d\n"

func TestSketchPrintsCuts(t *testing.T) {
	args := []string{"sketch", writeFile(t, "rows.csv", shopping), "--bins", "4", "--columns", "price,1", "--weight", "cost", "--missing", "-1", "--categorical", "shop"}
	if got := succeed(t, args...); got != "price\t3\t6.00001\nshop\t0\t1\t2\n" {
		t.Errorf("got %q", got)
	}
	var report struct {
		Features []struct {
			Name    string
			Cuts    []float64
			LeftOut int `json:"left_out"`
		}
	}
	st.Check(json.Unmarshal([]byte(succeed(t, append(args, "--json")...)), &report))
	if got := fmt.Sprint(report.Features); got != "[{price [3 6.00001] 2} {shop [0 1 2] 2}]" {
		t.Errorf("got %s", got)
	}
	if got := succeed(t, "sketch", writeFile(t, "rows.csv", "x\n3e38\n"), "--json"); !json.Valid([]byte(got)) || !strings.Contains(got, `["Inf"]`) {
		t.Errorf("a huge value gives %s", got)
	}
}

func TestSketchSavesAndMerges(t *testing.T) {
	saved, later := filepath.Join(t.TempDir(), "saved"), writeFile(t, "later.csv", "x\n2\n")
	succeed(t, "sketch", writeFile(t, "rows.csv", "x\n1\n3\n"), "--save", saved)
	if got := succeed(t, "sketch", later, "--merge", saved); got != "x\t2\t3\t6.00001\n" {
		t.Errorf("got %q", got)
	}
	edgefeed(t, "sketch", later, "--merge", saved, "--bins", "8").fails(t, 1, saved, "256 bins")
	succeed(t, "sketch", writeFile(t, "rows.csv", "x,y\n1,2\n"), "--save", saved)
	edgefeed(t, "sketch", writeFile(t, "rows.csv", "y,x\n2,1\n"), "--merge", saved).fails(t, 1, `"x" where this one has "y"`)
}

func TestSketchNamesWhatIsWrong(t *testing.T) {
	path := writeFile(t, "rows.csv", shopping)
	edgefeed(t, "sketch", path).fails(t, 1, "rows.csv:2", `"name"`, "--columns")
	edgefeed(t, "sketch", path, "--columns", "price", "--categorical", "price").fails(t, 1, "rows.csv:3", `"price" is 1.5`)
	edgefeed(t, "sketch", path, "--columns", "cost", "--weight", "price").fails(t, 1, "rows.csv:4", `"price"`, "negative")
	edgefeed(t, "sketch", path, "--columns", "cost", "--weight", "shop").fails(t, 1, "rows.csv:4", `"shop"`)
	edgefeed(t, "sketch", path, "--columns", "size").fails(t, 1, `no column "size"`)
	edgefeed(t, "sketch", writeFile(t, "rows.csv", "x,y\n1,2\n3,-inf\n")).fails(t, 1, "rows.csv:3", `"y"`, "finite")
	edgefeed(t, "sketch", writeFile(t, "rows.csv", "x,y\n"), "--header").fails(t, 1, "no rows")
	edgefeed(t, "sketch", path, "--columns", "cost", "--categorical", "shop").fails(t, 2, "not among")
	edgefeed(t, "sketch", path, "--bins", "1").fails(t, 2, "--bins")
}

const refitCases = "../../loader/refit/testdata/lightgbm"

func leavesOf(path string) (values []float64) {
	model := st.Must(refit.ReadModel(bytes.NewReader(st.Stored(path))))
	for tree := range model.Trees() {
		values = append(values, model.Tree(tree).Values...)
	}
	return values
}

func sameLeaves(path, other string) bool {
	return slices.EqualFunc(leavesOf(path), leavesOf(other), func(a, b float64) bool { return st.Near(a, b, 1e-9) })
}

func TestRefitMatchesLightGBM(t *testing.T) {
	for _, folder := range st.Must(os.ReadDir(refitCases)) {
		in := func(name string) string { return filepath.Join(refitCases, folder.Name(), name) }
		out, header := filepath.Join(t.TempDir(), "out.txt"), string(st.Stored(in("data.csv")))
		args := []string{"refit", in("model_before.txt"), in("data.csv"), "--label", "label", "-o", out}
		if decay := st.ReadJSON[map[string]any](in("case.json"))["decay_rate"]; decay != 0.9 {
			args = append(args, "--decay", fmt.Sprint(decay))
		}
		for column, flag := range map[string]string{"weight": "--weight", "init0": "--init-score"} {
			if strings.Contains(header, column) {
				args = append(args, flag, column)
			}
		}
		if succeed(t, args...); !sameLeaves(out, in("model_after.txt")) {
			t.Errorf("%s: the leaves are not LightGBM's", folder.Name())
		}
	}
}

// townModel sends the towns Bergen and 7 to its first leaf.
const townModel = `tree
num_tree_per_iteration=1
max_feature_idx=1
objective=regression
feature_names=age home_town

Tree=0
num_leaves=2
split_feature=1
threshold=0
decision_type=1
left_child=-1
right_child=-2
leaf_value=10 20
cat_boundaries=0 1
cat_threshold=6
shrinkage=1

end of trees

parameters:
[categorical_feature: 1]
end of parameters

pandas_categorical:[["Oslo", "Bergen", 7]]
`

func TestRefitFindsNamedFeaturesAndPandasCategories(t *testing.T) {
	for _, header := range []string{"id,home town,y,age", "ID,Home Town,Y,AGE", "Home_Town,home_town,y,age"} {
		model := writeFile(t, "model.txt", townModel)
		rows := writeFile(t, "rows.csv", header+"\na,Bergen,1,30\nb,7.0,3,\nc,Oslo,10,1\nd,Paris,20,1\ne,,60,1\n")
		succeed(t, "refit", model, rows, "--label", "y", "--decay", "0", "-o", model)
		if got := fmt.Sprintf("%.6f", leavesOf(model)); got != "[2.000000 30.000000]" {
			t.Errorf("under %s the leaves are %s", header, got)
		}
	}
}

func TestAFailedRefitNamesTheCauseAndWritesNothing(t *testing.T) {
	out, model := filepath.Join(t.TempDir(), "out.txt"), writeFile(t, "model.txt", townModel)
	try := func(model, rows string, flags ...string) result {
		return edgefeed(t, append([]string{"refit", model, writeFile(t, "rows.csv", rows), "--label", "y", "-o", out}, flags...)...)
	}
	const rows = "y,w,age,home_town\n1,1,2,Oslo\n1,-1,2,Oslo\n"
	unnamed := writeFile(t, "unnamed.txt", strings.Replace(townModel, "age home_town", "Column_0 Column_1", 1))
	try(model, rows, "--weight", "w").fails(t, 1, "rows.csv:3", "weight")
	try(model, "y,age\n1,2\n").fails(t, 1, `"home_town"`)
	try(model, "y,age,home_town\n1,2,Oslo\n,2,Oslo\n").fails(t, 1, "rows.csv:3", `"y"`)
	try(unnamed, rows).fails(t, 1, "2 features", "--ignore")
	try(writeFile(t, "poisson.txt", strings.Replace(townModel, "regression", "poisson", 1)), rows).fails(t, 1, `"poisson"`)
	try(model, rows, "--decay", "1.5").fails(t, 2, "--decay")
	try(model, rows, "--init-score", "w,age").fails(t, 2, "--init-score")
	if left := st.Must(os.ReadDir(filepath.Dir(out))); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	try(unnamed, rows, "--ignore", "w").fails(t, 0, `in order, from "age" to "home_town"`)
}

// With "write" it saves each case's input, and otherwise checks its output.
const reduceWithNumPy = `
import sys, numpy as np
x = np.arange(24).reshape(2, 3, 4) - 7
cases = dict(
    plain=(x.astype("f4"), x.sum((0, -1)).astype("f4")),
    fortran=(np.asfortranarray(x.astype(">f8")), x.mean(0)),
    whole=(x.astype("f2"), np.float16(16)),
    none=(x.astype("i4"), x * x),
    bytes=(x.astype("u1"), x.astype("u1").astype(int).sum(1, keepdims=True, initial=5)),
    shorts=(x.astype("i2"), x.max(0).astype("i8")),
    flags=(x > 0, (x > 0).all(-1)),
    scalar=(np.float32(-3), np.float64(3)),
    empty=(np.zeros((0, 2)), np.ones(2)),
    bfloat16=((x.astype("f4").view("u4") >> 16).astype("u2"), x.min(2).astype("f4")))
for name, (given, want) in cases.items():
    if sys.argv[1] == "write":
        np.save(name, given)
    else:
        np.testing.assert_array_equal(np.load(name + ".out"), want, name, strict=True)
`

func TestReduceMatchesNumPy(t *testing.T) {
	python := shareddata.Python(t, "numpy")
	t.Chdir(t.TempDir())
	numPy := func(step string) {
		if output, err := exec.CommandContext(t.Context(), python, "-c", reduceWithNumPy, step).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	numPy("write")
	for name, flags := range map[string]string{
		"plain": "--op sum --axes=0,-1", "fortran": "--op mean --axes=0", "whole": "--op max", "none": "--op sum_squares --axes=",
		"bytes": "--axes=1 --keep-dims --initial 5", "flags": "--op all --axes=-1", "scalar": "--transform abs --type float64",
		"shorts": "--op max --axes=0", "empty": "--op prod --axes=0", "bfloat16": "--bfloat16 --op min --axes=2 --type float32",
	} {
		succeed(t, append([]string{"reduce", name + ".npy", "-o", name + ".out"}, strings.Fields(flags)...)...)
	}
	numPy("check")

	edgefeed(t, "reduce", "fortran.npy", "--axes=3", "-o", "bad").fails(t, 1, "[2 3 4] has no axis 3")
	edgefeed(t, "reduce", "empty.npy", "--op", "min", "-o", "bad").fails(t, 1, "initial")
	edgefeed(t, "reduce", "plain.npy", "--bfloat16", "-o", "bad").fails(t, 1, "uint16")
	edgefeed(t, "reduce", writeFile(t, "x.npy", "1,2\n"), "-o", "bad").fails(t, 1, "x.npy")
	edgefeed(t, "reduce", "plain.npy", "--op", "median", "-o", "bad").fails(t, 2, "sum_squares")
	edgefeed(t, "reduce", "plain.npy", "--axes=x", "-o", "bad").fails(t, 2, "--axes")
	if _, err := os.Stat("bad"); err == nil {
		t.Error("a failure left a file")
	}
}

func TestStagesPage(t *testing.T) {
	page, example := readWhole(t, "../../docs/stages.md"), readWhole(t, "../../examples/stages/main.go")
	python := shareddata.Python(t, "numpy", "lightgbm")
	t.Chdir(filepath.Dir(writeFile(t, "model.txt", readWhole(t, "../../examples/stages/model.txt"))))
	runBlocks(t, page, example, python)
}
