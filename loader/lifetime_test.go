package loader_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

var forever = loader.Span{To: loader.Forever}

func TestEveryWayOutOfALoopStopsTheWorkers(t *testing.T) {
	g, config := small(graph.Directed)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config.Device = dev
		goroutines := runtime.NumGoroutine()
		ld := open(t, g, config)
		want := must(ld.Step(t.Context(), 0)).Digest()

		for range ld.Borrow(t.Context(), forever) {
			break
		}
		func() {
			defer func() { _ = recover() }()
			for range ld.Borrow(t.Context(), forever) {
				panic("the trainer failed")
			}
		}()

		ctx, cancel := context.WithCancel(t.Context())
		var seen []error
		for _, err := range ld.Borrow(ctx, forever) {
			seen = append(seen, err)
			cancel()
		}
		cancel()
		if len(seen) != 2 || seen[0] != nil || !errors.Is(seen[1], context.Canceled) {
			t.Errorf("a cancelled loop gave %v", seen)
		}

		seen = nil
		for b, err := range ld.Borrow(t.Context(), forever) {
			seen = append(seen, err)
			ld.Close()
			if err == nil && b.Digest() != want {
				t.Error("Close spoilt the batch in hand")
			}
		}
		if _, err := ld.Step(t.Context(), 0); len(seen) != 2 || !errors.Is(seen[1], loader.ErrClosed) || !errors.Is(err, loader.ErrClosed) {
			t.Errorf("a closed loader gave %v and %v", seen, err)
		}

		for deadline := time.Now().Add(5 * time.Second); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d goroutines are left of %d", runtime.NumGoroutine(), goroutines)
			}
		}
	})
}

// Two loaders at a time share the device, and their loops end in every way.
func TestALongRunLeaksNoMemory(t *testing.T) {
	g, config := small(graph.Directed)
	config.Neighbors.Fanout, config.Prefetch = []int{3}, 2
	want := job(t, g, config, loader.Span{To: 6})
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config.Device = dev
		round := func(n int) {
			ld := must(loader.New(g, loader.WithTinyCapacities(config)))
			defer ld.Close()
			defer func() { _ = recover() }()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			for b, err := range ld.Borrow(ctx, loader.Span{To: 6}) {
				if err == nil && b.Digest() != want[b.Step] {
					t.Errorf("step %d differs", b.Step)
				}
				if err == nil && b.Step == 2 {
					[]func(){func() {}, cancel, ld.Close, func() { panic("the trainer failed") }}[n%4]()
				}
			}
		}
		run := func(rounds int) {
			var both sync.WaitGroup
			for n := range rounds {
				both.Go(func() { round(n) })
				round(n + 1)
				both.Wait()
			}
		}
		heap := func() int64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		run(4)
		before := heap()
		run(24)
		if grown := heap() - before; grown > 1<<20 {
			t.Errorf("48 loaders left %d bytes on the heap", grown)
		}
	})
}

func FuzzResume(f *testing.F) {
	fingerprint := loader.Fingerprint{"seed": "1"}
	f.Add(string(fingerprint.Token(7)))
	f.Add(`{"edgefeed_token":1,"position":-1,"settings":null}`)
	f.Fuzz(func(t *testing.T, token string) {
		position, err := fingerprint.Resume(loader.Token(token))
		if err == nil && (position < 0 || must(fingerprint.Resume(fingerprint.Token(position))) != position) {
			t.Errorf("%q gave the position %d", token, position)
		}
	})
}

func TestKeptBatchesOutliveTheLoader(t *testing.T) {
	g, config := small(graph.Directed)
	want := job(t, g, config, loader.Span{To: 30})
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config.Device = dev
		ld := open(t, g, config)
		var loops sync.WaitGroup
		var kept [3][]*loader.Batch
		for i := range kept {
			loops.Go(func() {
				for b, err := range ld.Batches(t.Context(), loader.Span{To: 30}) {
					kept[i] = append(kept[i], must(b, err))
				}
			})
		}
		loops.Wait()
		ld.Close()
		for _, batches := range kept {
			for step, digest := range want {
				if batches[step].Digest() != digest {
					t.Fatalf("step %d has changed", step)
				}
			}
		}
	})
}

