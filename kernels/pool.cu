// Lanes split a bag by columns and never by rows, so each column's terms meet in one
// thread, in the order that op.Pool promises.
#include <cuda_fp16.h>

#include "jagged.cuh"
#include "pool.h"

#ifndef RESIDENT_BLOCKS
#define RESIDENT_BLOCKS 4
#endif

template <class T, int N> struct alignas(sizeof(T) * N) Packed {
  T each[N];
};

// N columns of a row as they are stored. All zero bits stand for zeros.
template <int STORAGE, int N> struct Columns {
  Packed<uint16_t, N> bits;
  __device__ void load(const char *row, int column, int) { bits = *reinterpret_cast<const decltype(bits) *>(row + 2 * column); }
  __device__ float operator[](int i) const {
    return STORAGE == STORAGE_FLOAT16 ? __half2float(__ushort_as_half(bits.each[i])) : __uint_as_float(uint32_t(bits.each[i]) << 16);
  }
};

template <int N> struct Columns<STORAGE_FLOAT32, N> {
  Packed<float, N> values;
  __device__ void load(const char *row, int column, int) { values = *reinterpret_cast<const decltype(values) *>(row + 4 * column); }
  __device__ float operator[](int i) const { return values.each[i]; }
};

template <int N> struct Columns<STORAGE_INT8, N> {
  Packed<uint8_t, N> levels;
  float scale, bias;
  __device__ static float floatAt(const char *at) {
    if (N == WIDE_COLUMNS) return *reinterpret_cast<const float *>(at);
    const uint8_t *bytes = reinterpret_cast<const uint8_t *>(at);
    return __uint_as_float(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | uint32_t(bytes[3]) << 24);
  }
  __device__ void load(const char *row, int column, int width) {
    levels = *reinterpret_cast<const decltype(levels) *>(row + column);
    scale = floatAt(row + width), bias = floatAt(row + width + 4);
  }
  __device__ float operator[](int i) const { return levels.each[i] * scale + bias; }
};

__device__ inline float identity(bool isMax) { return isMax ? -INFINITY : 0; }

__device__ inline float combine(bool isMax, float soFar, float term) {
  if (isMax) return term > soFar || term != term ? term : soFar;
  return soFar + term;
}

__device__ inline float finish(int pooling, float value, int terms) {
  if (terms == 0) return 0;
  if (pooling == POOLING_MEAN) value /= float(terms);
  return value != value ? __int_as_float(POOLED_NAN) : value;
}

