// Reading bags, and the methods of op.Rule.
#pragma once
#include "jagged.h"
#include "rng.cuh"

__device__ inline int64_t get(const Ints &ints, int64_t at) {
  return ints.wide ? static_cast<const int64_t *>(ints.data)[at] : static_cast<const int32_t *>(ints.data)[at];
}

__device__ inline void set(const Ints &ints, int64_t at, int64_t value) {
  if (ints.wide) {
    static_cast<int64_t *>(ints.data)[at] = value;
  } else {
    static_cast<int32_t *>(ints.data)[at] = value;
  }
}

// The position of a feature's first index.
__device__ inline int64_t featureStart(const Jagged &bags, int f) { return get(bags.offsets, bags.starts[f]); }

// The feature of the index at a position. The offsets must be sound.
__device__ inline int featureAt(const Jagged &bags, int64_t at) {
  return firstWhere(1, bags.features, [&](int f) { return featureStart(bags, f) > at; }) - 1;
}

__device__ inline bool isBad(int64_t rows, int64_t index) { return uint64_t(index) + 1 > uint64_t(rows); }

__device__ inline int64_t replacement(const Rule &rule, int64_t index) {
  switch (rule.policy) {
    case POLICY_ZERO: return 0;
    case POLICY_RESERVE: return rule.reserved;
    case POLICY_HASH: return __umul64hi(mix(index), rule.rows);
  }
  return MISSING;
}

__device__ inline int64_t rowOf(const Rule &rule, int64_t index) {
  if (isBad(rule.rows, index)) index = replacement(rule, index);
  return index == rule.padding ? MISSING : index;
}
