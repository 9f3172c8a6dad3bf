package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/sampler"
)

// drawFlags are the flags of every command that draws negatives from SRC.
type drawFlags struct {
	source                               sourceFlags
	compute                              computeFlags
	seed                                 uint64
	replace, selfLoops, mask, bothHalves bool
}

func (d *drawFlags) register(cmd *cobra.Command, defaultPart datasets.Part) {
	d.source.register(cmd)
	d.source.registerPart(cmd, defaultPart)
	d.compute.register(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&d.seed, "seed", 0, "decides every random choice")
	flags.BoolVar(&d.replace, "replace", false, "let negatives repeat")
	flags.BoolVar(&d.selfLoops, "self-loops", false, "let a node be its own negative")
	flags.BoolVar(&d.bothHalves, "both-halves", false, "let --part valid and test draw from all pairs, not each from a half of its own")
	flags.BoolVar(&d.mask, "mask", false, "where too few negatives exist, leave gaps instead of failing (default for batches of triples, and for --part valid and test)")
}

// input is a data set and the device that will work on it.
type input struct {
	*datasets.Dataset
	device      device.Device
	closeDevice func()
}

// openInput opens the device and then the data set at path, or makes one with generate if
// there is no path.
func openInput(cmd *cobra.Command, source *sourceFlags, compute *computeFlags, path string,
	generate func() (*datasets.Dataset, error),
) (in input, err error) {
	if in.device, in.closeDevice, err = compute.open(); err != nil {
		return in, err
	}
	if path == "" && generate != nil {
		in.Dataset, err = generate()
	} else {
		in.Dataset, err = source.open(cmd, path, compute.workers)
	}
	if err != nil {
		in.closeDevice()
	}
	return in, err
}

func (in *input) close() {
	if in.Dataset != nil {
		_ = in.Close() // it was only read
	}
	in.closeDevice()
}

// options returns the flags as options of negatives.
func (d *drawFlags) options(cmd *cobra.Command) (options sampler.Option) {
	if d.replace {
		options |= sampler.Replace
	}
	if d.selfLoops {
		options |= sampler.SelfLoops
	}
	if d.mask {
		options |= sampler.Mask
	} else if cmd.Flags().Changed("mask") {
		options |= sampler.Strict
	}
	return options
}

func (d *drawFlags) half() int {
	if d.bothHalves {
		return sampler.BothHalves
	}
	return 0
}

// withLabel makes an error about a node name it as the input did.
func withLabel(err error, ds *datasets.Dataset) error {
	if tooFew, ok := errors.AsType[*sampler.TooFewError](err); ok {
		labels := ds.SourceLabels()
		if tooFew.Side == sampler.Head {
			labels = ds.TargetLabels()
		}
		tooFew.Label = string(labels.AppendText(nil, tooFew.Node))
	}
	return err
}
