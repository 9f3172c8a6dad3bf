package embedding

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/cpu"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
)

// ErrClosed is the result of using a Collection after Close.
var ErrClosed = pipeline.ErrClosed

// Collection is tables made ready on one device. It is safe for concurrent use.
//
// Each of its calls has a form for bags on the host, which returns when it is done, and
// one for the caller's own memory on the GPU, which only queues work on a stream. Every
// call checks its bags, so no input makes it read or write out of bounds.
type Collection struct {
	options  Options
	device   op.Device
	resident op.Resident
	tables   []heldTable
	// features and rules have each feature's table.
	features []op.PoolFeature
	rules    []op.Rule

	// open is held for reading by the calls, and for writing by Close.
	open   sync.RWMutex
	closed bool
	mu     sync.Mutex
	all    []*launcher
	// idle keeps a launcher to one kind of call, since it is fastest at repeating itself.
	idle [callKinds][]*launcher
}

// launcher remembers its last call on the caller's device memory. A trainer with fixed
// buffers makes the same one every step, which then needs no recording.
type launcher struct {
	op.Launcher
	shape bagShape
	out   uintptr
	check op.Sanitize
}

type callKind uint8

const (
	sanitizing callKind = iota
	lookingUp
	deduplicating
	callKinds
)

// NewCollection checks the tables, and copies their vectors to a GPU if that is the device.
// The collection must be closed.
func NewCollection(tables []Table, options Options) (*Collection, error) {
	tables, err := options.settle(tables)
	if err != nil {
		return nil, err
	}
	c := &Collection{options: options, device: cpu.Or(options.Device, options.Workers)}
	if err := checkDevice(tables, c.device); err != nil {
		return nil, err
	}
	if c.tables, err = holdTables(&c.resident, tables); err != nil {
		return nil, err
	}
	for _, t := range options.FeatureTables {
		c.features, c.rules = append(c.features, c.tables[t].PoolFeature), append(c.rules, c.tables[t].Rule)
	}
	limit := options.MemoryLimit
	if limit == 0 && !c.device.OnHost() {
		if limit, err = c.device.Available(); err != nil {
			return nil, err
		}
	}
	c.resident.Fit(c.device, limit)
	if err := c.resident.Load(c.device); err != nil {
		return nil, err
	}
	return c, nil
}

// Pinned reports whether a table did not fit on the GPU, and is read from host memory.
func (c *Collection) Pinned(table int) bool {
	return table >= 0 && table < len(c.tables) && op.Pinned(c.tables[table].Vectors)
}

// Close waits for the calls in flight and frees the collection's memory.
func (c *Collection) Close() {
	c.open.Lock()
	defer c.open.Unlock()
	for _, launcher := range c.all {
		launcher.Close()
	}
	c.resident.Release(c.device)
	c.closed, c.all, c.idle = true, nil, [callKinds][]*launcher{}
}

// Pending is a call that has been queued on a stream. Work queued there afterwards sees
// its results. It holds some memory until Wait, which is for one goroutine.
type Pending struct {
	collection *Collection
	kind       callKind
	launcher   *launcher
	shape      bagShape
	// out is the address of a lookup's output on the device.
	out   uintptr
	check op.Sanitize
	// finish is nil, or reads the results of a call that succeeded.
	finish func()

	report Report
	err    error
}

// Wait blocks until the call is over, and returns what its form for the host would have.
// After an error, the work queued behind the call has run on bad bags or undefined output.
func (p *Pending) Wait() (Report, error) {
	c, launcher := p.collection, p.launcher
	if launcher == nil {
		return p.report, p.err
	}
	p.launcher = nil
	c.open.RLock()
	defer c.open.RUnlock()
	if c.closed {
		p.err = ErrClosed
		return p.report, p.err
	}
	defer c.giveBack(p.kind, launcher)
	if p.err = launcher.Wait(); p.err == nil {
		p.report, p.err = c.judge(&p.check, p.shape.indices)
	}
	if p.err == nil && p.finish != nil {
		p.finish()
	}
	if c.options.Mode == Ignore {
		p.report = Report{}
	}
	return p.report, p.err
}

// wait makes a call for the host of one that is queued.
func wait(p *Pending, err error) (Report, error) {
	if err != nil {
		return Report{}, err
	}
	return p.Wait()
}

var errNoGPU = errors.New("bags on a device need a collection whose Device is a GPU")

// prepare checks what the host can see of the bags.
func (c *Collection) prepare(kind callKind, bags bagsArg) (p *Pending, err error) {
	if bags == nil {
		return nil, errNilBags
	}
	if _, onDevice := bags.(AnyDeviceBags); onDevice && c.device.OnHost() {
		return nil, errNoGPU
	}
	p = &Pending{collection: c, kind: kind}
	if p.shape, err = bags.shape(); err != nil {
		return nil, err
	}
	return p, p.shape.settle(len(c.features))
}

