package datasets

import (
	"context"
	"errors"
	"fmt"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/enum"
	"github.com/edgefeed/edgefeed/internal/store"
)

// None is the name that keeps Options.Weight, Time or Relation from being read.
const None = "none"

// Options say how to read a data set. The zero value works out what the files
// make certain, and fails with a message on what they leave open. The
// command-line flags are in brackets.
type Options struct {
	// Directed, Undirected and Bipartite give the kind of graph (--directed,
	// --undirected, --bipartite). With none, it is directed unless the format says
	// otherwise.
	Directed, Undirected, Bipartite bool
	// Triples reads rows of head, relation and tail (--triples).
	Triples bool
	// Nodes makes ids row numbers below it, rather than labels (--nodes N). In a
	// bipartite graph it is for the sources, and Targets is for the targets
	// (--nodes SOURCES,TARGETS).
	Nodes, Targets int
	// Src and Dst are the columns of the ends, by name or by position from 0
	// (--src, --dst).
	Src, Dst string
	// Relation, Weight and Time are the columns of those values, or None
	// (--relation, --weight, --time). By default they are found by familiar names.
	Relation, Weight, Time string
	// Rows says how text is laid out. Its Familiar, Workers, Progress and Note are
	// not used.
	Rows rows.Options
	// NodeTables are joined to the nodes by id.
	NodeTables []NodeTable

	// Split divides the edges into parts, in place of any that they have.
	Split Split
	// Part is the part to open (--part). The default is Train, which in a data set
	// that is not split is every edge.
	Part Part
	// EdgeSet chooses among the edge sets of a description file or its store
	// (--edge-set). The default is the first.
	EdgeSet string

	// Memory is the number of bytes that Import may use for edges before it spills
	// them to disk (--memory). The default is half of the machine's.
	Memory int64
	// Workers limits the goroutines used; 0 means one for each CPU. It never
	// changes the result.
	Workers int
	// Progress, if set, is told how far each stage has come. total is 0 if it is
	// not known.
	Progress func(stage string, done, total int64)
	// Note, if set, is told of what was assumed or passed over, such as a title.
	Note func(message string)
}

// Part is a part of a split.
type Part uint8

// The parts.
const (
	Train Part = iota
	Valid
	Test
	// All is the other three together.
	All
)

var partNames = []string{"train", "valid", "test", "all"}

// String returns "train", "valid", "test" or "all".
func (p Part) String() string {
	name, _ := p.MarshalText()
	return string(name)
}

// MarshalText returns what String does.
func (p Part) MarshalText() ([]byte, error) { return enum.Name(p, partNames) }

// UnmarshalText accepts what String returns.
func (p *Part) UnmarshalText(text []byte) error { return enum.Parse(p, text, partNames) }

// statedKind returns the kind that the options give, if they give one.
func (opt *Options) statedKind() (kind graph.Kind, stated bool) {
	switch {
	case opt.Bipartite:
		return graph.Bipartite, true
	case opt.Undirected:
		return graph.Undirected, true
	}
	return graph.Directed, opt.Directed
}

func (opt *Options) choosesColumns() bool { return opt.Src+opt.Relation+opt.Weight+opt.Time != "" }

func (opt *Options) check() error {
	switch {
	case opt.Directed && opt.Undirected, opt.Bipartite && (opt.Directed || opt.Undirected):
		return errors.New("--directed, --undirected and --bipartite exclude one another")
	case min(opt.Nodes, opt.Targets) < 0 || max(opt.Nodes, opt.Targets) > graph.MaxNodes:
		return fmt.Errorf("--nodes must be between 1 and %d", graph.MaxNodes)
	case (opt.Src == "") != (opt.Dst == ""):
		return errors.New("--src and --dst go together")
	case opt.Triples && opt.Relation == None:
		return errors.New("--triples needs a relation, so it excludes --relation none")
	case opt.Part > All:
		return fmt.Errorf("there is no part %d", opt.Part)
	case opt.Memory < 0:
		return errors.New("--memory is negative")
	}
	return opt.Split.Check()
}

// task is one call of Open, Describe or Import.
type task struct {
	ctx  context.Context
	path string
	opt  Options
	// out is where an import writes, and nil otherwise.
	out *store.Writer
}

func (t *task) note(format string, args ...any) {
	if t.opt.Note != nil {
		t.opt.Note(fmt.Sprintf(format, args...))
	}
}

// advance reports progress, and returns an error if the task should stop.
func (t *task) advance(stage string, done, total int64) error {
	if t.opt.Progress != nil {
		t.opt.Progress(stage, done, total)
	}
	return t.ctx.Err()
}

// open returns the data set as its files have it.
func (t *task) open() (*contents, error) {
	if err := t.opt.check(); err != nil {
		return nil, err
	}
	if store.Exists(t.path) {
		return t.openStore()
	}
	return t.readFiles()
}

// openSplit returns the data set, split as the options say.
func (t *task) openSplit() (*contents, error) {
	c, err := t.open()
	if err != nil {
		return nil, err
	}
	if err := t.split(c); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}
