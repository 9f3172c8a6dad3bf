#include <type_traits>

#include "jagged.cuh"
#include "sanitize.h"
#include "scan.cuh"

struct Span {
  int64_t from, to;
};

// This block's share of n items.
__device__ inline Span shareOf(int64_t n) {
  int64_t each = (uint32_t(n) / gridDim.x / BLOCK_THREADS + 1) * BLOCK_THREADS, from = min(n, blockIdx.x * each);
  return {from, min(n, from + each)};
}

// One thread's faults in one array.
struct Tally {
  uint32_t bad = 0, first = UINT32_MAX;
  __device__ void add(int64_t at) { bad++, first = min(first, uint32_t(at)); }
  // Every thread of the warp must call it.
  __device__ void report(Faults &faults, int64_t &firstFromEnd, int64_t n) const {
    uint32_t all = __reduce_add_sync(ALL_LANES, bad), earliest = __reduce_min_sync(ALL_LANES, first);
    if (all == 0 || laneIndex() != 0) return;
    atomicAdd(atomic64(&faults.bad), all);
    atomicMax(atomic64(&firstFromEnd), n - earliest);
  }
};

// Calls visit(feature, span) for each feature's part of a span of the indices, with the
// whole block. Broken offsets give wrong features, but nothing outside the span.
template <class Visit> __device__ inline void forEachFeature(const Jagged &bags, Span span, Visit visit) {
  // Counting takes one round of reads, where a search would take several.
  int f = 0;
  for (int first = 0; first < bags.features; first += BLOCK_THREADS) {
    int mine = first + threadIdx.x;
    f += __syncthreads_count(mine < bags.features && featureStart(bags, mine + 1) <= span.from);
  }
  for (; f < bags.features && span.from < span.to; f++) {
    int64_t end = max(span.from, min(span.to, featureStart(bags, f + 1)));
    visit(f, Span{span.from, end});
    span.from = end;
  }
}

template <class T> __device__ inline Tally tallyIndices(const T *indices, Span span, int64_t rows) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr int PER_LOAD = sizeof(uint4) / sizeof(T), LOADS = 4;
  Unsigned limit = sizeof(T) == 8 ? rows : min(rows, int64_t(1) << 31);
  auto bad = [=](T index) { return Unsigned(Unsigned(index) + 1) > limit; };
  Tally tally;

  // The caller's array may start anywhere, so the ends are read one by one.
  int64_t body = min(span.to, span.from + int64_t(-reinterpret_cast<uintptr_t>(indices + span.from) % sizeof(uint4) / sizeof(T)));
  int loads = (span.to - body) / PER_LOAD;
  const uint4 *packed = reinterpret_cast<const uint4 *>(indices + body);
  for (int first = threadIdx.x; first < loads; first += LOADS * BLOCK_THREADS) {
    union {
      uint4 packed[LOADS];
      T each[LOADS * PER_LOAD];
    } values;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
      int at = first + i * BLOCK_THREADS;
      values.packed[i] = at < loads ? __ldg(packed + at) : uint4{~0u, ~0u, ~0u, ~0u};  // all MISSING
    }
    bool any = false;
#pragma unroll
    for (T index : values.each) any |= bad(index);
    if (!any) continue;
#pragma unroll
    for (int i = 0; i < LOADS * PER_LOAD; i++) {
      if (bad(values.each[i])) tally.add(body + int64_t(first + i / PER_LOAD * BLOCK_THREADS) * PER_LOAD + i % PER_LOAD);
    }
  }
  if (int64_t at = span.from + threadIdx.x; at < body && bad(indices[at])) tally.add(at);
  if (int64_t at = body + int64_t(loads) * PER_LOAD + threadIdx.x; at < span.to && bad(indices[at])) tally.add(at);
  return tally;
}

