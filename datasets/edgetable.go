package datasets

import (
	"errors"
	"fmt"
	"slices"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/infile"
)

// readEdgeTable reads an edge list in any format that package rows knows. first
// is its first shard, already open.
func (d *draft) readEdgeTable(source *edgeSource, first *infile.File) (err error) {
	opt := &source.opt
	familiar := func(names []string) bool {
		return familiarHeader(names) || rows.Naming(opt.Src)(names) && rows.Naming(opt.Dst)(names)
	}
	var table *rows.Reader
	if layout := d.rowOptions(opt.Rows, familiar); first.IsStream() {
		table, err = rows.NewReader(first.Name, first, layout)
	} else {
		table, err = rows.OpenShards(source.files, layout)
	}
	if err != nil {
		return err
	}
	defer table.Close()
	choice := columnChoice{table: table, columns: table.Fields(), source: source, note: d.note}
	fields, has, err := choice.fields()
	if err != nil {
		return err
	}
	set, err := d.setOf(source, graph.Directed, has)
	if err != nil {
		return err
	}
	err = d.eachChunk(table, fields, func(chunk *rows.Chunk) error { return set.add(chunk.Shard, chunk.Columns, chunk.Where) })
	if bad := new(rows.FieldError); errors.As(err, &bad) && bad.Field.Type != rows.ID {
		return fmt.Errorf("%w (%s none leaves the column out)", err, map[rows.Type]string{rows.Float: "--weight", rows.Time: "--time"}[bad.Field.Type])
	}
	return err
}

// columnChoice works out which columns of a table make an edge.
type columnChoice struct {
	table   *rows.Reader
	columns []rows.Field
	source  *edgeSource
	note    func(format string, args ...any)
	names   []string // nil without a header
	triples bool
}

func (c *columnChoice) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", c.table.Name(), fmt.Sprintf(format, args...))
}

// fields returns the fields in the order that edgeDraft.add takes them.
func (c *columnChoice) fields() (fields []rows.Field, has edgeFields, err error) {
	opt := &c.source.opt
	if c.triples = opt.Triples; c.table.HasHeader() {
		for _, column := range c.columns {
			c.names = append(c.names, column.Name)
		}
	}
	src, dst, err := c.ends()
	if err != nil {
		return nil, has, err
	}
	if err := c.checkSets(src, dst); err != nil {
		return nil, has, err
	}
	relation, err := c.relation(src, dst)
	if err != nil {
		return nil, has, err
	}
	weight, err := c.optional(opt.Weight, findNamed(c.names, weightNames, src, dst, relation))
	if err != nil {
		return nil, has, err
	}
	time, err := c.optional(opt.Time, findNamed(c.names, timeNames, src, dst, relation, weight))
	if err != nil {
		return nil, has, err
	}
	types := []rows.Type{rows.ID, rows.ID, rows.ID, rows.Float, rows.Time}
	for i, position := range []int{src, dst, relation, weight, time} {
		if position >= 0 {
			fields = append(fields, rows.Field{Name: c.columns[position].Name, Position: position, Type: types[i]})
		}
	}
	return fields, edgeFields{relation >= 0, weight >= 0, time >= 0}, nil
}

// optional returns the position of the column that an option names, or of the
// usual one if it names none. -1 means no column.
func (c *columnChoice) optional(option string, usual int) (int, error) {
	switch option {
	case "":
		return usual, nil
	case None:
		return -1, nil
	}
	field, err := c.table.Field(option, rows.ID)
	return field.Position, err
}

