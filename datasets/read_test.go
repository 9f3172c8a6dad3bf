package datasets

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/npy"
)

// expectRead opens path and compares its edges with want, or its error with what
// follows "error: ".
func expectRead(t *testing.T, path string, opt Options, want string) {
	t.Helper()
	if phrase, fails := strings.CutPrefix(want, "error: "); fails {
		_, err := Open(path, opt)
		wantError(t, err, phrase)
	} else {
		wantEdges(t, open(t, path, opt), want)
	}
}

func TestEdgeLists(t *testing.T) {
	noHeader := Options{Rows: rows.Options{Header: rows.HeaderAbsent}}
	for _, c := range []struct {
		content string
		opt     Options
		want    string
	}{
		// Ids.
		{"10 9\n9 100\n10 9\n", Options{}, "9>100 10>9"},
		{"10 9\n9 007\n7 9\n", Options{}, "10>9 7>9 9>007"},
		{"5000000000 -1\n-20 3\n3 5000000000\n", Options{}, "-20>3 3>5000000000 5000000000>-1"},
		{"99999999999999999999 5\n5 -7\n100 5\n", Options{}, "5>-7 100>5 99999999999999999999>5"},
		{"1,2.0\n2,10.0\n", Options{}, "1>2 2>10"},
		{"1,2\n3,1.23457E+11\n", Options{}, `error: f.txt:2: the id "1.23457E+11" looks like a number that a spreadsheet`},
		{"1,2\n3,\"1,200\"\n", Options{}, "error: spreadsheet"},
		{"1,2\n3,NaN\n4,5\n", Options{}, "error: f.txt:2: the id is missing"},
		{"1,2\n#REF!,3\n4,5\n", Options{}, "error: f.txt:2: the id is missing"},
		{"ZA,NA\nNA,BW\n", Options{}, "NA>BW ZA>NA"},
		{"src,dst\na,b\nb,\\N\n", Options{}, "error: f.txt:3: the id is missing"},
		{"0,1\n1,5\n", Options{Nodes: 5}, "error: f.txt:2: the id 5 is not a row number from 0 to 4, as --nodes requires"},
		{"0,1\n-1,2\n", Options{Nodes: 5}, "error: f.txt:2: the id -1"},
		{"0,1\n1,x\n", Options{Nodes: 5}, `error: f.txt:2: the id "x"`},
		{"0,7\n", Options{Bipartite: true, Nodes: 1, Targets: 7}, "error: from 0 to 6"},
		{"0,7\n", Options{Targets: 7}, "error: --bipartite"},
		{"2,1\n1,2\n1,1\n", Options{Undirected: true}, "1>1 1>2"},
		// Headers.
		{"TARGET;Source\nb;a\n", Options{}, "a>b"},
		{"# ToNodeId\tFromNodeId\n2\t1\n", Options{}, "1>2"},
		{",to_user,from_user\n0,2,1\n", Options{}, "1>2"},
		{"score,protein2,protein1\n9,b,a\n", Options{}, "a>b"},
		{",0,1\n0,5,6\n", Options{}, "5>6"},
		{"0,1\na,b\n", Options{}, "a>b"},
		{"0,1\n5,6\n", Options{}, "0>1 5>6"},
		{"item_id:token\tuser_id:token\trating:float\n1\t2\t3\n", Options{Bipartite: true}, "2>1*3"},
		{"1 2 {'a': 1, 'b': 2}\r\n2 3 {'a': 3, 'b': 2}\r\n", Options{}, "1>2 2>3"},
		{"1 2 {'a': \"it's\"}\n2 3 {}\n", Options{}, "1>2 2>3"},
		{"left,right\n1,2\n", Options{}, "1>2"},
		{"u v\nv w\n", Options{}, "u>v v>w"},
		{"a,b,c\n1,2,3\n", Options{}, "error: --src and --dst"},
		{"a,b,c\n1,2,3\n", Options{Src: "C", Dst: "0"}, "3>1"},
		{"a,b\nx,y\n", Options{Src: "b", Dst: "a"}, "y>x"},
		{"a,b\n1,2\n", Options{Src: "a", Dst: "0"}, "error: two different columns"},
		{"a,b\n1,2\n", Options{Src: "a"}, "error: go together"},
		{"author,paper\n1,2\n", Options{}, "error: --bipartite"},
		{"shop_id,owner_id\n1,2\n", Options{}, "error: --bipartite"},
		{"item_id,user_id\n1,2\n", Options{Bipartite: true}, "2>1"},
		{"1,2\n3,4\nsource,target\n", Options{}, `error: f.txt:3: "source" is among integer ids and looks like a header`},
		{"source,target\n1,2\n3,4\n", noHeader, "error: looks like a header"},
		{"source,target\n", Options{}, "error: f.txt: there are no edges"},
		{"1\n2\n", Options{}, "error: two columns"},
		// Values.
		{"src,dst,Weight,date\n1,2,0.5,1970-01-03\n1,2,2,1970-01-02\n", Options{}, "1>2*2.5@86400"},
		{"src,dst,weight\n1,2,x\n", Options{}, `error: f.txt:2: column "weight": "x" is not a number (--weight none`},
		{"src,dst,weight\n1,2,x\n", Options{Weight: None}, "1>2"},
		{"src,dst,weight\n1,2,1e39\n", Options{}, "error: f.txt:2: the weight is 1e+39"},
		{"src;dst;weight\n1;2;7\n1;3;1.250\n", Options{}, `error: f.txt:3: column "weight": "1.250" could have a decimal mark or`},
		{"src;dst;weight\n1;2;0.5\n1;3;1.250\n", Options{}, "1>2*0.5 1>3*1.25"},
		{"src;dst;weight\n1;2;0,5\n1;3;1.250\n", Options{}, "1>2*0.5 1>3*1250"},
		{"1,2,3,4\n", Options{}, "1>2"},
		{"1,2,3,4\n", Options{Time: "2", Relation: "3"}, "1>2:4@3"},
		// Triples.
		{"a\tr\tb\nb\tr\ta\na\ts\tb\n", Options{}, "error: --triples"},
		{"a\tr\tb\nb\tr\ta\na\ts\tb\n", Options{Triples: true}, "a>b:r a>b:s b>a:r"},
		{"1\tr\t2\n", Options{}, "error: --triples"},
		{"head,tail,relation\na,b,r\n", Options{}, "a>b:r"},
		{"1,2,0\n", Options{Triples: true, Src: "0", Dst: "1"}, "1>2:0"},
		{"1,2\n", Options{Triples: true}, "error: --relation"},
		{"1,2\n", Options{Directed: true, Bipartite: true}, "error: exclude"},
	} {
		t.Run(c.content, func(t *testing.T) { expectRead(t, writeFile(t, "f.txt", c.content), c.opt, c.want) })
	}
}

