package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this build and machine can run",
		Long: `Say what this build and machine can run, and what to do about the rest.

It makes a trial batch on the CPU and on each GPU, and fails if one differs.`,
		Example: "  edgefeed doctor",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return doctor(cmd.Context(), cmd.OutOrStdout()) },
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func doctor(ctx context.Context, out io.Writer) error {
	fmt.Fprintf(out, "Build    edgefeed %s, %s, %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	want, err := trialDigest(ctx, nil)
	if err != nil {
		return fmt.Errorf("the trial batch failed on the CPU: %w", err)
	}
	fmt.Fprintf(out, "CPU      ok: %d usable, with %s of memory\n", runtime.GOMAXPROCS(0), humanize.IBytes(uint64(mem.Limit())))
	const hugePages = "/sys/kernel/mm/transparent_hugepage/enabled"
	if setting, _ := os.ReadFile(hugePages); strings.Contains(string(setting), "[never]") {
		fmt.Fprintf(out, "         Huge pages are off, which slows large graphs: write madvise to %s\n", hugePages)
	}

	infos, err := gpu.List()
	if errors.Is(err, gpu.ErrNotBuilt) {
		fmt.Fprintf(out, "GPU      not available: %v\n", err)
		return nil
	}
	for ordinal, info := range infos {
		fmt.Fprintf(out, "cuda:%-3d %s, %s, compute capability %d.%d: ", ordinal, info.Name, humanize.IBytes(uint64(info.Memory)), info.Major, info.Minor)
		if !info.Supported() {
			fmt.Fprintln(out, "too old; edgefeed needs 8.0 or later")
		} else if failure := tryGPU(ctx, ordinal, want); failure != nil {
			fmt.Fprintln(out, failure)
			err = fmt.Errorf("cuda:%d does not work", ordinal)
		} else {
			fmt.Fprintln(out, "ok, and a trial batch matches the CPU's")
		}
	}
	return err
}

func tryGPU(ctx context.Context, ordinal int, want uint64) error {
	dev, err := gpu.Open(ordinal)
	if err != nil {
		return err
	}
	defer dev.Close()
	got, err := trialDigest(ctx, dev)
	if err == nil && got != want {
		return errors.New("a trial batch differs from the CPU's; do not train on it, and please report this")
	}
	return err
}

func trialDigest(ctx context.Context, dev device.Device) (uint64, error) {
	ds, err := datasets.Generate(datasets.Synthetic{Nodes: 2000, Edges: 10_000, Tables: []datasets.SyntheticTable{{Name: "trial", Rows: 100, MeanBag: 3}}})
	if err != nil {
		return 0, err
	}
	ld, err := loader.New(ds.Graph, loader.Config{BatchSize: 1000, Negatives: sampler.Global(20_000), Tables: ds.Tables, Device: dev})
	if err != nil {
		return 0, err
	}
	defer ld.Close()
	b, err := ld.Step(ctx, 0)
	if err != nil {
		return 0, err
	}
	return b.Digest(), nil
}
