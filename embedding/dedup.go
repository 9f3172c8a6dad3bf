package embedding

import (
	"errors"
	"math"
	"slices"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Distinct lists the rows that a lookup of some bags reads, once each, so that a trainer
// can touch each row once.
type Distinct struct {
	// Starts has an entry for each table and one more: table t's rows, from all of its
	// features, are Rows[Starts[t]:Starts[t+1]], in ascending order.
	Starts []int64
	Rows   []int64
	// Counts says how many indices stand for each of Rows.
	Counts []int32
	// Inverse has each index's position in Rows, or -1 if a lookup skips it.
	Inverse []int32
}

// DeviceDistinct is Distinct in a GPU's memory, apart from Starts.
type DeviceDistinct struct {
	Starts          []int64
	Rows            device.Array[int64]
	Counts, Inverse device.Array[int32]
}

// Dedup fills dst with the distinct rows of each table, reusing its memory. It treats the
// bags as Lookup does, and needs no vectors.
func (c *Collection) Dedup(dst *Distinct, bags AnyBags) (Report, error) {
	p, err := c.prepareDedup(dst != nil, bags)
	if err != nil {
		return Report{}, err
	}
	n := p.shape.indices
	*dst = Distinct{make([]int64, len(c.tables)+1), resize(dst.Rows, n), resize(dst.Counts, n), resize(dst.Inverse, n)}
	report, err := wait(p, p.launch(bags, 0, func(call op.Call) {
		p.dedup(call, dst.Starts, op.Lend(call, dst.Rows, op.Write), op.Lend(call, dst.Counts, op.Write), op.Lend(call, dst.Inverse, op.Write))
	}))
	distinct := dst.Starts[len(c.tables)]
	if dst.Rows, dst.Counts = dst.Rows[:distinct], dst.Counts[:distinct]; err != nil {
		dst.Inverse = dst.Inverse[:0]
	}
	return report, err
}

func resize[T any](values []T, n int) []T { return slices.Grow(notNil(values)[:0], n)[:n] }

// DedupOnDevice is Dedup for bags on the collection's GPU. Each array of dst needs room
// for every index, and keeps its length; Wait sets dst.Starts.
func (c *Collection) DedupOnDevice(dst *DeviceDistinct, bags AnyDeviceBags, stream device.Stream) (*Pending, error) {
	p, err := c.prepareDedup(dst != nil, bags)
	if err != nil {
		return nil, err
	}
	n := p.shape.indices
	if err := errors.Join(checkOutput("rows", dst.Rows, n), checkOutput("counts", dst.Counts, n), checkOutput("positions", dst.Inverse, n)); err != nil {
		return nil, err
	}
	dst.Starts = make([]int64, len(c.tables)+1)
	return p.queued(p.launch(bags, stream, func(call op.Call) {
		p.dedup(call, dst.Starts, borrow(dst.Rows), borrow(dst.Counts), borrow(dst.Inverse))
	}))
}

func (c *Collection) prepareDedup(hasDst bool, bags bagsArg) (*Pending, error) {
	if !hasDst {
		return nil, errors.New("the destination is nil")
	}
	room := int64(math.MaxInt64)
	for t := range c.tables {
		if room -= c.tables[t].Rows; room < 1 {
			return nil, errors.New("the tables have 2^63 rows or more together, which is too many to deduplicate")
		}
		room--
	}
	return c.prepare(deduplicating, bags)
}

func (p *Pending) dedup(call op.Call, starts []int64, rows op.Buf[int64], counts, inverse op.Buf[int32]) {
	found := op.AllocHeader[int64](call, len(starts))
	call.DistinctRows(op.DistinctRows{
		Bags: p.check.Bags, Rules: p.check.Rules, Tables: p.collection.options.FeatureTables, Stop: p.check.Stop,
		Starts: found, Rows: rows, Counts: counts, Inverse: inverse,
	})
	p.finish = func() { copy(starts, found.Host()) }
}