func TestMatrixMarket(t *testing.T) {
	const banner = "%%MatrixMarket matrix coordinate "
	for _, c := range []struct {
		content string
		opt     Options
		want    string
	}{
		{banner + "pattern symmetric\r\n% c\r\n\r\n3 3 2\r\n2 1\r\n3 3\r\n", Options{}, "1>2 3>3"},
		{"\ufeff" + banner + "REAL skew-symmetric\n3 3 1\n  2  1  -.5\n", Options{Directed: true}, "1>2*0.5 2>1*-0.5"},
		{banner + "integer skew-symmetric\n3 3 1\n2 1 -2\n", Options{}, "1>2*2 2>1*-2"},
		{banner + "integer skew-symmetric\n3 3 1\n2 1 -2\n", Options{Weight: None}, "1>2"},
		{banner + "complex general\n2 3 1\n2 3 1 1\n", Options{}, "2>3"},
		{banner + "unsigned-integer general\n2 2 1\n2 1 7\n", Options{}, "2>1*7"},
		{banner + "real general\n3 3 2\n1 2 1.5D+01\n2 3 -.25d0\n", Options{}, "1>2*15 2>3*-0.25"},
		{banner + "integer general\n2 2 1\n2 1 7\n", Options{Weight: None, Nodes: 2}, "2>1"},
		{banner + "pattern general\n2 2 1\n2 1\n", Options{Nodes: 3}, "error: --nodes gives 3"},
		{banner + "pattern general\n2 3 1\n2 3\n", Options{Undirected: true}, "error: only be a bipartite"},
		{banner + "pattern general\n3 3 3\n1 2\n2 3\n", Options{}, "error: m.mtx:4: there are 2 of the 3 entries"},
		{banner + "pattern general\n3 3 3\n", Options{}, "error: m.mtx:2: there are none of the 3 entries"},
		{banner + "pattern general\n3 3 1\n1 2\n2 3\n", Options{}, "error: m.mtx:4: there are more entries"},
		{banner + "pattern general\n3 3 2\n1 2\n0 3\n", Options{}, "error: m.mtx:4: the id 0 is not a row number from 1 to 3"},
		{banner + "real general\n3 3 1\n1 2\n", Options{}, "error: m.mtx:3: the entries have 2 numbers"},
		{banner + "pattern general\n3 3\n", Options{}, "error: m.mtx:2: the size line"},
		{banner + "pattern general\n9999999999 9999999999 1\n1 1\n", Options{}, "error: 9999999999 nodes"},
		{"%%MatrixMarket matrix array real general\n1 1\n5\n", Options{}, "error: m.mtx:1"},
		{"3 3 1\n1 2 5\n", Options{}, "error: banner"},
	} {
		t.Run(c.content, func(t *testing.T) { expectRead(t, writeFile(t, "m.mtx", c.content), c.opt, c.want) })
	}
}

