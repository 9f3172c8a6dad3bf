package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/edgefeed/edgefeed/loader/feed"
)

// taggedUsers is a bipartite data set with text ids and a table.
func taggedUsers(t *testing.T) string {
	dir := filepath.Dir(writeFile(t, "edgefeed.toml", `
[[edges]]
path = "ratings.csv"
source = "user"
target = "item"
src = "user"
dst = "item"
header = true

[[nodes]]
type = "item"
path = "items.csv"
id = "item"
header = true
bags = [{name = "tags", column = "tags", separator = "|"}]
`))
	ratings, items := "user,item\n", "item,tags\n"
	for i := range 30 {
		ratings += fmt.Sprintf("\"u\"\"%d\té\",1%020d\n", i%7, i)
		items += fmt.Sprintf("1%020d,t%d|t%d\n", i, i%3, 3+i%5)
	}
	for name, content := range map[string]string{"ratings.csv": ratings, "items.csv": items} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestReadPrintsWhatSampleDoes(t *testing.T) {
	ring := ringFile(t, 25)
	for _, flags := range [][]string{
		{ring, "--negatives", "3", "--epochs", "2", "--seed", "5"},
		{ring, "--undirected", "--global-negatives", "6", "--from-step", "2", "--steps", "7", "--epochs", "9", "--world", "3"},
		{ring, "--steps", "0"},
		{writeFile(t, "range.csv", "1,2\n2,3\n3,4\n"), "--negatives", "4", "--mask"},
		{taggedUsers(t), "--negatives", "2"},
	} {
		flags = append(flags, "--batch", "4")
		dir := t.TempDir()
		succeed(t, slices.Concat([]string{"serve", "-o", dir, "--ahead", "0", "--batches-per-file", "2"}, flags)...)
		for _, format := range formats {
			want := succeed(t, slices.Concat([]string{"sample", "--format", format}, flags)...)
			if got := succeed(t, "read", dir, "--format", format); got != want {
				t.Errorf("%v as %s:\nread   %q\nsample %q", flags, format, got, want)
			}
		}
	}
}

func TestServeAndReadTakeTheirPlaceFromTheLauncher(t *testing.T) {
	ring, dir := ringFile(t, 25), t.TempDir()
	want := succeed(t, "sample", ring, "--batch", "4", "--rank", "2", "--world", "3")
	t.Setenv("JOB_COMPLETION_INDEX", "2")
	edgefeed(t, "serve", ring, "-o", dir).fails(t, 2, "WORLD_SIZE", "--rank and --world")
	t.Setenv("WORLD_SIZE", "3")
	succeed(t, "serve", ring, "-o", dir, "--batch", "4")
	if got := succeed(t, "read", dir); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	edgefeed(t, "read", dir, "--rank", "3").fails(t, 1, "no rank 3")

	t.Setenv("LOCAL_RANK", "1")
	var flags serveFlags
	flags.compute.device = "cuda"
	if _, err := flags.takePlace(serveCommand()); err != nil || flags.compute.device != "cuda:1" {
		t.Errorf("local rank 1 has the device %s, %v", flags.compute.device, err)
	}
}

func TestSettingsComeFromAFile(t *testing.T) {
	ring, dir := ringFile(t, 25), t.TempDir()
	settings := writeFile(t, "serve.toml", fmt.Sprintf("source = %q\noutput = %q\nundirected = true\nbatch = 4\nseed = 1\nnodes = [300]\n", ring, dir))
	succeed(t, "serve", "--config", settings, "--seed", "2")
	if got, want := succeed(t, "read", dir), succeed(t, "sample", ring, "--undirected", "--batch", "4", "--seed", "2", "--nodes", "300"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	edgefeed(t, "serve", "--config", settings).fails(t, 1, `seed was "2" and is "1"`)

	for content, want := range map[string]string{
		"bach = 4":                              `no setting "bach"`,
		"\nbatch = four":                        "serve.toml:2",
		`batch = "four"`:                        "--batch",
		"[batch]\nsize = 4":                     "must be a string",
		"undirected = true\nbipartite = true\n": "bipartite",
	} {
		edgefeed(t, "serve", ring, "-o", dir, "--config", writeFile(t, "serve.toml", content)).fails(t, 2, want)
	}
}

func TestAServeThatFailsLeavesNothing(t *testing.T) {
	ring, parent := ringFile(t, 5), t.TempDir()
	dir := filepath.Join(parent, "new", "feed")
	for _, c := range []struct {
		status int
		want   string
		args   []string
	}{
		{1, "nowhere.csv", []string{"nowhere.csv"}},
		{1, "only 3 exist", []string{ring, "--negatives", "4"}},
		{1, "--budget", []string{ring, "--budget", "1kB"}},
		{2, "--budget", []string{ring, "--budget", "lots"}},
		{2, "--ahead", []string{ring, "--ahead", "-1"}},
		{2, "--stay", []string{ring, "--ahead", "0", "--stay"}},
		{2, "--batches-per-file", []string{ring, "--batches-per-file", "0"}},
		{2, "--metrics", []string{ring, "--metrics", "localhost"}},
		{2, "--log-format", []string{ring, "--log-format", "xml"}},
		{2, "needs SRC", nil},
	} {
		edgefeed(t, append([]string{"serve", "-o", dir}, c.args...)...).fails(t, c.status, c.want)
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			t.Fatalf("%v left %v", c.args, left)
		}
	}
	edgefeed(t, "read", dir, "--timeout", "10ms").fails(t, 1, "never started")
}

func TestAReaderHearsWhyServeCouldNotResume(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "serve", ringFile(t, 5), "-o", dir, "--batch", "1", "--from-step", "3")
	edgefeed(t, "serve", "nowhere.csv", "-o", dir).fails(t, 1, "nowhere.csv")
	edgefeed(t, "read", dir, "--from-step", "0", "--timeout", "10ms").fails(t, 1, "the daemon failed", "nowhere.csv")
}

