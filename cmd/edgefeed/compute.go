package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/gpu"
)

// computeFlags are the flags of every command that computes.
type computeFlags struct {
	device  string
	workers int
}

func (c *computeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.device, "device", "cpu", "where to compute: cpu, cuda or cuda:N")
	cmd.Flags().IntVar(&c.workers, "workers", 0, "goroutines to use (default: one for each CPU)")
}

// open returns the device, which is nil for the CPU, and the function that gives it up.
// Call it before reading any data, so that a missing GPU is reported at once.
func (c *computeFlags) open() (device.Device, func(), error) {
	if err := atLeast(0, map[string]int64{"--workers": int64(c.workers)}); err != nil {
		return nil, nil, err
	}
	kind, number, numbered := strings.Cut(strings.ToLower(c.device), ":")
	if kind == "cpu" && !numbered {
		return nil, func() {}, nil
	}
	ordinal, err := strconv.Atoi(number)
	if kind != "cuda" || (numbered && (err != nil || ordinal < 0)) {
		return nil, nil, usagef("--device is %q, and must be cpu, cuda or cuda:N", c.device)
	}
	dev, err := gpu.Open(ordinal)
	if err != nil {
		return nil, nil, err
	}
	return dev, dev.Close, nil
}

// atLeast checks some flags' values against a lower bound.
func atLeast(lowest int64, flags map[string]int64) error {
	for name, value := range flags {
		if value < lowest {
			return usagef("%s is %d, and must be at least %d", name, value, lowest)
		}
	}
	return nil
}