// The files in testdata come from testdata/generate.py.
func TestFilesFromNumPySciPyAndPyarrow(t *testing.T) {
	const plain, weighted = "0>1 0>2 1>2 3>0 3>1", "0>1*0.5 0>2*1 1>2*2 3>0*4 3>1*8"
	for name, want := range map[string]string{
		"2xE.npy": plain, "Ex2.npy": plain, "Ex2-fortran.npy": plain, "Ex2-big-endian.npy": plain,
		"edge_index.npz": plain, "only-array.npz": plain, "rectangle.npz": plain, "savetxt.txt": plain,
		"edges.csv.bz2": plain, "edges.csv.xz": plain,
		"ends.npz": weighted, "coo.npz": weighted, "csr.npz": weighted, "csc.npz": weighted, "edges.parquet": weighted, "edges.arrow": weighted,
		"Ex3.npy": "error: --src and --dst", "dia.npz": "error: tocsr", "null-id.parquet": `error: row 3: column "src": the id is missing`,
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name)
			expectRead(t, path, Options{}, want)
			content := must(os.ReadFile(path))
			expectRead(t, "-", Options{Rows: rows.Options{Stdin: bytes.NewReader(content)}}, want)
			if name != "savetxt.txt" {
				expectRead(t, writeFile(t, name, string(content[:len(content)-9])), Options{}, "error: cut short")
			}
		})
	}
	expectRead(t, "testdata/Ex3.npy", Options{Src: "0", Dst: "1", Weight: "2"}, weighted)
	expectRead(t, "testdata/Ex3.npy", Options{Triples: true}, "error: edge 0: the id 0.5 is not a whole number")
	square, rectangle := open(t, "testdata/csr.npz", Options{}).Graph, open(t, "testdata/rectangle.npz", Options{}).Graph
	wantEqual(t, "stated sizes", []any{square.Kind(), square.Sources(), rectangle.Kind(), rectangle.Sources(), rectangle.Targets()}, "[directed 5 bipartite 4 3]")
}

func TestEndsInFortranOrderAreNotMispaired(t *testing.T) {
	ends := func(shape ...int) string {
		src := strings.Replace(npyOf([]int64{0, 1, 2, 3}, shape...), "False", "True ", 1)
		return writeFile(t, "ends.npz", zipOf("src.npy", src, "dst.npy", npyOf([]int64{4, 5, 6, 7}, shape...)))
	}
	expectRead(t, ends(4, 1), Options{}, "0>4 1>5 2>6 3>7")
	expectRead(t, ends(2, 2), Options{}, `error: "src" has shape [2 2] in Fortran order`)
}

