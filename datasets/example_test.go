package datasets_test

import (
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/datasets"
)

func Example() {
	ds, err := datasets.Open("testdata/store-v1", datasets.Options{Part: datasets.Test})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = ds.Close() }()
	user, _ := ds.SourceLabels().Find("bob")
	for _, item := range ds.Graph.Neighbors(user) {
		fmt.Println("held out:", ds.TargetLabels().Label(item))
	}
	// Output:
	// held out: 30
}
