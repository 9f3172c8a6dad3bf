// Ondevice trains node embeddings on a GPU from batches that never leave it. The loader
// makes each batch in the GPU's memory, and the kernels in step.cu read it there, on the
// trainer's own stream. Only the trained table comes back, to be evaluated.
//
//	eval "$(make -s cuda-env)"
//	go run -tags cuda ./examples/ondevice
package main
