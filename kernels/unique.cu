#include "scan.cuh"
#include "unique.h"

// One place among all the parts' capacities.
struct Place {
  const Part *part;
  int64_t at;
  __device__ Place(const Parts &in, int64_t place) {
    part = in.parts + firstWhere(1, in.len, [&](int p) { return in.parts[p].first > place; }) - 1;
    at = place - part->first;
  }
  __device__ bool inUse() const { return at < used(part->count); }
  __device__ int32_t id() const { return part->ids[at]; }
  __device__ uint64_t tree() const { return part->trees ? part->trees[at] : part->perTree ? at / part->perTree : 0; }
  __device__ void setPosition(int32_t position) const { part->positions[at] = position; }
};

KERNEL(MarkIDs) {
  forEachUsed(a.in.parts, a.in.len, [&](const Part &part, int64_t at, int64_t) {
    int32_t id = part.ids[at];
    if (id == MISSING) return;
    // All the atomics of a repeated id would queue up at one word.
    if (a.mostlyRepeats && (__ldcg(a.present + id / 32) >> id % 32 & 1)) return;
    atomicOr(a.present + id / 32, 1u << id % 32);
  });
}

KERNEL(RankWords) {
  static_assert(WORDS_PER_THREAD == 4);
  int tile = takeTile(a.scan.words);
  int64_t at = int64_t(tile) * BLOCK_THREADS + threadIdx.x;
  uint4 words = reinterpret_cast<const uint4 *>(a.present)[at];
  uint32_t first = __popc(words.x), second = first + __popc(words.y), third = second + __popc(words.z);
  uint32_t all = third + __popc(words.w), before = sumBefore(a.scan, tile, all);
  uint4 *ranked = reinterpret_cast<uint4 *>(a.ranked) + 2 * at;
  // Nothing looks up a word without ids.
  if (second > 0) ranked[0] = {words.x, before, words.y, before + first};
  if (all > second) ranked[1] = {words.z, before + second, words.w, before + third};
  if (at == gridThreads() - 1) *a.nodeCount = before + all;
}

KERNEL(LookUpIDs) {
  forEachUsed(a.in.parts, a.in.len, [&](const Part &part, int64_t at, int64_t) {
    int32_t id = part.ids[at], position = MISSING;
    if (id != MISSING) {
      uint2 word = __ldg(reinterpret_cast<const uint2 *>(a.ranked) + id / 32);
      position = word.y + __popc(word.x & ((1u << id % 32) - 1));
      a.nodes[position] = id;  // every copy of the id writes the same value
    }
    part.positions[at] = position;
  });
}

KERNEL(ListIDs) {
  int64_t i = threadIndex();
  if (i >= a.in.capacity) return;
  Place place(a.in, i);
  int32_t id = place.inUse() ? place.id() : MISSING;
  if (id == MISSING && place.inUse()) place.setPosition(MISSING);
  a.out.keys[i] = id == MISSING ? a.limit : place.tree() << a.idBits | id;
  a.out.positions[i] = i;
}

KERNEL(NumberRuns) {
  int64_t n = a.in.capacity;
  int tile = takeTile(a.scan.words);
  uint64_t keys[TILE_ITEMS];
  bool startsRun[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    int64_t at = tileItem(tile, i);
    keys[i] = at < n ? a.sorted.keys[at] : a.limit;
    startsRun[i] = keys[i] != a.limit && (at == 0 || keys[i] != a.sorted.keys[at - 1]);
  }
  int runsBefore[TILE_ITEMS];
  int64_t runs = placeKept(a.scan, tile, startsRun, runsBefore);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    if (keys[i] == a.limit) continue;
    int32_t position = runsBefore[i] + startsRun[i] - 1;
    if (startsRun[i]) a.nodes[position] = keys[i] & ((1ull << a.idBits) - 1);
    if (startsRun[i] && a.nodeTrees) a.nodeTrees[position] = keys[i] >> a.idBits;
    Place(a.in, a.sorted.positions[tileItem(tile, i)]).setPosition(position);
  }
  if (endsScan(tile, n)) *a.nodeCount = runs;
}

KERNEL(NumberKnown) {
  int64_t known = forEachUsed(a.known.parts, a.known.len,
                              [&](const Part &part, int64_t at, int64_t before) { a.numbers[part.ids[at]] = before + at + 1; });
  if (threadIndex() == 0) *a.first = known;
}

KERNEL(NumberFresh) {
  compact(
      a.scan, used(a.count), a.freshCount, [&](int64_t at) { return a.numbers[at] == 0; },
      [&](int64_t at, int place) {
        a.numbers[at] = *a.first + place + 1;
        a.fresh[place] = a.nodes[at];
        if (a.trees) a.freshTrees[place] = a.trees[at];
      });
}

KERNEL(Renumber) {
  forEachUsed(a.in.parts, a.in.len, [&](const Part &part, int64_t at, int64_t) { part.positions[at] = a.numbers[part.ids[at]] - 1; });
}