func TestReadReportsADamagedBatch(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "serve", ringFile(t, 1000), "-o", dir)
	path := filepath.Join(dir, "rank-0", "000000000000-000000000001.arrow")
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	copy(content[len(content)/2:], "positions that no batch has")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	edgefeed(t, "read", dir).fails(t, 1, "damaged")
}

func TestMetricsAddresses(t *testing.T) {
	for flag, want := range map[string]string{"": "", ":9464": "127.0.0.1:9466", "9464": "127.0.0.1:9466", "[::1]:80": "[::1]:82", ":0": "127.0.0.1:0"} {
		if got, err := metricsAddress(flag, 2); got != want || err != nil {
			t.Errorf("%q gives %q, %v, want %q", flag, got, err, want)
		}
	}
	if status, _ := health(feed.Stats{Serving: true, Heartbeat: time.Now().Add(-time.Hour)}); status != http.StatusServiceUnavailable {
		t.Errorf("a daemon without a heartbeat has the status %d", status)
	}
}

func TestLogsMetricsAndHealth(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	dir, status := t.TempDir(), make(chan int, 1)
	logs, stderr := io.Pipe()
	args := []string{"serve", taggedUsers(t), "-o", dir, "--batch", "2", "--ahead", "2", "--batches-per-file", "3", "--metrics", ":0", "--log-format", "json", "-v"}
	go func() {
		status <- run(ctx, args, nil, io.Discard, stderr)
		_ = stderr.Close()
	}()
	lines := bufio.NewScanner(logs)
	awaitLog := func(message string) (entry struct{ Msg, Address string }) {
		for entry.Msg != message {
			if !lines.Scan() || json.Unmarshal(lines.Bytes(), &entry) != nil {
				t.Fatalf("waiting for %q, got %q", message, lines.Text())
			}
		}
		return entry
	}
	address := awaitLog("listening").Address
	if !strings.HasPrefix(address, "127.0.0.1:") {
		t.Fatalf("listening on %s", address)
	}
	expect := func(path string, wants ...string) {
		response, err := http.Get("http://" + address + path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		for _, want := range wants {
			if response.StatusCode != http.StatusOK || !strings.Contains(string(body), want+"\n") {
				t.Errorf("%s: %s, and no %q in\n%s", path, response.Status, want, body)
			}
		}
	}
	expect("/healthz", "loading")
	awaitLog("wrote a file")
	awaitLog("wrote a file")
	expect("/healthz", "serving")
	expect("/metrics", `edgefeed_batches_total{rank="0"} 6`, `edgefeed_lead_batches{rank="0"} 6`, `edgefeed_lead_files{rank="0"} 2`,
		`edgefeed_trainer_wait_seconds_total{rank="0"} 0`, `edgefeed_bad_indices_total{rank="0",table="tags"} 0`)
	stop()
	awaitLog("stopped")
	if got := <-status; got != 0 {
		t.Errorf("a daemon that was told to stop has the status %d", got)
	}
}

func TestAnArchiveResumesOnlyAsOne(t *testing.T) {
	dir := t.TempDir()
	serve := []string{"serve", ringFile(t, 100), "-o", dir, "--batch", "10"}
	succeed(t, append(serve, "--ahead", "0")...)
	want := succeed(t, "read", dir)
	edgefeed(t, serve...).fails(t, 1, "is an archive", "--ahead 0")
	if succeed(t, "read", dir, "--timeout", "50ms") != want {
		t.Error("the archive has changed")
	}
}