// launch queues the check of the bags, and then what record adds.
func (p *Pending) launch(bags bagsArg, stream device.Stream, record func(op.Call)) error {
	c := p.collection
	c.open.RLock()
	defer c.open.RUnlock()
	if c.closed {
		return ErrClosed
	}
	if p.shape.offsets == 0 {
		return nil
	}
	launcher, err := c.take(p.kind)
	if err != nil {
		return err
	}
	repeater, repeatable := launcher.Launcher.(op.Repeater)
	repeatable = repeatable && p.shape.offsetsAt != 0 && p.kind != deduplicating
	if repeatable && launcher.out == p.out && launcher.shape.bagArrays == p.shape.bagArrays && slices.Equal(launcher.shape.starts, p.shape.starts) {
		p.check, err = launcher.check, repeater.Repeat(uintptr(stream))
	} else {
		err = launcher.Launch(uintptr(stream), func(call op.Call) {
			p.recordCheck(call, bags)
			record(call)
		})
		if launcher.shape = (bagShape{}); repeatable {
			launcher.shape, launcher.out, launcher.check = bagShape{slices.Clone(p.shape.starts), p.shape.bagArrays}, p.out, p.check
		}
	}
	if err != nil {
		launcher.shape = bagShape{}
		c.giveBack(p.kind, launcher)
		return err
	}
	p.launcher = launcher
	return nil
}

func (p *Pending) recordCheck(call op.Call, bags bagsArg) {
	c, inPlace, access := p.collection, p.kind == sanitizing, op.Read
	if inPlace {
		access |= op.Write
	}
	starts := op.Lend(call, p.shape.starts, op.Constant)
	p.check = op.Sanitize{
		Bags: bags.buffers(call, access), Rules: c.rules, RepairOffsets: inPlace && c.options.RepairOffsets, KeepIndices: !inPlace,
		Faults: op.AllocHeader[op.Faults](call, len(c.rules)+1), Stop: op.NewCell(call),
	}
	p.check.Bags.Starts = starts
	call.Sanitize(p.check)
}

func (c *Collection) take(kind callKind) (*launcher, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if idle := c.idle[kind]; len(idle) > 0 {
		c.idle[kind] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	opened, err := c.device.Launcher()
	if err != nil {
		return nil, err
	}
	c.all = append(c.all, &launcher{Launcher: opened})
	return c.all[len(c.all)-1], nil
}

func (c *Collection) giveBack(kind callKind, launcher *launcher) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle[kind] = append(c.idle[kind], launcher)
}

// judge turns the faults of a run into its report and error.
func (c *Collection) judge(check *op.Sanitize, indices int) (report Report, err error) {
	faults := check.Faults.Host()
	if offsets := faults[len(c.rules)]; offsets.Bad > 0 {
		broken := &OffsetError{Broken: offsets.Bad, Position: offsets.Bag, Value: offsets.Value, Indices: int64(indices)}
		if !check.RepairOffsets {
			return Report{}, broken
		}
		report.Repaired = broken
	}
	for f, t := range c.options.FeatureTables {
		found := Faults(faults[f])
		if found.Bad == 0 {
			continue
		}
		if report.Bad == 0 {
			report.Features, report.Tables = make([]Faults, len(c.rules)), make([]TableFaults, len(c.tables))
		}
		report.Bad, report.Features[f] = report.Bad+found.Bad, found
		if table := &report.Tables[t]; table.Bad == 0 {
			*table = TableFaults{found, f}
		} else {
			table.Bad += found.Bad
		}
		if refusal := c.tables[t].indexError(found); refusal != nil && err == nil {
			err = fmt.Errorf("feature %d: %w", f, refusal)
		}
	}
	return report, err
}

// Sanitize applies each table's policy to its bad indices, in place, and shortens the bags'
// arrays by what was dropped. Pruned indices stay.
//
// Broken offsets are an *OffsetError unless they are repaired, and a bad index under the
// policy Error is an *IndexError. No index has then changed.
func (c *Collection) Sanitize(bags AnyBags) (Report, error) { return wait(c.sanitize(bags, 0)) }

// SanitizeOnDevice is Sanitize for bags on the collection's GPU. If a table has the policy
// Drop, the bags' lengths are right only after Wait.
func (c *Collection) SanitizeOnDevice(bags AnyDeviceBags, stream device.Stream) (*Pending, error) {
	return c.sanitize(bags, stream)
}

func (c *Collection) sanitize(bags bagsArg, stream device.Stream) (*Pending, error) {
	p, err := c.prepare(sanitizing, bags)
	if err != nil {
		return nil, err
	}
	for f := range c.rules {
		rule := &c.rules[f]
		if p.shape.narrow && (rule.Reserved > math.MaxInt32 || rule.Policy == op.Hash && rule.Rows-1 > math.MaxInt32) {
			return nil, fmt.Errorf("the policy %v of table %q gives rows that int32 indices cannot hold",
				Policy(rule.Policy), c.tables[c.options.FeatureTables[f]].name)
		}
	}
	p.finish = func() {
		kept := p.shape.indices
		for f, faults := range p.report.Features {
			if c.rules[f].Policy == op.Drop {
				kept -= int(faults.Bad)
			}
		}
		if kept < p.shape.indices {
			bags.shorten(kept)
		}
	}
	return p.queued(p.launch(bags, stream, func(op.Call) {}))
}

// queued returns p unless launching it failed.
func (p *Pending) queued(err error) (*Pending, error) {
	if err != nil {
		return nil, err
	}
	return p, nil
}
