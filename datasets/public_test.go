package datasets

import (
	"fmt"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

// The figures here were counted from the files by other programs.

func publicPath(t *testing.T, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the public data sets take minutes under the race detector")
	}
	return shareddata.Path(t, name)
}

func TestPublicGraphs(t *testing.T) {
	for _, c := range []struct {
		file, kind                string
		nodes, rows, loops, pairs int64
		maxDegree                 int
		hub                       string
	}{
		{"cora/cora.cites", "directed", 2708, 5429, 0, 5278, 168, "35"},
		{"snap/ca-GrQc.txt", "directed", 5242, 28980, 12, 14484, 81, "21012"},
		{"snap/p2p-Gnutella25.txt.gz", "directed", 22687, 54705, 0, 54705, 66, "16067"},
		{"snap/soc-sign-bitcoinotc.csv.gz", "directed", 5881, 35592, 0, 21492, 795, "35"},
		{"suitesparse/karate.mtx", "undirected", 34, 78, 0, 78, 17, "34"},
		{"suitesparse/bcspwr10.mtx", "undirected", 5300, 13571, 5300, 8271, 13, "5233"},
		{"suitesparse/west0479.mtx", "directed", 479, 1910, 8, 1889, 38, "88"},
		{"ogbl-ddi", "directed", 4267, 1067911, 0, 1067911, 2234, "807"},
		{"ogbl-ddi/raw/edge.csv.gz", "directed", 4267, 1067911, 0, 1067911, 2234, "807"},
		{"ogbg-molbace", "directed", 51577, 55768, 0, 55768, 4, ""},
	} {
		t.Run(c.file, func(t *testing.T) {
			path := publicPath(t, c.file)
			g := open(t, path, Options{}).Graph
			wantEqual(t, "kind, nodes, edges, loops", []any{g.Kind(), g.Sources(), g.Edges(), g.SelfLoops()}, []any{c.kind, c.nodes, c.rows, c.loops})

			ds := open(t, path, Options{Undirected: true})
			wantEqual(t, "pairs", ds.Graph.Edges()-ds.Graph.SelfLoops(), c.pairs)
			degrees := make([]int, c.nodes)
			for e := range eachEntry(ds.Graph) {
				if e.src != e.dst {
					degrees[e.src]++
				}
			}
			wantEqual(t, "max degree", slices.Max(degrees), c.maxDegree)
			if hub, found := ds.SourceLabels().Find(c.hub); c.hub != "" && (!found || degrees[hub] != c.maxDegree) {
				t.Errorf("node %s does not have the highest degree", c.hub)
			}
		})
	}
}

func labelRange(l Labels) string { return l.Label(0) + ".." + l.Label(int32(l.Len()-1)) }

func count[T any](values []T, match func(T) bool) (n int) {
	for _, value := range values {
		if match(value) {
			n++
		}
	}
	return n
}

func negative(weight float32) bool { return weight < 0 }

func maxDegrees(t *testing.T, path string, opt Options) string {
	c := must(Describe(t.Context(), path, opt)).EdgeSets[0].Parts[All]
	return fmt.Sprintf("%d (%s), %d (%s)", c.Out.Max, c.Out.MaxNode, c.In.Max, c.In.MaxNode)
}

func TestPublicGraphsInDetail(t *testing.T) {
	at := func(name string) string { return publicPath(t, name) }
	wantEqual(t, "Cora's ids", labelRange(open(t, at("cora/cora.cites"), Options{}).Labels[0]), "35..1155073")
	wantEqual(t, "GrQc's ids", labelRange(open(t, at("snap/ca-GrQc.txt"), Options{}).Labels[0]), "13..26196")
	wantEqual(t, "Gnutella's ids", labelRange(open(t, at("snap/p2p-Gnutella25.txt.gz"), Options{}).Labels[0]), "0..22686")
	gnutella := must(Describe(t.Context(), at("snap/p2p-Gnutella25.txt.gz"), Options{})).EdgeSets[0].Parts[All]
	wantEqual(t, "Gnutella's degrees", []int64{gnutella.Out.Max, gnutella.In.Max}, []int{64, 36})

	trust := open(t, at("snap/soc-sign-bitcoinotc.csv.gz"), Options{Weight: "2", Time: "3"}).Graph.Columns()
	wantEqual(t, "Bitcoin's ratings", []any{slices.Min(trust.Weight), slices.Max(trust.Weight), count(trust.Weight, negative)}, []int{-10, 10, 3563})
	wantEqual(t, "Bitcoin's times", []float64{slices.Min(trust.Time), slices.Max(trust.Time)}, []float64{1289241911.72836, 1453684323.75728})

	wantEqual(t, "karate, expanded", open(t, at("suitesparse/karate.mtx"), Options{Directed: true}).Graph.Edges(), 156)
	wantEqual(t, "bcspwr10, expanded", open(t, at("suitesparse/bcspwr10.mtx"), Options{Directed: true}).Graph.Edges(), 21842)
	west := open(t, at("suitesparse/west0479.mtx"), Options{}).Graph.Columns().Weight
	wantEqual(t, "west0479's zeros and negatives", []int{count(west, func(w float32) bool { return w == 0 }), count(west, negative)}, []int{22, 975})

	molecules := open(t, at("ogbg-molbace"), Options{}).NodeTypes[0].Features[0]
	wantEqual(t, "molbace's features", []int{molecules.Width, len(molecules.Values)}, []int{9, 9 * 51577})
}

