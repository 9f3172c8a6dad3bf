package main

import (
	"fmt"
	"iter"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/loader/feed"
)

type readFlags struct {
	format          formatFlag
	options         feed.ReadOptions
	fromStep, steps int64
}

func readCommand() *cobra.Command {
	var r readFlags
	cmd := &cobra.Command{
		Use:   "read DIR",
		Short: "Consume a feed, and print its batches as sample does",
		Long: `Consume a feed, and print its batches as sample does.

read takes the trainer's place: it takes over from the rank's earlier reader, and
serve deletes the files that it has read, unless they are an archive. It ends when
the feed does, and fails if the daemon has failed, stopped or died before that.`,
		Example: `  edgefeed read /dev/shm/feed --format digest
  edgefeed read archive --rank 1 --from-step 400 --steps 10`,
		Args: cobra.ExactArgs(1),
		RunE: r.run,
	}
	r.format.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&r.options.Rank, "rank", 0, "the rank to read (default: the launcher's, or 0)")
	flags.Int64Var(&r.fromStep, "from-step", 0, "the position to resume at (default: the feed's start)")
	flags.Int64Var(&r.steps, "steps", 0, "stop after so many batches (default: at the end)")
	flags.DurationVar(&r.options.Timeout, "timeout", feed.DefaultTimeout, "how long to wait for a daemon without a heartbeat")
	flags.DurationVar(&r.options.MaxWait, "max-wait", feed.DefaultMaxWait, "how long to wait for a file from a daemon that is alive")
	return cmd
}

func (r *readFlags) run(cmd *cobra.Command, args []string) (err error) {
	if err := atLeast(0, map[string]int64{"--rank": int64(r.options.Rank), "--from-step": r.fromStep, "--steps": r.steps}); err != nil {
		return err
	}
	if r.options.Timeout <= 0 || r.options.MaxWait <= 0 {
		return usagef("--timeout and --max-wait must be above 0")
	}
	if !cmd.Flags().Changed("rank") {
		place, err := feed.Launched()
		if err != nil {
			return usagef("%w; or give --rank", err)
		}
		r.options.Rank = place.Rank
	}
	r.options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	reader, err := feed.Open(cmd.Context(), args[0], r.options)
	if err != nil {
		return err
	}
	names, err := namesFromFeed(reader)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("from-step") {
		r.fromStep = reader.Manifest().From
	}
	batches := reader.Borrow(cmd.Context(), r.fromStep)
	if cmd.Flags().Changed("steps") {
		batches = firstBatches(batches, r.steps)
	}
	// The printers follow a batch's positions and offsets, which here come from a file.
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("the feed in %s has a damaged batch: %w", args[0], fault)
		default:
			panic(fault)
		}
	}()
	return r.format.print(cmd.OutOrStdout(), names, batches)
}

func firstBatches(batches iter.Seq2[*loader.Batch, error], n int64) iter.Seq2[*loader.Batch, error] {
	return func(yield func(*loader.Batch, error) bool) {
		if left := n; left > 0 {
			batches(func(b *loader.Batch, err error) bool {
				left--
				return yield(b, err) && left > 0
			})
		}
	}
}
