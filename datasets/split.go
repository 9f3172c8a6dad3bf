package datasets

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// Split says how to divide edges into training, validation and test parts.
// Repeats are merged first, ties are broken by node number, and an edge stays
// with its mirror unless the graph has relations.
type Split struct {
	// Method defaults to Random if there are shares (--split-by).
	Method SplitMethod
	// Train, Valid and Test are shares of the edges that add up to 1 (--split).
	// LeaveLastOut takes none.
	Train, Valid, Test float64
	// Seed decides a random split (--seed).
	Seed uint64
}

// SplitMethod is a way of dividing edges.
type SplitMethod uint8

// The methods.
const (
	Unsplit SplitMethod = iota
	Random
	// ByTime trains on the earliest edges and tests on the latest. An edge and its
	// mirror count as of the earlier of their times.
	ByTime
	// LeaveLastOut tests on each source's last edge and validates on the one
	// before, as far as that leaves the source an edge to train on.
	LeaveLastOut
	// Supplied parts came as separate files. It cannot be asked for.
	Supplied
)

var splitNames = []string{"none", "random", "time", "leave-last-out", "supplied"}

// String returns "none", "random", "time", "leave-last-out" or "supplied".
func (m SplitMethod) String() string {
	name, _ := m.MarshalText()
	return string(name)
}

// MarshalText returns what String does.
func (m SplitMethod) MarshalText() ([]byte, error) { return enum.Name(m, splitNames) }

// UnmarshalText accepts what String returns.
func (m *SplitMethod) UnmarshalText(text []byte) error { return enum.Parse(m, text, splitNames) }

func (s Split) hasShares() bool { return s.Train != 0 || s.Valid != 0 || s.Test != 0 }

func (s Split) method() SplitMethod {
	if s.Method == Unsplit && s.hasShares() {
		return Random
	}
	return s.Method
}

// Check returns the error that Open and Import would for a split that makes no
// sense on any data.
func (s Split) Check() error {
	switch method := s.method(); {
	case method >= Supplied:
		return errors.New("--split-by must be random, time or leave-last-out")
	case method == LeaveLastOut && s.hasShares():
		return errors.New("--split-by leave-last-out takes no --split")
	case method != Random && method != ByTime:
	case !(s.Train > 0 && s.Valid >= 0 && s.Test >= 0 && math.Abs(s.Train+s.Valid+s.Test-1) < 1e-6):
		return errors.New("--split needs shares for train, valid and test that add up to 1, such as 0.85,0.05,0.10")
	}
	return nil
}

// assignment gives the part of each of a graph's entries.
type assignment func(entry) Part

// split divides the chosen edge set, and keeps the others from giving it away.
func (t *task) split(c *contents) error {
	method := t.opt.Split.method()
	if method == Unsplit {
		return nil
	}
	at, err := c.findSet(t.opt.EdgeSet)
	if err != nil {
		return err
	}
	chosen := c.sets[at]
	if method != Random && !chosen.Timed {
		return fmt.Errorf("%s: --split-by %s needs the edges' times; name their column with --time", c.path, method)
	}
	g, err := chosen.parts[All].load()
	if err != nil {
		return err
	}
	var assign assignment
	var cuts [2]splitKey
	if method == LeaveLastOut {
		assign = leaveLastOut(g)
	} else {
		key := t.opt.Split.keyOf(g)
		if cuts, err = t.findCuts(g, key); err != nil {
			return err
		}
		assign = func(e entry) Part { return partOfKey(key(e), &cuts) }
	}
	if c.split != Unsplit {
		t.note("%s: its parts were joined and split afresh", c.path)
	}
	c.split = method
	for _, set := range c.sets {
		set.parts, set.trained = [...]*lazyGraph{All: set.parts[All]}, nil
		if set == chosen {
			t.divide(set, g, assign)
		} else if err := t.divideOther(set, chosen, g, assign, cuts); err != nil {
			return err
		}
	}
	return nil
}

// divideOther holds out the edges of another set that reverse the chosen set's
// held-out ones (bought-by, for buys) and, in a split by time, the late ones.
func (t *task) divideOther(set, chosen *edgeSet, chosenGraph *graph.Graph, assign assignment, cuts [2]splitKey) error {
	reverses := set.Source == chosen.Target && set.Target == chosen.Source
	timed := set.Timed && t.opt.Split.method() == ByTime
	if !reverses && !timed {
		return nil
	}
	g, err := set.parts[All].load()
	if err != nil {
		return err
	}
	partOfMirror := func(src, dst int32) (part Part) {
		offsets, targets := chosenGraph.CSR()
		for at, relations := offsets[dst], chosenGraph.Columns().Relation; at < offsets[dst+1]; {
			var relation int32
			if relations != nil {
				relation = relations[at]
			}
			if found := findEntry(chosenGraph, dst, relation, src); found >= 0 {
				part = max(part, assign(entry{dst, relation, targets[found], found}))
			}
			at += int64(len(chosenGraph.Related(dst, relation)))
		}
		return part
	}
	t.divide(set, g, func(e entry) (part Part) {
		if timed {
			// At the very time of a cut, an edge goes to the later part.
			part = partOfKey(splitKey{orderedBits(g.Columns().Time[e.at]), math.MaxUint64, 0}, &cuts)
		}
		if reverses {
			part = max(part, partOfMirror(e.src, e.dst))
		}
		if reverses && g.Kind() == graph.Undirected {
			part = max(part, partOfMirror(e.dst, e.src))
		}
		return part
	})
	return nil
}

