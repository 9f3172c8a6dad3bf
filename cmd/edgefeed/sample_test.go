package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/testdevice"
)

// ringFile has the edges 10→20, 20→30, ... and one back to 10, so no id is a node number.
func ringFile(t *testing.T, nodes int) string {
	var text strings.Builder
	for i := range nodes {
		fmt.Fprintf(&text, "%d,%d\n", 10*(i+1), 10*((i+1)%nodes+1))
	}
	return writeFile(t, "ring.csv", text.String())
}

type printedBatch[ID any] struct {
	Epoch, Step, Missing int
	Src, Dst             []ID
	Neg                  [][]*ID
	NegSrc               []ID `json:"neg_src"`
	NegDst               []ID `json:"neg_dst"`
}

func parseBatches[ID any](t *testing.T, jsonl string) (batches []printedBatch[ID]) {
	t.Helper()
	for line := range strings.Lines(jsonl) {
		var b printedBatch[ID]
		if err := json.Unmarshal([]byte(line), &b); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		batches = append(batches, b)
	}
	return batches
}

func TestSamplePrintsEachEdgeOnceAnEpochWithItsNegatives(t *testing.T) {
	visits := map[[3]int]int{}
	for step, b := range parseBatches[int](t, succeed(t, "sample", ringFile(t, 10), "--batch", "4", "--negatives", "8", "--epochs", "2")) {
		if b.Step != step || b.Epoch != step/3 || len(b.Neg) != len(b.Src) {
			t.Fatalf("line %d is %+v", step, b)
		}
		for i, src := range b.Src {
			visits[[3]int{b.Epoch, src, b.Dst[i]}]++
			ids := []int{src, src%100 + 10}
			for _, id := range b.Neg[i] {
				ids = append(ids, *id)
			}
			if slices.Sort(ids); b.Dst[i] != src%100+10 || !slices.Equal(ids, []int{10, 20, 30, 40, 50, 60, 70, 80, 90, 100}) {
				t.Errorf("%d → %d and its negatives are %v, not every node once", src, b.Dst[i], ids)
			}
		}
	}
	if len(visits) != 20 || slices.Max(slices.Collect(maps.Values(visits))) != 1 {
		t.Errorf("visits: %v", visits)
	}
}

func TestSampleSelectsSteps(t *testing.T) {
	ring := ringFile(t, 10)
	for flags, want := range map[string]string{
		"--epochs 2 --from-step 4":      "4 5",
		"--epochs 9 --steps 2":          "0 1",
		"--steps 0":                     "",
		"--from-step 3":                 "",
		"--epochs 2 --rank 1 --world 2": "1 -1 4 -1",
		"--rank 4 --world 5":            "-1",
	} {
		var steps []string
		for _, b := range parseBatches[int](t, succeed(t, append([]string{"sample", ring, "--batch", "4"}, strings.Fields(flags)...)...)) {
			steps = append(steps, fmt.Sprint(b.Step))
		}
		if got := strings.Join(steps, " "); got != want {
			t.Errorf("%s: got steps %q, want %q", flags, got, want)
		}
	}
	if got := succeed(t, "sample", ring, "--rank", "1", "--world", "2"); got != `{"epoch":0,"step":-1,"src":[],"dst":[],"neg":[]}`+"\n" {
		t.Errorf("padding is %s", got)
	}
}

func TestOutputIsTheSameOnEveryDevice(t *testing.T) {
	ring := ringFile(t, 300)
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		where := []string{"--workers", "5"}
		if dev != nil {
			where = []string{"--device", "cuda:0"}
		}
		for _, command := range []string{
			"sample --batch 32 --negatives 3 --format digest", "sample --undirected --global-negatives 50", "negatives --count 999",
		} {
			args := append(strings.Fields(command), ring, "--seed", "3")
			want := succeed(t, append(args, "--workers", "1")...)
			if got := succeed(t, append(args, where...)...); got != want || got == succeed(t, append(args, "--seed", "4")...) {
				t.Errorf("%s depends on the device, or not on the seed", command)
			}
		}
	})
}

