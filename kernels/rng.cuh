// internal/rng, bit for bit. The reasons for its constants are given there.
#pragma once
#include "common.cuh"

constexpr uint64_t GOLDEN = 0x9e3779b97f4a7c15;

__device__ inline uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

__device__ inline uint64_t reduce(uint64_t x, uint64_t n) {
  if (x * n < n) {
    while (x * n < -n % n) x = mix(x + GOLDEN);
  }
  return __umul64hi(x, n);
}

struct Stream {
  uint64_t state;
  __device__ uint64_t bits(uint64_t trial) const { return mix(state + trial * GOLDEN); }
  __device__ uint64_t below(uint64_t trial, uint64_t n) const { return reduce(bits(trial), n); }
};

// The seed and the stage never change between runs, so the host mixes them into base.
struct Key {
  uint64_t offset, mask;
  __device__ Key(uint64_t base, int64_t step) : offset(mix(base + step * GOLDEN)), mask(mix(mix(~base) + step * GOLDEN)) {}
  __device__ Stream item(uint64_t item) const { return {mix(offset + item * GOLDEN) ^ mask}; }
};

__device__ inline uint64_t addModulo(uint64_t a, uint64_t b, uint64_t n) { return a + b < n ? a + b : a + b - n; }

__device__ inline uint32_t scramble(uint64_t x) {
  x *= 0xbf58476d1ce4e5b9;
  return (x ^ x >> 32) * 0x94d049bb133111eb >> 32;
}

// Returns position i of the stream's permutation of [0, n).
__device__ inline uint64_t permuted(Stream stream, uint64_t n, uint64_t i) {
  int columnBits = max(2, (64 - __clzll(n - 1)) / 2), rounds = max(3, 2 + 16 / columnBits);
  uint64_t rows = max(uint64_t(4), ((n - 1) >> columnBits) + 1), columnMask = (1ull << columnBits) - 1;
  uint64_t firstKey = stream.bits(0);
  do {
    uint64_t row = i >> columnBits, column = i & columnMask, key = firstKey;
    for (int round = 0; round < rounds; round++) {
      row = addModulo(row, scramble((key += GOLDEN) + column) * rows >> 32, rows);
      column = (column + scramble((key += GOLDEN) + row)) & columnMask;
    }
    i = row << columnBits | column;
  } while (i >= n);
  return addModulo(i, stream.below(1, n), n);
}