// Pools one bag with each group of a warp's lanes. Every lane of the warp must take part.
template <int STORAGE, int N, bool MAX> struct Pooler {
  // What stands in place of a row's offset in the table when there is none to read.
  static constexpr int64_t SKIPPED = -1, ZEROS = -2;
  const Jagged &bags;
  const PoolFeature &feature;
  int lanes;

  // Adds the rows that ROWS lanes of the group hold, with all their reads in flight at once.
  template <int ROWS> __device__ void add(float (&sums)[N], int64_t offset, float weight, int firstLane, int column) const {
    Columns<STORAGE, N> columns[ROWS] = {};
    bool skipped[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      int64_t theirs = __shfl_sync(ALL_LANES, offset, firstLane + i, lanes);
      skipped[i] = theirs == SKIPPED;
      if (theirs >= 0 && column < feature.width) columns[i].load(feature.vectors + theirs, column, feature.width);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      float theirs = MAX ? 1 : __shfl_sync(ALL_LANES, weight, firstLane + i, lanes);
      // A sum that starts at 0 is never -0, so adding a skipped row's zeros changes nothing.
      if (MAX && skipped[i]) continue;
#pragma unroll
      for (int c = 0; c < N; c++) sums[c] = combine(MAX, sums[c], MAX ? columns[i][c] : theirs * columns[i][c]);
    }
  }

  // Each lane finds the row of one of the next positions, and the group then reads them all.
  __device__ int addNext(float (&sums)[N], int from, int count, int column) const {
    int lane = threadIdx.x & (lanes - 1);
    int64_t offset = SKIPPED;
    float weight = 1;
    if (lane < count) {
      int64_t row = rowOf(feature.rule, get(bags.indices, from + lane));
      if (row != MISSING) {
        offset = row < feature.storedRows ? row * feature.rowBytes : ZEROS;
        if (bags.weights && feature.pooling == POOLING_SUM) weight = bags.weights[from + lane];
      }
    }
    int most = min(lanes, __reduce_max_sync(ALL_LANES, count)), done = 0;
#pragma unroll 1
    for (; done + 1 < most; done += ROWS_IN_FLIGHT) add<ROWS_IN_FLIGHT>(sums, offset, weight, done, column);
    if (done < most) add<1>(sums, offset, weight, done, column);
    return __popc(__ballot_sync(ALL_LANES, offset != SKIPPED) >> (laneIndex() - lane) << (WARP - lanes));
  }

  // Pools count positions into out, unless that is null, and returns the number of terms.
  // Only a whole bag is finished.
  __device__ int pool(float *out, int from, int count, bool whole) const {
    int terms, most = __reduce_max_sync(ALL_LANES, count);
#pragma unroll 1
    for (int strip = 0; strip < feature.width; strip += lanes * N) {
      int column = strip + (threadIdx.x & (lanes - 1)) * N;
      Packed<float, N> total;
      float sums[N];
      for (int c = 0; c < N; c++) total.each[c] = sums[c] = identity(MAX);
      terms = 0;
#pragma unroll 1
      for (uint32_t done = 0; done < most; done += lanes) {
        terms += addNext(sums, from + done, count - done, column);
        if ((done + lanes) % POOL_CHUNK != 0 && done + lanes < most) continue;
        for (int c = 0; c < N; c++) total.each[c] = combine(MAX, total.each[c], sums[c]), sums[c] = identity(MAX);
      }
      if (!out || column >= feature.width) continue;
      if (whole) {
        for (float &value : total.each) value = finish(MAX ? POOLING_MAX : feature.pooling, value, terms);
      }
      if (reinterpret_cast<uintptr_t>(out) % sizeof(total) == 0) {
        *reinterpret_cast<decltype(total) *>(out + column) = total;
      } else {
        for (int c = 0; c < N; c++) out[column + c] = total.each[c];
      }
    }
    return terms;
  }
};

template <int STORAGE, class Use>
__device__ inline void withStorage(const Jagged &bags, const PoolFeature &feature, int lanes, Use use) {
  bool isMax = feature.pooling == POOLING_MAX;
  if (feature.wide) {
    isMax ? use(Pooler<STORAGE, WIDE_COLUMNS, true>{bags, feature, lanes}) : use(Pooler<STORAGE, WIDE_COLUMNS, false>{bags, feature, lanes});
  } else {
    isMax ? use(Pooler<STORAGE, 1, true>{bags, feature, lanes}) : use(Pooler<STORAGE, 1, false>{bags, feature, lanes});
  }
}

// Calls use with the Pooler that suits the feature.
template <class Use> __device__ inline void withPooler(const Jagged &bags, const PoolFeature &feature, int lanes, Use use) {
  switch (feature.storage) {
    case STORAGE_FLOAT32: return withStorage<STORAGE_FLOAT32>(bags, feature, lanes, use);
    case STORAGE_FLOAT16: return withStorage<STORAGE_FLOAT16>(bags, feature, lanes, use);
    case STORAGE_BFLOAT16: return withStorage<STORAGE_BFLOAT16>(bags, feature, lanes, use);
    default: return withStorage<STORAGE_INT8>(bags, feature, lanes, use);
  }
}

