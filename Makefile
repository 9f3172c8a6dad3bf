# The pure Go build needs none of this: use go build and go test. These targets are
# for the CUDA build and for checks. docs/gpu.md explains them.

# Where `make tools` installs the pinned compiler, linters and Python, with micromamba.
TOOLS ?= $(CURDIR)/.tools
NVCC_VERSION := 12.9.86
LINT_PACKAGES := golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0
# What the tests import. They find it through EDGEFEED_PYTHON=$(TOOLS)/python/bin/python.
PYTHON_PACKAGES := python=3.12 numpy=2.5.4 pyarrow=25.0.0 'pytorch=2.13.0=cpu_generic*' torchdata=0.11.0 \
	'lightgbm=4.7.0=cpu_*' pytest=9.1.1

# Building the Go code needs only a toolkit's cuda.h and link stub, 12 or 13.
CUDA_HOME ?= $(firstword $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))) $(wildcard /usr/local/cuda) $(TOOLS)/cuda)
CUDA_INCLUDE = $(dir $(firstword $(wildcard $(CUDA_HOME)/targets/*/include/cuda.h $(CUDA_HOME)/include/cuda.h)))
CUDA_ENV = $(if $(CUDA_INCLUDE),,$(error no CUDA toolkit found: set CUDA_HOME, or run make tools)) \
	CGO_ENABLED=1 \
	CGO_CFLAGS="-O2 -I$(CURDIR)/gpu/cuda13 -I$(CUDA_INCLUDE) -Wno-deprecated-declarations" \
	CGO_LDFLAGS="-L$(CUDA_INCLUDE)../lib/stubs -L$(CUDA_INCLUDE)../lib64/stubs"

.PHONY: release cuda cuda-env cuda-vet kernels check-kernels gpu-pack lint check-graphsage tools

cuda: ## build/edgefeed, with the GPU back end
	$(CUDA_ENV) go build -tags cuda -o build/edgefeed ./cmd/edgefeed

cuda-env: ## the variables for your own go commands: eval "$(make -s cuda-env)"
	@echo 'export $(strip $(CUDA_ENV))'

# An archive of the pure Go command and the manual for each platform, in build/release.
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
release: $(addprefix release-,$(PLATFORMS))

release-%:
	rm -rf build/release/edgefeed-$* && mkdir -p build/release/edgefeed-$*
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags='-s -w' -o build/release/edgefeed-$*/ ./cmd/edgefeed
	cp -r README.md LICENSE docs build/release/edgefeed-$*/
	tar -C build/release -czf build/release/edgefeed-$*.tar.gz edgefeed-$*

cuda-vet:
	$(CUDA_ENV) go vet -tags cuda ./...

lint:
	$(TOOLS)/lint/bin/golangci-lint run --allow-parallel-runners ./...
	$(CUDA_ENV) $(TOOLS)/lint/bin/golangci-lint run --allow-parallel-runners --build-tags cuda ./gpu/... ./examples/ondevice
	$(TOOLS)/lint/bin/ruff check .
	$(TOOLS)/lint/bin/mypy

# This example is a module of its own, which ./... leaves out. It follows the versions in
# the main go.mod, so after changing that, run go mod tidy there too.
check-graphsage:
	cd examples/graphsage && go mod tidy -diff && go test . && $(TOOLS)/lint/bin/golangci-lint run --allow-parallel-runners .

tools: $(TOOLS)/cuda/bin/nvcc $(TOOLS)/lint/bin/golangci-lint $(TOOLS)/python/bin/python

$(TOOLS)/cuda/bin/nvcc:
	micromamba create -y -q -p $(TOOLS)/cuda -c conda-forge cuda-version=12.9 \
		cuda-nvcc-impl=$(NVCC_VERSION) cuda-driver-dev cuda-cudart-dev cuda-cccl=12.9.27

$(TOOLS)/lint/bin/golangci-lint:
	micromamba create -y -q -p $(TOOLS)/lint -c conda-forge $(LINT_PACKAGES)

$(TOOLS)/python/bin/python:
	micromamba create -y -q -p $(TOOLS)/python -c conda-forge $(PYTHON_PACKAGES)

# The fatbins are committed. The pinned nvcc gives the same bytes everywhere, which is
# how check-kernels can tell that they match their sources. It hashes its input's absolute
# path into symbol names, so the input is /dev/null and the source is included into that.
FATBINS := $(patsubst kernels/%.cu,%.fatbin,$(wildcard kernels/*.cu))
NVCC_FLAGS := -fatbin -O3 -std=c++17 --fmad=false -Werror all-warnings -Xfatbin -compress-all \
	-gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]' -x cu /dev/null

build/fatbin/%.fatbin: kernels/%.cu $(wildcard kernels/*.h kernels/*.cuh) Makefile | $(TOOLS)/cuda/bin/nvcc
	@mkdir -p $(@D)
	cd kernels && $(TOOLS)/cuda/bin/nvcc $(NVCC_FLAGS) -include $*.cu -o ../$@

build/step.fatbin: examples/ondevice/step.cu | $(TOOLS)/cuda/bin/nvcc
	@mkdir -p $(@D)
	cd $(<D) && $(TOOLS)/cuda/bin/nvcc $(NVCC_FLAGS) -include $(<F) -o ../../$@

kernels: $(addprefix build/fatbin/,$(FATBINS)) | build/step.fatbin
	rm -f kernels/fatbin/*.fatbin
	cp $^ kernels/fatbin/
	cp build/step.fatbin examples/ondevice/

check-kernels: $(addprefix build/fatbin/,$(FATBINS)) build/step.fatbin
	@diff -r build/fatbin kernels/fatbin && cmp build/step.fatbin examples/ondevice/step.fatbin || { echo 'the fatbins are stale: run make kernels'; exit 1; }

# One archive with every test that uses a GPU, the command and the peers' benchmarks,
# in a copy of this tree, for a GPU host that has no Go. Unpack it there and run gpu-pack/run.sh. DATA=folder
# adds the public data sets.
GPU_PACKAGES ?= $(shell go list -tags cuda -e -f '{{.Dir}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/\[.*internal\/testdevice/ {print $$1}' | sed 's|^$(CURDIR)/||')
PACK := build/gpu-pack

gpu-pack:
	rm -rf $(PACK) && mkdir -p $(PACK)
	set -e; for package in $(GPU_PACKAGES); do \
		$(CUDA_ENV) go test -c -tags cuda -ldflags='-s -w' -o $(PACK)/$$package/gpu.test ./$$package; \
	done
	$(CUDA_ENV) go build -tags cuda -ldflags='-s -w' -o $(PACK)/edgefeed ./cmd/edgefeed
	git ls-files | xargs cp --parents -t $(PACK)
	cp gpu/run.sh $(PACK)/
	$(if $(DATA),cp -r $(DATA) $(PACK)/data && chmod -R u+w $(PACK)/data)
	tar -C build -czf $(PACK).tar.gz gpu-pack
