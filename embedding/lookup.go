package embedding

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Lookup pools each bag's vectors, and returns them in the collection's Layout. It uses the
// memory of dst if that is large enough, and dst may be nil.
//
// Bad indices follow their table's policy, as if the bags had been sanitized, but the bags
// do not change and broken offsets are always an error. Weights apply to the tables that
// pool by Sum.
func (c *Collection) Lookup(dst []float32, bags AnyBags) ([]float32, Report, error) {
	p, pool, size, err := c.prepareLookup(bags)
	if err != nil {
		return nil, Report{}, err
	}
	if cap(dst) < size {
		if int64(size) > mem.Limit()/4 {
			return nil, Report{}, fmt.Errorf("the lookup has %d values, which do not fit in memory: pass fewer bags at a time", size)
		}
		dst = mem.Make[float32](size)
	}
	dst = notNil(dst)[:size]
	report, err := wait(p, p.launch(bags, 0, func(call op.Call) {
		pool.Out = op.Lend(call, dst, op.Write)
		p.pool(call, pool)
	}))
	if err != nil {
		return nil, report, err
	}
	return dst, report, nil
}

// LookupOnDevice is Lookup for bags on the collection's GPU. It fills the start of dst.
func (c *Collection) LookupOnDevice(dst device.Array[float32], bags AnyDeviceBags, stream device.Stream) (*Pending, error) {
	p, pool, size, err := c.prepareLookup(bags)
	if err != nil {
		return nil, err
	}
	if err := checkOutput("pooled values", dst, size); err != nil {
		return nil, err
	}
	pool.Out, p.out = borrow(dst), dst.Ptr
	return p.queued(p.launch(bags, stream, func(call op.Call) { p.pool(call, pool) }))
}

func checkOutput[T any](name string, array device.Array[T], needed int) error {
	if array.Len < needed {
		return fmt.Errorf("there is room for %d %s, and %d are needed", array.Len, name, needed)
	}
	return checkDeviceArray(name, array)
}

func (p *Pending) pool(call op.Call, pool op.Pool) {
	pool.Bags, pool.Stop = p.check.Bags, p.check.Stop
	call.Pool(pool)
}

// Width returns the length of a row of a lookup's output, in the layouts SideBySide and
// Unpooled.
func (c *Collection) Width() (width int) {
	for f := range c.features {
		if c.options.Layout == Unpooled {
			width = max(width, c.features[f].Width)
		} else {
			width += c.features[f].Width
		}
	}
	return width
}

// prepareLookup places each feature in the output, and returns its size.
func (c *Collection) prepareLookup(bags bagsArg) (p *Pending, pool op.Pool, size int, err error) {
	if p, err = c.prepare(lookingUp, bags); err != nil {
		return nil, pool, 0, err
	}
	pool = op.Pool{Features: slices.Clone(c.features), Unpooled: c.options.Layout == Unpooled}
	width, column, weighs := c.Width(), 0, false
	for f := range pool.Features {
		feature := &pool.Features[f]
		if !feature.Vectors.Present() {
			return nil, pool, 0, fmt.Errorf("table %q has no Vectors to look up", c.tables[c.options.FeatureTables[f]].name)
		}
		weighs = weighs || feature.Pooling == op.Sum && !pool.Unpooled
		feature.MaxBags = int(p.shape.starts[f+1] - p.shape.starts[f])
		switch c.options.Layout {
		case SideBySide:
			if first := pool.Features[0].MaxBags; feature.MaxBags != first {
				return nil, pool, 0, fmt.Errorf("feature %d has %d bags and feature 0 has %d, so they cannot lie side by side: use the layout ByFeature",
					f, feature.MaxBags, first)
			}
			feature.First, feature.Stride = column, width
			column, size = column+feature.Width, feature.MaxBags*width
		case ByFeature:
			feature.First, feature.Stride = size, feature.Width
			size += feature.MaxBags * feature.Width
		case Unpooled:
			feature.Stride, size = width, p.shape.indices*width
		}
	}
	if p.shape.weights > 0 && !weighs {
		return nil, pool, 0, errors.New("the bags have weights, which only tables that pool by sum can use")
	}
	return p, pool, size, nil
}
