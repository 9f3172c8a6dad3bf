package bench

import (
	"context"
	"errors"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/par"
	"github.com/edgefeed/edgefeed/internal/rng"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// tableRows is the size of the peers' tables, apart from a single one on a GPU.
const tableRows = 1_000_000

var sanitizeFamily = family{
	name: "sanitize",
	usage: `TABLESxBAGSxLENGTH[/moving]
Checks clean int32 bags in place, in FBGEMM's mode WARNING. With moving, a call
on a GPU never has the buffers of the one before it on its stream.`,
	onCPU: []string{"26x65536x1", "26x65536x20"},
	onGPU: []string{"26x65536x1", "26x65536x1/moving", "26x65536x20", "26x65536x100"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var w tableWork
		return w.prepareSanitize, w.parse(params, "%dx%dx%d", []any{&w.tables, &w.bags, &w.length}, "moving")
	},
}

var pooledFamily = family{
	name: "pooled",
	usage: `TABLESxBAGSxLENGTHxWIDTH[/mean|/max|/weighted][/float16|/bfloat16|/int8][/skewed][/moving]
Checks and pools bags of uniform random rows. skewed gives one bag half of each
table's indices.`,
	onCPU: []string{"1x8192x32x128", "1x8192x32x128/max"},
	onGPU: []string{"1x65536x32x128", "1x65536x32x32", "1x1048576x1x128", "1x2048x5x64", "1x2048x5x64/moving", "26x8192x5x64"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var w tableWork
		return w.preparePooled, w.parse(params, "%dx%dx%dx%d", []any{&w.tables, &w.bags, &w.length, &w.width},
			"mean", "max", "weighted", "float16", "bfloat16", "int8", "skewed", "moving")
	},
}

var dedupFamily = family{
	name: "dedup",
	usage: `TABLESxBAGSxLENGTH
Each table's distinct rows, with the inverse and the counts.`,
	onCPU: []string{"26x8192x5"},
	onGPU: []string{"26x8192x5"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var w tableWork
		return w.prepareDedup, w.parse(params, "%dx%dx%d", []any{&w.tables, &w.bags, &w.length})
	},
}

var uniqueFamily = family{
	name: "unique",
	usage: `COUNT
The distinct ones among int64 ids below 2^20, and the inverse, on the host.`,
	onCPU: []string{"1000000"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var count int
		_, ok := parseParams(params, "%d", []any{&count})
		return func(env *Env) (*Workload, error) {
			ids := randomBelow[int64](env, count, 1<<20, 0)
			return repeating(count, "ids", func() {}, func(ctx context.Context, _ int64) error {
				_, _, err := sampler.UniqueNodes(ctx, ids, sampler.Options{Device: env.Device, Workers: env.Workers})
				return err
			}), nil
		}, ok && count > 0 && count < op.MaxLen
	},
}

var samplesFamily = family{
	name: "samples",
	usage: `BATCH
Shuffled batches of a click log in memory, with a label, 13 dense columns and 26
ids in each of a million rows, borrowed on the device.`,
	onCPU: []string{"8192"},
	onGPU: []string{"8192"},
	parse: func(params string) (func(*Env) (*Workload, error), bool) {
		var batch int
		_, ok := parseParams(params, "%d", []any{&batch})
		return func(env *Env) (*Workload, error) { return prepareSamples(env, batch) }, ok
	},
}

func prepareSamples(env *Env, batch int) (*Workload, error) {
	const rows, dense, columns = 1 << 20, 13, 26
	samples := &embedding.Samples{
		Len: rows, Labels: randomFloats(env, rows), Dense: randomFloats(env, rows*dense),
		Offsets: make([]int64, rows*columns+1), Indices: randomBelow[int64](env, rows*columns, tableRows, 0),
	}
	for bag := range samples.Offsets {
		samples.Offsets[bag] = int64(bag)
	}
	for column := range columns {
		samples.Tables = append(samples.Tables, embedding.Table{Name: string(rune('a' + column)), Rows: tableRows})
	}
	ld, err := loader.NewSamples(samples, loader.Config{BatchSize: batch, Seed: env.Seed, Device: env.Device, Workers: env.Workers})
	if err != nil {
		return nil, err
	}
	return streaming(rows/ld.StepsPerEpoch(), "rows", ld.Close, func(ctx context.Context, from, to int64) error {
		if env.Device == nil {
			return drain(ld.Borrow(ctx, loader.Span{From: from, To: to}))
		}
		return drain(ld.OnDevice(ctx, loader.Span{From: from, To: to}, 0))
	}), nil
}

func randomBelow[I embedding.Integer](env *Env, n int, limit uint64, set int) []I {
	values, draws := mem.Make[I](n), rng.At(env.Seed, rng.GeneratedBags, int64(set)).Item(0)
	par.For(par.Workers(env.Workers), n, 1<<16, func(_, from, to int) {
		for i := from; i < to; i++ {
			values[i] = I(draws.Below(uint64(i), limit))
		}
	})
	return values
}

// randomFloats returns values from 1 to 2.
func randomFloats(env *Env, n int) []float32 {
	const one, fractionBits = 0x3f800000, 23
	bits := randomBelow[int32](env, n, 1<<fractionBits, -1)
	par.For(par.Workers(env.Workers), n, 1<<16, func(_, from, to int) {
		for i := from; i < to; i++ {
			bits[i] |= one
		}
	})
	return mem.Cast[float32](mem.Bytes(bits))
}

// repeating returns a workload that makes one call at a time, and numbers them.
func repeating(items int, unit string, closeAll func(), call func(ctx context.Context, number int64) error) *Workload {
	w := streaming(int64(items), unit, closeAll, func(ctx context.Context, from, to int64) (err error) {
		for number := from; number < to && err == nil; number++ {
			err = errors.Join(ctx.Err(), call(ctx, number))
		}
		return err
	})
	w.Pipelined = false
	return w
}

// tableWork is the parameters and the resources of a benchmark of a Collection.
type tableWork struct {
	tables, bags, length, width int
	variants                    map[string]bool
	resources
}

type (
	narrowBags       = embedding.BagsOf[int32, int32]
	narrowDeviceBags = embedding.DeviceBagsOf[int32, int32]
	deviceCall       = func(*narrowDeviceBags, device.Stream) (*embedding.Pending, error)
)

func (w *tableWork) parse(params, format string, sizes []any, known ...string) (ok bool) {
	w.width = 1
	w.variants, ok = parseParams(params, format, sizes, known...)
	return ok && min(w.tables, w.bags, w.length, w.width) > 0 && float64(w.tables)*float64(w.bags)*float64(w.length) < op.MaxLen
}

func (w *tableWork) indices() int { return w.tables * w.bags * w.length }

func (w *tableWork) open(env *Env, table func() embedding.Table, options embedding.Options) *embedding.Collection {
	w.resources = newResources(env)
	tables := make([]embedding.Table, w.tables)
	for t := range tables {
		tables[t] = table()
	}
	options.Device, options.Workers = env.Device, env.Workers
	c, err := embedding.NewCollection(tables, options)
	w.own(c, err)
	return c
}

func (w *tableWork) randomBags(env *Env, rows int64, set int) *narrowBags {
	bags := &narrowBags{Offsets: mem.Make[int32](w.tables*w.bags + 1), Indices: randomBelow[int32](env, w.indices(), uint64(rows), set)}
	for bag := range bags.Offsets {
		if bags.Offsets[bag] = int32(bag * w.length); w.variants["skewed"] && bag%w.bags != 0 {
			bags.Offsets[bag] += int32((w.bags - bag%w.bags) * w.length / 2)
		}
	}
	if w.variants["weighted"] {
		bags.Weights = randomFloats(env, w.indices())
	}
	return bags
}

// workload makes calls on so many sets of bags in turn. On a GPU each stream has a set of its
// own, and a call that newOnDevice makes.
func (w *tableWork) workload(env *Env, rows int64, hostSets int, onHost func(*narrowBags) error,
	newOnDevice func() deviceCall,
) (*Workload, error) {
	var workload *Workload
	if w.gpu != nil {
		workload = w.onStreams(env, rows, newOnDevice)
	} else {
		sets := make([]*narrowBags, hostSets)
		for i := range sets {
			sets[i] = w.randomBags(env, rows, i)
		}
		workload = repeating(w.indices(), "indices", w.close, func(_ context.Context, number int64) error {
			return onHost(sets[number%int64(hostSets)])
		})
	}
	return w.settle(workload)
}

func (w *tableWork) onStreams(env *Env, rows int64, newCall func() deviceCall) *Workload {
	var lanes [8]struct {
		stream  device.Stream
		bags    *narrowDeviceBags
		call    deviceCall
		pending *embedding.Pending
	}
	for i := 0; i < len(lanes) && w.err == nil; i++ {
		lane, bags := &lanes[i], w.randomBags(env, rows, i)
		if lane.stream, w.err = w.gpu.NewStream(); w.err == nil {
			w.undo = append(w.undo, func() { w.gpu.FreeStream(lane.stream) })
		}
		lane.bags = &narrowDeviceBags{Offsets: upload(&w.resources, bags.Offsets), Indices: upload(&w.resources, bags.Indices), Weights: upload(&w.resources, bags.Weights)}
		lane.call = newCall()
	}
	const n = int64(len(lanes))
	moving := w.variants["moving"]
	return streaming(int64(w.indices()), "indices", w.close, func(ctx context.Context, from, to int64) (err error) {
		for number := from; number < to+n && err == nil; number++ {
			lane, set := &lanes[number%n], number
			if lane.pending != nil {
				_, err = lane.pending.Wait()
			}
			if moving {
				set += number / n
			}
			if lane.pending = nil; err == nil && number < to {
				lane.pending, err = lane.call(lanes[set%n].bags, lane.stream)
			}
		}
		return errors.Join(err, ctx.Err())
	})
}

func plainTable() embedding.Table { return embedding.Table{Rows: tableRows} }

func (w *tableWork) prepareSanitize(env *Env) (*Workload, error) {
	c := w.open(env, plainTable, embedding.Options{Mode: embedding.Warning})
	return w.workload(env, tableRows, 1,
		func(bags *narrowBags) error {
			_, err := c.Sanitize(bags)
			return err
		},
		func() deviceCall {
			return func(bags *narrowDeviceBags, stream device.Stream) (*embedding.Pending, error) {
				return c.SanitizeOnDevice(bags, stream)
			}
		})
}

func (w *tableWork) preparePooled(env *Env) (*Workload, error) {
	table := plainTable()
	if env.Device != nil && w.tables == 1 {
		table.Rows *= 8
	}
	if float64(w.tables)*float64(table.Rows)*float64(w.width)*4 > float64(mem.Limit())/2 {
		return nil, errors.New("the tables do not fit in half of the memory")
	}
	vectors := embedding.NewVectors(randomFloats(env, int(table.Rows)*w.width), w.width)
	for variant := range w.variants {
		_ = table.Pool.UnmarshalText([]byte(variant)) // other variants leave it as it is
		var storage embedding.Storage
		if storage.UnmarshalText([]byte(variant)) == nil {
			var err error
			if vectors, err = vectors.Convert(storage); err != nil {
				return nil, err
			}
		}
	}
	c := w.open(env, func() embedding.Table {
		table.Vectors = &embedding.Vectors{Storage: vectors.Storage, Width: w.width}
		if w.gpu != nil {
			table.Vectors.OnDevice = upload(&w.resources, vectors.Data)
		} else {
			table.Vectors.Data = mem.Make[byte](len(vectors.Data))
			copy(table.Vectors.Data, vectors.Data)
		}
		return table
	}, embedding.Options{})
	out := mem.Make[float32](w.tables * w.bags * w.width)
	return w.workload(env, table.Rows, 8,
		func(bags *narrowBags) error {
			_, _, err := c.Lookup(out, bags)
			return err
		},
		func() deviceCall {
			dst := upload(&w.resources, out)
			return func(bags *narrowDeviceBags, stream device.Stream) (*embedding.Pending, error) {
				return c.LookupOnDevice(dst, bags, stream)
			}
		})
}

func (w *tableWork) prepareDedup(env *Env) (*Workload, error) {
	c, n := w.open(env, plainTable, embedding.Options{}), w.indices()
	var distinct embedding.Distinct
	return w.workload(env, tableRows, 8,
		func(bags *narrowBags) error {
			_, err := c.Dedup(&distinct, bags)
			return err
		},
		func() deviceCall {
			dst := &embedding.DeviceDistinct{Rows: upload(&w.resources, make([]int64, n)), Counts: upload(&w.resources, make([]int32, n)), Inverse: upload(&w.resources, make([]int32, n))}
			return func(bags *narrowDeviceBags, stream device.Stream) (*embedding.Pending, error) {
				return c.DedupOnDevice(dst, bags, stream)
			}
		})
}
