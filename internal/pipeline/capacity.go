package pipeline

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/edgefeed/edgefeed/internal/op"
)

// capacities remembers what runs have needed, for all slots of a pipeline.
type capacities struct {
	mu    sync.Mutex
	tiny  bool
	grown map[string]int
}

func (c *capacities) get(name string, estimate int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tiny {
		estimate = 1
	}
	return min(max(estimate, c.grown[name]), op.MaxLen)
}

func (c *capacities) grow(o *overflow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.grown == nil {
		c.grown = map[string]int{}
	}
	c.grown[o.name] = max(c.grown[o.name], o.to)
}

// Need is the device memory that a pipeline allocates.
type Need struct {
	// Resident is the bytes shared by all slots.
	Resident int64
	// Slot is the bytes of each of the Slots batches in flight.
	Slot  int64
	Slots int
}

// Total returns all the bytes.
func (n Need) Total() int64 { return n.Resident + n.Slot*int64(n.Slots) }

// Measure returns what New and one Run would allocate, and the limit that this
// is held against. Unless the depth is set, it is lowered until it fits.
func Measure[T any](config Config, resident *op.Resident, recipe Recipe[T]) (need Need, limit int64, err error) {
	if limit = config.MemoryLimit; limit == 0 {
		if limit, err = config.Device.Available(); err != nil {
			return Need{}, 0, err
		}
	}
	resident.Fit(config.Device, limit)
	need = Need{Resident: resident.Size(config.Device), Slots: config.Depth}
	if need.Slots == 0 {
		need.Slots = config.Device.Depth()
	}
	for {
		plan := &Plan{Recorder: config.Device.Record(need.Slots), capacities: &capacities{tiny: config.TinyCapacities}}
		recipe(plan)
		need.Slot = plan.Layout().Size()
		// The default leaves half of what is spare to the trainer.
		if config.Depth != 0 || need.Slots == 1 || need.Slot*int64(need.Slots) <= (limit-need.Resident)/2 {
			return need, limit, nil
		}
		need.Slots /= 2
	}
}

// check refuses a need beyond the limit.
func (n Need) check(limit int64, advice string) error {
	if n.Total() <= limit {
		return nil
	}
	if n.Resident > limit {
		advice = "the graph and its tables alone are too large for this device"
	}
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	return fmt.Errorf("this needs %s of memory (%s resident, and %s for each of %d batches in flight) but only %s is available: %s",
		size(n.Total()), size(n.Resident), size(n.Slot), n.Slots, size(limit), advice)
}
