//go:build !cuda

package main

import "log"

func main() {
	log.SetFlags(0)
	log.Fatal(`this example needs an NVIDIA GPU and the CUDA build (see docs/gpu.md):

	eval "$(make -s cuda-env)"
	go run -tags cuda ./examples/ondevice`)
}
