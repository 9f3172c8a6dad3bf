package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/loader/feed"
)

type serveFlags struct {
	streamFlags
	feed                               feed.Config
	output, settings, budget, listenOn string
	logFormat                          string
	verbose                            bool
}

func serveCommand() *cobra.Command {
	var s serveFlags
	cmd := &cobra.Command{
		Use:   "serve SRC -o DIR",
		Short: "Write sample's batches as Arrow files, for a trainer in any language",
		Long: `Write sample's batches as Arrow files, for a trainer in any language.

serve stays a few files ahead of the reader, deletes those that it has read, and
writes them again if it goes back to a checkpoint. Run again, it carries on where
it was. It exits when the reader has the last batch, or when every file is in DIR.
SIGTERM stops it cleanly.

Under torchrun, srun or a Kubernetes Indexed Job, --rank, --world and the GPU of
--device cuda are the launcher's. Ranks may share DIR. docs/daemon.md has more.`,
		Example: `  edgefeed serve edges.csv -o /dev/shm/feed --batch 8192 --negatives 5 --epochs 10
  edgefeed serve edges.csv -o archive --ahead 0 --zstd
  edgefeed serve --config serve.toml --metrics :9464`,
		Args: cobra.MaximumNArgs(1),
		RunE: s.run,
	}
	s.register(cmd)
	s.tables.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&s.output, "output", "o", "", "the feed's `DIR`")
	flags.IntVar(&s.feed.Ahead, "ahead", feed.DefaultAhead, "the most files to keep for the reader; 0 writes all at once and keeps them")
	flags.StringVar(&s.budget, "budget", humanize.IBytes(feed.DefaultBudget), "the most `BYTES` to keep for the reader")
	flags.IntVar(&s.feed.BatchesPerFile, "batches-per-file", feed.DefaultBatchesPerFile, "the most batches in a file")
	flags.BoolVar(&s.feed.Zstd, "zstd", false, "compress the files, for an archive")
	flags.BoolVar(&s.feed.Stay, "stay", false, "keep serving until stopped, for a trainer that may go back after the end")
	flags.StringVar(&s.listenOn, "metrics", "", "serve /metrics and /healthz on `[HOST]:PORT`; HOST defaults to 127.0.0.1, and the local rank is added to PORT")
	flags.StringVar(&s.logFormat, "log-format", "text", "text or json")
	flags.BoolVarP(&s.verbose, "verbose", "v", false, "log every file")
	flags.StringVar(&s.settings, "config", "", "a TOML `FILE` of these flags, and of SRC as source; the command line overrides it")
	return cmd
}

func (s *serveFlags) run(cmd *cobra.Command, args []string) error {
	source, err := applySettings(cmd, s.settings)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		source = args[0]
	}
	if source == "" || s.output == "" {
		return usagef("serve needs SRC and -o DIR, or source and output in --config")
	}
	place, err := s.takePlace(cmd)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.validate(cmd), s.configureFeed(cmd)); err != nil {
		return err
	}
	if s.feed.Logger, err = s.logger(cmd); err != nil {
		return err
	}
	address, err := metricsAddress(s.listenOn, place.LocalRank)
	if err != nil {
		return err
	}

	err = s.serve(cmd, source, address)
	if errors.Is(err, context.Canceled) && cmd.Context().Err() != nil {
		return nil
	}
	return err
}

func (s *serveFlags) serve(cmd *cobra.Command, source, metricsAddress string) (err error) {
	daemon, err := feed.Claim(s.output, s.rank)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, daemon.Close()) }()
	if metricsAddress != "" {
		stop, err := serveMetrics(metricsAddress, daemon.Stats, s.rank, s.feed.Logger)
		if err != nil {
			return err
		}
		defer stop()
	}
	s.feed.Logger.Info("loading", "source", source, "device", s.compute.device)
	opened, err := s.open(cmd, source, nil)
	if err != nil {
		if cmd.Context().Err() == nil {
			_ = daemon.Fail(err) // the first error matters more
		}
		return err
	}
	defer opened.close()
	s.feed.Span, s.feed.Layout, s.feed.Labels = opened.span, opened.layout(), opened.names().toFeed()
	return daemon.Serve(cmd.Context(), opened.loader, s.feed)
}

// takePlace lets the launcher decide what the flags leave open.
func (s *serveFlags) takePlace(cmd *cobra.Command) (feed.Place, error) {
	hasRank, hasWorld := cmd.Flags().Changed("rank"), cmd.Flags().Changed("world")
	place, err := feed.Launched()
	if err != nil && (!hasRank || !hasWorld) {
		return place, usagef("%w; or give --rank and --world", err)
	}
	if !hasRank {
		s.rank = place.Rank
	}
	if !hasWorld {
		s.world = place.World
	}
	if strings.EqualFold(s.compute.device, "cuda") {
		s.compute.device = fmt.Sprint("cuda:", place.GPU)
	}
	return place, nil
}

func (s *serveFlags) configureFeed(cmd *cobra.Command) error {
	budget, err := humanize.ParseBytes(s.budget)
	if err != nil || budget < 1 || budget > math.MaxInt64 {
		return usagef("--budget is %q, and must be a size such as 500MB or 2GiB", s.budget)
	}
	s.feed.Budget, s.feed.Archive = int64(budget), s.feed.Ahead == 0
	if s.feed.Archive && (s.feed.Stay || cmd.Flags().Changed("budget")) {
		return usagef("--ahead 0 writes everything and exits, so it takes neither --stay nor --budget")
	}
	return cmp.Or(
		atLeast(0, map[string]int64{"--ahead": int64(s.feed.Ahead)}),
		atLeast(1, map[string]int64{"--batches-per-file": int64(s.feed.BatchesPerFile)}),
	)
}

func (s *serveFlags) logger(cmd *cobra.Command) (*slog.Logger, error) {
	options := &slog.HandlerOptions{}
	if s.verbose {
		options.Level = slog.LevelDebug
	}
	switch strings.ToLower(s.logFormat) {
	case "text":
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)).With("rank", s.rank), nil
	case "json":
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options)).With("rank", s.rank), nil
	}
	return nil, usagef("--log-format is %q, and must be text or json", s.logFormat)
}
