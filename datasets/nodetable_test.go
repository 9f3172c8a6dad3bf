package datasets

import (
	"path/filepath"
	"testing"
)

var shopFiles = []string{
	"buys.csv", "user,item,time\nann,20,1\nann,10,2\nbob,10,3\nbob,30,4\n",
	"bought.csv", "item,user\n20,ann\n10,ann\n10,bob\n30,bob\n",
	"knows.txt", "ann bob\nbob cy\n",
	"items.csv", "id;price;size;kind;tags;rows\n30;1,5;3;toy;b|a;[4, 2]\n10;2,5;1;;a;\n40;0,5;4;book;;7\n20;1;2;toy;c;1\n",
	"users.jsonl", `{"name":"cy","vector":[1,2]}` + "\n" + `{"name":"ann","vector":[3,4]}` + "\n",
	"edgefeed.toml", `
[[edges]]
path = "buys.csv"
source = "user"
target = "item"

[[edges]]
name = "bought-by"
path = "bought.csv"
source = "item"
target = "user"
src = 0
dst = "user"

[[edges]]
path = "knows.txt"
source = "user"
undirected = true

[[nodes]]
type = "item"
path = "items.csv"
id = "id"
features = ["price..size"]
classes = [3]
bags = [{column = "tags"}, {name = "hashed", column = "rows", table_rows = 8}]

[[nodes]]
type = "user"
path = "users.jsonl"
id = "name"
features = ["vector"]
zero_missing = true
`,
}

func TestDescriptionAndItsStore(t *testing.T) {
	folder, store := writeFiles(t, shopFiles...), filepath.Join(t.TempDir(), "store")
	must(Import(t.Context(), filepath.Join(folder, "edgefeed.toml"), store, Options{}))
	for _, path := range []string{folder, store} {
		ds := open(t, path, Options{})
		wantEdges(t, ds, "ann>10@2 ann>20@1 bob>10@3 bob>30@4")
		users, items := ds.NodeTypes[ds.Source], ds.NodeTypes[ds.Target]
		wantEqual(t, "sizes", []int{ds.Graph.Sources(), ds.Graph.Targets(), len(ds.EdgeSets)}, []int{3, 4, 3})
		wantEqual(t, "users' features", users.Features, "[{users 2 [3 4 0 0 1 2]}]")
		wantEqual(t, "items' features", items.Features, "[{items 2 [2.5 1 1 2 1.5 3 0.5 4]}]")
		wantEqual(t, "kinds", []any{items.Classes[0].Values, labelRange(items.Classes[0].Vocabulary)}, "[[-1 1 1 0] book..toy]")
		wantEqual(t, "tags", bagOf(items, items.Bags[0], "30"), "[b a]")
		hashed := ds.Tables[1]
		wantEqual(t, "rows", []any{hashed.Name, hashed.Rows, hashed.NodeType, hashed.Offsets, hashed.Indices}, "[hashed 8 1 [0 0 1 3 4] [1 4 2 7]]")

		reversed := open(t, path, Options{EdgeSet: "bought-by"})
		wantEdges(t, reversed, "10>ann 10>bob 20>ann 30>bob")
		wantEqual(t, "the bags' side", reversed.Tables[0].NodeType, 0)
		expectRead(t, path, Options{EdgeSet: "knows"}, "ann>bob bob>cy")
		expectRead(t, path, Options{EdgeSet: "likes"}, `error: no edge set "likes"`)
	}
	expectRead(t, folder, Options{Undirected: true}, "error: takes no flags")
}

func TestBadDescriptions(t *testing.T) {
	const edges = "[[edges]]\npath = 'e.csv'\n"
	for content, want := range map[string]string{
		"":                             "no [[edges]]",
		edges + "undirekted = true\n":  `d.toml:3: the key "edges.undirekted" is not known`,
		edges + "source = \n":          "d.toml:3",
		edges + "decimal = 'dot'\n":    "auto, point, comma",
		edges + edges:                  `another is named "e"`,
		edges + "test = 'e.csv'\n":     "either a path, or train",
		"[[edges]]\npath = 'no.csv'\n": "no.csv",
		edges + "source = 'a'\ntarget = 'b'\nundirected = true\n": "cannot be undirected",
		edges + "[[nodes]]\ncount = 2\n":                          "e.csv:1: the id 2 is not a row number from 0 to 1",
		edges + "[[nodes]]\ntype = 'x'\npath = 'e.csv'\n":         `the table's node type is "x"`,
	} {
		expectRead(t, filepath.Join(writeFiles(t, "d.toml", content, "e.csv", "1,2\n"), "d.toml"), Options{}, "error: "+want)
	}
}

