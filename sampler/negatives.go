// Package sampler draws negative edges and neighbourhoods, and removes repeated ids.
//
// Negatives are exact: none is an edge of the graph, none repeats unless asked,
// every allowed one is as likely as its distribution says, and there are as many as
// were asked for or an error that says how many exist. A draw is a pure function of
// the graph, the seed and the step, with the same result on every device.
//
// Negatives and Neighborhood values configure a loader. The samplers here draw
// negatives without one. docs/samplers.md has the rules.
package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
)

// Missing stands in the place of a negative that does not exist; see Mask.
const Missing = op.Missing

// TopUp is the origin of a negative that was drawn uniformly because hard ones ran out.
const TopUp = -2

// The sides of an edge: the end that its negatives replace.
const (
	Tail = op.Tail
	Head = op.Head
)

// Negatives says which negatives to draw. The zero value draws none.
type Negatives struct {
	// own are drawn for each positive, and shared for each chunk of positives.
	own, shared     []part
	global, inBatch bool
	chunk           int
	options         Option
	// mistake waits for a call that can return it.
	mistake error
}

// part is one distribution, and how many negatives come from it.
type part struct {
	method  method
	count   int
	power   float64
	weights []float64
	lists   *graph.Graph
}

type method string

const (
	uniform   method = "Uniform"
	byDegree  method = "ByDegree"
	weighted  method = "Weighted"
	twoHop    method = "TwoHop"
	fromLists method = "FromLists"
)

func (p *part) hard() bool { return p.method == twoHop || p.method == fromLists }

// Option changes a default. In a Mix, an option of any part holds for all.
type Option uint8

const (
	// Replace lets negatives repeat.
	Replace Option = 1 << iota
	// SelfLoops lets a node be its own negative, unless that loop is an edge. Knowledge
	// graphs and bipartite graphs need no option.
	SelfLoops
	// Mask gives Missing in the places for which too few negatives exist, and counts
	// them, instead of returning a TooFewError. It is the default in knowledge graphs, and
	// for validation and test edges (Scope.Half).
	Mask
	// LogProbs adds each negative's log-probability to a batch.
	LogProbs
	// Heads replaces the source of each positive. With Tails too, a coin decides for each
	// positive, which is the default in a knowledge graph that is not bipartite.
	Heads
	// Tails replaces the target of each positive, which is the default in other graphs.
	Tails
	// Strict undoes a default of Mask.
	Strict
)

func only(p part, options []Option) Negatives {
	n := Negatives{own: []part{p}}
	for _, option := range options {
		n.options |= option
	}
	return n
}

// Uniform draws k replacements for the target of each positive edge, distinct
// among themselves and uniform over the nodes that its source has no edge to.
func Uniform(k int, options ...Option) Negatives {
	return only(part{method: uniform, count: k}, options)
}

// ByDegree is Uniform with each node weighted by its degree to a power from -8 to 8, such as
// word2vec's 0.75. The degree counts the edges that have the node at an end that is replaced.
// A node without any is never drawn, unless the power is 0.
func ByDegree(k int, power float64, options ...Option) Negatives {
	return only(part{method: byDegree, count: k, power: power}, options)
}

// Weighted is Uniform with a weight for each node of the type that is replaced. A node of weight
// 0 is never drawn. The weights must not change while they are in use.
func Weighted(k int, weights []float64, options ...Option) Negatives {
	return only(part{method: weighted, count: k, weights: weights}, options)
}

// TwoHop draws k hard negatives from the ends of the paths of two edges that start at the
// positive's source, each path equally likely. In a bipartite graph the paths start at the end
// that is replaced: for a user and an item, they lead to the items of that item's other users.
// Where they run out, the rest are uniform and marked TopUp.
func TwoHop(k int, options ...Option) Negatives {
	return only(part{method: twoHop, count: k}, options)
}

// FromLists draws k hard negatives uniformly from the caller's candidates, which are the edges
// of lists: a graph over the same nodes, with the same relations or none. Those that are true
// edges are skipped. Where they run out, the rest are uniform and marked TopUp.
func FromLists(k int, lists *graph.Graph, options ...Option) Negatives {
	return only(part{method: fromLists, count: k, lists: lists}, options)
}

// Global draws n distinct pairs in each step, uniform over all the pairs that are
// not edges. In an undirected graph a pair and its mirror are the same pair, and
// either direction is as likely.
func Global(n int, options ...Option) Negatives {
	negatives := Uniform(n, options...)
	negatives.global = true
	return negatives
}

// InBatch lets the positives of a batch share their targets as negatives. Like those of Shared
// they cannot be filtered, so the batch marks the accidental hits.
func InBatch(options ...Option) Negatives {
	return Negatives{inBatch: true, options: only(part{}, options).options}
}

// Shared draws one set of negatives for all the positives of a batch, from Uniform, ByDegree,
// Weighted or a Mix of them.
func Shared(of Negatives) Negatives {
	if of.global || slices.ContainsFunc(of.own, func(p part) bool { return p.hard() }) {
		of.mistake = errors.New("only Uniform, ByDegree and Weighted negatives can be shared")
	}
	of.own, of.shared = nil, slices.Concat(of.shared, of.own)
	return of
}