func TestMovieLens(t *testing.T) {
	ratings := publicPath(t, "ml-latest-small/ratings.csv")
	_, err := Open(ratings, Options{})
	wantError(t, err, "userId", "movieId", "--bipartite", "--directed")

	ds := open(t, ratings, Options{Bipartite: true})
	g, columns := ds.Graph, ds.Graph.Columns()
	wantEqual(t, "size", []any{g.Sources(), g.Targets(), g.Edges(), labelRange(ds.TargetLabels())}, []any{610, 9724, 100836, "1..193609"})
	sum := 0.0
	for _, rating := range columns.Weight {
		sum += float64(rating)
	}
	wantEqual(t, "ratings and times", []float64{sum, slices.Min(columns.Time), slices.Max(columns.Time)}, []float64{353083, 828124615, 1537799250})
	wantEqual(t, "top user and movie", maxDegrees(t, ratings, Options{Bipartite: true}), "2698 (414), 329 (356)")
	wantEqual(t, "ids in both sets", 610+9724-open(t, ratings, Options{Directed: true}).Graph.Sources(), 523)

	ds = open(t, ratings, Options{Bipartite: true, NodeTables: []NodeTable{
		{Path: publicPath(t, "ml-latest-small/movies.csv"), Type: "target", ID: "movieId", Bags: []BagColumns{{Column: "genres"}}},
	}})
	genres := ds.NodeTypes[1].Bags[0]
	none, _ := genres.Vocabulary.Find("(no genres listed)")
	longest := int64(0)
	for v := range ds.Graph.Targets() {
		longest = max(longest, genres.Offsets[v+1]-genres.Offsets[v])
	}
	wantEqual(t, "movies, genres, distinct, none, longest, node type",
		[]any{ds.Graph.Targets(), len(genres.Indices), genres.Rows, count(genres.Indices, func(i int64) bool { return i == int64(none) }), longest, ds.Tables[0].NodeType},
		[]int{9742, 22084, 20, 34, 10, 1})
	wantEqual(t, "Jumanji", bagOf(ds.NodeTypes[1], genres, "2"), "[Adventure Children Fantasy]")
}

func bagOf(t NodeType, bags Bags, label string) (words []string) {
	node, _ := t.Labels.Find(label)
	for _, index := range bags.Indices[bags.Offsets[node]:bags.Offsets[node+1]] {
		words = append(words, bags.Vocabulary.Label(int32(index)))
	}
	return words
}

func TestCoraContent(t *testing.T) {
	ds := open(t, publicPath(t, "cora/cora.cites"), Options{NodeTables: []NodeTable{{
		Path: publicPath(t, "cora/cora.content.gz"), ID: "0", Features: []string{"1..1433"}, Classes: []string{"1434"},
		Bags: []BagColumns{{Name: "words", Indicators: []string{"1..1433"}}},
	}}})
	papers := ds.NodeTypes[0]
	features, words, topics := papers.Features[0], papers.Bags[0], papers.Classes[0]
	wantEqual(t, "papers, width, ones, words, classes",
		[]int{papers.Labels.Len(), features.Width, count(features.Values, func(x float32) bool { return x == 1 }), len(words.Indices), topics.Vocabulary.Len()},
		[]int{2708, 1433, 49216, 49216, 7})
	// The file's second row, which is not the second node.
	paper, _ := papers.Labels.Find("1061127")
	wantEqual(t, "first word, feature and topic",
		[]any{bagOf(papers, words, "1061127")[0], slices.Index(features.Values[int(paper)*1433:], 1), topics.Vocabulary.Label(topics.Values[paper])},
		[]any{12, 12, "Rule_Learning"})
}

func TestKnowledgeGraphs(t *testing.T) {
	for _, c := range []struct {
		folder                       string
		parts                        []int
		entities, trained, relations int
		unseen                       []int
		loops, maxDegree             int
		hub                          string
	}{
		{"wn18rr", []int{86835, 3034, 3134}, 40943, 40559, 11, []int{0, 210, 210}, 7, 482, "08524735"},
		{"fb15k-237", []int{272115, 17535, 20466}, 14541, 14505, 237, []int{0, 9, 28}, 1625, 7614, "/m/09c7w0"},
		{"umls", []int{5216, 652, 661}, 135, 135, 46, []int{0, 0, 0}, 0, 306, "cell_or_molecular_dysfunction"},
	} {
		t.Run(c.folder, func(t *testing.T) {
			path := publicPath(t, c.folder)
			ds := open(t, path, Options{})
			degrees := make([]int, ds.Graph.Sources())
			for e := range eachEntry(ds.Graph) {
				degrees[e.src]++
				degrees[e.dst]++
			}
			hub := int32(slices.Index(degrees, slices.Max(degrees)))
			wantEqual(t, "entities, in train, relations, loops, max degree, hub",
				[]any{len(degrees), count(degrees, func(d int) bool { return d > 0 }), ds.Relations.Len(), ds.Graph.SelfLoops(), degrees[hub], ds.Labels[0].Label(hub)},
				[]any{c.entities, c.trained, c.relations, c.loops, c.maxDegree, c.hub})
			for part := range All {
				g := open(t, path, Options{Part: part}).Graph
				unseen := count(slices.Collect(eachEntry(g)), func(e entry) bool { return degrees[e.src] == 0 || degrees[e.dst] == 0 })
				wantEqual(t, part.String()+": triples, with an unseen entity", []any{g.Edges(), unseen}, []int{c.parts[part], c.unseen[part]})
			}
			for _, overlap := range must(Describe(t.Context(), path, Options{})).EdgeSets[0].Overlaps {
				wantEqual(t, "triples in two parts", overlap.Same, 0)
			}
		})
	}
}
