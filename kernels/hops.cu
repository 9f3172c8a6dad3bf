#include "hops.h"
#include "rng.cuh"
#include "scan.cuh"

KERNEL(MatchEntries) {
  int64_t i = threadIndex();
  if (i >= used(a.wanted.count)) return;
  int32_t neighbor = a.wanted.dst[i];
  int64_t first = a.offsets[a.wanted.src[i]], end = a.offsets[a.wanted.src[i] + 1];
  auto entryAt = [&](int64_t place) { return a.byNeighbor ? first + a.byNeighbor[place] : place; };
  int64_t place = firstWhere(first, end, [&](int64_t at) { return a.neighbors[entryAt(at)] >= neighbor; });
  for (; place < end && a.neighbors[entryAt(place)] == neighbor; place++) {
    if (a.wantedRelations && a.relations[entryAt(place)] != a.wantedRelations[i]) continue;
    int64_t at = atomicAdd(atomic64(a.needed), 1);
    if (at >= a.outCount.capacity) continue;
    a.out.keys[at] = entryAt(place);
    a.out.positions[at] = 0;
    atomicAdd(atomic64(a.outCount.cell), 1);
  }
}

KERNEL(KeepDistinctEntries) {
  compact(
      a.scan, *a.needed <= a.outCount.capacity ? *a.needed : 0, a.outCount.cell,
      [&](int64_t at) { return at == 0 || a.sorted[at] != a.sorted[at - 1]; }, [&](int64_t at, int place) { a.out[place] = a.sorted[at]; });
}

__device__ inline RowSpan measure(const MeasureRows &a, int64_t i) {
  int32_t row = a.rows[i];
  RowSpan span{a.offsets[row]};
  span.length = a.offsets[row + 1] - span.first;
  if (a.times) {
    double limit = a.limits[a.measured.trees[i]];
    span.length = firstWhere(0, span.length, [&](int32_t j) { return a.times[span.first + j] >= limit; });
  }
  const int64_t *excluded = a.measured.excluded;
  int32_t allExcluded = used(a.excludedCount);
  span.firstExcluded = firstWhere(0, allExcluded, [&](int32_t j) { return excluded[j] >= span.first; });
  int32_t mostExcluded = min(allExcluded - span.firstExcluded, span.length);
  span.excluded = firstWhere(0, mostExcluded, [&](int32_t j) { return excluded[span.firstExcluded + j] >= span.first + span.length; });
  int32_t candidates = span.length - span.excluded;
  int32_t fanout = a.fanouts && candidates > 0 ? a.fanouts[a.relations[span.first]] : a.fanout;
  span.results = candidates <= (a.measured.replace ? 0 : fanout) ? ALL_NEIGHBORS : fanout;
  return span;
}

KERNEL(MeasureRows) {
  const MeasuredRows &m = a.measured;
  int64_t rows = used(m.count);
  if (int64_t(blockIdx.x) * BLOCK_THREADS >= rows) return;
  int tile = takeTile(a.scan.words);
  int64_t i = int64_t(tile) * BLOCK_THREADS + threadIdx.x, results = 0;
  if (i < rows) {
    RowSpan span = m.spans[i] = measure(a, i);
    results = span.results == ALL_NEIGHBORS ? span.length - span.excluded : span.results;
  }
  int64_t start = sumBefore(a.scan, tile, results), end = start + results;
  if (i >= rows) return;
  m.starts[i] = start;
  for (int64_t block = (start + BLOCK_THREADS - 1) / BLOCK_THREADS; block * BLOCK_THREADS < min(end, m.out.count.capacity); block++) {
    m.blockRows[block] = i;
  }
  if (i < rows - 1) return;
  *a.needed = end;
  if (end <= m.out.count.capacity) *m.out.count.cell = end;
}

// Returns result j of Floyd's method without the results before it. A rank is among those if an
// earlier trial drew it, or if it is the spare rank of an earlier result that needed one.
__device__ inline int32_t floydRank(Stream stream, int32_t candidates, int k, int j) {
  int32_t firstSpare = candidates - k;
  auto trial = [&](int i) { return int32_t(stream.below(i, firstSpare + i + 1)); };
  int32_t own = trial(j);
  for (int32_t at = j, rank = own;; at = rank - firstSpare, rank = trial(at)) {
    for (int i = 0; i < at; i++) {
      if (trial(i) == rank) return firstSpare + j;
    }
    if (rank < firstSpare || rank - firstSpare == at) return own;
  }
}

