#include "distinct.h"
#include "rng.cuh"
#include "scan.cuh"

__device__ inline uint64_t keyAt(const PairKeys &in, int64_t i) {
  int32_t u = in.pairs.src[i], v = in.pairs.dst[i];
  return in.unordered ? uint64_t(min(u, v)) << in.targetBits | max(u, v) : uint64_t(u) << in.targetBits | v;
}

struct Probe {
  uint64_t hash, pattern;
  __device__ explicit Probe(uint64_t key) : hash(mix(key)) {
    pattern = 1ull << (hash & 63) | 1ull << (hash >> 6 & 63) | 1ull << (hash >> 12 & 63) | 1ull << (hash >> 18 & 63);
  }
  __device__ uint64_t *wordIn(const Bloom &bloom) const { return bloom.words + __umulhi(hash >> 32, bloom.len); }
  __device__ bool matches(uint64_t word) const { return (pattern & ~word) == 0; }
};

KERNEL(ScreenPairs) {
  if (threadIndex() >= used(a.in.pairs.count)) return;
  Probe probe(keyAt(a.in, threadIndex()));
  if (probe.matches(atomicOr(atomic64(probe.wordIn(a.seen)), probe.pattern))) {
    atomicOr(atomic64(probe.wordIn(a.again)), probe.pattern);
  }
}

KERNEL(CollectSuspects) {
  int64_t n = used(a.in.pairs.count);
  if (blockIdx.x >= tilesFor(n)) return;
  int tile = takeTile(a.scan.words);
  uint64_t keys[TILE_ITEMS];
  bool suspect[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) keys[i] = keyAt(a.in, min(tileItem(tile, i), n - 1));
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    Probe probe(keys[i]);
    suspect[i] = probe.matches(__ldg(probe.wordIn(a.again))) & (tileItem(tile, i) < n);
  }
  int place[TILE_ITEMS];
  int64_t total = placeKept(a.scan, tile, suspect, place);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    if (suspect[i]) {
      a.suspects.keys[place[i]] = keys[i];
      a.suspects.positions[place[i]] = tileItem(tile, i);
    }
  }
  if (endsScan(tile, n)) *a.suspectCount = total;
}

KERNEL(MarkRepeats) {
  for (int64_t i = threadIndex() + 1, n = used(a.count); i < n; i += gridThreads()) {
    if (a.sorted.keys[i] == a.sorted.keys[i - 1]) {
      int32_t position = a.sorted.positions[i];
      atomicOr(a.repeats + position / 32, 1u << position % 32);
    }
  }
}

KERNEL(DropRepeats) {
  int64_t n = used(a.in.count), room = a.out.count.capacity;
  if (blockIdx.x >= tilesFor(n)) return;
  int tile = takeTile(a.scan.words);
  int32_t src[TILE_ITEMS], dst[TILE_ITEMS];
  bool keep[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    int64_t at = min(tileItem(tile, i), n - 1);
    src[i] = a.in.src[at];
    dst[i] = a.in.dst[at];
    keep[i] = !(a.repeats[at / 32] >> at % 32 & 1) & (tileItem(tile, i) < n);
  }
  int place[TILE_ITEMS];
  int64_t total = placeKept(a.scan, tile, keep, place);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    if (keep[i] && place[i] < room) {
      a.out.src[place[i]] = src[i];
      a.out.dst[place[i]] = dst[i];
    }
  }
  if (endsScan(tile, n)) *a.out.count.cell = min(total, room);
}
