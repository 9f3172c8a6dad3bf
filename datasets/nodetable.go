package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/internal/nullword"
	"github.com/edgefeed/edgefeed/internal/rowfile"
)

// NodeTable is a file with rows about nodes. Its ids are nodes even if they have
// no edge.
//
// A column is given by its name or its position from 0. In Features, Classes and
// BagColumns.Indicators, "a..b" means a, b and all between, and "a.." goes on to
// the last.
type NodeTable struct {
	// Path is a table that package rows reads, or a .npy matrix of features.
	Path string
	// Type is the node type: "source" or "target" in a bipartite graph. It may be
	// left out where there is only one.
	Type string
	// ID is the column of node ids. Without one, row i is about node i, which is
	// refused if the nodes' ids were renumbered.
	ID string
	// Name names the features. The default is the file's name.
	Name string
	// Features are the columns of one dense matrix.
	Features []string
	// Classes are columns with a class for each node. An empty cell means none, as
	// does a word such as NA among numbers.
	Classes []string
	// Bags are added to the node type's. A node may have several rows, if the
	// table has only bags, or none, which makes its bags empty.
	Bags []BagColumns
	// ZeroMissing gives zeros for missing features, which are otherwise an error.
	ZeroMissing bool
	// Rows says how text is laid out.
	Rows rows.Options
}

// BagColumns says where one embedding table's bags are.
type BagColumns struct {
	// Name names the table. The default is that of Column.
	Name string
	// Column holds lists, or cells such as Action|Comedy.
	Column string
	// Separator is as in rows.Field.
	Separator string
	// TableRows, if set, is the size of the table, whose rows Column's values are.
	// Otherwise the values are words, and the table has a row for each.
	TableRows int64
	// Indicators, in place of Column, are a column for each row of the table. That
	// row is in the bag where the value is not 0, and the value is its weight.
	Indicators []string
}

// tableDraft is a node table whose rows are not yet in the order of the nodes.
type tableDraft struct {
	NodeTable
	*draft
	count    int
	codes    []int32 // of each row's node, if the table has ids
	width    int
	features []float32
	classes  []*listDraft
	bags     []*listDraft
}

// listDraft has some values for each row of a table: a class or a bag.
type listDraft struct {
	name       string
	fields     int // how many of the chunk's columns it takes
	indicators bool
	numbered   bool // it is a class, written as a number
	tableRows  int64
	offsets    []int64
	codes      []int32 // in vocabulary, unless there are tableRows
	vocabulary dictionary
	indices    []int64
	weights    []float32
}

func (d *draft) readNodeTable(spec NodeTable) error {
	at := d.findType(spec.Type)
	if spec.Type == "" && len(d.types) == 1 {
		at = 0
	}
	if at < 0 {
		var names []string
		for _, t := range d.types {
			names = append(names, t.name)
		}
		return fmt.Errorf("%s: the table's node type is %q, and must be one of %q", spec.Path, spec.Type, names)
	}
	t := &tableDraft{NodeTable: spec, draft: d}
	t.Name = cmp.Or(t.Name, infile.Stem(spec.Path))
	d.types[at].tables = append(d.types[at].tables, t)
	if strings.Contains(strings.ToLower(filepath.Base(spec.Path)), ".npy") {
		return t.readMatrix()
	}
	ids := &d.types[at].ids
	before := ids.count()
	err := t.readTable(ids)
	if added := ids.count() - before; err == nil && added > 0 {
		d.note("%s: %d of its ids are in no edge, and become nodes too", spec.Path, added)
	}
	return err
}

func (t *tableDraft) readMatrix() error {
	if t.ID != "" || len(t.Features)+len(t.Classes)+len(t.Bags) > 0 {
		return fmt.Errorf("%s: a .npy file is features by position, and has no columns to choose", t.Path)
	}
	file, err := infile.Open(t.Path, nil)
	if err != nil {
		return err
	}
	defer file.Close()
	a, err := loadArray(file)
	if err != nil {
		return err
	}
	defer func() { _ = a.Close() }()
	values, err := npy.As[float32](a)
	if err == nil && len(a.Shape)*a.Len() == 0 {
		err = fmt.Errorf("the array has shape %v, and needs a row for each node", a.Shape)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.Path, err)
	}
	t.count, t.width, t.features = a.Shape[0], a.Len()/a.Shape[0], slices.Clone(values)
	return t.checkFeatures(t.features, func(i int) string { return fmt.Sprintf("%s: row %d", t.Path, i/t.width+1) })
}

func (t *tableDraft) checkFeatures(values []float32, where func(i int) string) error {
	for i, value := range values {
		switch {
		case math.IsNaN(float64(value)) && t.ZeroMissing:
			values[i] = 0
		case !isFinite(float64(value)):
			return fmt.Errorf("%s: a feature is %v; features must be finite, though zero_missing turns NaN into 0", where(i), value)
		}
	}
	return nil
}

func (t *tableDraft) readTable(ids *dictionary) error {
	names := slices.Concat([]string{t.ID}, t.Features, t.Classes)
	for _, bag := range t.Bags {
		names = append(names, bag.Column)
	}
	table, err := rows.Open(t.Path, t.rowOptions(t.Rows, rows.Naming(names...)))
	if err != nil {
		return err
	}
	defer table.Close()
	fields, err := t.chooseFields(table)
	if err != nil {
		return err
	}
	return t.eachChunk(table, fields, func(chunk *rows.Chunk) error {
		columns := chunk.Columns
		if t.count += chunk.Rows; t.ID != "" {
			t.codes = append(t.codes, make([]int32, chunk.Rows)...)
			if err := ids.encode(t.codes[t.count-chunk.Rows:], &columns[0], chunk.Where); err != nil {
				return err
			}
			columns = columns[1:]
		}
		for _, list := range slices.Concat(t.classes, t.bags) {
			if err := list.add(chunk, columns[:list.fields]); err != nil {
				return err
			}
			columns = columns[list.fields:]
		}
		return t.addFeatures(chunk, columns)
	})
}

