// Drawing one item's distinct negatives with several lanes.
#pragma once
#include "draw.h"
#include "rng.cuh"

// Adds a value to an open-addressed set of value+1, and returns whether it was new.
__device__ inline bool remember(int32_t *set, int64_t len, int32_t value) {
  for (int64_t at = mix(value) & (len - 1);; at = (at + 1) & (len - 1)) {
    int32_t found = atomicCAS(set + at, 0, value + 1);
    if (found == 0 || found == value + 1) return found == 0;
  }
}

// Some adjacent lanes of a warp, and the item that they work on. A spare group only keeps
// its warp company, and has the last item to read.
struct Group {
  const Groups &groups;
  int size, lane;
  unsigned lanes;
  int64_t item;
  bool spare;
  int32_t *out, *seen;
  // kept counts the results in out so far.
  int kept;

  // Adds what propose(trial) gives, unless that is MISSING or a repeat, until there are so many
  // results. The whole warp calls this. In each round a group makes as many trials as it lacks
  // results, so it keeps exactly those that making them one at a time would.
  template <class Propose> __device__ void drawByRejection(int until, uint64_t mostTrials, Propose propose) {
    for (uint64_t trial = 0; __any_sync(ALL_LANES, kept < until && trial < mostTrials);) {
      __syncwarp();  // what other lanes wrote to out and seen
      int trials = min(uint64_t(max(0, min(until - kept, size))), mostTrials - trial);
      int32_t value = lane < trials ? propose(trial + lane) : MISSING;
      bool keep = value != MISSING;
      if (!groups.replace) {
        keep &= (__match_any_sync(ALL_LANES, value) & lanes & lanesBelow()) == 0;
        if (seen) {
          keep = keep && remember(seen, groups.seenLen, value);
        } else {
          for (int j = 0; keep && j < kept; j++) keep = out[j] != value;
        }
      }
      unsigned keepers = __ballot_sync(ALL_LANES, keep) & lanes;
      if (keep) out[kept + __popc(keepers & lanesBelow())] = value;
      kept += __popc(keepers);
      trial += trials;
    }
    __syncwarp();
  }
};

// Calls body for each item with its group, a whole warp at a time.
template <class Body> __device__ inline void forEachGroup(const Groups &groups, int64_t items, int32_t *out, Body body) {
  int size = 1 << groups.groupBits, lane = laneIndex() & (size - 1);
  unsigned lanes = ALL_LANES >> (WARP - size) << (laneIndex() - lane);
  int32_t *seen = groups.seen ? groups.seen + threadIndex() / WARP * groups.seenLen : nullptr;
  for (int64_t warpStart = threadIndex() - laneIndex(); warpStart >> groups.groupBits < items; warpStart += gridThreads()) {
    int64_t i = (warpStart + laneIndex()) >> groups.groupBits;
    if (seen) {
      for (int64_t at = laneIndex(); at < groups.seenLen; at += WARP) seen[at] = 0;
      __syncwarp();
    }
    Group group{groups, size, lane, lanes, min(i, items - 1), i >= items, out + i * groups.k, seen, 0};
    body(group);
  }
}
