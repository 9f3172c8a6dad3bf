package embedding

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Integer is a type of indices or of offsets.
type Integer interface{ int32 | int64 }

// BagsOf are the bags of several features in FBGEMM's and TorchRec's layout: one array of
// indices of type I, and offsets of type O that run feature after feature.
type BagsOf[I, O Integer] struct {
	// Starts has an entry for each feature and one more: feature f has the bags Starts[f]
	// up to Starts[f+1]. A Collection takes nil to mean that each has equally many.
	Starts []int64
	// Offsets has an entry for each bag and one more.
	Offsets []O
	Indices []I
	// Weights is nil or has one for each index.
	Weights []float32
}

// Bags are what a loader's batch has. There, feature f is Tables[f], with a bag for each
// of the batch's rows or nodes of that table's type. If any table has weights, the others
// have weights of 1.
type Bags = BagsOf[int64, int64]

// Bag returns the indices of a feature's i-th bag. Features after the first need Starts.
func (b *BagsOf[I, O]) Bag(feature, i int) []I {
	from, to := b.span(feature, i)
	return b.Indices[from:to:to]
}

// BagWeights returns the weights of a feature's i-th bag, or nil if there are no
// weights.
func (b *BagsOf[I, O]) BagWeights(feature, i int) []float32 {
	if b.Weights == nil {
		return nil
	}
	from, to := b.span(feature, i)
	return b.Weights[from:to:to]
}

func (b *BagsOf[I, O]) span(feature, i int) (from, to O) {
	offsets := b.Offsets
	if b.Starts != nil || feature != 0 {
		offsets = offsets[b.Starts[feature] : b.Starts[feature+1]+1]
	}
	return offsets[i], offsets[i+1]
}

// Clone returns a copy that shares no memory with b, such as to sanitize and keep b.
func (b *BagsOf[I, O]) Clone() *BagsOf[I, O] {
	return &BagsOf[I, O]{slices.Clone(b.Starts), slices.Clone(b.Offsets), slices.Clone(b.Indices), slices.Clone(b.Weights)}
}

// DeviceBagsOf are BagsOf in a GPU's memory.
type DeviceBagsOf[I, O Integer] struct {
	// HostStarts is BagsOf.Starts. A Collection reads only this one, since the shape of its
	// work depends on it; a loader also gives Starts, for the trainer's kernels.
	HostStarts []int64
	Starts     device.Array[int64]
	Offsets    device.Array[O]
	Indices    device.Array[I]
	Weights    device.Array[float32]
}

// DeviceBags are Bags in a GPU's memory.
type DeviceBags = DeviceBagsOf[int64, int64]

// AnyBags is a pointer to a BagsOf.
type AnyBags interface {
	bagsArg
	onHost()
}

// AnyDeviceBags is a pointer to a DeviceBagsOf.
type AnyDeviceBags interface {
	bagsArg
	onDevice()
}

// bagsArg is bags as the argument of a call.
type bagsArg interface {
	shape() (bagShape, error)
	// buffers leaves out the starts.
	buffers(call op.Call, access op.Access) op.Jagged
	shorten(indices int)
}

// bagShape is what the host knows of some bags.
type bagShape struct {
	starts []int64
	bagArrays
}

type bagArrays struct {
	offsets, indices, weights       int
	weighted, narrow, narrowOffsets bool
	// The addresses are 0 on the host.
	offsetsAt, indicesAt, weightsAt uintptr
}

var errNilBags = errors.New("the bags are nil")

func (*BagsOf[I, O]) onHost() {}

func (b *BagsOf[I, O]) shape() (bagShape, error) {
	if b == nil {
		return bagShape{}, errNilBags
	}
	return bagShape{b.Starts, bagArrays{
		offsets: len(b.Offsets), indices: len(b.Indices), weights: len(b.Weights),
		weighted: b.Weights != nil, narrow: mem.SizeOf[I]() == 4, narrowOffsets: mem.SizeOf[O]() == 4,
	}}, nil
}

