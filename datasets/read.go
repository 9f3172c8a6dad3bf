package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/npy"
)

// draft is a data set whose files are being read. Its ids are still codes.
type draft struct {
	*task
	types []*nodeDraft
	sets  []*edgeDraft
	// sharers is how many edge sets share the memory budget.
	sharers int
	// share is how much of the current files has been read, or 0.
	share float64
}

type nodeDraft struct {
	name   string
	ids    dictionary
	tables []*tableDraft
}

// edgeSource says where an edge set is and how to read it.
type edgeSource struct {
	name string
	// sourceType and targetType are given by a description, and otherwise follow
	// from the kind of graph.
	sourceType, targetType string
	opt                    Options
	path                   string
	// files are the shards in order. If the set is split, partOf has their parts.
	files  []string
	partOf []Part
}

func (t *task) readFiles() (*contents, error) {
	d := &draft{task: t, sharers: 1}
	var err error
	if description := findDescription(t.path); description != "" {
		err = d.readDescribed(description)
	} else {
		err = d.readEdges(&edgeSource{name: "edges", path: t.path, opt: t.opt})
	}
	if err != nil {
		return nil, err
	}
	for _, table := range t.opt.NodeTables {
		if err := d.readNodeTable(table); err != nil {
			return nil, err
		}
	}
	return d.finish()
}

// readEdges adds the edges at a path, or in the files that are already listed.
func (d *draft) readEdges(source *edgeSource) error {
	if source.files == nil {
		if raw := findOGB(source.path); raw != "" {
			return d.readOGB(source, raw)
		}
		if err := d.listFiles(source); err != nil {
			return err
		}
	}
	file, err := infile.Open(source.files[0], source.opt.Rows.Stdin)
	if err != nil {
		return err
	}
	defer file.Close()
	if source.path == infile.Stdin {
		source.path = file.Name
	}
	switch {
	case file.StartsWith(npy.Magic):
		err = source.eachShard(file, d.readArray)
	case isNPZ(file):
		err = source.eachShard(file, d.readNPZ)
	case isMatrixMarket(file):
		err = source.eachShard(file, d.readMatrixMarket)
	default:
		err = d.readEdgeTable(source, file)
	}
	if err != nil && len(source.files) > 1 && source.partOf == nil && d.ctx.Err() == nil {
		return fmt.Errorf("%w (%s was read as %d shards of one edge list; if it is not, name one file)", err, source.path, len(source.files))
	}
	return err
}

// eachShard passes the files to read, one at a time. The first is open already.
func (s *edgeSource) eachShard(first *infile.File, read func(source *edgeSource, shard int, file *infile.File) error) error {
	err := read(s, 0, first)
	for shard := 1; shard < len(s.files) && err == nil; shard++ {
		var file *infile.File
		if file, err = infile.Open(s.files[shard], nil); err == nil {
			err = read(s, shard, file)
			file.Close()
		}
	}
	return err
}

// partFile matches the stems of train.txt, dev/ and test-00001-of-00004.parquet.
var partFile = regexp.MustCompile(`^(?:(train|training)|(valid|validation|val|dev)|(test|testing))(?:[-_.]?\d[-_.\dof]*)?$`)

// listFiles finds the shards at source.path, and their parts if it is a folder
// of train, valid and test files.
func (d *draft) listFiles(source *edgeSource) (err error) {
	var parts [All][]string
	var others []string
	entries, _ := os.ReadDir(source.path)
	for _, entry := range entries {
		if m := partFile.FindStringSubmatch(infile.Stem(entry.Name())); m != nil {
			part := slices.IndexFunc(m[1:], func(name string) bool { return name != "" })
			parts[part] = append(parts[part], filepath.Join(source.path, entry.Name()))
		} else if infile.IsData(entry.Name()) {
			others = append(others, entry.Name())
		}
	}
	if len(parts[Train]) == 0 || len(parts[Valid])+len(parts[Test]) == 0 {
		source.files, err = infile.Shards(source.path)
		return err
	}
	if len(others) > 0 {
		d.note("%s: read the train, valid and test files, and not %q", source.path, others)
	}
	return source.listParts(parts)
}

func (s *edgeSource) listParts(parts [All][]string) error {
	for part, paths := range parts {
		for _, path := range paths {
			files, err := infile.Shards(path)
			if err != nil {
				return err
			}
			s.files, s.partOf = append(s.files, files...), append(s.partOf, slices.Repeat([]Part{Part(part)}, len(files))...)
		}
	}
	return nil
}

