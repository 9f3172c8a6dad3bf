package loader_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func TestNodesAreTheDistinctEndsAndBringTheirBags(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, kind := range []graph.Kind{graph.Directed, graph.Bipartite} {
			g, config := small(kind)
			config.Device = dev
			for _, b := range collect(t, open(t, g, config).Epoch(t.Context(), 0)) {
				ends := make([][]int32, len(b.Nodes))
				for _, p := range append(positivesOf(b), negativesOf(b)...) {
					ends[0] = append(ends[0], p.u)
					ends[len(ends)-1] = append(ends[len(ends)-1], p.v)
				}
				for nodeType, nodes := range b.Nodes {
					if want := slices.Compact(slices.Sorted(slices.Values(ends[nodeType]))); !slices.Equal(nodes, want) {
						t.Fatalf("nodes are %v, want %v", nodes, want)
					}
				}
				for f, table := range config.Tables {
					for i, node := range b.Nodes[table.NodeType] {
						if got, want := b.Bags.Bag(f, i), table.Indices[table.Offsets[node]:table.Offsets[node+1]]; !slices.Equal(got, want) {
							t.Fatalf("node %d has %v in %s, want %v", node, got, table.Name, want)
						}
					}
				}
			}
		}
	})
}

func TestLoaderAndSamplersDrawTheSameNegatives(t *testing.T) {
	g, config := small(graph.Directed)
	options := sampler.Options{Seed: config.Seed}
	b := must(open(t, g, config).Step(t.Context(), 3))
	var sources, targets []int32
	for _, p := range positivesOf(b) {
		sources = append(sources, p.u)
	}
	for _, p := range negativesOf(b) {
		targets = append(targets, p.v)
	}
	if got := must(must(sampler.NewTargetSampler(g, config.Negatives, options)).Draw(t.Context(), 3, sources)); !slices.Equal(got, targets) {
		t.Error("the targets differ")
	}

	config.Negatives = sampler.Global(50)
	pairs := must(must(sampler.NewPairSampler(g, config.Negatives, options)).Draw(t.Context(), 3))
	for j, p := range negativesOf(must(open(t, g, config).Step(t.Context(), 3))) {
		if p != (pair{pairs.Src[j], pairs.Dst[j]}) {
			t.Fatalf("pair %d differs", j)
		}
	}
}

func TestOneEdge(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for k, want := range [][]pair{nil, {{0, 2}}} {
			config := loader.Config{BatchSize: 1 << 40, Negatives: sampler.Uniform(k), Device: dev}
			batches := collect(t, open(t, edgesOf(graph.Directed, 3, 0, 1), config).Epoch(t.Context(), 5))
			if len(batches) != 1 || !slices.Equal(positivesOf(batches[0]), []pair{{0, 1}}) || !slices.Equal(negativesOf(batches[0]), want) {
				t.Errorf("k=%d: got %+v", k, batches[0])
			}
		}
	})
}

func TestAUserWithEveryItem(t *testing.T) {
	g := edgesOf(graph.Bipartite, 0, 0, 0, 1, 0, 1, 1, 1, 2)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config := loader.Config{BatchSize: 4, Negatives: sampler.Uniform(2), Device: dev}
		_, err := loader.New(g, config)
		if tooFew, ok := errors.AsType[*sampler.TooFewError](err); !ok || tooFew.Node != 1 {
			t.Errorf("got %v, want a TooFewError for node 1", err)
		}
		wantError(t, err, "only 0 exist for node 1")

		config.Negatives = sampler.Uniform(2, sampler.Mask)
		b := must(open(t, g, config).Step(t.Context(), 0))
		got := negativesOf(b)
		slices.SortFunc(got, func(a, b pair) int { return int(a.v - b.v) })
		if want := append(slices.Repeat([]pair{{-1, -1}}, 6), pair{0, 1}, pair{0, 2}); b.Missing != 6 || !slices.Equal(got, want) {
			t.Errorf("got %v with %d missing", got, b.Missing)
		}
	})
}

