// One proposal for one item; internal/cpu/candidates.go is the host's version, and explains it.
#pragma once
#include "negatives.h"
#include "space.cuh"

struct Slots {
  const int32_t *values;
  int len;

  __device__ bool has(int32_t slot) const {
    for (int j = 0; j < len; j++) {
      if (values[j] == slot) return true;
    }
    return false;
  }
};

struct Candidates {
  const Proposal &p;
  const Row &row;
  int64_t from, to, count;

  __device__ Candidates(const Proposal &p, const Row &row, const int32_t *start) : p(p), row(row) {
    if (p.kind == EVENLY || p.kind == BY_WEIGHT) {
      from = row.firstSlot(), count = row.width, to = from + count;
      return;
    }
    int32_t list = p.kind == BY_PATH ? *start : row.source;
    from = p.firstOffsets[list], to = p.firstOffsets[list + 1];
    count = p.kind == BY_PATH ? p.before[to] - p.before[from] : to - from;
  }

  // Returns a trial's slot if that is allowed, and otherwise MISSING.
  __device__ int32_t propose(Stream stream, uint64_t trial) const {
    int64_t at = stream.below(p.kind == BY_WEIGHT ? 2 * trial : trial, count);
    if (p.kind == FROM_LIST) return p.first[from + at];
    if (p.kind == BY_PATH) {
      int64_t path = p.before[from] + at, entry = rangeOf(p.before, from, to, path);
      return row.allowedSlot(p.second[p.secondOffsets[p.first[entry]] + path - p.before[entry]]);
    }
    if (p.kind == BY_WEIGHT) {
      uint2 bucket = __ldg(reinterpret_cast<const uint2 *>(p.buckets) + from + at);
      if (stream.bits(2 * trial + 1) >> (64 - ALIAS_BITS) >= bucket.x) at = int32_t(bucket.y);
    }
    return at == MISSING || row.bars(at) ? MISSING : at;
  }

  __device__ int32_t drawExactly(uint64_t random, Slots taken) const {
    if (p.kind == EVENLY || p.kind == BY_WEIGHT) return drawByWeight(random, taken);
    if (p.kind == BY_PATH && count > MAX_PATHS) return MISSING;
    int64_t free;
    nthFree(-1, taken, free);
    return free == 0 ? MISSING : nthFree(reduce(random, free), taken, free);
  }

  __device__ int32_t nthFree(int64_t rank, Slots taken, int64_t &passed) const {
    passed = 0;
    for (int64_t entry = from; entry < to; entry++) {
      int32_t next = p.first[entry];
      int64_t at = 0, end = 1;
      if (p.kind == BY_PATH) at = p.secondOffsets[next], end = p.secondOffsets[next + 1];
      for (; at < end; at++) {
        int32_t slot = p.kind == BY_PATH ? row.allowedSlot(p.second[at]) : next;
        if (slot != MISSING && !taken.has(slot) && passed++ == rank) return slot;
      }
    }
    return MISSING;
  }

  __device__ int64_t weightBefore(int64_t slot) const { return p.kind == EVENLY ? slot : p.before[from + slot] - p.before[from]; }
  __device__ int64_t weight(int32_t slot) const { return p.kind == EVENLY ? 1 : p.before[from + slot + 1] - p.before[from + slot]; }

  __device__ int64_t weightUpTo(Slots slots, int32_t last) const {
    int64_t sum = 0;
    for (int j = 0; j < slots.len; j++) {
      if (slots.values[j] <= last) sum += weight(slots.values[j]);
    }
    return sum;
  }

  __device__ int32_t drawByWeight(uint64_t random, Slots taken) const {
    Slots barred{row.space.barred + row.offset, row.degree};
    int64_t selfWeight = RankedRow(row).skipsSelf ? weight(row.source) : 0;
    int64_t free = weightBefore(count) - weightUpTo(barred, count - 1) - selfWeight - weightUpTo(taken, count - 1);
    if (free == 0) return MISSING;
    int64_t point = reduce(random, free), gone = 0, barredGone = 0;
    for (int passed = 0;;) {
      int32_t slot = p.kind == EVENLY ? point + gone : rangeOf(p.before, from, to, p.before[from] + point + gone) - from;
      for (; passed < barred.len && barred.values[passed] <= slot; passed++) barredGone += weight(barred.values[passed]);
      int64_t nowGone = barredGone + (row.source <= slot ? selfWeight : 0) + weightUpTo(taken, slot);
      if (nowGone == gone) return slot;
      gone = nowGone;
    }
  }

  __device__ int64_t totalWeight() const {
    if (p.kind == EVENLY) return RankedRow(row).allowed();
    return p.kind == BY_WEIGHT ? p.totals[row.source] : count;
  }

  __device__ int64_t weightOfResult(int32_t slot) const {
    if (p.kind != BY_PATH) return p.kind == BY_WEIGHT ? weight(slot) : 1;
    int32_t node = row.target(slot);
    int64_t paths = 0;
    for (int64_t entry = from; entry < to; entry++) {
      int64_t end = p.secondOffsets[p.first[entry] + 1];
      int64_t at = firstWhere(p.secondOffsets[p.first[entry]], end, [&](int64_t j) { return p.second[j] >= node; });
      paths += at < end && p.second[at] == node;
    }
    return paths;
  }
};