func (c *columnChoice) ends() (src, dst int, err error) {
	opt, width := &c.source.opt, len(c.columns)
	if width < 2 {
		return 0, 0, c.errorf("an edge list needs two columns, and this has one; if its cells are separated in an unusual way, say how with --delimiter")
	}
	if opt.Src != "" {
		if src, err = c.optional(opt.Src, 0); err == nil {
			dst, err = c.optional(opt.Dst, 0)
		}
		if err == nil && (src == dst || min(src, dst) < 0) {
			err = c.errorf("--src and --dst must be two different columns")
		}
		return src, dst, err
	}
	if pairs := findEnds(c.names); len(pairs) == 1 {
		return pairs[0][0], pairs[0][1], nil
	}
	if c.names == nil {
		return c.unnamedEnds()
	}
	// What is left after pandas' unnamed index and the familiar values.
	var rest []int
	for position, name := range c.names {
		if name != "" && name != "Unnamed: 0" && findNamed([]string{name}, slices.Concat(weightNames, timeNames)) < 0 {
			rest = append(rest, position)
		}
	}
	switch {
	case width == 2:
		return 0, 1, nil
	case len(rest) == 2:
		return rest[0], rest[1], nil
	case len(rest) == 3 && c.triples:
		if relation := findNamed(c.names, relationNames); slices.Contains(rest, relation) {
			rest = slices.DeleteFunc(rest, func(position int) bool { return position == relation })
		}
		return rest[0], rest[len(rest)-1], nil
	}
	return 0, 0, c.errorf("cannot tell which columns are the ends of an edge, among %.40q; name them with --src and --dst", c.names[:min(width, 20)])
}

// unnamedEnds takes the first two columns, unless the rows could be triples.
func (c *columnChoice) unnamedEnds() (src, dst int, err error) {
	isText := func(position int) bool { return c.columns[position].Type == rows.Text }
	wide := len(c.columns) > 2
	likeTriples := wide && isText(1) && isText(0) == isText(2)
	inFolder := c.source.partOf != nil && len(c.columns) == 3
	switch opt := &c.source.opt; {
	case c.triples || likeTriples && inFolder || wide && opt.Relation == "1":
		c.triples = true
		return 0, min(2, len(c.columns)-1), nil
	case opt.Weight == "2" || opt.Time == "2" || opt.Relation == "2":
	case likeTriples && (isText(0) || !opt.Bipartite), inFolder && c.columns[2].Type == rows.Int && !opt.Bipartite:
		return 0, 0, c.errorf("cannot tell which columns are the ends of an edge; say --triples if the rows are head, relation and tail, or else --src 0 --dst 1")
	case wide && !opt.choosesColumns():
		c.note("%s: took columns 0 and 1 for the ends, and read no other of the %d; --src, --dst, --weight, --time and --triples choose columns", c.table.Name(), len(c.columns))
	}
	return 0, 1, nil
}

// checkSets asks whether the ends are one set of nodes, if their names differ.
func (c *columnChoice) checkSets(src, dst int) error {
	if _, stated := c.source.opt.statedKind(); stated || c.triples || c.names == nil || areRoles(c.names[src], c.names[dst]) {
		return nil
	}
	if areKinds(c.names[src], c.names[dst]) {
		return c.errorf("the columns %.40q and %.40q name different things; say --bipartite if their ids are two sets of nodes, or --directed or --undirected if they are one",
			c.names[src], c.names[dst])
	}
	c.note("%s: took the ids in %.40q and %.40q for one set of nodes; say --bipartite if they are two", c.table.Name(), c.names[src], c.names[dst])
	return nil
}

func (c *columnChoice) relation(src, dst int) (int, error) {
	option := c.source.opt.Relation
	named := findNamed(c.names, relationNames, src, dst)
	knowledge := named >= 0 && slices.Contains([]string{"head", "subject"}, stemOf(c.names[src]))
	switch {
	case option != "" || !c.triples && !knowledge:
		return c.optional(option, -1)
	case named >= 0:
		return named, nil
	case len(c.columns) == 3:
		return 3 - src - dst, nil
	case dst-src == 2:
		return src + 1, nil
	}
	return 0, c.errorf("--triples needs a column of relations, among the %d here; name it with --relation", len(c.columns))
}