func TestAUserWithEveryItemIsNamedOrMasked(t *testing.T) {
	ratings := writeFile(t, "ratings.csv", "user,item\nann,tea\nbob,tea\nbob,\"a \"\"b\"\"\"\n")
	edgefeed(t, "sample", ratings, "--bipartite").fails(t, 1, "node bob", "only 0 exist", "--mask")

	b := parseBatches[string](t, succeed(t, "sample", ratings, "--bipartite", "--mask"))[0]
	for i, user := range b.Src {
		if neg := b.Neg[i][0]; b.Missing != 2 || (neg == nil) != (user == "bob") || (neg != nil && *neg != `a "b"`) {
			t.Errorf("got %+v", b)
		}
	}
}

func TestArrowOutputCarriesTheLabels(t *testing.T) {
	args := []string{"sample", ringFile(t, 10), "--batch", "4"}
	reader, err := ipc.NewReader(strings.NewReader(succeed(t, append(args, "--format", "arrow")...)))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range parseBatches[int](t, succeed(t, args...)) {
		record, err := reader.Read()
		if err != nil {
			t.Fatal(err)
		}
		values := func(name string) any {
			return record.Column(record.Schema().FieldIndices(name)[0]).(*array.List).ListValues()
		}
		for i, id := range want.Dst {
			if got := values("labels_0").(*array.String).Value(int(values("dst").(*array.Int32).Value(i))); got != fmt.Sprint(id) {
				t.Errorf("step %d: got %s, want %d", want.Step, got, id)
			}
		}
	}
}

func TestNegativesPrintsTheMissingPairs(t *testing.T) {
	square := ringFile(t, 4)
	lines := slices.Sorted(strings.Lines(succeed(t, "negatives", square, "--count", "8")))
	if got := strings.Join(lines, ""); got != "10\t30\n10\t40\n20\t10\n20\t40\n30\t10\n30\t20\n40\t20\n40\t30\n" {
		t.Errorf("got %q", got)
	}
	edgefeed(t, "negatives", square, "--undirected", "--count", "3").fails(t, 1, "only 2 exist")
	for flags, want := range map[string]int{"--count 0": 0, "--count 6 --self-loops": 6, "--count 9 --replace": 9, "--count 9 --mask": 2} {
		if got := strings.Count(succeed(t, append([]string{"negatives", square, "--undirected"}, strings.Fields(flags)...)...), "\n"); got != want {
			t.Errorf("%s: %d lines, want %d", flags, got, want)
		}
	}
}

func TestBadInputNamesTheLineOrTheSetting(t *testing.T) {
	ring := ringFile(t, 10)
	for _, c := range []struct {
		status  int
		command string
		file    string
		phrases []string
	}{
		{1, "sample", writeFile(t, "ragged.csv", "1,2\n2,3\n4\n"), []string{"ragged.csv:3"}},
		{1, "sample --nodes 3", writeFile(t, "past.csv", "0,1\n1,3\n"), []string{"past.csv:2", "--nodes"}},
		{1, "sample", writeFile(t, "empty.csv", ""), []string{"empty.csv"}},
		{1, "sample --negatives 900000000 --replace", ring, []string{"--batch", "--negatives"}},
		{1, "sample --negatives 100000000 --replace --prefetch 9999", ring, []string{"GiB", "--prefetch"}},
		{2, "sample --batch 0", ring, []string{"--batch"}},
		{2, "sample --rank 2 --world 2", ring, []string{"--rank"}},
		{2, "sample --format xml", ring, []string{"--format", "digest"}},
		{2, "sample --device tpu", ring, []string{"--device"}},
		{2, "sample --negatives 1 --global-negatives 1", ring, []string{"global-negatives"}},
		{2, "negatives", ring, []string{"count"}},
		{2, "negatives --count -1", ring, []string{"--count"}},
		{2, "bench lnik --data", ring, []string{"link/"}},
	} {
		got := edgefeed(t, append(strings.Fields(c.command), c.file)...)
		got.fails(t, c.status, c.phrases...)
		if got.stdout != "" {
			t.Errorf("%s printed %q", c.command, got.stdout)
		}
	}
}