__device__ inline void findBadIndices(const FindFaults &a, Span share) {
  const Ints &indices = a.in.bags.indices;
  forEachFeature(a.in.bags, share, [&](int f, Span span) {
    int64_t rows = a.in.rules[f].rows;
    Tally tally = indices.wide ? tallyIndices(static_cast<const int64_t *>(indices.data), span, rows)
                               : tallyIndices(static_cast<const int32_t *>(indices.data), span, rows);
    tally.report(a.in.faults[f], a.firstFromEnd[f], used(indices.count));
  });
}

// There are fewer than 2^31 offsets and indices, so both counts fit any T.
template <class T> __device__ inline Tally tallyOffsets(const T *offsets, uint32_t count, T indices) {
  constexpr int LOADS = 4;
  Span share = shareOf(count);
  Tally tally;
  for (uint32_t first = share.from + threadIdx.x; first < share.to; first += LOADS * BLOCK_THREADS) {
    T offset[LOADS], before[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
      uint32_t at = min(first + i * BLOCK_THREADS, count - 1);
      offset[i] = offsets[at], before[i] = offsets[at - (at > 0)];
    }
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
      uint32_t at = first + i * BLOCK_THREADS;
      T lowest = at == count - 1 ? indices : 0, highest = at == 0 ? 0 : indices;
      if (at < share.to && (offset[i] < max(lowest, before[i]) || offset[i] > highest)) tally.add(at);
    }
  }
  return tally;
}

// One block does this alone. It is rare enough that saving clean bags a launch matters more.
__device__ inline void repairOffsets(const Ints &offsets, int64_t indices) {
  using BlockScan = cub::BlockScan<int, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage storage;
  int64_t count = used(offsets.count);
  int highest = 0;
  for (int64_t tile = 0; tile < count; tile += TILE) {
    int64_t first = tile + threadIdx.x * TILE_ITEMS;
    int values[TILE_ITEMS], tileHighest;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      values[i] = first + i < count ? max(int64_t(0), min(get(offsets, first + i), indices)) : 0;
    }
    BlockScan(storage).InclusiveScan(values, values, [](int x, int y) { return max(x, y); }, tileHighest);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      int64_t at = first + i;
      if (at < count) set(offsets, at, at == 0 ? 0 : at == count - 1 ? indices : max(highest, values[i]));
    }
    highest = max(highest, tileHighest);
    __syncthreads();
  }
}

// Whether all other blocks have finished, in which case what they wrote can be read with __ldcg.
__device__ inline bool finishesLast(uint32_t *blocksDone) {
  __threadfence();
  __syncthreads();
  bool last = __syncthreads_or(threadIdx.x == 0 && atomicAdd(blocksDone, 1) == gridDim.x - 1);
  if (last) __threadfence();
  return last;
}

// Describes the first fault of each feature, and decides what the later kernels do.
__device__ inline void judge(const FindFaults &a) {
  const Jagged &bags = a.in.bags;
  bool stop = false, replace = false, drop = false;
  for (int f = threadIdx.x; f < bags.features; f += BLOCK_THREADS) {
    int64_t fromEnd = __ldcg(a.firstFromEnd + f);
    if (fromEnd == 0) continue;
    int64_t at = used(bags.indices.count) - fromEnd, policy = a.in.rules[f].policy;
    int64_t bag = firstWhere(bags.starts[f] + 1, bags.starts[f + 1], [&](int64_t b) { return get(bags.offsets, b) > at; }) - 1;
    Faults &faults = a.in.faults[f];
    faults.bag = bag - bags.starts[f];
    faults.position = at - get(bags.offsets, bag);
    faults.value = get(bags.indices, at);
    stop |= policy == POLICY_REFUSE, drop |= policy == POLICY_DROP;
    replace |= policy != POLICY_REFUSE && policy != POLICY_DROP;
  }
  stop = __syncthreads_or(stop), replace = __syncthreads_or(replace), drop = __syncthreads_or(drop);
  if (threadIdx.x == 0) *a.stop = stop, a.in.verdict->replace = replace && !stop, a.in.verdict->drop = drop && !stop;
}

