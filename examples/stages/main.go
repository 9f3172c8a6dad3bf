// Stages attaches all three auxiliary stages to a loader of a click log. One epoch
// gives each feature's mean and variance, its quantile cuts, and a LightGBM model refitted
// to the log. The next turns the features into indices for an embedding table.
//
//	go run ./examples/stages [-gpu]
//
// The log is generated. model.txt was trained by LightGBM on an earlier one, with more clicks.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/reduce"
	"github.com/edgefeed/edgefeed/loader/refit"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

//go:embed model.txt
var modelText string

func main() {
	onGPU := flag.Bool("gpu", false, "use the first GPU, in a CUDA build")
	flag.Parse()
	var dev device.Device
	if *onGPU {
		opened, err := gpu.Open(0)
		if err != nil {
			log.Fatal(err)
		}
		dev = opened
	}
	if err := run(context.Background(), os.Stdout, dev); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, dev device.Device) error {
	model, err := refit.ReadModel(strings.NewReader(modelText))
	if err != nil {
		return err
	}
	clicks := generateClicks(100_000)
	found, err := study(ctx, clicks, model, dev)
	if err != nil {
		return err
	}
	for c, name := range model.Features() {
		fmt.Fprintf(out, "%s: mean %.1f, variance %.0f, quartiles %.0f\n", name, found.columns[c].Mean, found.columns[c].Variance, found.cuts.Values[c][:3])
	}
	before, err := logLoss(model, clicks)
	if err != nil {
		return err
	}
	after, err := logLoss(found.model, clicks)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "log loss: %.3f before refitting, %.3f after\n", before, after)
	return showBins(ctx, out, clicks, found.cuts, dev)
}

type findings struct {
	columns []reduce.Summary
	cuts    *sketch.Cuts
	model   *refit.Model
}

// study runs one epoch through the three stages.
func study(ctx context.Context, clicks *embedding.Samples, model *refit.Model, dev device.Device) (found findings, err error) {
	columns := len(model.Features())
	stats, err := reduce.NewStats(columns, reduce.Options{Device: dev})
	if err != nil {
		return found, err
	}
	defer stats.Close()
	quantiles, err := sketch.New(sketch.Config{Columns: columns, Bins: 4, Device: dev})
	if err != nil {
		return found, err
	}
	defer quantiles.Close()
	refitter, err := refit.New(model, refit.Config{Params: &refit.Params{Decay: 0.3}, Device: dev})
	if err != nil {
		return found, err
	}
	defer refitter.Close()

	dense := loader.DenseField(0)
	ld, err := loader.NewSamples(clicks, loader.Config{BatchSize: 4096, Device: dev, Stages: []loader.Stage{
		stats.Stage(dense),
		quantiles.Stage(sketch.Fields{Values: dense}),
		refitter.Stage(refit.Fields{Features: dense, Labels: loader.LabelField()}),
	}})
	if err != nil {
		return found, err
	}
	defer ld.Close()
	for _, err := range ld.Epoch(ctx, 0) {
		if err != nil {
			return found, err
		}
		// A trainer would use the batch here. The stages have already seen it.
	}

	found.columns = stats.Columns()
	if found.cuts, err = quantiles.Cuts(); err == nil {
		found.model, err = refitter.Refit(ctx)
	}
	return found, err
}

func showBins(ctx context.Context, out io.Writer, clicks *embedding.Samples, cuts *sketch.Cuts, dev device.Device) error {
	binning := cuts.Binning(loader.DenseField(0))
	ld, err := loader.NewSamples(clicks, loader.Config{BatchSize: 4096, Device: dev, Bins: []loader.Binning{binning}})
	if err != nil {
		return err
	}
	defer ld.Close()
	b, err := ld.Step(ctx, ld.StepsPerEpoch())
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "the features %.0f select the rows %d of a table of %d\n", b.Dense[0][:2], b.Bins[0][:2], binning.Rows())
	return nil
}

// generateClicks gives each row a price and an hour. Cheap things are clicked more often.
func generateClicks(rows int64) *embedding.Samples {
	clicks, random := &embedding.Samples{Len: rows, Labels: make([]float32, rows)}, rand.New(rand.NewPCG(1, 2))
	for row := range rows {
		logPrice := 3 + 0.8*random.NormFloat64()
		clicks.Dense = append(clicks.Dense, float32(math.Exp(logPrice)), float32(random.IntN(24)))
		if random.Float64() < 1/(1+math.Exp(logPrice-1)) {
			clicks.Labels[row] = 1
		}
	}
	return clicks
}

func logLoss(model *refit.Model, clicks *embedding.Samples) (loss float64, err error) {
	scores, err := model.Predict(refit.Rows{Features: clicks.Dense}, refit.Options{})
	for row, score := range scores {
		loss += math.Log1p(math.Exp(score)) - float64(clicks.Labels[row])*score
	}
	return loss / float64(clicks.Len), err
}
