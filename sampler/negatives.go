// Package sampler draws negative edges and removes repeated ids.
//
// Negatives are exact: none is an edge of the graph, none repeats unless asked,
// every allowed one is equally likely, and there are as many as were asked for or
// an error that says how many exist. A draw is a pure function of the graph, the
// seed and the step, with the same result on every device.
//
// A Negatives value configures a loader, or one of the samplers here, which work
// without a loader.
package sampler

import (
	"fmt"
	"strings"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Missing stands in the place of a negative that does not exist; see Mask.
const Missing = op.Missing

// Negatives says which negatives to draw. The zero value draws none.
type Negatives struct {
	global  bool
	count   int
	options Option
}

// Option changes a default of Uniform or Global.
type Option uint8

const (
	// Replace lets negatives repeat.
	Replace Option = 1 << iota
	// SelfLoops lets a node be its own negative, unless that loop is an edge. The
	// two sides of a bipartite graph are different nodes and need no option.
	SelfLoops
	// Mask gives Missing in the places for which too few negatives exist, and counts
	// them, instead of returning a TooFewError.
	Mask
)

// Uniform draws k replacements for the target of each positive edge, distinct
// among themselves and uniform over the nodes that its source has no edge to.
func Uniform(k int, options ...Option) Negatives {
	n := Negatives{count: k}
	for _, option := range options {
		n.options |= option
	}
	return n
}

// Global draws n distinct pairs in each step, uniform over all the pairs that are
// not edges. In an undirected graph a pair and its mirror are the same pair, and
// either direction is as likely.
func Global(n int, options ...Option) Negatives {
	negatives := Uniform(n, options...)
	negatives.global = true
	return negatives
}

// Count returns the k of Uniform or the n of Global.
func (n Negatives) Count() int { return n.count }

// IsGlobal reports whether n came from Global.
func (n Negatives) IsGlobal() bool { return n.global }

// Has reports whether n was given the option.
func (n Negatives) Has(option Option) bool { return n.options&option != 0 }

// String describes n as the call that makes it. Resume tokens record it.
func (n Negatives) String() string {
	words := []string{fmt.Sprint(n.count)}
	for i, name := range []string{"Replace", "SelfLoops", "Mask"} {
		if n.Has(1 << i) {
			words = append(words, name)
		}
	}
	if n.global {
		return "Global(" + strings.Join(words, ", ") + ")"
	}
	return "Uniform(" + strings.Join(words, ", ") + ")"
}

// short reports whether so many allowed values are too few to draw from.
func (n Negatives) short(allowed int64) bool {
	if n.Has(Mask) || n.count == 0 {
		return false
	}
	return allowed == 0 || (allowed < int64(n.count) && !n.Has(Replace))
}

// TooFewError says that fewer negatives exist than were asked for.
type TooFewError struct {
	// Node is the source that lacks them, or Missing if the whole graph does.
	Node int32
	// Label, if the caller sets it, names Node in the message.
	Label string
	// Have is how many exist, and Want how many were asked for.
	Have, Want int64
	// Others counts the further sources that lack them too.
	Others int
}

func (e *TooFewError) Error() string {
	const remedy = "ask for fewer, or mask the missing ones (sampler.Mask, --mask)"
	if e.Node == Missing {
		return fmt.Sprintf("asked for %d negatives, but only %d exist: %s", e.Want, e.Have, remedy)
	}
	label, others := e.Label, ""
	if label == "" {
		label = fmt.Sprint(e.Node)
	}
	if e.Others > 0 {
		others = fmt.Sprintf(" (too few for %d more nodes also)", e.Others)
	}
	return fmt.Sprintf("asked for %d negatives, but only %d exist for node %s%s: %s", e.Want, e.Have, label, others, remedy)
}
