package sketch_test

import (
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/loader/sketch"
)

func Example() {
	s, err := sketch.New(sketch.Config{Columns: 1, Bins: 4})
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()
	if err := s.Add([]float32{7, 3, 0, 5, 2, 4, 1, 6, 8}, sketch.Weights{}); err != nil {
		log.Panic(err)
	}
	cuts, err := s.Cuts()
	if err != nil {
		log.Panic(err)
	}
	binner, err := sketch.NewBinner[uint8](cuts, sketch.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer binner.Close()
	bins := make([]uint8, 3)
	if err := binner.Apply(bins, []float32{-5, 4, 99}); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%v %d\n", cuts.Values[0], bins)
	// Output: [2 4 6 16.00001] [0 2 3]
}