// Mix draws from each part in turn, and no part repeats what an earlier one drew. Parts that are
// shared go into one set, after those of InBatch.
func Mix(parts ...Negatives) (mixed Negatives) {
	if len(parts) == 1 {
		return parts[0]
	}
	for _, n := range parts {
		if n.global {
			n.mistake = errors.New("global negatives cannot be mixed with others")
		}
		mixed.own, mixed.shared = append(mixed.own, n.own...), append(mixed.shared, n.shared...)
		mixed.inBatch, mixed.options = mixed.inBatch || n.inBatch, mixed.options|n.options
		mixed.chunk, mixed.mistake = cmp.Or(mixed.chunk, n.chunk), cmp.Or(mixed.mistake, n.mistake)
	}
	return mixed
}

// PerChunk returns n with shared negatives for every so many positives, not for the whole batch.
func (n Negatives) PerChunk(positives int) Negatives {
	if n.chunk = positives; positives < 1 || !n.IsShared() {
		n.mistake = fmt.Errorf("a chunk (--chunk) needs shared or in-batch negatives and at least 1 positive, and has %d", positives)
	}
	return n
}

// Count returns the negatives that each positive has for itself, or the n of Global.
func (n Negatives) Count() int { return total(n.own) }

func total(parts []part) (count int) {
	for _, p := range parts {
		count += p.count
	}
	return count
}

// IsGlobal reports whether n came from Global.
func (n Negatives) IsGlobal() bool { return n.global }

// IsShared reports whether n has a part from Shared or InBatch.
func (n Negatives) IsShared() bool { return n.inBatch || total(n.shared) > 0 }

// Has reports whether n was given the option.
func (n Negatives) Has(option Option) bool { return n.options&option != 0 }

// String describes n as a call that makes it. Resume tokens record it.
func (n Negatives) String() string {
	var options string
	for i, name := range []string{"Replace", "SelfLoops", "Mask", "LogProbs", "Heads", "Tails", "Strict"} {
		if n.Has(1 << i) {
			options += ", " + name
		}
	}
	if n.global {
		return fmt.Sprintf("Global(%d%s)", n.Count(), options)
	}
	var calls []string
	for _, p := range n.own {
		calls = append(calls, p.call(options))
	}
	if n.inBatch {
		calls = append(calls, "InBatch("+strings.TrimPrefix(options, ", ")+")")
	}
	for _, p := range n.shared {
		calls = append(calls, "Shared("+p.call(options)+")")
	}
	text := cmp.Or(strings.Join(calls, ", "), "Uniform(0)")
	if len(calls) > 1 {
		text = "Mix(" + text + ")"
	}
	if n.chunk != 0 {
		text += fmt.Sprintf(".PerChunk(%d)", n.chunk)
	}
	return text
}

func (p *part) call(options string) string {
	var argument string
	switch {
	case p.method == byDegree:
		argument = fmt.Sprint(", ", p.power)
	case p.method == weighted:
		argument = fmt.Sprintf(", weights %016x", xxh3.Hash(mem.Bytes(p.weights)))
	case p.lists != nil:
		argument = ", lists " + p.lists.Fingerprint()
	}
	return fmt.Sprintf("%s(%d%s%s)", p.method, p.count, argument, options)
}

// settled checks n, and spells out the defaults that depend on the graph.
func (n Negatives) settled(g *graph.Graph, heldOut bool) (Negatives, error) {
	const mostParts = 100 // an origin has 8 bits
	parts, bipartite := slices.Concat(n.own, n.shared), g.Kind() == graph.Bipartite
	for _, p := range parts {
		if p.count < 0 || p.count > op.MaxLen/2 {
			return n, fmt.Errorf("asked for %d negatives; the number cannot be negative, and a batch can hold at most %d", p.count, op.MaxLen/2)
		}
	}
	switch {
	case n.mistake != nil:
		return n, n.mistake
	case len(parts) > mostParts:
		return n, fmt.Errorf("the negatives mix %d parts, and the most is %d", len(parts), mostParts)
	case n.global && (g.Relations() > 0 || n.Has(Heads|LogProbs)):
		return n, errors.New("global negatives are plain pairs, without a relation, a side or a log-probability: draw some for each positive instead")
	case bipartite && n.Has(Heads) && n.Has(Tails):
		return n, errors.New("a batch's negatives are of one node type, so a bipartite graph can have heads or tails replaced but not both; " +
			"graph.Network.Merge gives a graph that can")
	case n.Has(Mask) && n.Has(Strict):
		return n, errors.New("the options Mask and Strict contradict each other")
	}
	if (heldOut || g.Relations() > 0) && !n.Has(Strict) {
		n.options |= Mask
	}
	if g.Relations() == 0 {
		return n, nil
	}
	if n.options |= SelfLoops; !bipartite && !n.Has(Heads|Tails) {
		n.options |= Heads | Tails
	}
	return n, nil
}

// side returns Tail, Head or op.EitherSide.
func (n Negatives) side() int {
	switch {
	case !n.Has(Heads):
		return Tail
	case n.Has(Tails):
		return op.EitherSide
	}
	return Head
}

// replaces reports whether some positives have the given side replaced.
func (n Negatives) replaces(side int) bool { return n.side() == side || n.side() == op.EitherSide }

// short reports whether so many allowed values are too few to draw so many from.
func (n Negatives) short(allowed int64, wanted int) bool {
	if n.Has(Mask) || wanted == 0 {
		return false
	}
	return allowed == 0 || (allowed < int64(wanted) && !n.Has(Replace))
}
