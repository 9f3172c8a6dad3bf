package refit_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/edgefeed/edgefeed/loader/refit"
)

func Example() {
	model, err := refit.ReadModel(strings.NewReader(stump)) // usually a file from LightGBM's save_model
	if err != nil {
		log.Fatal(err)
	}
	params := model.Params()
	params.Decay = 0.5
	rows := refit.Rows{Features: []float32{0, 25, 1, 50, 0, 60}, Labels: []float32{14, 30, 34}}
	refitted, err := refit.Refit(context.Background(), model, rows, refit.Config{Params: &params})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n%.1f\n", model.Tree(0).Values, refitted.Tree(0).Values)
	// Output:
	// [10.0 20.0]
	// [12.0 26.0]
}
