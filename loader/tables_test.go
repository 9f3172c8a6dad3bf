package loader_test

import (
	"compress/gzip"
	"encoding/csv"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/shareddata"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// ramp returns 0, 1, 2 and so on.
func ramp(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)
	}
	return values
}

// withVectors returns settings in which the first table drops bad indices and is pooled, and
// the targets have dense features.
func withVectors() (*graph.Graph, loader.Config) {
	g, config := small(graph.Bipartite)
	words := &config.Tables[0]
	words.Rows, words.OnBad, words.Pool, words.Vectors = 40, embedding.Drop, embedding.Mean, embedding.NewVectors(ramp(40*9), 9)
	config.Dense = []embedding.Dense{{Name: "place", NodeType: 1, Width: 3, Values: ramp(3 * g.Targets())}}
	return g, config
}

func TestNodesBringTheirFeaturesAndPooledBags(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		g, config := withVectors()
		config.Device, config.Rank, config.World = dev, 4, 5
		words := config.Tables[0]
		for _, b := range collect(t, open(t, g, loader.WithTinyCapacities(config)).Epoch(t.Context(), 0)) {
			var dense, pooled []float32
			for _, node := range b.Targets() {
				dense = append(dense, config.Dense[0].Values[3*node:][:3]...)
			}
			for i, node := range b.Sources() {
				bag := slices.DeleteFunc(slices.Clone(words.Indices[words.Offsets[node]:words.Offsets[node+1]]), func(index int64) bool { return index >= 40 })
				if !slices.Equal(b.Bags.Bag(0, i), bag) {
					t.Fatalf("node %d has the bag %v, want %v", node, b.Bags.Bag(0, i), bag)
				}
				for column := range int64(9) {
					var sum float32
					for _, index := range bag {
						sum += float32(9*index + column)
					}
					pooled = append(pooled, sum/float32(max(1, len(bag))))
				}
			}
			if !slices.Equal(b.Dense[0], dense) || !slices.Equal(b.Pooled[0], pooled) || len(b.Pooled[1]) > 0 {
				t.Fatalf("step %d has the wrong features or pooled values", b.Step)
			}
		}
	})
}

func TestATokenKnowsTheVectorsAndFeatures(t *testing.T) {
	g, config := withVectors()
	token := open(t, g, config).Token(0)
	for want, change := range map[string]func(*loader.Config){
		"table 0 vectors":  func(c *loader.Config) { c.Tables[0].Vectors.Data[0]++ },
		"pooled by max":    func(c *loader.Config) { c.Tables[0].Pool = embedding.Max },
		"table 0 padding":  func(c *loader.Config) { c.Tables[0].Padding = new(int64(0)) },
		"dense features 0": func(c *loader.Config) { c.Dense[0].Values[5]++ },
	} {
		g, config := withVectors()
		change(&config)
		_, err := open(t, g, config).Resume(token)
		wantError(t, err, want)
	}
	config.Dense[0].NodeType = 0
	_, err := loader.New(g, config)
	wantError(t, err, `"place"`, "not 3 for each of")
}

// linesByID reads a file's rows without package datasets.
func linesByID(t *testing.T, path string, comma rune) map[string][]string {
	file := must(os.Open(path))
	t.Cleanup(func() { _ = file.Close() })
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text = must(gzip.NewReader(file))
	}
	reader, lines := csv.NewReader(text), map[string][]string{}
	reader.Comma = comma
	for _, cells := range must(reader.ReadAll()) {
		lines[cells[0]] = cells[1:]
	}
	return lines
}

// eachRealNode visits the nodes of the last type in the first batches of a data set.
func eachRealNode(t *testing.T, edges string, options datasets.Options, visit func(t *testing.T, ds *datasets.Dataset, label string, bag []int64)) {
	ds := must(datasets.Open(shareddata.Path(t, edges), options))
	t.Cleanup(func() { _ = ds.Close() })
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		config := loader.Config{BatchSize: 1000, Negatives: sampler.Uniform(1), Tables: ds.Tables, Device: dev}
		for _, b := range collect(t, open(t, ds.Graph, config).Batches(t.Context(), loader.Span{To: 3})) {
			for i, node := range b.Targets() {
				visit(t, ds, ds.TargetLabels().Label(node), b.Bags.Bag(0, i))
			}
		}
	})
}

func TestCorasWordsArriveWithTheirPapers(t *testing.T) {
	path := shareddata.Path(t, "cora/cora.content.gz")
	papers := linesByID(t, path, '\t')
	eachRealNode(t, "cora/cora.cites", datasets.Options{NodeTables: []datasets.NodeTable{
		{Path: path, ID: "0", Bags: []datasets.BagColumns{{Name: "words", Indicators: []string{"1..1433"}}}},
	}}, func(t *testing.T, _ *datasets.Dataset, label string, bag []int64) {
		var want []int64
		for word, cell := range papers[label] {
			if cell == "1" {
				want = append(want, int64(word))
			}
		}
		if len(want) == 0 || !slices.Equal(bag, want) {
			t.Fatalf("paper %s has the words %v, want %v", label, bag, want)
		}
	})
}

func TestGenresArriveWithTheirMovies(t *testing.T) {
	path := shareddata.Path(t, "ml-latest-small/movies.csv")
	movies := linesByID(t, path, ',')
	eachRealNode(t, "ml-latest-small/ratings.csv", datasets.Options{Bipartite: true, NodeTables: []datasets.NodeTable{
		{Path: path, Type: "target", ID: "movieId", Bags: []datasets.BagColumns{{Column: "genres"}}},
	}}, func(t *testing.T, ds *datasets.Dataset, label string, bag []int64) {
		var genres []string
		for _, index := range bag {
			genres = append(genres, ds.NodeTypes[1].Bags[0].Vocabulary.Label(int32(index)))
		}
		if strings.Join(genres, "|") != movies[label][1] {
			t.Fatalf("movie %s has the genres %q, want %s", label, genres, movies[label][1])
		}
	})
}
