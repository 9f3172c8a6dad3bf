package graph

// Split says where a graph stands among the parts of a split. Loaders and samplers take their
// defaults from it, so that no caller has to remember what would leak. Package datasets sets it.
type Split struct {
	// Train has the edges that neighbourhoods follow, and Known those that negatives avoid. Each is
	// nil if those are the graph's own.
	Train, Known *Graph
	// Half and Candidates are those of sampler.Scope.
	Half       int
	Candidates [][]int32
	// ByTime makes neighbourhoods temporal.
	ByTime bool
}

// InSplit returns the same edges, as a part of a split.
func (g *Graph) InSplit(split Split) *Graph {
	return &Graph{
		shape: g.shape, offsets: g.offsets, neighbors: g.neighbors, columns: g.columns, selfLoops: g.selfLoops, workers: g.workers,
		split: split,
	}
}

// Split returns what InSplit was given, or the zero Split.
func (g *Graph) Split() Split { return g.split }
