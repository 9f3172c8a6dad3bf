package loader

import (
	"encoding/binary"
	"slices"
	"strconv"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/sampler"
)

// slot is a batch in its three forms: the buffers that the recipe fills, and the
// views of them that consumers on the host and on the device get.
type slot struct {
	made     madeBatch
	host     *Batch
	onDevice DeviceBatch
	stages   []stageInputs
}

// madeBatch is a Batch as buffers.
type madeBatch struct {
	nodes     []op.List[int32]
	positives op.Pairs
	negatives sampler.Drawn
	bags      embedding.Recorded
	dense     []op.List[float32]
	bins      []op.List[int32]
	rows      op.List[int64]
	labels    op.List[float32]

	seeds, classes op.List[int32]
	time           op.List[float64]
	trees          []op.List[int32]
	mask           op.List[uint8]
	nodeMasks      []op.List[uint8]
	edges          []madeEdges
}

var (
	i8, u8   = arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint8
	i32, i64 = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	f32, f64 = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
)

// columns is the one description of a batch. Its delivery, its copies, its digest
// and its Arrow record all follow from it.
func (s *slot) columns() []column {
	m, b, d := &s.made, s.host, &s.onDevice
	const usualColumns = 48
	columns := append(make([]column, 0, usualColumns),
		column{name: "epoch", elem: i64, values: scalar{value: &b.Epoch}},
		column{name: "step", elem: i64, values: scalar{value: &b.Step}},
		column{name: "next", elem: i64, values: scalar{value: &b.Next}, dependsOnWorld: true},
		column{name: "missing", elem: i64, values: scalar{value: &b.Missing}},
	)
	for t := range b.Nodes {
		columns = append(columns, listColumn("nodes_"+strconv.Itoa(t), i32, m.nodes[t], &b.Nodes[t], &d.Nodes[t]))
	}
	for i := range b.Dense {
		columns = append(columns, listColumn("dense_"+strconv.Itoa(i), f32, m.dense[i], &b.Dense[i], &d.Dense[i]))
	}
	for f := range b.Pooled {
		columns = append(columns, listColumn("pooled_"+strconv.Itoa(f), f32, m.bags.Pooled[f], &b.Pooled[f], &d.Pooled[f]))
	}
	for i := range b.Bins {
		columns = append(columns, s.binsColumn(i))
	}
	return append(s.appendSampled(columns),
		listColumn("rows", i64, m.rows, &b.Rows, &d.Rows),
		listColumn("labels", f32, m.labels, &b.Labels, &d.Labels),
		listColumn("src", i32, m.positives.Src, &b.Src, &d.Src),
		listColumn("dst", i32, m.positives.Dst, &b.Dst, &d.Dst),
		listColumn("neg_src", i32, m.negatives.Src, &b.NegSrc, &d.NegSrc),
		listColumn("neg", i32, m.negatives.Dst, &b.Neg, &d.Neg),
		listColumn("bag_starts", i64, op.Full(m.bags.Starts), &b.Bags.Starts, &d.Bags.Starts),
		listColumn("bag_offsets", i64, m.bags.Offsets, &b.Bags.Offsets, &d.Bags.Offsets),
		listColumn("bag_indices", i64, m.bags.Indices, &b.Bags.Indices, &d.Bags.Indices),
		listColumn("bag_weights", f32, m.bags.Weights, &b.Bags.Weights, &d.Bags.Weights),
		headerColumn("bag_faults", i64, &b.Faults),
	)
}

func newSlot(b *Batch) *slot {
	s := &slot{host: b}
	s.made.nodes, s.onDevice.Nodes = twins(b.Nodes)
	s.made.dense, s.onDevice.Dense = twins(b.Dense)
	s.made.bins, s.onDevice.Bins = twins(b.Bins)
	s.made.bags.Pooled, s.onDevice.Pooled = twins(b.Pooled)
	s.made.trees, s.onDevice.Tree = twins(b.Tree)
	s.made.nodeMasks, s.onDevice.NodeMask = twins(b.NodeMask)
	s.made.edges, s.onDevice.Edges = numbered[madeEdges](len(b.Edges)), numbered[DeviceEdges](len(b.Edges))
	return s
}

// twins returns the other two forms of some numbered columns.
func twins[T any](host [][]T) ([]op.List[T], []device.Array[T]) {
	return numbered[op.List[T]](len(host)), numbered[device.Array[T]](len(host))
}