// rowOptions returns layout with the task's workers, progress and notes.
func (d *draft) rowOptions(layout rows.Options, familiar func([]string) bool) rows.Options {
	layout.Familiar, layout.Workers, layout.Note = familiar, d.opt.Workers, d.opt.Note
	layout.Progress = func(done, total int64) {
		if d.share = 0; total > 0 {
			d.share = float64(done) / float64(total)
		}
		_ = d.advance("reading", done, total) // the loop over chunks stops the task
	}
	return layout
}

// eachChunk reads a table to its end, or until the task or visit fails.
func (d *draft) eachChunk(table *rows.Reader, fields []rows.Field, visit func(*rows.Chunk) error) error {
	for chunk, err := range table.Chunks(fields...) {
		if err := cmp.Or(err, d.ctx.Err()); err != nil {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) findType(name string) int {
	return slices.IndexFunc(d.types, func(t *nodeDraft) bool { return t.name == name })
}

// nodeType returns the position of a node type, adding it if it is new.
func (d *draft) nodeType(name string) int {
	if d.findType(name) < 0 {
		d.types = append(d.types, &nodeDraft{name: name})
	}
	return d.findType(name)
}

func defaultTypeNames(kind graph.Kind) []string {
	if kind == graph.Bipartite {
		return []string{"source", "target"}
	}
	return []string{"node"}
}

// setOf returns the source's edge set, which its first shard adds: of the kind
// that the options state, or else of the format's kind.
func (d *draft) setOf(source *edgeSource, formatKind graph.Kind, has edgeFields) (*edgeDraft, error) {
	kind, stated := source.opt.statedKind()
	if !stated {
		kind = formatKind
	}
	if at := slices.IndexFunc(d.sets, func(set *edgeDraft) bool { return set.from == source }); at >= 0 {
		if set := d.sets[at]; set.kind() != kind || set.has != has {
			return nil, fmt.Errorf("%s: its files differ in their kind of graph, or in the values that edges have", source.path)
		}
		return d.sets[at], nil
	}
	names := defaultTypeNames(kind)
	sourceType, targetType := names[0], names[len(names)-1]
	if kind != graph.Bipartite && source.opt.Targets > 0 {
		return nil, fmt.Errorf("%s: --nodes SOURCES,TARGETS needs --bipartite", source.path)
	}
	set := &edgeDraft{draft: d, from: source, has: has, EdgeSummary: EdgeSummary{
		Name: source.name, Kind: kind.String(), Weighted: has.weight, Timed: has.time,
		Source: d.nodeType(cmp.Or(source.sourceType, sourceType)), Target: d.nodeType(cmp.Or(source.targetType, targetType)),
	}}
	set.sourceIDs, set.targetIDs = &d.types[set.Source].ids, &d.types[set.Target].ids
	set.list = newEdgeList(d.task, has, kind, d.sharers)
	d.sets = append(d.sets, set)
	var err error
	if source.opt.Nodes > 0 {
		err = set.sourceIDs.vouch(source.opt.Nodes, "--nodes")
	}
	if source.opt.Targets > 0 {
		err = errors.Join(err, set.targetIDs.vouch(source.opt.Targets, "--nodes"))
	}
	return set, err
}

// finish numbers the nodes, now that all are known.
func (d *draft) finish() (*contents, error) {
	c := &contents{path: d.path, close: func() error { return nil }}
	if err := d.checkNodeCounts(); err != nil {
		return nil, err
	}
	for _, t := range d.types {
		if err := t.ids.checkStrays(d.note); err != nil {
			return nil, err
		}
		nodeType := NodeType{Name: t.name, Labels: t.ids.finish()}
		for _, table := range t.tables {
			if err := table.join(&nodeType, &t.ids); err != nil {
				return nil, err
			}
		}
		c.nodeTypes = append(c.nodeTypes, nodeType)
	}
	for _, set := range d.sets {
		if set.list.count == 0 {
			return nil, fmt.Errorf("%s: there are no edges", set.from.path)
		}
		if set.from.partOf != nil {
			c.split = Supplied
		}
		finished, err := set.finish(c.nodeTypes)
		if err != nil {
			return nil, err
		}
		c.sets = append(c.sets, finished)
	}
	return c, nil
}
