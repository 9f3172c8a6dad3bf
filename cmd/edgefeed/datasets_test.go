package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func TestInfoFields(t *testing.T) {
	pairs := writeFile(t, "e.csv", "1,2\n2,1\n2,2\n1,2\n7,2\n")
	for want, args := range map[string][]string{
		"nodes 3 edges 4 self_loops 1 relations 0":             {pairs},
		"nodes 3 edges 3 self_loops 1 relations 0":             {pairs, "--undirected"},
		"nodes 9 edges 4 self_loops 1 relations 0":             {pairs, "--nodes", "9"},
		"sources 3 targets 2 edges 4 self_loops 0 relations 0": {pairs, "--bipartite"},
		"sources 8 targets 5 edges 4 self_loops 0 relations 0": {pairs, "--bipartite", "--nodes", "8,5"},
		"nodes 2 edges 2 self_loops 0 relations 2":             {writeFile(t, "t.txt", "a r b\na s b\n"), "--triples"},
	} {
		var report map[string]any
		if err := json.Unmarshal([]byte(succeed(t, append([]string{"info", "--json"}, args...)...)), &report); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, field := range []string{"nodes", "sources", "targets", "edges", "self_loops", "relations"} {
			if value, present := report[field]; present {
				got = append(got, fmt.Sprint(field, " ", value))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v: got %v, want %s", args[1:], got, want)
		}
	}
	text := strings.Join(strings.Fields(succeed(t, "info", pairs)), " ")
	if want := "out-degree, at most 2 (node 2) 1 " + strings.Repeat("█", 32) + " 2 2-3 " + strings.Repeat("█", 16) + " 1 "; !strings.Contains(text, want) {
		t.Errorf("the chart is wrong: %s", text)
	}
}

func TestInfoEstimatesWhatTheLoaderSays(t *testing.T) {
	for _, kind := range []graph.Kind{graph.Directed, graph.Undirected} {
		ds, err := datasets.Generate(datasets.Synthetic{Nodes: 100_000, Edges: 1_500_000, Kind: kind})
		if err != nil {
			t.Fatal(err)
		}
		exact, err := loader.Need(ds.Graph, loader.Config{BatchSize: typicalBatch, Negatives: sampler.Uniform(typicalNegatives)})
		if err != nil {
			t.Fatal(err)
		}
		estimate, err := loaderNeed(kind, ds.Graph.Edges())
		if err != nil || math.Abs(float64(estimate)/float64(exact.Total())-1) > 0.1 {
			t.Errorf("%s: estimated %d bytes, and the loader says %d; %v", kind, estimate, exact.Total(), err)
		}
	}
}

func TestImportExportVerify(t *testing.T) {
	var lines []string
	for i := range 100 {
		lines = append(lines, fmt.Sprintf("%03d\t%03d", i, i+1))
	}
	source, store := writeFile(t, "e.tsv", strings.Join(lines, "\n")), filepath.Join(t.TempDir(), "store")
	report := succeed(t, "import", source, "--undirected", "--split", "0.85,0.05,0.10", "--seed", "4", "--memory", "1MiB", "-o", store, "--json")
	if report != succeed(t, "info", store, "--json") || !strings.Contains(report, `"parts":{"test":10,"train":85,"valid":5}`) {
		t.Errorf("import and info disagree, or the parts are wrong: %s", report)
	}
	if fingerprint, ok := strings.CutPrefix(strings.TrimSpace(succeed(t, "verify", store)), "ok "); !ok || !strings.Contains(report, fingerprint) {
		t.Errorf("verify gives the fingerprint %s", fingerprint)
	}
	var parts []string
	for _, part := range []string{"train", "valid", "test"} {
		parts = slices.AppendSeq(parts, strings.Lines(succeed(t, "export", store, "--part", part)))
	}
	slices.Sort(parts)
	if want := strings.Join(lines, "\n") + "\n"; strings.Join(parts, "") != want || succeed(t, "export", store) != want {
		t.Errorf("the parts are not the input: %q", parts)
	}

	arrays, _ := filepath.Glob(filepath.Join(store, "*", "edges0.test.targets.npy"))
	if err := os.Truncate(arrays[0], 130); err != nil {
		t.Fatal(err)
	}
	edgefeed(t, "verify", store).fails(t, 1, "damaged", "edges0.test.targets.npy")
	edgefeed(t, "verify", source).fails(t, 1, "not a store")
}

func TestLayoutFlagsReachTheReader(t *testing.T) {
	source := writeFile(t, "e.txt", "junk\nw\tt\tb\tr\ta\n! note\n1,250\t02/01/1970\t\"x\ty\"\tlikes\tJos\xe9\n")
	got := succeed(t, "export", source, "--values", "--skip", "1", "--header", "--delimiter", "tab", "--comments", "!", "--decimal", "comma",
		"--date-order", "dmy", "--encoding", "windows-1252", "--src", "a", "--dst", "2", "--relation", "r", "--weight", "w", "--time", "t")
	if want := "José\tlikes\tx\\ty\t1.25\t86400\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStandardInputAndNotes(t *testing.T) {
	var stdout, stderr strings.Builder
	status := run(t.Context(), []string{"export", "-"}, strings.NewReader("A title\nsrc,dst\n1,2\n"), &stdout, &stderr)
	if status != 0 || stdout.String() != "1\t2\n" || !strings.Contains(stderr.String(), "note: standard input:2") {
		t.Errorf("status %d, output %q, errors %q", status, &stdout, &stderr)
	}
}

func TestBadSourceFlagsAreBadUsage(t *testing.T) {
	source, store := writeFile(t, "e.csv", "1,2\n3\n"), filepath.Join(t.TempDir(), "store")
	for _, flags := range []string{
		"--directed --bipartite", "--header --no-header", "--src 0", "--nodes 0", "--nodes 1,2,3", "--decimal dot", "--memory 2",
		"--split 0.5,0.5", "--split 0.5,0.4,0.4", "--split-by time", "--split-by supplied",
	} {
		edgefeed(t, append([]string{"import", source, "-o", store}, strings.Fields(flags)...)...).fails(t, 2)
	}
	edgefeed(t, "import", source).fails(t, 2, "output")
	edgefeed(t, "export", source, "--part", "dev").fails(t, 2, "train, valid, test, all")
	edgefeed(t, "import", source, "-o", store).fails(t, 1, "e.csv:2", "ragged")
	if left, _ := os.ReadDir(filepath.Dir(store)); len(left) > 0 {
		t.Errorf("a failed import left %v", left)
	}
}

func TestProgressIsDrawnOnlyOnATerminal(t *testing.T) {
	var drawn strings.Builder
	bar := newProgress(&drawn)
	bar.from = time.Time{}
	if bar.show("reading", 1, 2); drawn.Len() > 0 {
		t.Errorf("drew %q into a pipe", &drawn)
	}
	bar.terminal = &drawn
	bar.show("reading", 1, 2)
	bar.show("building", 0, 0)
	if bar.clear(); !strings.Contains(drawn.String(), "reading") || !strings.Contains(drawn.String(), "building") || strings.Contains(drawn.String(), "\n") {
		t.Errorf("drew %q", &drawn)
	}
}

func TestLabelsStayTextInEveryOutput(t *testing.T) {
	labels := []string{"\x1b[2J", "a\tb", "c\nd", `"},\`, "\u202egpj", "\u009b1m"}
	text := "src,dst\n"
	for i, label := range labels {
		text += fmt.Sprintf("\"%s\",n%d\n", strings.ReplaceAll(label, `"`, `""`), i)
	}
	path := writeFile(t, "edges.csv", text)
	output := func(args ...string) string {
		var out bytes.Buffer
		run(t.Context(), args, nil, &out, &out)
		if strings.ContainsAny(out.String(), "\x1b\u202e\u009b") || out.Len() == 0 {
			t.Errorf("%q prints %q", args, out.String())
		}
		return out.String()
	}
	output("info", path)
	output("info", path+labels[0])
	if info := output("info", path, "--json"); !json.Valid([]byte(info)) {
		t.Errorf("info prints %q", info)
	}
	for lines, tsv := range map[int]string{6: output("export", path), 126: output("negatives", path, "--count", "126")} {
		if strings.Count(tsv, "\n") != lines || strings.Count(tsv, "\t") != lines {
			t.Errorf("want %d lines of two cells, got %q", lines, tsv)
		}
	}
	var batch struct{ Src []string }
	if err := json.Unmarshal([]byte(output("sample", path, "--batch", "6", "--negatives", "1")), &batch); err != nil {
		t.Fatal(err)
	}
	if slices.Sort(batch.Src); !slices.Equal(batch.Src, slices.Sorted(slices.Values(labels))) {
		t.Errorf("sample gives the sources %q", batch.Src)
	}
}
