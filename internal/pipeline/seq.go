package pipeline

import (
	"context"
	"iter"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Seq turns runs of a pipeline into an iterator that ends after its first error.
// Each iteration calls begin afresh, for the steps to make and for the function
// that turns their results into items.
func Seq[T, Item any](ctx context.Context, p *Pipeline[T], delivery Delivery,
	begin func() (next func() (op.Step, bool), item func(T) *Item, err error),
) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		next, item, err := begin()
		if err == nil {
			err = p.Run(ctx, delivery, next, func(result T) bool { return yield(item(result), nil) })
		}
		if err != nil {
			yield(nil, err)
		}
	}
}