func TestAStarWithMillionsOfLeaves(t *testing.T) {
	const leaves, nodes = 2_000_000, 2_000_010
	hub, leaf := make([]int32, leaves), make([]int32, leaves)
	for i := range leaf {
		leaf[i] = int32(i + 1)
	}
	g := must(graph.FromEdges(hub, leaf, graph.Options{Kind: graph.Undirected, Nodes: nodes}))
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		ld := open(t, g, loader.Config{BatchSize: 2000, Negatives: sampler.Uniform(5), Device: dev})
		fromHub := 0
		for _, p := range negativesOf(must(ld.Step(t.Context(), 7))) {
			if p.u == p.v || (min(p.u, p.v) == 0 && max(p.u, p.v) <= leaves) {
				t.Fatalf("%v is not a negative", p)
			}
			if p.u == 0 {
				fromHub++
			}
		}
		if fromHub < 4000 || fromHub > 6000 {
			t.Errorf("%d of 10,000 negatives start at the hub, want about half", fromHub)
		}
	})
}

func TestNegativesAvoidKnownEdges(t *testing.T) {
	heldOut, known := edgesOf(graph.Directed, 5, 0, 1), edgesOf(graph.Directed, 5, 0, 1, 0, 2, 0, 4)
	b := must(open(t, heldOut, loader.Config{BatchSize: 1, Negatives: sampler.Uniform(1), Known: known}).Step(t.Context(), 0))
	if got := negativesOf(b); !slices.Equal(got, []pair{{0, 3}}) {
		t.Errorf("got %v", got)
	}
	_, err := loader.New(known, loader.Config{BatchSize: 1, Known: heldOut})
	wantError(t, err, "Known lacks the positive edge (0, 2)")
}

func TestBadAndPrunedIndices(t *testing.T) {
	g := edgesOf(graph.Directed, 3, 0, 1, 1, 2)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config := loader.Config{BatchSize: 2, Device: dev, Tables: []embedding.Table{
			{Name: "clean", Rows: 3, Offsets: []int64{0, 1, 1, 2}, Indices: []int64{2, 1}},
			{Name: "dirty", Rows: 4, Offsets: []int64{0, 2, 4, 5}, Indices: []int64{-1, 3, 1, 4, -7}, Weights: []float32{.1, .2, .3, .4, .5}},
		}}
		_, err := loader.New(g, config)
		wantError(t, err, `"dirty" has 4 rows`, "bag 1", "index 4", "position 1")

		config.Tables[1].OnBad = embedding.Zero
		b := must(open(t, g, config).Step(t.Context(), 0))
		want := embedding.Bags{
			Starts: []int64{0, 3, 6}, Offsets: []int64{0, 1, 1, 2, 3, 5, 6},
			Indices: []int64{2, 1, 3, 1, 0, 0}, Weights: []float32{1, 1, .2, .3, .4, .5},
		}
		if !reflect.DeepEqual(b.Bags, want) || !slices.Equal(b.Faults, []embedding.Faults{{}, {Bad: 2, Bag: 1, Position: 1, Value: 4}}) {
			t.Errorf("got %+v and %+v", b.Bags, b.Faults)
		}

		config.KeepPruned = true
		if got := must(open(t, g, config).Step(t.Context(), 0)).Bags.Bag(1, 0); !slices.Equal(got, []int64{-1, 3}) {
			t.Errorf("with KeepPruned got %v", got)
		}
		if !slices.Equal(config.Tables[1].Indices, []int64{-1, 3, 1, 4, -7}) {
			t.Errorf("the caller's indices became %v", config.Tables[1].Indices)
		}
	})
}

func TestAnIndexThatGoesBadLaterStopsTheBatch(t *testing.T) {
	table := embedding.Table{Name: "t", Rows: 3, Offsets: []int64{0, 1, 2}, Indices: []int64{2, 1}}
	ld := open(t, edgesOf(graph.Directed, 2, 0, 1), loader.Config{BatchSize: 1, Tables: []embedding.Table{table}})
	table.Indices[1] = 3
	if _, err := ld.Step(t.Context(), 0); !errors.As(err, new(*embedding.IndexError)) {
		t.Errorf("got %v, want an IndexError", err)
	}
}

// eachList calls visit on every slice of numbers in a batch, however deep.
func eachList(value reflect.Value, visit func(list reflect.Value)) {
	switch {
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			eachList(field, visit)
		}
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Slice:
		for _, inner := range value.Seq2() {
			eachList(inner, visit)
		}
	case value.Kind() == reflect.Slice && value.Len() > 0:
		visit(value)
	}
}

