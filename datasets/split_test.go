package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

// randomEdges returns the lines of an edge list with many repeats, mirrors and
// equal times, and a hub.
func randomEdges(seed uint64, nodes, edges int) []string {
	random := rand.New(rand.NewPCG(seed, 7))
	lines := []string{"src,dst,kind,weight,time"}
	for range edges {
		lines = append(lines, fmt.Sprintf("%d,%d,r%d,%g,%d",
			3*random.IntN(nodes)*random.IntN(2), 3*random.IntN(nodes), random.IntN(3), random.Float32(), random.IntN(40)-5))
	}
	return lines
}

func writeLines(t *testing.T, lines []string) string {
	return writeFile(t, "edges.csv", strings.Join(lines, "\n"))
}

var graphKinds = map[string]Options{
	"directed": {}, "undirected": {Undirected: true}, "bipartite": {Bipartite: true},
	"triples": {Relation: "kind"}, "undirected triples": {Relation: "kind", Undirected: true},
}

type edge struct{ src, relation, dst int32 }

// partsOf returns the part of each edge, and checks that the parts divide the whole.
func partsOf(t *testing.T, path string, opt Options) (map[edge]Part, *graph.Graph) {
	t.Helper()
	opt.Part = All
	whole, parts := open(t, path, opt).Graph, map[edge]Part{}
	for opt.Part = range All {
		g := open(t, path, opt).Graph
		for e := range eachEntry(g) {
			at := findEntry(whole, e.src, e.relation, e.dst)
			if _, twice := parts[edge{e.src, e.relation, e.dst}]; twice || at < 0 ||
				whole.Columns().Time[at] != g.Columns().Time[e.at] || whole.Columns().Weight[at] != g.Columns().Weight[e.at] {
				t.Fatalf("%v is in two parts, or differs from the whole", e)
			}
			parts[edge{e.src, e.relation, e.dst}] = opt.Part
		}
	}
	if _, targets := whole.CSR(); len(parts) != len(targets) {
		t.Fatalf("the parts have %d of %d entries", len(parts), len(targets))
	}
	for e, part := range parts {
		if mirror, exists := parts[edge{e.dst, e.relation, e.src}]; exists && mirror != part && keepsMirrors(whole) {
			t.Fatalf("%v is in %s and its mirror in %s", e, part, mirror)
		}
	}
	return parts, whole
}

func TestSplitsByShare(t *testing.T) {
	defer func(old int) { sampleKeys = old }(sampleKeys)
	sampleKeys = 64
	path := writeLines(t, randomEdges(1, 90, 6000))
	for name, opt := range graphKinds {
		if testing.Short() && name != "directed" {
			continue
		}
		for _, method := range []SplitMethod{Random, ByTime} {
			t.Run(name+" "+method.String(), func(t *testing.T) {
				opt.Split = Split{Method: method, Train: 0.7, Valid: 0.1, Test: 0.2}
				parts, whole := partsOf(t, path, opt)
				var sizes [All]float64
				for e := range eachEdge(whole) {
					sizes[parts[edge{e.src, e.relation, e.dst}]]++
				}
				slack := 0.5
				if name == "directed" {
					slack++ // for a mirror at a cut
				}
				for part, share := range map[Part]float64{Valid: 0.1, Test: 0.2} {
					if want := share * float64(whole.Edges()); math.Abs(sizes[part]-want) > slack {
						t.Errorf("%s has %v edges, want %v", part, sizes[part], want)
					}
				}
				if method == ByTime {
					checkTimeOrder(t, whole, parts)
				}
			})
		}
	}
}

// checkTimeOrder sorts the edges plainly, by time and then by node.
func checkTimeOrder(t *testing.T, whole *graph.Graph, parts map[edge]Part) {
	times := map[edge]float64{}
	for e := range eachEntry(whole) {
		key := edge{e.src, e.relation, e.dst}
		if keepsMirrors(whole) {
			key.src, key.dst = min(e.src, e.dst), max(e.src, e.dst)
		}
		if earlier, seen := times[key]; !seen || whole.Columns().Time[e.at] < earlier {
			times[key], parts[key] = whole.Columns().Time[e.at], parts[edge{e.src, e.relation, e.dst}]
		}
	}
	order := slices.SortedFunc(maps.Keys(times), func(a, b edge) int {
		return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(a.src, b.src), cmp.Compare(a.dst, b.dst), cmp.Compare(a.relation, b.relation))
	})
	if !slices.IsSortedFunc(order, func(a, b edge) int { return cmp.Compare(parts[a], parts[b]) }) {
		t.Error("the parts are not in order of time and node")
	}
}

