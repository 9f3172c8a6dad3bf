//go:build unix

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const asCommand = "EDGEFEED_TEST_AS_COMMAND"

// TestMain lets the test binary stand in for the command, for tests that send it signals.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

func process(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

func TestKillingEitherSideAtRandom(t *testing.T) {
	const batches = 2000
	flags := []string{ringFile(t, 1000), "--batch", "100", "--negatives", "5", "--epochs", "200"}
	want := strings.SplitAfter(succeed(t, append([]string{"sample"}, flags...)...), "\n")
	dir, finished := t.TempDir(), make(chan struct{})

	var supervisor sync.WaitGroup
	var daemonKills, readerKills int
	supervisor.Go(func() {
		for random := rand.New(rand.NewPCG(1, 1)); ; daemonKills++ {
			daemon := process(t, append([]string{"serve", "-o", dir, "--ahead", "3", "--batches-per-file", "7", "--stay", "-v"}, flags...)...)
			logs, _ := daemon.StderrPipe()
			if err := daemon.Start(); err != nil {
				t.Error(err)
				return
			}
			// A count of log lines, then a delay, finds it at any point of its work on any machine.
			lines, delay, heard := random.IntN(40), time.Duration(random.IntN(2000))*time.Microsecond, make(chan struct{})
			go func() {
				defer close(heard)
				for scanner := bufio.NewScanner(logs); lines > 0 && scanner.Scan(); {
					lines--
				}
			}()
			select {
			case <-heard:
			case <-finished:
			}
			time.Sleep(delay)
			_ = daemon.Process.Kill()
			if err := daemon.Wait(); daemon.ProcessState.Exited() {
				t.Errorf("the daemon ended by itself: %v", err)
				return
			}
			select {
			case <-finished:
				return
			default:
			}
		}
	})
	defer func() {
		close(finished)
		supervisor.Wait()
		if daemonKills < 10 || readerKills < 10 {
			t.Errorf("only %d daemons and %d readers were killed", daemonKills, readerKills)
		}
	}()

	random := rand.New(rand.NewPCG(2, 2))
	for position := 0; position < batches; readerKills++ {
		reader := process(t, "read", dir, "--from-step", fmt.Sprint(position), "--timeout", "10s")
		output, _ := reader.StdoutPipe()
		if err := reader.Start(); err != nil {
			t.Fatal(err)
		}
		lines, most := bufio.NewReader(output), position+1+random.IntN(200)
		for ; position < min(most, batches); position++ {
			if line, err := lines.ReadString('\n'); line != want[position] {
				t.Fatalf("step %d is %q (%v), want %q", position, line, err, want[position])
			}
		}
		_ = reader.Process.Kill()
		_ = reader.Wait()
		if position < batches {
			position -= position % 50 // back to the last checkpoint
		}
	}
}

func TestSIGTERMStopsCleanlyAndASecondDaemonIsRefused(t *testing.T) {
	dir := t.TempDir()
	serve := []string{"serve", ringFile(t, 100), "-o", dir, "--batch", "10", "--ahead", "2", "--batches-per-file", "2", "-v"}
	daemon := process(t, serve...)
	logs, _ := daemon.StderrPipe()
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(logs); lines.Scan(); {
		if strings.Contains(lines.Text(), "000000000004.arrow") {
			break
		}
	}
	edgefeed(t, serve...).fails(t, 1, "another daemon")
	for range 20 { // timeout(1) sends more than one
		_ = daemon.Process.Signal(syscall.SIGTERM)
		time.Sleep(50 * time.Microsecond)
	}
	if err := daemon.Wait(); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*", "*.tmp")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	got := edgefeed(t, "read", dir, "--format", "digest", "--timeout", "50ms")
	if got.fails(t, 1, "has stopped"); strings.Count(got.stdout, "\n") != 4 {
		t.Errorf("the batches before the stop should be printed, and these were: %s", got.stdout)
	}
}