func TestJoiningNodeTables(t *testing.T) {
	join := func(edges string, nodes int, table NodeTable) (*Dataset, error) {
		return Open(writeFile(t, "e.csv", edges), Options{Nodes: nodes, NodeTables: []NodeTable{table}})
	}
	matrix := NodeTable{Path: "testdata/features.npy"}
	_, err := join("0,1\n1,3\n", 0, matrix)
	wantError(t, err, "renumbered", "id column", "--nodes 4")
	_, err = join("0,1\n1,3\n", 5, matrix)
	wantError(t, err, "it has 4 rows, but --nodes gives 5")
	wantEqual(t, "row numbers", must(join("0,1\n1,3\n", 4, matrix)).NodeTypes[0].Features, "[{features 2 [0 1 2 3 4 5 6 7]}]")
	wantEqual(t, "labels that are row numbers", must(join("0,1\n2,3\n", 0, matrix)).NodeTypes[0].Features[0].Width, 2)

	long := NodeTable{Path: writeFile(t, "n.csv", "id,x,y\n2,5,0\n1,6,2\n2,1,0\n"), ID: "id", Bags: []BagColumns{{Column: "x"}, {Name: "counts", Indicators: []string{"x.."}}}}
	nodes := must(join("1,2\n2,3\n", 0, long)).NodeTypes[0]
	wantEqual(t, "several rows of bags", bagOf(nodes, nodes.Bags[0], "2"), "[5 1]")
	wantEqual(t, "indicators", []any{nodes.Bags[1].Offsets, nodes.Bags[1].Indices, nodes.Bags[1].Weights}, "[[0 2 4 4] [0 1 0 0] [6 2 5 1]]")

	for content, want := range map[string]string{
		"id,x\n1,5\n2,6\n1,7\n":   `rows 1 and 3 are both about the node "1"`,
		"id,x\n1,5\n":             `1 of the 2 nodes have no row, such as "2"`,
		"id,x\n1,5\n2,\n":         `n.csv:3: column "x": the value is missing`,
		"id,x\n1,5\n2,inf\n":      "n.csv:3: a feature is +Inf",
		"id,x\n1,5|6\n2,7\n":      "n.csv:3: the row has 1 features, and the first has 2",
		"id,other\n1,5\n2,6\n":    `there is no column "x"`,
		"id,x\n1,5\n2,6\nnan,1\n": "n.csv:4: the id is missing",
	} {
		_, err := join("1,2\n", 0, NodeTable{Path: writeFile(t, "n.csv", content), ID: "id", Features: []string{"x"}})
		wantError(t, err, want)
	}
}

func TestIdsThatOnlyLookAlikeAreNamed(t *testing.T) {
	edges := writeFile(t, "e.csv", "src,dst\nJos\u00e9,b\n")
	_, err := Open(edges, Options{NodeTables: []NodeTable{{Path: writeFile(t, "n.csv", "id,x\nb,1\nJose\u0301,2\n"), ID: "id", Features: []string{"x"}}}})
	wantError(t, err, `row 2 has "Jose\u0301" for "Jos\u00e9"`)
}

func TestNAIsAClassOnlyAmongWords(t *testing.T) {
	table := NodeTable{Path: writeFile(t, "n.csv", "id,grade,region\n1,10.0,NA\n2,NA,EU\n3,9.0,\n"), ID: "id", Classes: []string{"grade", "region"}}
	classes := open(t, writeFile(t, "e.csv", "1,2\n2,3\n"), Options{NodeTables: []NodeTable{table}}).NodeTypes[0].Classes
	wantEqual(t, "grades and regions", [][]int32{classes[0].Values, classes[1].Values}, "[[1 -1 0] [1 0 -1]]")
}