func TestRandomSplitFollowsTheSeedAndNotTheOrder(t *testing.T) {
	lines := randomEdges(2, 20, 300)
	fingerprint := func(seed uint64) string {
		return open(t, writeLines(t, lines), Options{Split: Split{Train: 0.5, Test: 0.5, Seed: seed}}).Graph.Fingerprint()
	}
	first := fingerprint(1)
	if slices.Reverse(lines[1:]); fingerprint(1) != first || fingerprint(2) == first {
		t.Error("the order of the rows matters, or the seed does not")
	}

	if testing.Short() {
		return
	}
	// Each of ten edges should be the one held out in a tenth of 1,000 splits.
	path, held := writeFile(t, "e.csv", "0,1\n0,2\n0,3\n1,2\n1,3\n2,3\n4,0\n4,1\n4,2\n4,3\n"), map[string]float64{}
	for seed := range uint64(1000) {
		held[edgesOf(must(Open(path, Options{Part: Test, Split: Split{Train: 0.9, Test: 0.1, Seed: seed}})))[0]]++
	}
	chiSquare := 100 * float64(10-len(held))
	for _, count := range held {
		chiSquare += (count - 100) * (count - 100) / 100
	}
	if chiSquare > 27.9 { // p = 0.001
		t.Errorf("held out: %v", held)
	}
}

func TestLeaveLastOut(t *testing.T) {
	path := writeFile(t, "e.csv", "src,dst,time\na,9,5\na,2,5\na,3,1\na,4,2\na,4,9\nb,1,1\nb,2,0\nc,1,7\n")
	opt := Options{Bipartite: true, Split: Split{Method: LeaveLastOut}}
	for part, want := range map[Part]string{Train: "a>3@1 a>4@2 b>2@0 c>1@7", Valid: "a>2@5", Test: "a>9@5 b>1@1"} {
		opt.Part = part
		expectRead(t, path, opt, want)
	}
	random := writeLines(t, randomEdges(3, 30, 500))
	for _, opt := range graphKinds {
		opt.Split.Method = LeaveLastOut
		partsOf(t, random, opt)
	}
}

func TestSplitsThatCannotBe(t *testing.T) {
	path := writeFile(t, "e.csv", "1,2\n")
	for want, split := range map[string]Split{
		"add up to 1": {Train: 0.8, Test: 0.1}, "needs shares": {Method: Random}, "takes no --split": {Method: LeaveLastOut, Train: 1},
		"--time": {Method: ByTime, Train: 1}, "none of the 1 edges": {Train: 0.1, Test: 0.9}, "must be random": {Method: Supplied},
	} {
		expectRead(t, path, Options{Split: split}, "error: "+want)
	}
}

func TestReversedEdgeSetFollowsTheSplit(t *testing.T) {
	store := filepath.Join(t.TempDir(), "store")
	must(Import(t.Context(), writeFiles(t, shopFiles...), store, Options{Split: Split{Method: ByTime, Train: 0.5, Valid: 0.25, Test: 0.25}}))
	expectRead(t, store, Options{}, "ann>10@2 ann>20@1")
	expectRead(t, store, Options{EdgeSet: "bought-by"}, "10>ann 20>ann")
	expectRead(t, store, Options{EdgeSet: "bought-by", Part: Test}, "30>bob")
	expectRead(t, store, Options{EdgeSet: "knows"}, "ann>bob bob>cy")
	expectRead(t, store, Options{EdgeSet: "knows", Part: Test}, "error: has no test part")
	wantEqual(t, "candidates", open(t, store, Options{}).Candidates, "[[0] [0 1]]")
}

func TestSuppliedSplitsReportOverlaps(t *testing.T) {
	folder := writeFiles(t, "train.csv", "1,2\n2,3\n", "valid.csv", "1,2\n3,4\n", "test.csv", "3,2\n3,4\n2,1\n")
	wantEqual(t, "overlaps", must(Describe(t.Context(), folder, Options{})).EdgeSets[0].Overlaps, "[{valid train 1 0} {test train 0 2} {test valid 1 1}]")
	expectRead(t, folder, Options{Part: Valid}, "1>2 3>4")
}

