// All sums are of integers, so atomics cannot change them. A block picks a unit from its
// first rows, and adds the values that are small multiples of it in shared memory. The
// few others go straight to the exact sums, so the choice affects only the speed.
#include "flaw.cuh"
#include "leafsums.h"

constexpr int ROW_LOADS = 4, INFINITE_EXPONENT = 254;
// A mantissa shifted by this much can be added for every row of a block without overflow.
constexpr int MAX_SHIFT = 63 - 24 - BLOCK_ROW_BITS;

// A finite float is mantissa × 2^(exponent - 149).
__device__ inline int exponentOf(float value) { return max(int(__float_as_uint(value) >> 23 & 0xff), 1) - 1; }

__device__ inline int32_t mantissaOf(float value) {
  int32_t bits = __float_as_int(value), magnitude = (bits & 0x7fffff) | (bits & 0x7f800000 ? 1 << 23 : 0);
  return bits < 0 ? -magnitude : magnitude;
}

// Adds a number of at most 32 bits times 2^(exponent - 149).
__device__ inline void addExactly(ExactSum &sum, int64_t number, int exponent) {
  int64_t units = number * (int64_t(1) << exponent % 32);
  if (uint32_t(units)) atomicAdd(atomic64(sum.limbs + exponent / 32), uint32_t(units));
  if (units >> 32) atomicAdd(atomic64(sum.limbs + exponent / 32 + 1), units >> 32);
}

__device__ __noinline__ void addOutlier(ExactSum &sum, float value) {
  if (isfinite(value)) {
    addExactly(sum, mantissaOf(value), exponentOf(value));
  } else {
    atomicOr(atomic64(&sum.infinite), value > 0 ? 1 : value < 0 ? 2 : 3);
  }
}

// Shared memory has no 64-bit atomic add, so these sums are in halves.
struct SharedSums {
  uint32_t low[SHARED_SUMS], high[SHARED_SUMS];
  int largestExponent;

  __device__ int unit() const { return max(0, min(largestExponent + 2, INFINITE_EXPONENT - 1) - MAX_SHIFT); }

  // Returns false if the value is not one for shared memory.
  __device__ bool add(int slot, float value, int unit) {
    uint32_t shift = exponentOf(value) - unit;
    if (shift > MAX_SHIFT) return value == 0;
    uint64_t units = uint64_t(int64_t(mantissaOf(value))) << shift;
    uint32_t before = atomicAdd(low + slot, uint32_t(units));
    atomicAdd(high + slot, uint32_t((units + before) >> 32));
    return true;
  }

  __device__ void flush(ExactSum &sum, int first, int copies) const {
    uint64_t total = 0;
    for (int slot = first; slot < first + copies; slot++) total += uint64_t(high[slot]) << 32 | low[slot];
    addExactly(sum, uint32_t(total), unit());
    addExactly(sum, int64_t(total) >> 32, unit() + 32);
  }
};

template <class Leaf> __device__ inline void sumLeaves(const SumLeaves &a, SharedSums &gradients, SharedSums &hessians, uint32_t *counts) {
  int64_t first = blockIdx.x * a.blockRows;
  int rows = min(a.blockRows, a.rows - first), copy = threadIdx.x & ((1 << a.copyBits) - 1);
  int gradientUnit = gradients.unit(), hessianUnit = hessians.unit();
  uint32_t sharedLeaves = min(a.leafCount, int64_t(SHARED_SUMS));
  for (int row = threadIdx.x; row < rows; row += ROW_LOADS * BLOCK_THREADS) {
    uint32_t leaf[ROW_LOADS];
    float gradient[ROW_LOADS], hessian[ROW_LOADS];
#pragma unroll
    for (int i = 0; i < ROW_LOADS; i++) {
      int64_t at = first + min(row + i * BLOCK_THREADS, rows - 1);
      leaf[i] = static_cast<const Leaf *>(a.leaves)[at], gradient[i] = a.gradients[at], hessian[i] = a.hessians[at];
    }
#pragma unroll
    for (int i = 0; i < ROW_LOADS; i++) {
      if (row + i * BLOCK_THREADS >= rows) break;
      if (leaf[i] < sharedLeaves) {
        int slot = leaf[i] << a.copyBits | copy;
        atomicAdd(counts + slot, 1);
        if (!gradients.add(slot, gradient[i], gradientUnit)) addOutlier(a.out[leaf[i]].gradient, gradient[i]);
        if (!hessians.add(slot, hessian[i], hessianUnit)) addOutlier(a.out[leaf[i]].hessian, hessian[i]);
      } else if (leaf[i] < a.leafCount) {
        atomicAdd(atomic64(&a.out[leaf[i]].rows), 1);
        addOutlier(a.out[leaf[i]].gradient, gradient[i]);
        addOutlier(a.out[leaf[i]].hessian, hessian[i]);
      } else {
        reportFlaw(a.flaw, first + row + i * BLOCK_THREADS, BAD_LEAF);
      }
    }
  }
}

KERNEL(SumLeaves) {
  __shared__ SharedSums gradients, hessians;
  __shared__ uint32_t counts[SHARED_SUMS];
  for (int slot = threadIdx.x; slot < SHARED_SUMS; slot += BLOCK_THREADS) {
    counts[slot] = gradients.low[slot] = gradients.high[slot] = hessians.low[slot] = hessians.high[slot] = 0;
  }
  if (threadIdx.x == 0) gradients.largestExponent = hessians.largestExponent = 0;
  __syncthreads();
  int64_t sample = min(blockIdx.x * a.blockRows + threadIdx.x, a.rows - 1);
  atomicMax(&gradients.largestExponent, exponentOf(a.gradients[sample]));
  atomicMax(&hessians.largestExponent, exponentOf(a.hessians[sample]));
  __syncthreads();

  if (a.width == 1) sumLeaves<uint8_t>(a, gradients, hessians, counts);
  else if (a.width == 2) sumLeaves<uint16_t>(a, gradients, hessians, counts);
  else sumLeaves<uint32_t>(a, gradients, hessians, counts);
  __syncthreads();

  int copies = 1 << a.copyBits;
  for (int leaf = threadIdx.x; leaf < min(a.leafCount, int64_t(SHARED_SUMS)); leaf += BLOCK_THREADS) {
    uint32_t count = 0;
    for (int slot = leaf * copies; slot < (leaf + 1) * copies; slot++) count += counts[slot];
    if (count == 0) continue;
    atomicAdd(atomic64(&a.out[leaf].rows), count);
    gradients.flush(a.out[leaf].gradient, leaf * copies, copies);
    hessians.flush(a.out[leaf].hessian, leaf * copies, copies);
  }
}
