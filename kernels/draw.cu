#include "groups.cuh"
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
  if (a.numbers) a.numbers[threadIndex()] = edge;
}

KERNEL(PickRows) {
  int64_t i = threadIndex();
  if (i >= used(a.edges.count)) return;
  int64_t edge = a.numbers[i];
  int side = a.eitherSide ? Key(a.sideBase, a.step->number).item(i / a.chunk).bits(0) & 1 : a.side;
  int reversed = a.flip ? Key(a.directionBase, a.step->epoch).item(edge).bits(0) & 1 : 0;
  a.rows[i] = a.triples[edge].rows[side ^ reversed];
  a.relations[i] = a.triples[edge].relation;
  a.replaced[i] = side ? a.edges.src[i] : a.edges.dst[i];
  a.sides[i] = side;
}

__device__ inline void drawByRank(const DrawTargets &a, const Group &group, const Row &row, Stream stream) {
  RankedRow ranked(row);
  int missing = 0;
  for (int j = group.lane; j < a.groups.k; j += group.size) {
    int64_t rank = rankOf(j, ranked.allowed(), a.groups.replace, stream, stream.bits(j));
    group.out[j] = rank == MISSING ? MISSING : ranked.nthTarget(rank);
    missing += rank == MISSING;
  }
  if (missing) atomicAdd(atomic64(a.missing), missing);
}

KERNEL(DrawTargets) {
  int64_t sources = used(a.sourceCount);
  if (threadIndex() == 0) *a.outCount = sources * a.groups.k;
  Key key(a.drawBase, a.step->number);
  forEachGroup(a.groups, sources, a.out, [&](Group &group) {
    Row row(a.space, a.sources[group.item]);
    Stream stream = key.item(group.item);
    bool crowded = row.crowded(a.groups.k);
    if (!group.spare && crowded) drawByRank(a, group, row, stream);
    group.drawByRejection(group.spare || crowded ? 0 : a.groups.k, UINT64_MAX, [&](uint64_t trial) {
      int32_t slot = stream.below(trial, row.width);
      return row.bars(slot) ? MISSING : row.target(slot);
    });
  });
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
