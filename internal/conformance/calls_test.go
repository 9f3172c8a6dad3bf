package conformance

import (
	"github.com/edgefeed/edgefeed/internal/op"
)

// call runs a recording that is used once. It does so twice, because scratch that one run
// leaves must not reach the next. The header can be read until the case ends.
func (b *bench) call(record func(c op.Call)) {
	b.Helper()
	launcher, err := b.device.Launcher()
	b.must(err)
	b.Cleanup(launcher.Close)
	for range 2 {
		b.must(launcher.Launch(0, record))
		b.must(launcher.Wait())
	}
}

func read[T any](c op.Call, values []T) op.Buf[T]    { return op.Lend(c, values, op.Read) }
func written[T any](c op.Call, values []T) op.Buf[T] { return op.Lend(c, values, op.Read|op.Write) }

func generate[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func (b *bench) normals(n int) []float32 {
	return generate(n, func(int) float32 { return float32(b.NormFloat64()) })
}

// packed returns numbers as unsigned integers of so many bytes.
func packed(numbers []int, width int) []byte {
	return generate(len(numbers)*width, func(i int) byte { return byte(numbers[i/width] >> (i % width * 8)) })
}

func (b *bench) wantFlaw(cell op.Cell, want op.Flaw) {
	b.Helper()
	if got := op.Flaw(cell.Get()); got != want {
		b.Fatalf("the flaw is %d at %d, want %d at %d", got.Kind(), got.Position(), want.Kind(), want.Position())
	}
}