// negativesOf returns two epochs' negatives, by node number, and digests.
func negativesOf(t *testing.T, ds *Dataset, negatives sampler.Negatives) (pairs map[[2]int32]bool, digests []string) {
	ld := must(loader.New(ds.Graph, loader.Config{
		BatchSize: 64, Negatives: negatives, Known: ds.Known, Candidates: ds.Candidates, Half: map[Part]int{Valid: 1, Test: 2}[ds.Part],
	}))
	defer ld.Close()
	pairs = map[[2]int32]bool{}
	for b, err := range ld.Batches(t.Context(), ld.Epochs(0, 2)) {
		if err != nil {
			t.Fatal(err)
		}
		digests = append(digests, fmt.Sprint(b.Digest()))
		for i, dst := range b.Neg {
			var src int32
			if negatives.IsGlobal() {
				src = b.NegSrc[i]
			} else {
				src = b.Src[i/negatives.Count()]
			}
			if dst >= 0 {
				pairs[[2]int32{b.Nodes[0][src], b.Nodes[len(b.Nodes)-1][dst]}] = true
			}
		}
	}
	return pairs, digests
}

func TestNothingLeaks(t *testing.T) {
	var ring, near, far strings.Builder
	for u := range 40 {
		fmt.Fprintf(&ring, "%d,%d\n%[1]d,%[3]d\n", u, (u+1)%40, (u+2)%40)
		fmt.Fprintf(&near, "%d,%d\n", u, (u+3)%40)
		fmt.Fprintf(&far, "%d,%d\n%[1]d,%[3]d\n", u, (u+11)%40, (u+17)%40)
	}
	timed := []string{"src,dst,time"}
	random := rand.New(rand.NewPCG(4, 4))
	for time := range 500 {
		timed = append(timed, fmt.Sprintf("%d,%d,%d", random.IntN(20+time/10), random.IntN(20+time/10), time))
	}
	for _, kind := range []string{"directed", "undirected", "bipartite"} {
		for _, negatives := range []sampler.Negatives{sampler.Uniform(4, sampler.Mask), sampler.Global(200, sampler.Mask)} {
			opt := graphKinds[kind]
			_, one := negativesOf(t, open(t, writeFiles(t, "train.csv", ring.String(), "test.csv", near.String()), opt), negatives)
			_, other := negativesOf(t, open(t, writeFiles(t, "train.csv", ring.String(), "test.csv", far.String()), opt), negatives)
			if !slices.Equal(one, other) {
				t.Errorf("%s: the test edges change the training batches", kind)
			}

			store := filepath.Join(t.TempDir(), "store")
			opt.Split = Split{Method: ByTime, Train: 0.6, Valid: 0.2, Test: 0.2}
			must(Import(t.Context(), writeLines(t, timed), store, opt))
			checkNegativesOfParts(t, store, negatives)
		}
	}
}

func checkNegativesOfParts(t *testing.T, store string, negatives sampler.Negatives) {
	train, whole := open(t, store, Options{}), open(t, store, Options{Part: All}).Graph
	targetSide := len(train.Labels) - 1
	seen := map[[2]int]bool{}
	for e := range eachEntry(train.Graph) {
		seen[[2]int{0, int(e.src)}], seen[[2]int{targetSide, int(e.dst)}] = true, true
	}
	training, _ := negativesOf(t, train, negatives)
	heldOut := 0
	for pair := range training {
		if !seen[[2]int{0, int(pair[0])}] || !seen[[2]int{targetSide, int(pair[1])}] || train.Graph.Has(pair[0], pair[1]) {
			t.Fatalf("the training negative %v is a training edge, or has a node from the future", pair)
		}
		if whole.Has(pair[0], pair[1]) {
			heldOut++
		}
	}
	if heldOut == 0 {
		t.Error("training negatives avoid the held-out edges, which gives those away")
	}
	valid, _ := negativesOf(t, open(t, store, Options{Part: Valid}), negatives)
	test, _ := negativesOf(t, open(t, store, Options{Part: Test}), negatives)
	if min(len(valid), len(test)) < 200 {
		t.Fatalf("only %d and %d negatives", len(valid), len(test))
	}
	for pair := range valid {
		if test[pair] || targetSide == 0 && test[[2]int32{pair[1], pair[0]}] {
			t.Fatalf("the validation negative %v is a test negative or its mirror", pair)
		}
	}
	maps.Copy(valid, test)
	for pair := range valid {
		if whole.Has(pair[0], pair[1]) {
			t.Fatalf("the evaluation negative %v is an edge", pair)
		}
	}
}
