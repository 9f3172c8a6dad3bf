// Helpers for every kernel.
#pragma once
#include "args.h"

// A kernel is named after the struct that is its only argument, which is how
// package gpu finds it.
#define KERNEL(Args) \
  extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) run##Args(const __grid_constant__ Args a)

// For a kernel that mostly waits for memory, and whose rare paths would otherwise take so many
// registers that too few blocks could wait at once.
#define LEAN_KERNEL(Args) \
  extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, 4) run##Args(const __grid_constant__ Args a)

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int32_t MISSING = -1;

__device__ inline int64_t threadIndex() { return int64_t(blockIdx.x) * BLOCK_THREADS + threadIdx.x; }
__device__ inline int64_t gridThreads() { return int64_t(gridDim.x) * BLOCK_THREADS; }
__device__ inline int laneIndex() { return threadIdx.x % WARP; }
__device__ inline unsigned lanesBelow() { return (1u << laneIndex()) - 1; }

__device__ inline int64_t used(const Count &count) { return count.cell ? *count.cell : count.capacity; }

// Calls visit(part, at, before) for each value that some parts use, where before is those of
// earlier parts, and returns the values in all. The grid strides over them, so it may be far
// smaller than their capacities.
template <class Part, class Visit> __device__ inline int64_t forEachUsed(const Part *parts, int len, Visit visit) {
  int64_t at = threadIndex(), before = 0;
  for (const Part *part = parts; part < parts + len; part++) {
    int64_t n = used(part->count);
    for (; at < n; at += gridThreads()) visit(*part, at, before);
    at -= n, before += n;
  }
  return before;
}

// CUDA's 64-bit atomics take unsigned long long, which is not uint64_t on Linux.
template <class T> __device__ inline unsigned long long *atomic64(T *word) {
  static_assert(sizeof(T) == 8);
  return reinterpret_cast<unsigned long long *>(word);
}

// Returns the first i in [from, to) for which holds(i), or to. Once it holds, it
// must hold for every later i.
template <class I, class Predicate> __device__ inline I firstWhere(I from, I to, Predicate holds) {
  while (from < to) {
    I middle = from + (to - from) / 2;
    if (holds(middle)) {
      to = middle;
    } else {
      from = middle + 1;
    }
  }
  return from;
}

// Returns the last i in [from, to) with bounds[i] <= at, which must exist.
__device__ inline int64_t rangeOf(const int64_t *bounds, int64_t from, int64_t to, int64_t at) {
  return firstWhere(from + 1, to, [&](int64_t i) { return bounds[i] > at; }) - 1;
}
