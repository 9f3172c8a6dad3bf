package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSampleStreamsATableOfSamples(t *testing.T) {
	path, store := writeFile(t, "clicks.csv", clicks), filepath.Join(t.TempDir(), "store")
	columns := strings.Fields("--label user --dense price --zero-missing --ids tags=3 --weights tags=scores --vocabulary note")
	succeed(t, append([]string{"import", path, "-o", store}, columns...)...)
	succeed(t, "verify", store)
	edgefeed(t, "sample", store).fails(t, 1, `"tags" has 3 rows, but bag 2 has index 9`, "--on-bad")
	edgefeed(t, "sample", store, "--negatives", "2").fails(t, 2, "--negatives is for graphs")
	edgefeed(t, "sample", store, "--table", "user=3").fails(t, 2, `no table "user"`)

	const want = `{"epoch":0,"step":0,"rows":[0,1,2],"labels":[1,4,-1],"dense":[[1.5],[0],[2]],"tables":[` +
		`{"name":"tags","bad":2,"bags":[[0,2],[],[1]],"weights":[[0.5,0.25],[],[0.12345679]]},` +
		`{"name":"note","bad":0,"bags":[[0],[1],[2]],"weights":[[1],[1],[1]],"pooled":[[1,-1],[10,-10],[100,-100]]}]}` + "\n"
	flags := strings.Fields("--no-shuffle --on-bad tags=drop --pool max --table note=" + powers(t, 3))
	wantText(t, "from a store", succeed(t, append([]string{"sample", store}, flags...)...), want)
	wantText(t, "from a file", succeed(t, append(append([]string{"sample", path}, flags...), columns...)...), want)
}

func TestAFeedOfSamplesReadsAsSamplePrints(t *testing.T) {
	text := "y,ids,w\n"
	for row := range 50 {
		text += fmt.Sprintf("%d,%d|%d,1|2\n", row, row%5, row%7)
	}
	flags := append(strings.Fields("--label y --ids ids=5 --weights ids=w --on-bad reserve --batch 8 --epochs 2 --block-rows 4 --window-blocks 3 --world 4 --rank 3"),
		"--table", "ids="+powers(t, 5), writeFile(t, "log.csv", text))
	folder := filepath.Join(t.TempDir(), "feed")
	succeed(t, append([]string{"serve", "-o", folder, "--ahead", "0"}, flags...)...)
	for _, format := range []string{"jsonl", "digest"} {
		wantText(t, format, succeed(t, "read", folder, "--rank", "3", "--format", format), succeed(t, append([]string{"sample", "--format", format}, flags...)...))
	}
	succeed(t, append([]string{"sample", "--format", "arrow"}, flags...)...)
}

func TestFlagsAttachANodeTableToSample(t *testing.T) {
	t.Chdir(filepath.Dir(writeFile(t, "movies.csv", "movie,genres,year\n30,b|c,1999\n20,a,2001\n")))
	if err := os.WriteFile("ratings.csv", []byte("user,movie\n7,30\n7,20\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	source := strings.Fields("ratings.csv --bipartite --node-table movies.csv --node-id movie --node-type target --bags genres --features year")
	flags := []string{"sample", "--negatives", "0", "--table", "genres=" + powers(t, 3), "--pool", "mean"}
	const want = `"nodes":[[7],[20,30]],"dense":[[2001,1999]],"tables":[{"name":"genres","bad":0,"nodes":[20,30],"bags":[[0],[1,2]],"pooled":[[1,-1],[55,-55]]}]}`
	got := succeed(t, append(flags, source...)...)
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
	succeed(t, append([]string{"import", "-o", "store"}, source...)...)
	wantText(t, "from a store", succeed(t, append(flags, "store", "--with-features")...), got)
	edgefeed(t, "sample", "ratings.csv", "--bipartite", "--table", "genres=3").fails(t, 2, "--node-table")
	edgefeed(t, "sample", "store", "--no-shuffle").fails(t, 2, "table of samples")
}
