package embedding_test

import (
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/embedding"
)

func Example() {
	c, err := embedding.NewCollection([]embedding.Table{
		{Name: "user", Vectors: embedding.NewVectors([]float32{1, 2, 3, 4}, 2), OnBad: embedding.Reserve},
		{Name: "tags", Vectors: embedding.NewVectors([]float32{10, 20, 40}, 1), OnBad: embedding.Drop, Pool: embedding.Mean},
	}, embedding.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	// Two samples: their users are 1 and 7, and their tags are {0, 2} and {1, 9}.
	bags := &embedding.BagsOf[int32, int32]{Offsets: []int32{0, 1, 2, 4, 6}, Indices: []int32{1, 7, 0, 2, 1, 9}}
	pooled, _, _ := c.Lookup(nil, bags)
	fmt.Println(pooled) // a row for each sample
	report, _ := c.Sanitize(bags)
	fmt.Println(report.Bad, bags.Indices, bags.Offsets)
	var distinct embedding.Distinct
	_, _ = c.Dedup(&distinct, bags)
	fmt.Println(distinct.Rows, distinct.Inverse)
	// Output:
	// [3 4 25 0 0 20]
	// 2 [1 2 0 2 1] [0 1 2 4 5]
	// [1 2 0 1 2] [0 1 2 4 3]
}
