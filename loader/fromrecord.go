package loader

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/edgefeed/edgefeed/internal/mem"
)

// FromRecord is the inverse of Batch.Record. The batch shares the record's memory;
// Clone it to keep it longer. Names and types are checked, but not values.
func FromRecord(record arrow.Record) (*Batch, error) {
	if record.NumRows() != 1 {
		return nil, fmt.Errorf("a batch is a record of one row, and this one has %d", record.NumRows())
	}
	b := emptyBatch(record.Schema())
	columns := b.columns()
	for i, values := range record.Columns() {
		name := record.ColumnName(i)
		at := slices.IndexFunc(columns, func(c column) bool { return c.name == name })
		if at < 0 {
			return nil, fmt.Errorf("this version of edgefeed knows no column %q in a batch", name)
		}
		data, ok := columns[at].bytesOf(values)
		if !ok {
			return nil, fmt.Errorf("the column %q has nulls or the wrong type (%v)", name, values.DataType())
		}
		columns[at].values.attach(data)
	}
	return b, nil
}

// emptyBatch returns a batch that has as many of each numbered column as the schema.
func emptyBatch(schema *arrow.Schema) *Batch {
	count := func(prefix string) (n int) {
		for schema.HasField(prefix + strconv.Itoa(n)) {
			n++
		}
		return n
	}
	return &Batch{
		Nodes: numbered[[]int32](count("nodes_")), Dense: numbered[[]float32](count("dense_")), Pooled: numbered[[]float32](count("pooled_")),
		Bins: numbered[[]int32](count("bins_")),
		Tree: numbered[[]int32](count("tree_")), NodeMask: numbered[[]uint8](count("node_mask_")), Edges: numbered[Edges](count("edge_node_")),
		Header: Header{NodesPerHop: numbered[[]int64](count("nodes_per_hop_"))},
	}
}

// bytesOf is the inverse of row.
func (c column) bytesOf(row arrow.Array) (data []byte, ok bool) {
	from, to := int64(0), int64(1)
	if _, isScalar := c.values.(scalar); !isScalar {
		list, isList := row.(array.ListLike)
		if !isList || row.NullN() > 0 {
			return nil, false
		}
		from, to = list.ValueOffsets(0)
		row = list.ListValues()
	}
	if !arrow.TypeEqual(row.DataType(), c.elem) || row.NullN() > 0 || from < 0 || to < from || to > int64(row.Len()) {
		return nil, false
	}
	if from == to {
		return nil, true
	}
	width, offset := int64(c.elem.(arrow.FixedWidthDataType).Bytes()), int64(row.Data().Offset())
	return row.Data().Buffers()[1].Bytes()[(offset+from)*width : (offset+to)*width], true
}

func (s scalar) attach(data []byte)  { copy(scalar{value: s.value}.bytes(), data) }
func (l list[T]) attach(data []byte) { *l.host = mem.Cast[T](data) }
