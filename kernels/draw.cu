#include "space.cuh"

__device__ inline void putPair(const Pairs &out, int64_t i, int32_t u, int32_t v, bool reversed) {
  out.src[i] = reversed ? v : u;
  out.dst[i] = reversed ? u : v;
}

// Sets the count of out to n, and returns whether this thread has one of those pairs.
__device__ inline bool makesPair(const Pairs &out, int64_t n) {
  if (threadIndex() == 0) *out.count.cell = n;
  return threadIndex() < n;
}

KERNEL(PickEdges) {
  Step step = *a.step;
  if (!makesPair(a.out, step.count)) return;
  uint64_t edge = permuted(Key(a.orderBase, step.epoch).item(0), a.edges, step.first + threadIndex());
  bool reversed = a.flip && (Key(a.directionBase, step.epoch).item(edge).bits(0) & 1);
  putPair(a.out, threadIndex(), a.src[edge], a.dst[edge], reversed);
}

// Some adjacent lanes of a warp that work on one source.
struct Group {
  int size, lane;
  unsigned lanes;
  __device__ explicit Group(int bits)
      : size(1 << bits), lane(laneIndex() & (size - 1)), lanes(ALL_LANES >> (WARP - size) << (laneIndex() - lane)) {}
};

__device__ inline void drawByRank(const DrawTargets &a, Group group, const Row &row, Stream stream, int32_t *out) {
  RankedRow ranked(row);
  int missing = 0;
  for (int j = group.lane; j < a.k; j += group.size) {
    int64_t rank = rankOf(j, ranked.allowed(), a.replace, stream, stream.bits(j));
    out[j] = rank == MISSING ? MISSING : ranked.nthTarget(rank);
    missing += rank == MISSING;
  }
  if (missing) atomicAdd(atomic64(a.missing), missing);
}

// Adds a value to an open-addressed set of value+1, and returns whether it was new.
__device__ inline bool insert(int32_t *set, int64_t len, int32_t value) {
  for (int64_t at = mix(value) & (len - 1);; at = (at + 1) & (len - 1)) {
    int32_t found = atomicCAS(set + at, 0, value + 1);
    if (found == 0 || found == value + 1) return found == 0;
  }
}

// The whole warp calls this, and groups with nothing to draw pass a wanted of 0. In
// each round a group makes as many trials as it lacks negatives, so it keeps exactly
// those that making them one at a time would.
__device__ inline void drawByRejection(const DrawTargets &a, Group group, const Row &row, Stream stream, int wanted, int32_t *out) {
  int32_t *seen = nullptr;
  if (a.seen && wanted > 0) {
    seen = a.seen + threadIndex() / WARP * a.seenLen;
    for (int64_t i = laneIndex(); i < a.seenLen; i += WARP) seen[i] = 0;
  }
  int kept = 0;
  for (uint64_t trial = 0; __any_sync(ALL_LANES, kept < wanted);) {
    __syncwarp();  // what other lanes wrote to out and seen
    int trials = min(wanted - kept, group.size);
    int32_t target = MISSING;
    if (group.lane < trials) {
      int32_t slot = stream.below(trial + group.lane, row.width);
      if (!row.bars(slot)) target = row.target(slot);
    }
    bool keep = target != MISSING;
    if (!a.replace) {
      keep &= (__match_any_sync(ALL_LANES, target) & group.lanes & lanesBelow()) == 0;
      if (seen) {
        keep = keep && insert(seen, a.seenLen, target);
      } else {
        for (int j = 0; keep && j < kept; j++) keep = out[j] != target;
      }
    }
    unsigned keepers = __ballot_sync(ALL_LANES, keep) & group.lanes;
    if (keep) out[kept + __popc(keepers & lanesBelow())] = target;
    kept += __popc(keepers);
    trial += trials;
  }
  __syncwarp();
}

KERNEL(DrawTargets) {
  int64_t sources = used(a.sourceCount);
  if (threadIndex() == 0) *a.outCount = sources * a.k;
  Key key(a.drawBase, a.step->number);
  Group group(a.groupBits);
  for (int64_t warpStart = threadIndex() - laneIndex(); warpStart >> a.groupBits < sources; warpStart += gridThreads()) {
    int64_t i = (warpStart + laneIndex()) >> a.groupBits;
    bool spare = i >= sources;
    Row row(a.space, a.sources[spare ? sources - 1 : i]);
    Stream stream = key.item(i);
    int32_t *out = a.out + i * a.k;
    bool crowded = row.crowded(a.k);
    if (!spare && crowded) drawByRank(a, group, row, stream, out);
    drawByRejection(a, group, row, stream, spare || crowded ? 0 : a.k, out);
  }
}

KERNEL(DrawPairs) {
  int64_t step = a.step->number;
  if (!makesPair(a.out, step < 0 ? 0 : a.out.count.capacity)) return;
  Stream stream = Key(a.drawBase, step).item(threadIndex());
  uint64_t targetDraws = uint64_t(a.space.targets) + (a.unordered && !a.space.barSelf);
  for (uint64_t trial = 0;; trial += 2) {
    int32_t u = stream.below(trial, a.space.sources), v = stream.below(trial + 1, targetDraws);
    if (v == a.space.targets) v = u;
    if (!Row(a.space, u).bars(v)) return putPair(a.out, threadIndex(), u, v, false);
  }
}

KERNEL(RankPairs) {
  int64_t step = a.step->number, i = threadIndex();
  if (!makesPair(a.out, step < 0 ? 0 : a.out.count.capacity)) return;
  Stream stream = Key(a.drawBase, step).item(i);
  int64_t rank = rankOf(i, a.total, a.replace, Key(a.orderBase, step).item(0), stream.bits(0));
  if (rank == MISSING) {
    atomicAdd(atomic64(a.missing), 1);
    return putPair(a.out, i, MISSING, MISSING, false);
  }
  Row row(a.space, rangeOf(a.before, 0, a.space.sources, rank));
  RankedRow ranked(row);
  int32_t target = ranked.nthTarget(ranked.allowed() - (a.before[row.source + 1] - rank));
  putPair(a.out, i, row.source, target, a.unordered && (stream.bits(1) & 1));
}