func npyOf(values []int64, shape ...int) string {
	var file strings.Builder
	if err := npy.Write(&file, values, shape...); err != nil {
		panic(err)
	}
	return file.String()
}

func zipOf(namesAndContents ...string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for i := 0; i < len(namesAndContents); i += 2 {
		must(must(archive.Create(namesAndContents[i])).Write([]byte(namesAndContents[i+1])))
	}
	if err := archive.Close(); err != nil {
		panic(err)
	}
	return file.String()
}

func TestFoldersAndArchives(t *testing.T) {
	const matrix = "%%MatrixMarket matrix coordinate pattern general\n"
	sample := func(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }
	ogb := func(edges string, more ...string) []string {
		return append(more, "raw/num-node-list.csv", "2\n3\n", "raw/num-edge-list.csv", "1\n2\n", "raw/edge.csv", edges)
	}
	for name, c := range map[string]struct {
		files []string
		opt   Options
		want  string
	}{
		"shards":          {[]string{"a/part-0.csv", "src,dst\n1,2\n", "b/part-1.csv", "dst,src\n1,3\n", "_SUCCESS", ""}, Options{}, "1>2 3>1"},
		"array shards":    {[]string{"0.npy", npyOf([]int64{1, 2}, 1, 2), "1.npy", npyOf([]int64{3, 4}, 2, 1)}, Options{}, "1>2 3>4"},
		"matrix parts":    {[]string{"train.mtx", matrix + "3 3 1\n1 2\n", "test.mtx", matrix + "3 3 1\n3 1\n"}, Options{Part: Test}, "3>1"},
		"two sizes":       {[]string{"0.mtx", matrix + "3 3 1\n1 2\n", "1.mtx", matrix + "4 4 1\n3 1\n"}, Options{}, "error: gives 4 nodes"},
		"archive parts":   {[]string{"train.npz", sample("csr.npz"), "test.npz", sample("coo.npz")}, Options{Part: Test, Weight: None}, "0>1 0>2 1>2 3>0 3>1"},
		"unlike archives": {[]string{"0.npz", sample("ends.npz"), "1.npz", sample("edge_index.npz")}, Options{}, "error: its files differ"},
		"from 0 and from 1": {[]string{
			"a.csv", "0,1\n", "b.mtx", matrix + "3 3 1\n1 2\n", "edgefeed.toml", "edges = [{path = 'a.csv'}, {path = 'b.mtx'}]\nnodes = [{count = 3}]",
		}, Options{}, "error: counts nodes from 1"},
		"square array":    {[]string{"0.npy", npyOf([]int64{1, 2, 3, 4}, 2, 2)}, Options{}, "error: square"},
		"rows of square":  {[]string{"0.npy", npyOf([]int64{1, 2, 3, 4}, 2, 2)}, Options{Src: "0", Dst: "1"}, "1>2 3>4"},
		"not shards":      {[]string{"a.csv", "1,2\n", "b.csv", "1,2,3\n"}, Options{}, "error: name one file"},
		"no files":        {[]string{"README", "x"}, Options{}, "error: no data files"},
		"zip":             {[]string{"a.zip", zipOf("d/e.csv", "1,2\n", "__MACOSX/d/._e.csv", "x")}, Options{}, "1>2"},
		"zip of several":  {[]string{"a.zip", zipOf("e.csv", "1,2\n", "f.csv", "1,2\n")}, Options{}, "error: unpack"},
		"workbook":        {[]string{"a.xlsx", zipOf("xl/workbook.xml", "", "b", "")}, Options{}, "error: save the sheet as CSV"},
		"triples":         {[]string{"train.txt", "a\tr\tb\nb\tr\tc\n", "dev.txt", "x\ts\ty\n", "entities.dict", "0\ta\n"}, Options{Part: Valid}, "x>y:s"},
		"sharded parts":   {[]string{"train/0.csv", "1,2\n", "train/1.csv", "2,3\n", "test-0-of-1.csv", "3,4\n"}, Options{}, "1>2 2>3"},
		"numeric triples": {[]string{"train.txt", "1 0 2\n", "test.txt", "2 0 3\n"}, Options{}, "error: --triples"},
		"no such part":    {[]string{"e.csv", "1,2\n"}, Options{Part: Test}, "error: has no test part"},
		"OGB":             {ogb("0,1\n0,2\n2,1\n", "raw/edge_year.csv", "7\n8\n9\n", "raw/edge_reltype.csv", "0\n1\n0\n"), Options{}, "0>1:0@7 2>4:1@8 4>3:0@9"},
		"OGB, cut":        {ogb("0,1\n0,2\n"), Options{}, "error: edge.csv:2: there are 2 of the 3 edges"},
		"OGB, bad id":     {ogb("0,2\n0,2\n2,1\n"), Options{}, "error: edge.csv:1: the id 2 is not among the 2 nodes"},
		"OGB, few values": {ogb("0,1\n0,2\n2,1\n", "raw/edge_weight.csv", "7\n"), Options{}, "error: fewer values"},
		"OGB, typed": {[]string{
			"raw/num-node-dict.csv", "author,paper\n2,3\n", "raw/node-label/paper/node-label.csv", "1\n0\n1\n",
			"raw/relations/author___writes___paper/edge.csv", "1,2\n", "raw/relations/author___writes___paper/num-edge-list.csv", "1\n",
			"raw/relations/paper___cites___paper/edge.csv", "2,0\n", "raw/relations/paper___cites___paper/num-edge-list.csv", "1\n",
		}, Options{EdgeSet: "paper___cites___paper"}, "2>0"},
	} {
		t.Run(name, func(t *testing.T) { expectRead(t, writeFiles(t, c.files...), c.opt, c.want) })
	}
}

