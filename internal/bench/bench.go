// Package bench times edgefeed through its public API, for `edgefeed bench` and for Go
// benchmarks.
//
// A benchmark's name is a family, then after a slash whatever sizes and variants the
// family takes, such as link/8192x5/keep.
package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
)

// family is benchmarks that differ only in their parameters.
type family struct {
	name string
	// usage shows the parameters and says what is timed.
	usage string
	// onCPU and onGPU are the parameters that run when only the family is named.
	onCPU, onGPU []string
	// parse returns false if the parameters make no sense.
	parse func(params string) (prepare func(*Env) (*Workload, error), ok bool)
}

var families = []family{
	linkFamily, feedFamily, negativesFamily, hopsFamily, ingestFamily, sanitizeFamily, pooledFamily, dedupFamily, uniqueFamily, samplesFamily,
	sketchFamily, refitFamily, leafSumsFamily, reduceFamily, stageFamily,
}

// Workload is a benchmark that is ready to run.
type Workload struct {
	// Items is how many of Unit one call makes.
	Items int64
	Unit  string
	// Run makes so many calls, with as many in flight as a user's loop would have.
	Run func(ctx context.Context, calls int64) error
	// Pipelined says that Run has more than one call in flight.
	Pipelined bool
	Close     func()
}

// Env is what benchmarks run on.
type Env struct {
	// Device is nil for the CPU.
	Device  device.Device
	Workers int
	Seed    uint64
	// Data is the user's data set. If it is nil, the first benchmark that needs a graph
	// generates the one that the peers are timed on.
	Data *datasets.Dataset
	// Edges is how many that graph draws, if not the usual number.
	Edges int

	memory memoryGauge
}

func (e *Env) dataset() (*datasets.Dataset, error) {
	if e.Data != nil {
		return e.Data, nil
	}
	nodes := 1 << 20
	if e.Device != nil {
		nodes = 1 << 22
	}
	if e.Edges > 0 {
		nodes = max(1, e.Edges/16)
	}
	defer e.memory.reset(e.Device)
	var err error
	e.Data, err = datasets.Generate(datasets.Synthetic{
		Nodes: nodes, Edges: 16 * nodes, Seed: 1, Workers: e.Workers,
		Tables: []datasets.SyntheticTable{{Name: "tags", Rows: 1_000_000, MeanBag: 4}},
	})
	return e.Data, err
}

// Usage describes every family, for a help text.
func Usage() string {
	var text strings.Builder
	for _, f := range families {
		fmt.Fprintf(&text, "  %s/%s\n", f.name, strings.ReplaceAll(f.usage, "\n", "\n      "))
	}
	return text.String()
}

// Benchmark is one family with one set of parameters.
type Benchmark struct {
	Name    string
	Prepare func(*Env) (*Workload, error)
}

// Select returns the named benchmarks. A family's name alone stands for its usual sizes,
// and no name at all for those of every family.
func Select(names []string, onGPU bool) ([]Benchmark, error) {
	if len(names) == 0 {
		for _, f := range families {
			names = append(names, f.name)
		}
	}
	var selected []Benchmark
	for _, name := range names {
		familyName, params, hasParams := strings.Cut(name, "/")
		at := slices.IndexFunc(families, func(f family) bool { return f.name == familyName })
		if at < 0 {
			return nil, fmt.Errorf("there is no benchmark %q; there are\n%s", name, Usage())
		}
		f, all := families[at], []string{params}
		if !hasParams {
			if all = f.onCPU; onGPU {
				all = f.onGPU
			}
		}
		for _, params := range all {
			prepare, ok := f.parse(params)
			if !ok {
				return nil, fmt.Errorf("cannot read the benchmark %q; the form is %s/%s", name, f.name, f.usage)
			}
			selected = append(selected, Benchmark{f.name + "/" + params, prepare})
		}
	}
	return selected, nil
}

// Result is one benchmark's timing.
type Result struct {
	Name string `json:"name"`
	// Millis is the time for each call in a long run of them, and LatencyMillis that of a
	// call on its own.
	Millis        float64 `json:"ms"`
	LatencyMillis float64 `json:"latency_ms"`
	PerSecond     float64 `json:"per_s"`
	Unit          string  `json:"unit"`
	// Bytes is the memory that the benchmark took on its device. On the CPU that leaves out the
	// data set, and includes what was needed only to prepare.
	Bytes int64 `json:"bytes"`
}

// Measure runs a benchmark for about the given time, after warming up, and returns
// medians.
func (b Benchmark) Measure(ctx context.Context, env *Env, duration time.Duration) (Result, error) {
	env.memory.reset(env.Device)
	w, err := b.Prepare(env)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", b.Name, err)
	}
	defer w.Close()
	// After an error the calls return at once, so it is enough to look at the end.
	timeCalls := func(calls int64) time.Duration {
		if err != nil {
			return duration
		}
		start := time.Now()
		err = w.Run(ctx, calls)
		return time.Since(start)
	}
	medianMillis := func(rounds int, calls int64) float64 {
		times := make([]time.Duration, rounds)
		for i := range times {
			times[i] = timeCalls(calls)
		}
		slices.Sort(times)
		return times[rounds/2].Seconds() * 1e3 / float64(calls)
	}

	const rounds = 7
	// A round needs enough calls that filling the pipeline is a small part of it, unless
	// they are so slow that nobody would wait.
	const fullPipeline = 32
	calls := int64(1)
	timeCalls(calls)
	for {
		took := timeCalls(calls)
		if took >= duration/(2*rounds) && (!w.Pipelined || calls >= fullPipeline || took >= duration/3) {
			break
		}
		calls *= 2
	}
	result := Result{Name: b.Name, Unit: w.Unit, Millis: medianMillis(rounds, calls)}
	result.LatencyMillis = medianMillis(int(min(calls, 100))|1, 1)
	result.Bytes = env.memory.taken(env.Device)
	result.PerSecond = float64(w.Items) / result.Millis * 1e3
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", b.Name, err)
	}
	return result, nil
}
