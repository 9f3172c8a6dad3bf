package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/tomlfile"
)

// descriptionName is the description that a folder may hold.
const descriptionName = "edgefeed.toml"

// description is a file that ties edge and node files into one data set.
// docs/datasets.md explains its keys.
type description struct {
	Edges []describedEdges
	Nodes []describedNodes
}

func (d *description) paths() (paths []string) {
	for _, e := range d.Edges {
		paths = append(paths, e.Path, e.Train, e.Valid, e.Test)
	}
	for _, n := range d.Nodes {
		paths = append(paths, n.Path)
	}
	return paths
}

type describedEdges struct {
	describedLayout
	Name                             string
	Path, Train, Valid, Test         string
	Source, Target                   string
	Src, Dst, Relation, Weight, Time column
	Undirected, Triples              bool
}

type describedNodes struct {
	describedLayout
	Type, Path, Name  string
	Count             int
	ID                column
	Features, Classes []column
	ZeroMissing       bool `toml:"zero_missing"`
	Bags              []struct {
		Name, Separator string
		Column          column
		Indicators      []column
		TableRows       int64 `toml:"table_rows"`
	}
}

type describedLayout struct {
	Header                        *bool
	Skip                          int
	Delimiter, Comments, Encoding string
	Decimal                       rows.Decimal
	DateOrder                     rows.DateOrder `toml:"date_order"`
}

// column is a name or a position, which may be written without quotes.
type column struct{ text string }

func (c *column) UnmarshalText(text []byte) error {
	c.text = string(text)
	return nil
}

func columnTexts(columns []column) (texts []string) {
	for _, c := range columns {
		texts = append(texts, c.text)
	}
	return texts
}

// over returns defaults, changed by what the description says.
func (l *describedLayout) over(defaults rows.Options) rows.Options {
	layout := rows.Options{
		Header: defaults.Header, Skip: cmp.Or(l.Skip, defaults.Skip),
		Delimiter: cmp.Or(l.Delimiter, defaults.Delimiter), Comments: cmp.Or(l.Comments, defaults.Comments),
		Encoding: cmp.Or(l.Encoding, defaults.Encoding), Decimal: cmp.Or(l.Decimal, defaults.Decimal),
		DateOrder: cmp.Or(l.DateOrder, defaults.DateOrder),
	}
	if l.Header != nil {
		if layout.Header = rows.HeaderAbsent; *l.Header {
			layout.Header = rows.HeaderPresent
		}
	}
	return layout
}

// findDescription returns the description file that path is or has, or "".
func findDescription(path string) string {
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		return path
	}
	if inside := filepath.Join(path, descriptionName); exists(inside) {
		return inside
	}
	return ""
}

func parseDescription(path string) (desc description, err error) {
	if err := tomlfile.Read(path, &desc); err != nil {
		return desc, err
	}
	if len(desc.Edges) == 0 {
		return desc, fmt.Errorf("%s: there is no [[edges]] section", path)
	}
	return desc, nil
}

func (d *draft) readDescribed(path string) error {
	if _, stated := d.opt.statedKind(); stated || d.opt.Triples || d.opt.Nodes+d.opt.Targets > 0 || d.opt.choosesColumns() {
		return fmt.Errorf("%s: a description gives the kind, size and columns of each edge set, so it takes no flags for them", path)
	}
	desc, err := parseDescription(path)
	if err != nil {
		return err
	}
	// A folder that came from elsewhere must not make us read the user's other files.
	for _, file := range desc.paths() {
		if path != d.path && file != "" && !filepath.IsLocal(file) {
			return fmt.Errorf("%s: the path %q is outside the folder; to allow that, name the description itself rather than its folder", path, file)
		}
	}
	resolve := func(file string) string {
		if file == "" || filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(filepath.Dir(path), file)
	}
	// Without a type, nodes are of the only one that the edges have.
	onlyType := cmp.Or(desc.Edges[0].Source, desc.Edges[0].Target, "node")
	for _, nodes := range desc.Nodes {
		if nodes.Count != 0 {
			if err := d.types[d.nodeType(cmp.Or(nodes.Type, onlyType))].ids.vouch(nodes.Count, "the description's count"); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	d.sharers = len(desc.Edges)
	for i, edges := range desc.Edges {
		source, err := edges.source(resolve, d.opt.Rows)
		if err == nil && slices.ContainsFunc(d.sets, func(set *edgeDraft) bool { return set.Name == source.name }) {
			err = fmt.Errorf("another is named %q too", source.name)
		}
		if err != nil {
			return fmt.Errorf("%s: edge set %d: %w", path, i+1, err)
		}
		if err := d.readEdges(source); err != nil {
			return fmt.Errorf("%w (%s has a key for each flag)", err, path)
		}
	}
	for _, nodes := range desc.Nodes {
		if nodes.Path == "" && nodes.Count == 0 {
			return fmt.Errorf("%s: the nodes %q need a path or a count", path, nodes.Type)
		}
		if nodes.Path != "" {
			if err := d.readNodeTable(nodes.table(resolve, d.opt.Rows)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *describedEdges) source(resolve func(string) string, layout rows.Options) (*edgeSource, error) {
	s := &edgeSource{
		path:       resolve(cmp.Or(e.Path, e.Train)),
		sourceType: cmp.Or(e.Source, e.Target, "node"), targetType: cmp.Or(e.Target, e.Source, "node"),
	}
	s.name = cmp.Or(e.Name, infile.Stem(s.path))
	typed := s.sourceType != s.targetType
	s.opt = Options{
		Bipartite: typed, Undirected: e.Undirected, Directed: !typed && !e.Undirected && e.Source != "", Triples: e.Triples,
		Src: e.Src.text, Dst: e.Dst.text, Relation: e.Relation.text, Weight: e.Weight.text, Time: e.Time.text, Rows: e.over(layout),
	}
	switch heldOut := e.Valid+e.Test != ""; {
	case (e.Path == "") == (e.Train == "") || heldOut != (e.Train != ""):
		return nil, errors.New("it needs either a path, or train with valid or test")
	case typed && e.Undirected:
		return nil, errors.New("edges between two types cannot be undirected")
	case heldOut:
		var parts [All][]string
		for part, file := range []string{e.Train, e.Valid, e.Test} {
			if file != "" {
				parts[part] = []string{resolve(file)}
			}
		}
		if err := s.listParts(parts); err != nil {
			return nil, err
		}
	}
	return s, s.opt.check()
}

func (n *describedNodes) table(resolve func(string) string, layout rows.Options) NodeTable {
	table := NodeTable{
		Path: resolve(n.Path), Type: n.Type, ID: n.ID.text, Name: n.Name, ZeroMissing: n.ZeroMissing,
		Features: columnTexts(n.Features), Classes: columnTexts(n.Classes), Rows: n.over(layout),
	}
	for _, bag := range n.Bags {
		table.Bags = append(table.Bags, BagColumns{bag.Name, bag.Column.text, bag.Separator, bag.TableRows, columnTexts(bag.Indicators)})
	}
	return table
}
