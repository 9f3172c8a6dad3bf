package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/infile"
)

// ogbLayout is that of the CSV files in a raw folder of the Open Graph Benchmark.
var ogbLayout = rows.Options{Header: rows.HeaderAbsent, Delimiter: ","}

// ogbFile returns the path of a CSV file, compressed or not, or "".
func ogbFile(folder, stem string) string {
	for _, extension := range []string{".csv.gz", ".csv"} {
		if path := filepath.Join(folder, stem+extension); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// findOGB returns the raw folder that path is or has, or "".
func findOGB(path string) string {
	for _, raw := range []string{filepath.Join(path, "raw"), path} {
		if ogbFile(raw, "num-node-list") != "" || ogbFile(raw, "num-node-dict") != "" {
			return raw
		}
	}
	return ""
}

// readOGB reads a raw folder. Several graphs become one, with the nodes of each
// numbered after those of the one before.
func (d *draft) readOGB(source *edgeSource, raw string) error {
	if opt := &source.opt; opt.Bipartite || opt.Src != "" {
		return fmt.Errorf("%s: an OGB folder gives its own node types and columns, so it takes neither --bipartite nor --src and --dst", source.path)
	}
	if counts := ogbFile(raw, "num-node-dict"); counts != "" {
		return d.readTypedOGB(source, raw, counts)
	}
	sizes, err := d.readCounts(ogbFile(raw, "num-node-list"), ogbLayout, "0")
	if err != nil {
		return err
	}
	set, err := d.readOGBEdges(source, raw, sizes, sizes)
	if err != nil {
		return err
	}
	if _, stated := source.opt.statedKind(); !stated && !set.has.relation {
		d.note("%s: read as directed; OGB lists an undirected edge once, so say --undirected if the graph is", source.path)
	}
	return d.readOGBNodes(d.types[set.Source].name, raw, raw)
}

func (d *draft) readTypedOGB(source *edgeSource, raw, counts string) error {
	relations, err := os.ReadDir(filepath.Join(raw, "relations"))
	if err != nil {
		return err
	}
	d.sharers = max(d.sharers, len(relations))
	var types []string
	for _, relation := range relations {
		names := strings.Split(relation.Name(), "___")
		if len(names) != 3 {
			continue
		}
		typed := *source
		typed.name, typed.sourceType, typed.targetType = relation.Name(), names[0], names[2]
		if names[0] != names[2] {
			typed.opt.Directed, typed.opt.Undirected, typed.opt.Bipartite = false, false, true
		}
		sources, err := d.readCounts(counts, rows.Options{Header: rows.HeaderPresent}, names[0])
		if err != nil {
			return err
		}
		targets, err := d.readCounts(counts, rows.Options{Header: rows.HeaderPresent}, names[2])
		if err != nil {
			return err
		}
		if _, err := d.readOGBEdges(&typed, filepath.Join(raw, "relations", relation.Name()), sources, targets); err != nil {
			return err
		}
		types = append(types, names[0], names[2])
	}
	if len(types) == 0 {
		return fmt.Errorf("%s: there are no folders of relations", source.path)
	}
	slices.Sort(types)
	for _, name := range slices.Compact(types) {
		if err := d.readOGBNodes(name, filepath.Join(raw, "node-feat", name), filepath.Join(raw, "node-label", name)); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readOGBNodes(nodeType, featureFolder, labelFolder string) error {
	for _, table := range []NodeTable{
		{Path: ogbFile(featureFolder, "node-feat"), Features: []string{"0.."}},
		{Path: ogbFile(labelFolder, "node-label"), Classes: []string{"0.."}},
	} {
		if table.Type, table.Rows = nodeType, ogbLayout; table.Path != "" {
			if err := d.readNodeTable(table); err != nil {
				return err
			}
		}
	}
	return nil
}

// readCounts returns the running totals, from 0, of a column with a count for
// each graph.
func (d *draft) readCounts(path string, layout rows.Options, column string) ([]int64, error) {
	table, err := rows.Open(path, layout)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	field, err := table.Field(column, rows.Int)
	if err != nil {
		return nil, err
	}
	totals := []int64{0}
	err = d.eachChunk(table, []rows.Field{field}, func(chunk *rows.Chunk) error {
		for i, count := range chunk.Columns[0].Ints {
			total := totals[len(totals)-1] + count
			if count < 0 || total < 0 {
				return fmt.Errorf("%s: %d is not a count", chunk.Where(i), count)
			}
			totals = append(totals, total)
		}
		return nil
	})
	return totals, err
}

// readOGBEdges reads a folder's edge file, given where each graph's sources and
// targets start.
func (d *draft) readOGBEdges(source *edgeSource, folder string, sources, targets []int64) (*edgeDraft, error) {
	path, counts := ogbFile(folder, "edge"), ogbFile(folder, "num-edge-list")
	if path == "" || counts == "" {
		return nil, fmt.Errorf("%s: an OGB folder needs edge.csv.gz and num-edge-list.csv.gz", folder)
	}
	starts, err := d.readCounts(counts, ogbLayout, "0")
	if err != nil {
		return nil, err
	}
	if len(starts) != len(sources) {
		return nil, fmt.Errorf("%s: there are edge counts for %d graphs and node counts for %d", counts, len(starts)-1, len(sources)-1)
	}
	var extras []*sideColumn
	extra := func(option, stem string, as rows.Type) bool {
		file := ogbFile(folder, stem)
		if file == "" || option == None {
			return false
		}
		extras = append(extras, openSideColumn(file, as))
		return true
	}
	has := edgeFields{
		extra(source.opt.Relation, "edge_reltype", rows.Int),
		extra(source.opt.Weight, "edge_weight", rows.Float),
		extra(source.opt.Time, "edge_year", rows.Float),
	}
	defer func() {
		for _, column := range extras {
			column.stop()
		}
	}()
	set, err := d.setOf(source, graph.Directed, has)
	if err != nil {
		return nil, err
	}
	const by = "the folder's node count"
	graphs := len(starts) - 1
	if err := cmp.Or(set.sourceIDs.state(0, int(sources[graphs]), by), set.targetIDs.state(0, int(targets[graphs]), by)); err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	return set, d.addOGBEdges(set, path, starts, [2][]int64{sources, targets}, extras)
}

func (d *draft) addOGBEdges(set *edgeDraft, path string, edgeStarts []int64, nodeStarts [2][]int64, extras []*sideColumn) error {
	table, err := rows.Open(path, d.rowOptions(ogbLayout, nil))
	if err != nil {
		return err
	}
	defer table.Close()
	total, current, last := edgeStarts[len(edgeStarts)-1], 0, path
	fields := []rows.Field{{Name: "source", Type: rows.Int}, {Name: "target", Position: 1, Type: rows.Int}}
	err = d.eachChunk(table, fields, func(chunk *rows.Chunk) error {
		for i := range chunk.Rows {
			edge := set.list.count + int64(i)
			if edge >= total {
				return fmt.Errorf("%s: there are more edges than the %d of num-edge-list", chunk.Where(i), total)
			}
			for edge >= edgeStarts[current+1] {
				current++
			}
			for end, starts := range nodeStarts {
				id := &chunk.Columns[end].Ints[i]
				if size := starts[current+1] - starts[current]; *id < 0 || *id >= size {
					return fmt.Errorf("%s: the id %d is not among the %d nodes of its graph", chunk.Where(i), *id, size)
				}
				*id += starts[current]
			}
		}
		columns := slices.Clone(chunk.Columns)
		for _, extra := range extras {
			column, err := extra.take(chunk.Rows)
			if err != nil {
				return err
			}
			columns = append(columns, column)
		}
		last = chunk.Where(chunk.Rows - 1)
		return set.add(0, columns, chunk.Where)
	})
	if err == nil && set.list.count < total {
		return fmt.Errorf("%s: there are %d of the %d edges of num-edge-list: %w", last, set.list.count, total, infile.ErrCut)
	}
	for _, extra := range extras {
		err = cmp.Or(err, extra.finish())
	}
	return err
}

// sideColumn is a file with one value for each edge, read in step with the edges.
type sideColumn struct {
	path   string
	next   func() (*rows.Chunk, error, bool)
	stop   func()
	unread rows.Column
}

func openSideColumn(path string, as rows.Type) *sideColumn {
	c := &sideColumn{path: path}
	c.next, c.stop = iter.Pull2(func(yield func(*rows.Chunk, error) bool) {
		if table, err := rows.Open(path, ogbLayout); err != nil {
			yield(nil, err)
		} else {
			table.Chunks(rows.Field{Name: infile.Stem(path), Type: as})(yield)
		}
	})
	return c
}

var errFewerValues = errors.New("there are fewer values than edges")

func (c *sideColumn) take(n int) (rows.Column, error) {
	u := &c.unread
	for u.Len() < n {
		chunk, err, more := c.next()
		if err != nil || !more {
			return rows.Column{}, cmp.Or(err, fmt.Errorf("%s: %w", c.path, errFewerValues))
		}
		u.Ints, u.Floats = append(u.Ints, chunk.Columns[0].Ints...), append(u.Floats, chunk.Columns[0].Floats...)
	}
	ints, floats := min(n, len(u.Ints)), min(n, len(u.Floats))
	taken := rows.Column{Ints: u.Ints[:ints], Floats: u.Floats[:floats]}
	u.Ints, u.Floats = u.Ints[ints:], u.Floats[floats:]
	return taken, nil
}

// finish checks that no value is left.
func (c *sideColumn) finish() error {
	_, err := c.take(1)
	if errors.Is(err, errFewerValues) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%s: there are more values than edges", c.path))
}