func TestBorrowingAllocatesNothingPerBatch(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, negatives := range []sampler.Negatives{sampler.Uniform(3), sampler.Uniform(50), sampler.Global(100)} {
			g, config := small(graph.Bipartite)
			config.Device, config.Negatives = dev, negatives
			ld := open(t, g, config)
			allocations := func(steps int64) float64 {
				return testing.AllocsPerRun(3, func() {
					if err := firstError(ld.Borrow(t.Context(), loader.Span{To: steps})); err != nil {
						t.Fatal(err)
					}
				})
			}
			// The runtime itself allocates now and then, so a few are not ours.
			if few, many := allocations(100), allocations(400); many > few+3 {
				t.Errorf("%v: %v allocations for 100 batches and %v for 400", negatives, few, many)
			}
		}
	})
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryIsAsStatedAndAtMost12BytesAnEdge(t *testing.T) {
	for _, kind := range []graph.Kind{graph.Directed, graph.Undirected} {
		const nodes = 20_000
		before := liveHeap()
		g := must(datasets.Generate(datasets.Synthetic{Nodes: nodes, Edges: 1_000_000, Kind: kind})).Graph
		withGraph := liveHeap()
		config := loader.Config{BatchSize: 20_000, Negatives: sampler.Uniform(5, sampler.Mask), Prefetch: 3}
		need, ld := must(loader.Need(g, config)), open(t, g, config)
		_, stored := g.CSR()
		if perEdge := float64(liveHeap()-before-8*nodes) / float64(len(stored)); perEdge > 12 {
			t.Errorf("%v: %.1f bytes for each stored edge", kind, perEdge)
		}
		for range ld.Borrow(t.Context(), forever) {
			if used := liveHeap() - withGraph; need != ld.Memory() || used < need.Total()*95/100 || used > need.Total()*105/100 {
				t.Errorf("%v: stated %+v, which is %d bytes, and used %d", kind, need, need.Total(), used)
			}
			break
		}
		if left := liveHeap() - withGraph; left > need.Resident+need.Slot/2 {
			t.Errorf("%v: %d bytes are left after the loop, of which %d are resident", kind, left, need.Resident)
		}
		ld.Close()
	}
}

func TestTheDefaultPrefetchShrinksToFit(t *testing.T) {
	g, config := small(graph.Directed)
	config.Workers = 8
	roomy := must(loader.Need(g, config))
	config.Workers, config.MemoryLimit = 8, roomy.Resident+2*roomy.Slot
	if got := open(t, g, config).Memory(); roomy.Slots != 16 || got.Total() > config.MemoryLimit {
		t.Errorf("got %+v under a limit of %d, and %+v without", got, config.MemoryLimit, roomy)
	}
}

func TestBadSettingsFailAtConstruction(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for want, vary := range map[string]func(*loader.Config){
			"BatchSize (--batch) is 0":   func(c *loader.Config) { c.BatchSize = 0 },
			"Rank (--rank) is 2":         func(c *loader.Config) { c.Rank, c.World = 2, 2 },
			"Prefetch (-1)":              func(c *loader.Config) { c.Prefetch = -1 },
			"-3 negatives":               func(c *loader.Config) { c.Negatives = sampler.Uniform(-3) },
			"can hold at most":           func(c *loader.Config) { c.Negatives = sampler.Uniform(1<<60, sampler.Replace) },
			"available: lower BatchSize": func(c *loader.Config) { c.Negatives, c.Prefetch = sampler.Uniform(8e6, sampler.Replace), 5000 },
			"only 100 B is available":    func(c *loader.Config) { c.MemoryLimit = 100 },
			"Known is a directed graph":  func(c *loader.Config) { c.Known = edgesOf(graph.Directed, 2, 0, 1) },
			`two tables are named`:       func(c *loader.Config) { c.Tables[1].Name = "words" },
			`table "tags"`:               func(c *loader.Config) { c.Tables[1].Offsets = c.Tables[1].Offsets[:5] },
			`table "words"`:              func(c *loader.Config) { c.Tables[0].Offsets[3] = 1 << 40 },
			"weights":                    func(c *loader.Config) { c.Tables[0].Weights = []float32{1} },
			"node type 1":                func(c *loader.Config) { c.Tables[0].NodeType = 1 },
			"no rows":                    func(c *loader.Config) { c.Tables[0].Rows, c.Tables[0].OnBad = 0, embedding.Zero },
		} {
			g, config := small(graph.Directed)
			config.Device = dev
			vary(&config)
			_, err := loader.New(g, config)
			wantError(t, err, want)
		}
	})
	_, err := loader.New(edgesOf(graph.Directed, 3), loader.Config{BatchSize: 1})
	wantError(t, err, "no edges")

	ld := open(t, edgesOf(graph.Directed, 3, 0, 1), loader.Config{BatchSize: 1})
	wantError(t, firstError(ld.Epoch(t.Context(), -1)), "count from 0")
	_, err = ld.Step(t.Context(), -1)
	wantError(t, err, "count from 0")
}
