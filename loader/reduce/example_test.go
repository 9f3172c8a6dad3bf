package reduce_test

import (
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/loader/reduce"
)

func Example() {
	matrix := reduce.Of([]float32{1, -2, 3, -4, 5, -6}, 2, 3)
	largest, err := reduce.Reduce(matrix, reduce.Spec{Op: reduce.Max, Transform: reduce.Abs, Axes: []int{-1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(largest.Shape, reduce.Values[float32](largest))
	// Output: [2] [3 6]
}
