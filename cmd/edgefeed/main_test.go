package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type result struct {
	stdout, stderr string
	status         int
}

// edgefeed runs a command line in this process.
func edgefeed(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return result{stdout.String(), stderr.String(), status}
}

// succeed runs a command line that must work and returns its standard output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := edgefeed(t, args...)
	if got.status != 0 {
		t.Fatalf("edgefeed %s: status %d: %s", strings.Join(args, " "), got.status, got.stderr)
	}
	return got.stdout
}

// fails checks a command's exit status, and that its message has every phrase.
func (r result) fails(t *testing.T, status int, phrases ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("status %d, want %d; stderr: %s", r.status, status, r.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr, phrase) {
			t.Errorf("stderr lacks %q: %s", phrase, r.stderr)
		}
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, command := range commands() {
		if _, examples, _ := strings.Cut(succeed(t, command.Name(), "--help"), "Examples:"); !strings.Contains(examples, "edgefeed "+command.Name()) {
			t.Errorf("the help of %s has no example", command.Name())
		}
	}
	if !strings.HasPrefix(succeed(t, "--version"), "edgefeed version ") || !strings.Contains(succeed(t, "completion", "bash"), "__start_edgefeed") {
		t.Error("there is no version or no completion script")
	}
	if offered := succeed(t, "__complete", "sample", "x", "--format", "d"); !strings.Contains(offered, "digest") {
		t.Errorf("completion offers %q", offered)
	}
}

func TestUnknownFlagIsBadUsage(t *testing.T) {
	edgefeed(t, "--frobnicate").fails(t, 2, "frobnicate", "--help")
}
