package main

import (
	"errors"
	"testing"
)

func TestDeviceNames(t *testing.T) {
	if dev, _, err := (&computeFlags{device: "CPU"}).open(); dev != nil || err != nil {
		t.Errorf("CPU gave %v, %v", dev, err)
	}
	for _, name := range []string{"", "gpu", "cpu:0", "cuda:", "cuda:-1", "cuda:x"} {
		if _, _, err := (&computeFlags{device: name}).open(); !errors.As(err, new(usageError)) {
			t.Errorf("%q gave %v, want a usage error", name, err)
		}
	}
}
