package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type sampledBatch struct {
	Src, Dst, Rel, Side, Seeds, Classes []string
	Neg                                 [][]*string
	NegOrigin                           [][]int `json:"neg_origin"`
	Time                                []float64
	Hops                                []struct {
		Node, Neighbor, Rel []string
		Tree                []int
		Time                []float64
	}
}

func sampled(t *testing.T, source, flags string) (batches []sampledBatch) {
	t.Helper()
	for line := range strings.Lines(succeed(t, append([]string{"sample", source}, strings.Fields(flags)...)...)) {
		var b sampledBatch
		if err := json.Unmarshal([]byte(line), &b); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		batches = append(batches, b)
	}
	return batches
}

const someFacts = "a\tlikes\tb\na\tlikes\tc\nb\tlikes\tc\nc\tknows\ta\nd\tknows\ta\nb\tknows\td\n"

func TestTriplesArePrintedWithTheirRelationSideAndHops(t *testing.T) {
	isFact := func(head, relation, tail string) bool {
		return strings.Contains(someFacts, head+"\t"+relation+"\t"+tail+"\n")
	}
	sides := map[string]bool{}
	for _, b := range sampled(t, writeFile(t, "facts.tsv", someFacts), "--triples --batch 1 --negatives 4 --epochs 4 --fanout all --relation-fanout knows=0") {
		head, relation, tail, side := b.Src[0], b.Rel[0], b.Dst[0], b.Side[0]
		sides[side] = true
		for _, node := range []string{"a", "b", "c", "d"} {
			drawn := slices.ContainsFunc(b.Neg[0], func(negative *string) bool { return negative != nil && *negative == node })
			if drawn == map[string]bool{"head": isFact(node, relation, tail), "tail": isFact(head, relation, node)}[side] {
				t.Errorf("%s %s %s: %s as its %s is drawn: %t", head, relation, tail, node, side, drawn)
			}
		}
		hop := b.Hops[0]
		for j, node := range hop.Node {
			if !isFact(hop.Neighbor[j], "likes", node) || hop.Rel[j] != "likes" || (node == tail && hop.Neighbor[j] == head) {
				t.Errorf("%s %s %s has the hop %+v", head, relation, tail, hop)
			}
		}
	}
	if len(sides) != 2 {
		t.Errorf("the sides are %v", sides)
	}
}

func TestAStoreSplitByTimeGivesTemporalHopsOverTrainingEdges(t *testing.T) {
	text := "src,dst,time\n"
	for i := range 200 {
		text += fmt.Sprintf("n%d,n%d,%d\n", i%17, i%13+i%2*4, i)
	}
	store := filepath.Join(t.TempDir(), "store")
	succeed(t, "import", writeFile(t, "events.csv", text), "-o", store, "--split", "0.7,0.1,0.2", "--split-by", "time")
	training, edges := succeed(t, "export", store, "--part", "train"), 0
	for _, part := range []string{"train", "test"} {
		for _, b := range sampled(t, store, "--batch 8 --fanout 3,3 --mask --part "+part) {
			for _, hop := range b.Hops {
				for j, node := range hop.Node {
					if edges++; hop.Time[j] >= b.Time[hop.Tree[j]] || !strings.Contains(training, hop.Neighbor[j]+"\t"+node+"\n") {
						t.Fatalf("%s: %s → %s is late or held out", part, hop.Neighbor[j], node)
					}
				}
			}
		}
	}
	if edges == 0 {
		t.Error("there were no hops")
	}
}

