package datasets_test

import (
	"context"
	"fmt"
	"log"

	"github.com/edgefeed/edgefeed/datasets"
)

func ExampleOpenSamples() {
	table, err := datasets.OpenSamples("testdata/samples-v1")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = table.Close() }()
	// Pass table.Samples to loader.NewSamples.
	fmt.Println(table.Samples.Len, table.Samples.Tables[0].Name, table.Verify(context.Background()))
	// Output: 4 site <nil>
}
