package loader_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/edgefeed/edgefeed/loader"
)

// fillEveryField gives each field below v a value of its own, so that a field added to
// Batch is tested without being named here.
func fillEveryField(v reflect.Value, counter *int64) {
	*counter++
	switch {
	case v.CanInt():
		v.SetInt(*counter % 100)
	case v.CanUint():
		v.SetUint(uint64(*counter % 100))
	case v.CanFloat():
		v.SetFloat(float64(*counter))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fillEveryField(v.Index(0), counter)
		fillEveryField(v.Index(1), counter)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fillEveryField(v.Field(i), counter)
			}
		}
	}
}

func TestARecordCarriesEveryFieldOfABatch(t *testing.T) {
	var full loader.Batch
	fillEveryField(reflect.ValueOf(&full).Elem(), new(int64))
	padding := loader.Batch{Header: loader.Header{Step: -1}, Nodes: [][]int32{{}}, Src: []int32{}, Dst: []int32{}}
	for _, want := range []*loader.Batch{&full, &padding} {
		got, err := loader.FromRecord(want.Record())
		if err != nil {
			t.Fatal(err)
		}
		// Printing does not tell nil from empty, and the schemas do where it matters.
		if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) || !got.Record().Schema().Equal(want.Record().Schema()) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestFromRecordRefusesOtherRecords(t *testing.T) {
	i32, i64 := arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	for _, c := range []struct {
		field      arrow.Field
		rows, want string
	}{
		{arrow.Field{Name: "step", Type: i64}, `[{"step": 1}, {"step": 2}]`, "has 2"},
		{arrow.Field{Name: "colour", Type: i64}, `[{"colour": 1}]`, `no column "colour"`},
		{arrow.Field{Name: "step", Type: i32}, `[{"step": 1}]`, "wrong type"},
		{arrow.Field{Name: "src", Type: i32}, `[{"src": 1}]`, "wrong type"},
		{arrow.Field{Name: "src", Type: arrow.ListOf(i32)}, `[{"src": [1, null]}]`, "nulls"},
	} {
		record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{c.field}, nil), strings.NewReader(c.rows))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := loader.FromRecord(record); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", c.rows, err, c.want)
		}
	}
}