// chooseFields returns the id, the classes, the bags and the features, in order.
func (t *tableDraft) chooseFields(table *rows.Reader) (fields []rows.Field, err error) {
	add := func(as rows.Field, columns ...string) int {
		chosen, failure := table.Select(columns...)
		for _, field := range chosen {
			as.Name, as.Position = field.Name, field.Position
			fields = append(fields, as)
		}
		err = cmp.Or(err, failure)
		return len(chosen)
	}
	if t.ID != "" && add(rows.Field{Type: rows.ID}, t.ID) > 1 {
		return nil, fmt.Errorf("%s: the id must be one column", t.Path)
	}
	native := table.Fields()
	classes := add(rows.Field{Type: rows.ID, Nullable: true}, t.Classes...)
	for _, field := range fields[len(fields)-classes:] {
		if !table.HasHeader() {
			if field.Name = t.Name + "-" + field.Name; classes == 1 {
				field.Name = t.Name
			}
		}
		t.classes = append(t.classes, &listDraft{name: field.Name, fields: 1, numbered: native[field.Position].Type != rows.Text, offsets: []int64{0}})
	}
	for _, bag := range t.Bags {
		list := &listDraft{name: cmp.Or(bag.Name, bag.Column, t.Name), tableRows: bag.TableRows, offsets: []int64{0}}
		switch {
		case (bag.Column == "") == (len(bag.Indicators) == 0) || bag.TableRows < 0:
			return nil, fmt.Errorf("%s: the bags %q need either a column or indicators, and no negative size", t.Path, list.name)
		case bag.Column == "":
			list.fields = add(rows.Field{Type: rows.Float}, bag.Indicators...)
			list.indicators, list.tableRows = true, int64(list.fields)
		case bag.TableRows > 0:
			list.fields = add(rows.Field{Type: rows.Int, List: true, Separator: bag.Separator}, bag.Column)
		default:
			list.fields = add(rows.Field{Type: rows.ID, List: true, Separator: bag.Separator}, bag.Column)
		}
		if list.fields > 1 && !list.indicators {
			return nil, fmt.Errorf("%s: the bags %q must be in one column", t.Path, list.name)
		}
		t.bags = append(t.bags, list)
	}
	features := add(rows.Field{Type: rows.Float, Nullable: t.ZeroMissing}, t.Features...)
	for i := len(fields) - features; i < len(fields); i++ {
		// A column of vectors, in text too.
		column := native[fields[i].Position]
		fields[i].List = column.List || column.Type == rows.Text && features == 1
	}
	if len(fields) == 0 {
		err = cmp.Or(err, fmt.Errorf("%s: the node table names no columns", t.Path))
	}
	return fields, err
}

func (t *tableDraft) addFeatures(chunk *rows.Chunk, columns []rows.Column) error {
	if len(columns) == 0 {
		return nil
	}
	for row := range chunk.Rows {
		start := len(t.features)
		for i := range columns {
			from, to := rowfile.Span(&columns[i], row)
			for _, value := range columns[i].Floats[from:to] {
				t.features = append(t.features, float32(value))
			}
		}
		width := len(t.features) - start
		if t.width = cmp.Or(t.width, width); width == 0 || width != t.width {
			return fmt.Errorf("%s: the row has %d features, and the first has %d", chunk.Where(row), width, t.width)
		}
		if err := t.checkFeatures(t.features[start:], func(int) string { return chunk.Where(row) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *listDraft) add(chunk *rows.Chunk, columns []rows.Column) error {
	if l.indicators {
		return l.addIndicators(chunk, columns)
	}
	column, codes := &columns[0], []int32(nil)
	if l.numbered && len(column.Ints) == 0 {
		column.Null = make([]bool, chunk.Rows)
		for row := range column.Null {
			column.Null[row] = len(column.Text(row)) == 0 || nullword.Is(string(column.Text(row)))
		}
	}
	if l.tableRows == 0 {
		codes = make([]int32, column.Len())
		if err := l.vocabulary.encode(codes, column, func(int) string { return chunk.Where(0) }); err != nil {
			return err
		}
	}
	for row := range chunk.Rows {
		switch from, to := rowfile.Span(column, row); {
		case l.tableRows > 0:
			l.indices = append(l.indices, column.Ints[from:to]...)
		case !column.IsNull(row):
			l.codes = append(l.codes, codes[from:to]...)
		}
		l.offsets = append(l.offsets, int64(len(l.indices)+len(l.codes)))
	}
	return nil
}

func (l *listDraft) addIndicators(chunk *rows.Chunk, columns []rows.Column) error {
	for row := range chunk.Rows {
		for index := range columns {
			weight := float32(columns[index].Floats[row])
			if !isFinite(float64(weight)) {
				return errors.New(chunk.Where(row) + ": an indicator is not finite")
			}
			if weight != 0 {
				l.indices, l.weights = append(l.indices, int64(index)), append(l.weights, weight)
			}
		}
		l.offsets = append(l.offsets, int64(len(l.indices)))
	}
	return nil
}
