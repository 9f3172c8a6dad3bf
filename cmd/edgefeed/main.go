// Command edgefeed inspects graphs, streams training batches from them and
// measures how fast that goes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/internal/plaintext"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After one signal the default handling returns, so a second ends the process at once.
	// Not straight away: timeout(1) sends its signal twice, which would cut the tidying short.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second/2, stop) })
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func commands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(),
		negativesCommand(),
		sampleCommand(),
		sanitizeCommand(),
		lookupCommand(),
		serveCommand(),
		readCommand(),
		sketchCommand(),
		refitCommand(),
		reduceCommand(),
		benchCommand(),
		doctorCommand(),
		infoCommand(),
		importCommand(),
		exportCommand(),
		verifyCommand(),
	}
}

// usageError marks a mistake in the command line that a command finds itself,
// after parsing.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// run executes one command line and returns the exit status: 0 on success, 1 on
// bad data or a failed job, 2 on bad usage.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "edgefeed",
		Short:         "Exact, fast training batches from graphs and embedding tables",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Cobra reports bad usage as plain errors, but always before RunE.
	started := false
	for _, command := range commands() {
		body := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			started = true
			return body(cmd, args)
		}
		root.AddCommand(command)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "edgefeed:", plaintext.Message(err.Error()))
	if !started || errors.As(err, new(usageError)) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return 2
	}
	return 1
}