KERNEL(FindFaults) {
  const Jagged &bags = a.in.bags;
  int64_t indices = used(bags.indices.count), offsets = used(bags.offsets.count);
  Faults &offsetFaults = a.in.faults[bags.features];
  Tally tally = bags.offsets.wide ? tallyOffsets<int64_t>(static_cast<const int64_t *>(bags.offsets.data), offsets, indices)
                                  : tallyOffsets<int32_t>(static_cast<const int32_t *>(bags.offsets.data), offsets, indices);
  tally.report(offsetFaults, a.firstFromEnd[bags.features], offsets);
  findBadIndices(a, shareOf(indices));
  if (!finishesLast(&a.in.verdict->blocksDone)) return;

  if (int64_t fromEnd = __ldcg(a.firstFromEnd + bags.features)) {
    // What was found among the indices rests on broken offsets.
    for (int f = threadIdx.x; f < bags.features; f += BLOCK_THREADS) a.in.faults[f].bad = a.firstFromEnd[f] = 0;
    if (threadIdx.x == 0) {
      offsetFaults.bag = offsets - fromEnd, offsetFaults.value = get(bags.offsets, offsets - fromEnd);
      *a.stop = !a.repairOffsets;
    }
    if (!a.repairOffsets) return;
    __threadfence();
    __syncthreads();
    repairOffsets(bags.offsets, indices);
    findBadIndices(a, {0, indices});
    __threadfence();
    __syncthreads();
  }
  judge(a);
}

KERNEL(ReplaceFaults) {
  if (!a.in.verdict->replace) return;
  const Jagged &bags = a.in.bags;
  forEachFeature(bags, shareOf(used(bags.indices.count)), [&](int f, Span span) {
    const Rule &rule = a.in.rules[f];
    if (a.in.faults[f].bad == 0 || rule.policy == POLICY_DROP) return;
    int64_t rows = rule.rows;
    for (int64_t at = span.from + threadIdx.x; at < span.to; at += BLOCK_THREADS) {
      if (int64_t index = get(bags.indices, at); isBad(rows, index)) set(bags.indices, at, replacement(rule, index));
    }
  });
}

KERNEL(ListKept) {
  if (!a.in.verdict->drop) return;
  const Jagged &bags = a.in.bags;
  int64_t n = used(bags.indices.count);
  for (int tile; (tile = takeTile(a.scan.words)) < tilesFor(n); __syncthreads()) {
    int64_t indices[TILE_ITEMS];
    bool keep[TILE_ITEMS];
    int f = featureAt(bags, min(tileItem(tile, 0), n - 1));
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      int64_t at = tileItem(tile, i);
      if (!(keep[i] = at < n)) continue;
      while (featureStart(bags, f + 1) <= at) f++;
      indices[i] = get(bags.indices, at);
      keep[i] = a.in.rules[f].policy != POLICY_DROP || !isBad(a.in.rules[f].rows, indices[i]);
    }
    int place[TILE_ITEMS];
    int64_t kept = placeKept(a.scan, tile, keep, place);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      int64_t at = tileItem(tile, i);
      if (at < n) a.kept.before[at] = place[i];
      if (keep[i]) a.kept.indices[place[i]] = indices[i];
      if (keep[i] && bags.weights) a.kept.weights[place[i]] = bags.weights[at];
    }
    if (endsScan(tile, n)) a.in.verdict->kept = a.kept.before[n] = kept;
  }
}

KERNEL(CopyKept) {
  if (!a.in.verdict->drop) return;
  const Jagged &bags = a.in.bags;
  int64_t kept = a.in.verdict->kept;
  for (int64_t at = threadIndex(); at < kept; at += gridThreads()) {
    set(bags.indices, at, a.kept.indices[at]);
    if (bags.weights) bags.weights[at] = a.kept.weights[at];
  }
  for (int64_t bag = threadIndex(); bag < used(bags.offsets.count); bag += gridThreads()) {
    set(bags.offsets, bag, a.kept.before[get(bags.offsets, bag)]);
  }
  if (threadIndex() == 0 && bags.indices.count.cell) *bags.indices.count.cell = kept;
}