func TestAnUnsplitReverseSetDoesNotGiveHeldOutEdgesAway(t *testing.T) {
	t.Chdir(filepath.Dir(writeFile(t, "shop.toml", `edges = [
{name = "buys", source = "user", target = "item", train = "train.csv", valid = "valid.csv", test = "test.csv"},
{name = "bought-by", source = "item", target = "user", path = "all.csv"}]`)))
	for name, rows := range map[string]string{
		"train.csv": "ann,tea\nbob,jam\n", "valid.csv": "ann,jam\n", "test.csv": "bob,tea\n", "all.csv": "tea,ann\njam,bob\njam,ann\ntea,bob\noil,ann\n",
	} {
		if err := os.WriteFile(name, []byte("source,target\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var followed []string
	for _, b := range sampled(t, "shop.toml", "--batch 1 --negatives 0 --fanout all") {
		followed = append(followed, b.Hops[0].Neighbor...)
	}
	if !slices.Equal(followed, []string{"oil"}) {
		t.Errorf("the hops reach %v", followed)
	}
}

func TestListsOfCandidatesAndOfSeedsAreReadByLabel(t *testing.T) {
	ratings := writeFile(t, "ratings.csv", "user,item\nann,tea\nbob,jam\ncy,oil\ncy,rye\n")
	lists := writeFile(t, "lists.csv", "\ufeffMy candidates;\r\nTarget;Source\r\nrye;ann\r\ntea;ann\r\n")
	b := sampled(t, ratings, "--bipartite --list-negatives 1 --lists "+lists)[0]
	for i, user := range b.Src {
		if origin := b.NegOrigin[i][0]; (user == "ann") != (origin == 0) || (origin == 0 && *b.Neg[i][0] != "rye") {
			t.Errorf("%s has the negative %s from part %d", user, *b.Neg[i][0], origin)
		}
	}
	edgefeed(t, "sample", ratings, "--bipartite", "--list-negatives", "1", "--lists", writeFile(t, "bad.csv", "ann,rye\nann,ale\n")).fails(t, 1, "bad.csv", `"ale"`)

	b = sampled(t, ratings, "--bipartite --fanout all --seed-list "+writeFile(t, "seeds.txt", "cy\nann\n"))[0]
	if slices.Sort(b.Seeds); !slices.Equal(b.Seeds, []string{"ann", "cy"}) || !slices.Equal(b.Hops[0].Neighbor, []string{"tea", "oil", "rye"}) {
		t.Errorf("got %+v", b)
	}
}

func TestAFeedOfAnySamplerReadsAsSamplePrints(t *testing.T) {
	facts := writeFile(t, "facts.tsv", someFacts)
	for _, flags := range []string{
		"--batch 2 --two-hop-negatives 1 --degree-negatives 1 --log-probs --fanout 2,1 --direction both --edge-ids --world 2 --rank 1",
		"--batch 4 --in-batch --shared-negatives 2 --chunk 3 --fixed-shapes", "--batch 3 --seed-nodes --fanout 1 --world 3 --rank 2",
	} {
		args, feed := append(strings.Fields(flags), facts, "--triples"), t.TempDir()
		succeed(t, append([]string{"serve", "-o", feed, "--ahead", "0"}, args...)...)
		_, rank, _ := strings.Cut(flags, "--rank")
		got, want := succeed(t, "read", feed, "--rank", strings.TrimSpace(rank + " 0")[:1]), succeed(t, append([]string{"sample"}, args...)...)
		if got != want {
			t.Errorf("%s: read prints\n%swhere sample prints\n%s", flags, got, want)
		}
	}
}

func TestBadSamplerFlagsAreExplained(t *testing.T) {
	ring := ringFile(t, 10)
	for flags, phrase := range map[string]string{
		"--fanout 5,x": `"x" is neither`, "--side left": "tail, head or either", "--in-batch --global-negatives 2": "in-batch",
		"--edge-ids": "needs --fanout", "--degree-power 1": "needs --degree-negatives",
		"--list-negatives 2": "lists", "--seed-nodes --negatives 2": "seed-nodes", "--fanout 1 --relation-fanout 3": "like cites=5,0",
	} {
		edgefeed(t, append([]string{"sample", ring}, strings.Fields(flags)...)...).fails(t, 2, phrase)
	}
	edgefeed(t, "sample", ring, "--fanout", "2").fails(t, 1, "over half", "--batch")
}