func (t *task) divide(set *edgeSet, g *graph.Graph, assign assignment) {
	for part := range All {
		set.parts[part] = piecedGraph(&set.EdgeSummary, t.opt.Workers, func(add func(piece) error) error {
			return t.filter(g, set.fields(), assign, part, add)
		})
	}
	if t.opt.Split.method() == ByTime {
		set.trained = sync.OnceValues(set.findTrained)
	}
}

// filter passes on the entries of one part, in pieces of a bounded size.
func (t *task) filter(g *graph.Graph, has edgeFields, assign assignment, part Part, add func(piece) error) error {
	const pieceSize = 1 << 16
	_, targets := g.CSR()
	whole := edges{targets, targets, g.Columns()}
	kept, count := makeEdges(has, pieceSize), 0
	p := piece{offsets: []int64{0}}
	flush := func() error {
		p.offsets, p.targets, p.Columns = append(p.offsets, int64(count)), kept.dst[:count], sliceColumns(kept.Columns, 0, count)
		return add(p)
	}
	for e := range eachEntry(g) {
		if assign(e) != part {
			continue
		}
		if count == pieceSize || int(e.src)-p.firstRow >= pieceSize {
			if err := errors.Join(flush(), t.advance("splitting", int64(part)*int64(len(targets))+e.at, 3*int64(len(targets)))); err != nil {
				return err
			}
			p.firstRow, p.offsets, count = int(e.src), p.offsets[:1], 0
		}
		for p.firstRow+len(p.offsets) <= int(e.src) {
			p.offsets = append(p.offsets, int64(count))
		}
		kept.copyEntry(count, &whole, int(e.at))
		count++
	}
	return flush()
}

// findTrained lists, for each of the set's node types, those with a training edge.
func (s *edgeSet) findTrained() ([][]int32, error) {
	g, err := s.parts[Train].load()
	if err != nil {
		return nil, err
	}
	seen := [][]bool{make([]bool, g.Sources())}
	if g.Kind() == graph.Bipartite {
		seen = append(seen, make([]bool, g.Targets()))
	}
	for e := range eachEntry(g) {
		seen[0][e.src], seen[len(seen)-1][e.dst] = true, true
	}
	trained := make([][]int32, len(seen))
	for side := range seen {
		trained[side] = []int32{}
		for node, has := range seen[side] {
			if has {
				trained[side] = append(trained[side], int32(node))
			}
		}
	}
	return trained, nil
}

// keepsMirrors reports whether u → v and v → u must be in one part.
func keepsMirrors(g *graph.Graph) bool {
	return g.Kind() == graph.Undirected || g.Kind() == graph.Directed && g.Relations() == 0
}

// keyOf returns the order in which a random or timed split takes g's edges.
func (s Split) keyOf(g *graph.Graph) func(entry) splitKey {
	mirrors, times, draws := keepsMirrors(g), g.Columns().Time, rng.At(s.Seed, rng.Split, 0)
	random := s.method() == Random
	return func(e entry) splitKey {
		key := splitKey{pair: uint64(e.src)<<32 | uint64(e.dst), relation: e.relation}
		if mirrors {
			key.pair = min(key.pair, uint64(e.dst)<<32|uint64(e.src))
		}
		if random {
			key.major = draws.Item(key.pair).Bits(uint64(e.relation))
			return key
		}
		time := times[e.at]
		if mirrors && g.Kind() == graph.Directed {
			if mirror := findEntry(g, e.dst, 0, e.src); mirror >= 0 {
				time = min(time, times[mirror])
			}
		}
		key.major = orderedBits(time)
		return key
	}
}

// orderedBits maps floats to integers in the same order.
func orderedBits(x float64) uint64 {
	bits := math.Float64bits(x)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func leaveLastOut(g *graph.Graph) assignment {
	type heldOut struct{ relation, dst int32 }
	none := heldOut{-1, -1}
	offsets, targets := g.CSR()
	columns := g.Columns()
	held := slices.Repeat([][All]heldOut{{none, none, none}}, g.Sources())
	for u := range held {
		// Among equal times, the later entry has the higher node number.
		last, before := int64(-1), int64(-1)
		for at := offsets[u]; at < offsets[u+1]; at++ {
			later := func(other int64) bool {
				return other < 0 || columns.Time[at] > columns.Time[other] || columns.Time[at] == columns.Time[other] && targets[at] >= targets[other]
			}
			if later(last) {
				last, before = at, last
			} else if later(before) {
				before = at
			}
		}
		for i, at := range []int64{last, before} {
			if offsets[u+1]-offsets[u] > int64(i+1) {
				if held[u][Test-Part(i)] = (heldOut{dst: targets[at]}); columns.Relation != nil {
					held[u][Test-Part(i)].relation = columns.Relation[at]
				}
			}
		}
	}
	partAt := func(src, relation, dst int32) Part {
		return Part(max(0, slices.Index(held[src][:], heldOut{relation, dst})))
	}
	mirrors := keepsMirrors(g)
	return func(e entry) Part {
		if mirrors {
			return max(partAt(e.src, e.relation, e.dst), partAt(e.dst, e.relation, e.src))
		}
		return partAt(e.src, e.relation, e.dst)
	}
}