// Where a bag goes in the lists depends on timing, but what is computed for it does not.
__device__ inline void setAside(const Pooling &in, int f, int bag, int from, int to) {
  int chunks = (to - from - 1) / POOL_CHUNK + 1, firstChunk = atomicAdd(in.counts + 1, chunks);
  in.longBags[atomicAdd(in.counts, 1)] = {f, bag, firstChunk, chunks};
#pragma unroll 1
  for (int i = 0; i < chunks; i++) {
    int start = from + i * POOL_CHUNK;
    in.chunks[firstChunk + i] = {f, start, start + min(to - start, POOL_CHUNK), 0};
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS) runPoolBags(const __grid_constant__ PoolBags a) {
  const Jagged &bags = a.in.bags;
  int f = a.firstFeature + blockIdx.y;
  __shared__ PoolFeature feature;
  if (threadIdx.x < sizeof(feature) / sizeof(int)) {
    reinterpret_cast<int *>(&feature)[threadIdx.x] = reinterpret_cast<const int *>(a.in.features + f)[threadIdx.x];
  }
  int first = bags.starts[f], end = bags.starts[f + 1];
  if (a.stop && *a.stop) return;
  __syncthreads();
  if (!feature.vectors) return;
  if (feature.written && threadIndex() == 0) *feature.written = int64_t(end - first) * feature.width;
  if (a.unpooled) first = get(bags.offsets, first), end = get(bags.offsets, end);

  int lanes = feature.lanes, lane = threadIdx.x & (lanes - 1), shift = __ffs(lanes) - 1;
  withPooler(bags, feature, lanes, [&](auto pooler) {
    for (uint32_t item = first + (threadIndex() >> shift); item - (laneIndex() >> shift) < end; item += gridThreads() >> shift) {
      int from = item, count = 0, row = a.unpooled ? item : item - first;
      float *out = nullptr;
      if (item < end) {
        if (!a.unpooled) from = get(bags.offsets, item);
        count = a.unpooled ? 1 : get(bags.offsets, item + 1) - from;
        out = a.in.out + feature.first + row * feature.stride;
      }
      if (count > POOL_CHUNK && a.in.longBags) {
        if (lane == 0) setAside(a.in, f, row, from, from + count);
        out = nullptr, count = 0;
      }
      pooler.pool(out, from, count, true);
      if (a.unpooled && out) {
#pragma unroll 1
        for (int column = feature.width + lane; column < feature.stride; column += lanes) out[column] = 0;
      }
    }
  });
}

// A warp for each chunk.
KERNEL(PoolChunks) {
  for (int64_t i = threadIndex() / WARP; i < a.in.counts[1]; i += gridThreads() / WARP) {
    Chunk &chunk = a.in.chunks[i];
    withPooler(a.in.bags, a.in.features[chunk.feature], WARP, [&](auto pooler) {
      int terms = pooler.pool(a.in.partials + i * a.in.partialWidth, chunk.from, chunk.to - chunk.from, false);
      if (laneIndex() == 0) chunk.terms = terms;
    });
  }
}

// A warp for each 32 columns of each long bag.
KERNEL(JoinChunks) {
  int strips = (a.in.partialWidth + WARP - 1) / WARP;
  for (int64_t i = threadIndex() / WARP; i < int64_t(a.in.counts[0]) * strips; i += gridThreads() / WARP) {
    LongBag bag = a.in.longBags[i / strips];
    const PoolFeature &feature = a.in.features[bag.feature];
    int column = i % strips * WARP + laneIndex(), terms = 0;
    for (int c = laneIndex(); c < bag.chunks; c += WARP) terms += a.in.chunks[bag.firstChunk + c].terms;
    terms = __reduce_add_sync(ALL_LANES, terms);
    if (column < feature.width) {
      bool isMax = feature.pooling == POOLING_MAX;
      const float *partial = a.in.partials + int64_t(bag.firstChunk) * a.in.partialWidth + column;
      float total = identity(isMax);
#pragma unroll 16
      for (int64_t c = 0; c < bag.chunks; c++) total = combine(isMax, total, __ldg(partial + c * a.in.partialWidth));
      a.in.out[feature.first + bag.bag * feature.stride + column] = finish(feature.pooling, total, terms);
    }
  }
}