func TestAssumptionsAreNoted(t *testing.T) {
	for content, want := range map[string]string{
		"My graph\nsrc,dst\n1,2\n":             "f.txt:2: took this line for the header",
		"alpha,beta\n1,2\n":                    "say --bipartite if they are two",
		"1,2\n2,3\nTotal,2\n":                  `f.txt:3: the id "Total" is not a plain integer`,
		"# Nodes: 2 Edges: 5\n1\t2\n":          "has 1 rows, though its comment says 5",
		"source,target\n1,2\n# none\n":         "",
		"src dst\na b\n# none\n":               "",
		"src,dst\n1,2\n# a, b\n":               "",
		"src,dst\n1,2\n#go,3\n":                "f.txt:3: took this line, and any like it, for a comment",
		"src,dst\na,b\n% fat,milk\n":           "f.txt:3: took this line, and any like it, for a comment",
		"src,dst\na,b\nb,NULL\n":               `f.txt:3: took "NULL" for a node`,
		"0 5 1\n":                              "took columns 0 and 1",
		strings.Repeat("1,20\n", 1500) + "1,2": "f.txt:1501: the last line has no line end",
	} {
		var notes string
		open(t, writeFile(t, "f.txt", content), Options{Note: func(message string) { notes += message }})
		if !strings.Contains(notes, want) || want == "" && notes != "" {
			t.Errorf("%.40q: the notes are %q, want %q", content, notes, want)
		}
	}
}

func TestCancellingStopsReading(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := OpenContext(ctx, writeFile(t, "e.csv", "1,2\n"), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func ExampleOpen() {
	ratings := "userId,movieId,rating\n7,tt01,4.5\n7,tt02,3\n12,tt01,5\n"
	ds, err := Open("-", Options{Bipartite: true, Rows: rows.Options{Stdin: strings.NewReader(ratings)}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = ds.Close() }()
	user, _ := ds.SourceLabels().Find("7")
	for _, movie := range ds.Graph.Neighbors(user) {
		fmt.Println(ds.TargetLabels().Label(movie))
	}
	// Output:
	// tt01
	// tt02
}