func (b *BagsOf[I, O]) buffers(call op.Call, access op.Access) op.Jagged {
	return op.Jagged{
		Offsets: op.Raw(op.Full(op.Lend(call, b.Offsets, access))),
		Indices: op.Raw(op.Full(op.Lend(call, notNil(b.Indices), access))),
		Weights: op.Lend(call, b.Weights, access),
	}
}

func (b *BagsOf[I, O]) shorten(indices int) {
	b.Indices, b.Weights = b.Indices[:indices], b.Weights[:min(indices, len(b.Weights))]
}

func (*DeviceBagsOf[I, O]) onDevice() {}

func (b *DeviceBagsOf[I, O]) shape() (bagShape, error) {
	switch {
	case b == nil:
		return bagShape{}, errNilBags
	case b.Starts.Ptr != 0 && b.HostStarts == nil:
		return bagShape{}, errors.New("the bags have Starts on the device but no HostStarts")
	}
	arrays := bagArrays{
		offsets: b.Offsets.Len, indices: b.Indices.Len, weights: b.Weights.Len,
		weighted: b.Weights.Ptr != 0, narrow: mem.SizeOf[I]() == 4, narrowOffsets: mem.SizeOf[O]() == 4,
		offsetsAt: b.Offsets.Ptr, indicesAt: b.Indices.Ptr, weightsAt: b.Weights.Ptr,
	}
	return bagShape{b.HostStarts, arrays},
		errors.Join(checkDeviceArray("offsets", b.Offsets), checkDeviceArray("indices", b.Indices), checkDeviceArray("weights", b.Weights))
}

func (b *DeviceBagsOf[I, O]) buffers(op.Call, op.Access) op.Jagged {
	return op.Jagged{Offsets: op.Raw(op.Full(borrow(b.Offsets))), Indices: op.Raw(op.Full(borrow(b.Indices))), Weights: borrow(b.Weights)}
}

func (b *DeviceBagsOf[I, O]) shorten(indices int) {
	b.Indices.Len, b.Weights.Len = indices, min(indices, b.Weights.Len)
}

func borrow[T any](array device.Array[T]) op.Buf[T] { return op.Borrow[T](array.Ptr, array.Len) }

func checkDeviceArray[T any](name string, array device.Array[T]) error {
	return checkArray(name, array.Ptr, array.Len, mem.SizeOf[T]())
}

// checkArray refuses what would fault in a kernel, as far as the host can tell.
func checkArray(name string, ptr uintptr, n, alignment int) error {
	if n < 0 || n > 0 && ptr == 0 || ptr%uintptr(alignment) != 0 {
		return fmt.Errorf("the %s are not an array on the device: address %#x, length %d", name, ptr, n)
	}
	return nil
}

// settle checks the shape against the number of features, and fills in starts.
func (s *bagShape) settle(features int) error {
	bags := max(0, s.offsets-1)
	switch {
	case s.indices >= op.MaxLen || s.offsets >= op.MaxLen:
		return fmt.Errorf("there are %d indices and %d offsets; one call takes fewer than %d of each", s.indices, s.offsets, op.MaxLen)
	case s.weighted && s.weights != s.indices:
		return fmt.Errorf("there are %d weights for %d indices", s.weights, s.indices)
	case bags == 0 && s.indices > 0:
		return fmt.Errorf("there are %d indices but no bags: the offsets need an entry for each bag and one more", s.indices)
	case s.starts != nil:
		if len(s.starts) != features+1 || s.starts[0] != 0 || s.starts[features] != int64(bags) || !slices.IsSorted(s.starts) {
			return fmt.Errorf("the starts of %d features must be %d numbers that rise from 0 to the %d bags, not %.99s",
				features, features+1, bags, fmt.Sprint(s.starts))
		}
		return nil
	case bags > 0 && (features == 0 || bags%features != 0):
		return fmt.Errorf("%d offsets make %d bags, which %d features cannot share equally: "+
			"include the last offset, or give the Starts of each feature", s.offsets, bags, features)
	}
	s.starts = make([]int64, features+1)
	for f, each := 0, int64(bags/max(1, features)); f < features; f++ {
		s.starts[f+1] = s.starts[f] + each
	}
	return nil
}