func fullBatchConfig() (*graph.Graph, loader.Config) {
	g, config := small(graph.Bipartite)
	config.Negatives = sampler.Global(20)
	config.Tables[0].Weights = slices.Repeat([]float32{0.5}, len(config.Tables[0].Indices))
	return g, config
}

func TestEveryListIsClonedAndDigested(t *testing.T) {
	g, config := fullBatchConfig()
	b := must(open(t, g, config).Step(t.Context(), 0))
	digest, clone, lists := b.Digest(), b.Clone(), 0
	eachList(reflect.ValueOf(b).Elem(), func(list reflect.Value) {
		first := (*byte)(list.UnsafePointer())
		*first ^= 1
		if b.Digest() == digest || clone.Digest() != digest {
			t.Errorf("list %d, a %v, is left out of the digest or shared with the clone", lists, list.Type())
		}
		*first ^= 1
		lists++
	})
	if lists < 11 {
		t.Errorf("found only %d lists", lists)
	}
}

func TestRecordSurvivesArrowIPC(t *testing.T) {
	g, config := fullBatchConfig()
	config.Rank, config.World = 6, 7
	batches := collect(t, open(t, g, config).Batches(t.Context(), loader.Span{To: 8}))
	if len(batches) != 2 || !batches[1].Padding() {
		t.Fatal("want a real batch and a padding one")
	}
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(batches[0].Record().Schema()))
	if err := errors.Join(writer.Write(batches[0].Record()), writer.Write(batches[1].Record()), writer.Close()); err != nil {
		t.Fatal(err)
	}
	reader := must(ipc.NewReader(&stream))
	for _, b := range batches {
		record := must(reader.Read())
		values := func(name string) any {
			column := record.Column(record.Schema().FieldIndices(name)[0])
			if list, ok := column.(*array.List); ok {
				return list.ListValues()
			}
			return column
		}
		if record.NumRows() != 1 || values("step").(*array.Int64).Value(0) != b.Step ||
			!slices.Equal(values("nodes_1").(*array.Int32).Int32Values(), b.Nodes[1]) ||
			!slices.Equal(values("neg_src").(*array.Int32).Int32Values(), b.NegSrc) ||
			!slices.Equal(values("bag_indices").(*array.Int64).Int64Values(), b.Bags.Indices) ||
			!slices.Equal(values("bag_weights").(*array.Float32).Float32Values(), b.Bags.Weights) {
			t.Errorf("step %d came back as %v", b.Step, record)
		}
	}
}

func TestBatchesOnTheDeviceMatchTheCPU(t *testing.T) {
	g, config := fullBatchConfig()
	config.Rank, config.World = 1, 2
	wantError(t, firstError(open(t, g, config).OnDevice(t.Context(), loader.Span{To: 1}, 0)), "Device")

	t.Run("gpu", func(t *testing.T) {
		dev, span := testdevice.GPU(t), loader.Span{To: 41}
		want := collect(t, open(t, g, config).Batches(t.Context(), span))
		config.Device = dev
		ints := func(a device.Array[int32]) []int32 { return must(gpu.CopyToHost(dev, a)) }
		longs := func(a device.Array[int64]) []int64 { return must(gpu.CopyToHost(dev, a)) }
		for d, err := range open(t, g, loader.WithTinyCapacities(config)).OnDevice(t.Context(), span, 0) {
			got := loader.Batch{
				Header: must(d, err).Header, Nodes: [][]int32{ints(d.Nodes[0]), ints(d.Nodes[1])},
				Src: ints(d.Src), Dst: ints(d.Dst), NegSrc: ints(d.NegSrc), Neg: ints(d.Neg),
				Bags: embedding.Bags{
					Starts: longs(d.Bags.Starts), Offsets: longs(d.Bags.Offsets), Indices: longs(d.Bags.Indices),
					Weights: must(gpu.CopyToHost(dev, d.Bags.Weights)),
				},
			}
			if got.Digest() != want[0].Digest() || got.Next != want[0].Next || d.Ready == 0 {
				t.Fatalf("step %d differs", d.Step)
			}
			want = want[1:]
		}
		if len(want) > 0 {
			t.Errorf("%d batches never came", len(want))
		}
	})
}