// numbered returns room for n numbered columns, which is nil if there are none.
func numbered[T any](n int) []T {
	if n == 0 {
		return nil
	}
	return make([]T, n)
}

func (b *Batch) columns() []column { return newSlot(b).columns() }

type column struct {
	name string
	elem arrow.DataType
	// dependsOnWorld keeps the column out of the digest.
	dependsOnWorld bool
	values         interface {
		// bytes is nil if this kind of batch lacks the column.
		bytes() []byte
		// detach replaces borrowed memory by a copy.
		detach()
		// attach makes the column a view of data.
		attach(data []byte)
		// deliver has the plan fill the column after each run.
		deliver(*pipeline.Plan)
	}
}

type scalar struct {
	value *int64
	// optional makes a batch lack the column if it is 0.
	optional bool
}

func (s scalar) bytes() []byte {
	if s.optional && *s.value == 0 {
		return nil
	}
	return mem.Bytes(unsafe.Slice(s.value, 1))
}

func (scalar) detach()                {}
func (scalar) deliver(*pipeline.Plan) {}

type list[T any] struct {
	made     op.List[T]
	host     *[]T
	onDevice *device.Array[T]
}

func (l list[T]) bytes() []byte               { return mem.Bytes(*l.host) }
func (l list[T]) detach()                     { *l.host = slices.Clone(*l.host) }
func (l list[T]) deliver(plan *pipeline.Plan) { pipeline.Deliver(plan, l.made, l.host, l.onDevice) }

func listColumn[T any](name string, elem arrow.DataType, made op.List[T], host *[]T, onDevice *device.Array[T]) column {
	return column{name: name, elem: elem, values: list[T]{made, host, onDevice}}
}

// headerColumn is a list that the recipe fills on the host.
func headerColumn[T any](name string, elem arrow.DataType, host *[]T) column {
	return listColumn(name, elem, op.List[T]{}, host, nil)
}

// Clone returns a copy that shares no memory with b, such as a borrowed batch.
func (b *Batch) Clone() *Batch {
	clone := *b
	clone.Nodes, clone.Dense, clone.Pooled = slices.Clone(b.Nodes), slices.Clone(b.Dense), slices.Clone(b.Pooled)
	clone.Bins = slices.Clone(b.Bins)
	clone.Tree, clone.NodeMask, clone.Edges = slices.Clone(b.Tree), slices.Clone(b.NodeMask), slices.Clone(b.Edges)
	clone.NodesPerHop = slices.Clone(b.NodesPerHop)
	for _, c := range clone.columns() {
		c.values.detach()
	}
	return &clone
}

// Digest returns an XXH3 hash of the batch's whole content, apart from Next. Equal
// batches have equal digests on every device.
func (b *Batch) Digest() uint64 {
	var summary []byte
	for _, c := range b.columns() {
		// Leaving out empty lists keeps digests as they are when a column is added.
		if data := c.values.bytes(); len(data) > 0 && !c.dependsOnWorld {
			summary = binary.LittleEndian.AppendUint64(summary, xxh3.HashSeed(data, xxh3.HashString(c.name)))
		}
	}
	return xxh3.Hash(summary)
}

// Record returns the batch as an Arrow record of one row, without nulls, in which
// each of the batch's lists is a list column. All batches of a loader have the same
// schema. The record shares the batch's memory, so it is valid as long as that is.
func (b *Batch) Record() arrow.Record {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range b.columns() {
		if c.values.bytes() != nil {
			row := c.row()
			defer row.Release()
			fields, arrays = append(fields, arrow.Field{Name: c.name, Type: row.DataType()}), append(arrays, row)
		}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, 1)
}

// row returns the column as an array of one element.
func (c column) row() arrow.Array {
	withoutNulls := func(data []byte) []*memory.Buffer { return []*memory.Buffer{nil, memory.NewBufferBytes(data)} }
	bytes := c.values.bytes()
	n := len(bytes) / c.elem.(arrow.FixedWidthDataType).Bytes()
	data := array.NewData(c.elem, n, withoutNulls(bytes), nil, 0, 0)
	defer data.Release()
	if _, isScalar := c.values.(scalar); !isScalar {
		bounds := withoutNulls(mem.Bytes([]int32{0, int32(n)}))
		data = array.NewData(arrow.ListOfNonNullable(c.elem), 1, bounds, []arrow.ArrayData{data}, 0, 0)
		defer data.Release()
	}
	return array.MakeFromData(data)
}
