// One source's row of an op.Space; internal/op/space.go is the host's version.
#pragma once
#include "common.cuh"
#include "draw.h"
#include "rng.cuh"

struct Row {
  const Space &space;
  int32_t source, degree, width;
  int64_t offset;

  __device__ Row(const Space &space, int32_t source) : space(space), source(source), offset(__ldg(space.offsets + source)) {
    degree = __ldg(space.offsets + source + 1) - offset;
    width = space.poolSize ? space.poolSize[source] : space.targets;
  }

  // op.Crowded.
  __device__ bool crowded(int64_t wanted) const { return degree + wanted + 1 > width / 2; }

  __device__ int32_t target(int32_t slot) const {
    return space.poolSize ? space.poolNodes[space.poolStart[source] + slot] : slot;
  }

  __device__ int64_t firstSlot() const { return space.poolSize ? space.poolStart[source] : 0; }

  // Returns the slot that stands for a node, or MISSING.
  __device__ int32_t slot(int32_t node) const {
    if (!space.poolSize) return node;
    const int32_t *pool = space.poolNodes + firstSlot();
    int32_t at = firstWhere(0, width, [&](int32_t j) { return pool[j] >= node; });
    return at < width && pool[at] == node ? at : MISSING;
  }

  // Returns a node's slot if that is allowed, and otherwise MISSING.
  __device__ int32_t allowedSlot(int32_t node) const {
    int32_t at = slot(node);
    return at == MISSING || bars(at) ? MISSING : at;
  }

  // op.HostSpace.Listed, with op.RowFilter.
  __device__ bool listed(int32_t slot) const {
    if (degree == 0) return false;
    if (degree >= width / 16 + 12) return __ldg(space.filter + ((offset + 3) >> 2) + (slot >> 6)) >> (slot & 63) & 1;

    uint64_t hash = (uint64_t(source) << 32 | uint32_t(slot)) * GOLDEN;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    uint64_t word = __ldg(space.filter + ((offset + __umulhi(hash >> 32, degree)) >> 2));
    if (!(word >> (hash >> 8 & 63) & word >> (hash >> 14 & 63) & word >> (hash >> 20 & 63) & word >> (hash >> 26 & 63) & 1)) return false;

    const int32_t *barred = space.barred + offset;
    int32_t at = firstWhere(0, degree, [&](int32_t j) { return __ldg(barred + j) >= slot; });
    return at < degree && __ldg(barred + at) == slot;
  }

  __device__ bool bars(int32_t slot) const { return (space.barSelf && slot == source) || listed(slot); }
};

// A row's allowed slots, by rank.
struct RankedRow {
  const Row &row;
  bool skipsSelf;

  __device__ explicit RankedRow(const Row &row) : row(row), skipsSelf(row.space.barSelf && !row.listed(row.source)) {}

  __device__ int32_t allowed() const { return row.width - row.degree - skipsSelf; }

  __device__ int32_t nthTarget(int32_t rank) const {
    int32_t slot = nthUnlisted(rank);
    return row.target(skipsSelf && slot >= row.source ? nthUnlisted(rank + 1) : slot);
  }

  __device__ int32_t nthUnlisted(int32_t rank) const {
    const int32_t *barred = row.space.barred + row.offset;
    return rank + firstWhere(0, row.degree, [&](int32_t j) { return __ldg(barred + j) - j > rank; });
  }
};

// Returns the rank of draw i among total values, or MISSING if none is left for it.
__device__ inline int64_t rankOf(int64_t i, int64_t total, bool replace, Stream order, uint64_t randomBits) {
  if (replace) return total > 0 ? int64_t(reduce(randomBits, total)) : MISSING;
  return i < total ? int64_t(permuted(order, total, i)) : MISSING;
}