__device__ inline int64_t drawEvenly(const MeasuredRows &m, const RowSpan &span, Stream stream, int j) {
  int32_t candidates = span.length - span.excluded;
  int64_t entry = span.first;
  if (span.results == ALL_NEIGHBORS) {
    entry += j;
  } else if (m.replace) {
    entry += stream.below(j, candidates);
  } else {
    entry += span.results <= MAX_FLOYD ? floydRank(stream, candidates, span.results, j) : permuted(stream, candidates, j);
  }
  return entry + firstWhere(0, span.excluded, [&](int32_t i) { return m.excluded[span.firstExcluded + i] - i > entry; });
}

// internal/cpu's weightedRow.
struct WeightedRow {
  const RowSpan &span;
  const int64_t *running, *excluded;

  __device__ int64_t start(int64_t entry) const { return entry > span.first ? running[entry - 1] : 0; }
  __device__ int64_t weight(int64_t entry) const { return running[entry] - start(entry); }

  __device__ int64_t total() const {
    int64_t sum = running[span.first + span.length - 1];
    for (int i = 0; i < span.excluded; i++) sum -= weight(excluded[i]);
    return sum;
  }

  __device__ int64_t covering(int64_t point, const int64_t *taken, int takenLen) const {
    for (int e = 0, t = 0; e < span.excluded || t < takenLen;) {
      int64_t gone = t == takenLen || (e < span.excluded && excluded[e] < taken[t]) ? excluded[e++] : taken[t++];
      if (start(gone) > point) break;
      point += weight(gone);
    }
    return firstWhere(span.first, span.first + span.length, [&](int64_t entry) { return running[entry] > point; });
  }

  __device__ void drawDistinct(Stream stream, int64_t *entries) const {
    int64_t left = total();
    for (int j = 0; j < span.results; j++) {
      int64_t entry = covering(stream.below(j, left), entries, j);
      int at = j;
      for (; at > 0 && entries[at - 1] > entry; at--) entries[at] = entries[at - 1];
      entries[at] = entry;
      left -= weight(entry);
    }
  }
};

__device__ inline void drawResult(const DrawEntries &a, Key key, int64_t at, int64_t results) {
  const MeasuredRows &m = a.measured;
  int32_t block = at / BLOCK_THREADS;
  int32_t endRow = (block + 1ll) * BLOCK_THREADS < results ? m.blockRows[block + 1] + 1 : used(m.count);
  int32_t row = firstWhere(m.blockRows[block] + 1, endRow, [&](int32_t later) { return m.starts[later] > at; }) - 1;
  RowSpan span = m.spans[row];
  int j = at - m.starts[row];
  Stream stream = key.item(a.lane << 32 | row);
  auto put = [&](int64_t place, int64_t entry) {
    a.outEntries[place] = entry;
    m.out.dst[place] = a.neighbors ? a.neighbors[entry] : entry;
  };

  m.out.src[at] = a.owners ? a.owners[row] : (a.firstOwner ? *a.firstOwner : 0) + row;
  if (m.trees) a.outTrees[at] = m.trees[row];
  if (!a.weights || span.results == ALL_NEIGHBORS) return put(at, drawEvenly(m, span, stream, j));
  WeightedRow weighted{span, a.weights, m.excluded + span.firstExcluded};
  if (m.replace) return put(at, weighted.covering(stream.below(j, weighted.total()), nullptr, 0));
  if (j > 0) return;  // each draw depends on those before it
  weighted.drawDistinct(stream, a.outEntries + at);
  for (int i = 0; i < span.results; i++) put(at + i, a.outEntries[at + i]);
}

KERNEL(DrawEntries) {
  Key key(a.drawBase, a.step->number);
  int64_t results = used(a.measured.out.count);
  for (int64_t at = threadIndex(); at < results; at += gridThreads()) drawResult(a, key, at, results);
}
