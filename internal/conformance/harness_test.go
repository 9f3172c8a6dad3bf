package conformance

import (
	"math/rand/v2"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

// bench is one case: a recording on one back end, with seeded randomness for its inputs.
type bench struct {
	*testing.T
	*rand.Rand
	op.Recorder
	device   op.Device
	resident op.Resident
}

// eachCase runs every case on both back ends. The same case gets the same randomness.
func eachCase[Case any](t *testing.T, cases map[string]Case, test func(b *bench, c Case)) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		dev = cpu.Or(dev, 3)
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				test(&bench{T: t, Rand: rand.New(rand.NewPCG(1, uint64(len(name)))), Recorder: dev.Record(1), device: dev}, c)
			})
		}
	})
}

// someSteps has several, because scratch that one run leaves must not reach the next.
var someSteps = []op.Step{{Number: 0}, {Number: 1 << 40}, {Number: -1}, {Number: 7}}

// run builds what was recorded and calls check after each step.
func (b *bench) run(steps []op.Step, check func(step op.Step)) {
	b.Helper()
	b.must(b.resident.Load(b.device))
	defer b.resident.Release(b.device)
	program, err := b.Build()
	b.must(err)
	defer program.Close()
	for _, step := range steps {
		b.must(program.Start(step))
		b.must(program.Wait())
		check(step)
	}
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// input returns a list of the values, in a buffer with spare room that holds junk.
func input[T any](b *bench, values []T, junk T) op.List[T] {
	padded := append(append([]T{}, values...), junk, junk, junk)
	return op.List[T]{Buf: op.Hold(&b.resident, padded), Count: op.Cell{Buf: op.Hold(&b.resident, []int64{int64(len(values))})}}
}

func (b *bench) publishPairs(pairs op.Pairs) func() []pair {
	src, dst := op.Publish(b, pairs.Src), op.Publish(b, pairs.Dst)
	return func() (got []pair) {
		for i, u := range src.Values() {
			got = append(got, pair{u, dst.Values()[i]})
		}
		return got
	}
}

type pair struct{ u, v int32 }

func (p pair) reversedIf(coin uint64) pair {
	if coin&1 == 1 {
		return pair{p.v, p.u}
	}
	return p
}

func equal[T comparable](b *bench, what string, got, want []T) {
	b.Helper()
	if len(got) != len(want) {
		b.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			b.Fatalf("%s[%d] = %v, want %v", what, i, got[i], want[i])
		}
	}
}

func (b *bench) randomIDs(n, limit int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = int32(b.IntN(limit))
	}
	return ids
}
