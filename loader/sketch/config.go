package sketch

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

const (
	defaultBins = 256
	maxBins     = 1 << 24
	maxColumns  = 1 << 26
)

// Config describes a sketch. Only Columns is required.
type Config struct {
	// Columns is the number of values in a row.
	Columns int
	// Names is nil, or has each column's name. Sketches that both have names merge only if
	// those match, in any letter case.
	Names []string
	// Bins is the most bins of a numeric column; 0 means 256.
	Bins int
	// Categorical is nil, or says of each column whether its values are categories: whole
	// numbers below 2^24, each with a bin of its own.
	Categorical []bool
	// Missing is a value to leave out, as NaN always is.
	Missing *float32

	// Device is nil for the CPU, or the result of gpu.Open.
	Device device.Device
	// Workers is the number of goroutines; 0 means one for each CPU.
	Workers int
	// MemoryBudget is the most bytes for the window in which rows are gathered and sorted.
	// 0 means 256 MiB on the CPU and 2 GiB on a GPU. Cuts keep their accuracy with any
	// budget, but are not the same for all.
	MemoryBudget int64
}

// Memory is what a sketch takes, in bytes.
type Memory struct {
	// Window is the most that is used on the device. It is within the budget.
	Window int64
	// Summaries is an estimate of what grows on the host, if every column has many
	// distinct values. It does not depend on the number of rows.
	Summaries int64
}

// Need returns the memory that a sketch would take, without allocating it.
func Need(config Config) (Memory, error) {
	if err := config.settle(); err != nil {
		return Memory{}, err
	}
	// A summary stays within this many times the size of a window's, whatever the order.
	const growth = 4
	need := Memory{Summaries: int64(config.Columns) * int64(growth*config.steps()) * rankBytes}
	need.Window = int64(config.sparseEntries()) * entryBytes
	for _, weighted := range []bool{false, true} {
		need.Window = max(need.Window, config.windowBytes(config.windowRows(weighted), weighted))
	}
	return need, nil
}

// settle checks the settings and fills in the defaults.
func (c *Config) settle() error {
	c.Bins, c.MemoryBudget = cmp.Or(c.Bins, defaultBins), cmp.Or(c.MemoryBudget, onDevice[int64](c, 256<<20, 2<<30))
	switch {
	case c.Columns < 1 || c.Columns > maxColumns:
		return fmt.Errorf("the setting Columns is %d, and must be from 1 to %d", c.Columns, maxColumns)
	case c.Bins < 2 || c.Bins > maxBins:
		return fmt.Errorf("the setting Bins (--bins) is %d, and must be from 2 to %d", c.Bins, maxBins)
	case c.Categorical != nil && len(c.Categorical) != c.Columns:
		return fmt.Errorf("the setting Categorical has %d entries for %d columns", len(c.Categorical), c.Columns)
	case c.Names != nil && len(c.Names) != c.Columns:
		return fmt.Errorf("the setting Names has %d entries for %d columns", len(c.Names), c.Columns)
	case c.MemoryBudget < leastBudget:
		return fmt.Errorf("the setting MemoryBudget (--memory) is %d bytes, and must be at least %d", c.MemoryBudget, leastBudget)
	}
	return nil
}

func onDevice[T any](c *Config, cpu, gpu T) T {
	if c.Device == nil {
		return cpu
	}
	return gpu
}

const leastBudget = 64 << 10

var rankBytes = int64(mem.SizeOf[op.Rank]())

func (c *Config) steps() int { return stepsPerBin * c.Bins }

// columnBytes is what a column of a window takes whatever its length: its totals, and on
// a GPU the sort's counters.
func (c *Config) columnBytes() int64 { return onDevice[int64](c, 32, 8<<10+64) }

// windowBytes returns the most that a window takes on either back end: the keys and any
// weights, a copy of the rows on their way in, the sort's scratch and the output.
func (c *Config) windowBytes(rows int, weighted bool) int64 {
	perValue := int64(13)
	if weighted {
		perValue = 29
	}
	return int64(c.Columns) * (c.columnBytes() + int64(rows)*perValue + int64(min(rows, c.steps()+1))*rankBytes)
}

// windowRows is 0 if not even one dense row fits. It must not depend on the workers.
func (c *Config) windowRows(weighted bool) int {
	// A processor sorts fastest within its cache, and a GPU needs no more to be busy.
	most := min(onDevice(c, max(1<<17, 8*c.steps()), 1<<22), 1<<22)
	return sort.Search(most, func(rows int) bool { return c.windowBytes(rows+1, weighted) > c.MemoryBudget })
}

// entryBytes covers a sparse entry as it waits, and twice a weighted value with its rank,
// since columns are padded to the next power of two.
const entryBytes = 160

func (c *Config) sparseEntries() int { return int(min(c.MemoryBudget/entryBytes, 1<<22)) }
