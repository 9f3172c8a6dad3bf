#include <cub/block/block_scan.cuh>

#include "flaw.cuh"
#include "sketch.h"
#include "unsigned.cuh"

constexpr uint32_t MISSING_KEY = UINT32_MAX;
constexpr float MAX_CATEGORY = (1 << 24) - 1;

// Returns the key of the value at a position, and reports what is wrong with it.
__device__ inline uint32_t checkedKey(float value, float missing, bool categorical, int64_t at, int64_t *flaw) {
  if (value != value || value == missing) return MISSING_KEY;
  if (categorical ? value < 0 || value > MAX_CATEGORY || value != truncf(value) : isinf(value)) {
    reportFlaw(flaw, at, categorical ? BAD_CATEGORY : BAD_VALUE);
    return MISSING_KEY;
  }
  uint32_t bits = value == 0 ? 0 : __float_as_uint(value);
  return bits ^ (int32_t(bits) >> 31 | 1u << 31);
}

KERNEL(FillWindow) {
  __shared__ float tile[BLOCK_THREADS][FILL_COLUMNS + 1];
  const Features &features = a.features;
  int64_t groups = (features.columns + FILL_COLUMNS - 1) / FILL_COLUMNS;
  int64_t firstRow = blockIdx.x / groups * BLOCK_THREADS, firstColumn = blockIdx.x % groups * FILL_COLUMNS;
  int rows = min(int64_t(BLOCK_THREADS), features.rows - firstRow), columns = min(int64_t(FILL_COLUMNS), features.columns - firstColumn);
  if (laneIndex() < columns) {
#pragma unroll 8
    for (int row = threadIdx.x / WARP; row < rows; row += BLOCK_THREADS / WARP) {
      tile[row][laneIndex()] = __ldg(features.values + (firstRow + row) * features.columns + firstColumn + laneIndex());
    }
  }
  __syncthreads();
  if (threadIdx.x >= rows) return;

  int64_t row = firstRow + threadIdx.x;
  float given = a.weights ? a.weights[row] : 1, hessian = a.hessians ? a.hessians[row] : 1, weight = given * hessian;
  if (!soundWeight(given) || !soundWeight(hessian) || !soundWeight(weight)) reportFlaw(a.flaw, row * features.columns, BAD_WEIGHT);
#pragma unroll 4
  for (int c = 0; c < columns; c++) {
    int64_t column = firstColumn + c;
    uint32_t key = checkedKey(tile[threadIdx.x][c], features.missing, __ldg(features.categorical + column), row * features.columns + column, a.flaw);
    a.outKeys[column * a.stride + row] = weight == 0 ? MISSING_KEY : key;
    if (a.outWeights) a.outWeights[column * a.stride + row] = weight;
  }
}

// Division is several times as fast in 32 bits.
__device__ inline int64_t quotient(int64_t a, int64_t b) { return (a | b) >> 32 ? a / b : uint32_t(a) / uint32_t(b); }

KERNEL(BinValues) {
  int64_t at = threadIndex(), count = a.columnOf ? used(a.count) : quotient(used(a.count), a.rowValues) * a.columnCount;
  if (at == 0 && a.written) *a.written = count;
  if (at >= count) return;
  int64_t row = quotient(at, a.columnCount);
  const BinColumn &column = a.columns[a.columnOf ? a.columnOf[at] : at - row * a.columnCount];
  float value = a.values[a.columnOf ? at : row * a.rowValues + column.source];
  uint32_t key = checkedKey(value, a.missing, column.categorical, at, a.flaw), bins = column.bins, bin = bins;
  if (key != MISSING_KEY) {
    const uint32_t *cuts = a.cuts + column.first;
    bin = column.categorical ? min(uint32_t(value), bins) : firstWhere(0u, bins - 1, [&](uint32_t i) { return cuts[i] > key; });
  }
  bin += column.offset;
  if (uint64_t(bin) >> 8 * a.width) reportFlaw(a.flaw, at, NO_ROOM_FOR_MISSING);
  storeUnsigned(a.out, a.width, at, bin);
}

KERNEL(WeighColumns) {
  using BlockScan = cub::BlockScan<double, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage storage;
  const Summarizing &in = a.in;
  int64_t start = blockIdx.x * in.stride;
  int64_t values = firstWhere(int64_t(0), in.rows, [&](int64_t i) { return in.keys[start + i] == MISSING_KEY; });
  double before = 0;
  for (int64_t tile = 0; in.weights && tile < values; tile += TILE) {
    int64_t first = tile + threadIdx.x * TILE_ITEMS;
    double sums[TILE_ITEMS], tileSum;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) sums[i] = first + i < values ? in.weights[start + first + i] : 0;
    BlockScan(storage).InclusiveSum(sums, sums, tileSum);
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      if (first + i < values) in.upTo[start + first + i] = before + sums[i];
    }
    before += tileSum;
    __syncthreads();
  }
  if (threadIdx.x == 0) in.totals[blockIdx.x] = {values, in.weights && values ? in.upTo[start + values - 1] : double(values), 0};
}

// One thread's view of the sorted column that its block works on.
struct SortedColumn {
  int64_t index, item, values;
  const uint32_t *keys;
  const double *sums;
  Rank *ranks;

  __device__ explicit SortedColumn(const Summarizing &in) {
    int64_t blocksEach = (in.room + BLOCK_THREADS - 1) / BLOCK_THREADS;
    index = blockIdx.x / blocksEach, item = blockIdx.x % blocksEach * BLOCK_THREADS + threadIdx.x;
    values = in.totals[index].values, keys = in.keys + index * in.stride, ranks = in.ranks + index * in.room;
    sums = in.weights ? in.upTo + index * in.stride : nullptr;
  }

  // The weight of the first n values.
  __device__ double weigh(int64_t n) const { return sums && n ? sums[n - 1] : double(n); }

  // Most runs of equal keys are one key long, which saves both searches.
  __device__ int64_t runStart(int64_t at) const {
    if (at == 0 || keys[at - 1] != keys[at]) return at;
    return firstWhere(int64_t(0), at, [&](int64_t i) { return keys[i] == keys[at]; });
  }
  __device__ int64_t runEnd(int64_t at) const {
    if (at + 1 == values || keys[at + 1] != keys[at]) return at + 1;
    return firstWhere(at, values, [&](int64_t i) { return keys[i] != keys[at]; });
  }
};

// Each thread lists the runs that start in its share of the column.
KERNEL(ListDistinct) {
  SortedColumn column(a.in);
  if (column.item >= a.in.room) return;
  int64_t at = column.values * column.item / a.in.room, end = column.values * (column.item + 1) / a.in.room;
  volatile uint32_t *distinct = a.in.distinct + column.index;
  if (at == end || *distinct > a.in.exact) return;
  if (at > 0) at = column.runEnd(at - 1);
  while (at < end && *distinct <= a.in.exact) {
    int64_t place = atomicAdd(a.in.distinct + column.index, 1), next = column.runEnd(at);
    if (place < a.in.exact) column.ranks[place] = {column.weigh(at), column.weigh(next), column.keys[at], 0};
    at = next;
  }
}

KERNEL(PickRanks) {
  const Summarizing &in = a.in;
  SortedColumn column(in);
  int64_t distinct = in.distinct[column.index], picks = min(column.values, in.steps + 1);
  int64_t ranks = distinct <= in.exact ? distinct : picks;
  if (column.item == 0) in.totals[column.index].ranks = ranks;
  // All of the room goes to the host, so none of it is left undefined.
  if (column.item >= ranks && column.item < in.room) column.ranks[column.item] = {};
  if (distinct <= in.exact || column.item >= picks) return;
  int64_t at = column.item;
  if (column.item == in.steps) {
    at = column.values - 1;
  } else if (column.values > in.steps) {
    double target = in.totals[column.index].weight * column.item / in.steps;
    at = firstWhere(int64_t(0), column.values - 1, [&](int64_t i) { return column.weigh(i + 1) >= target; });
  }
  column.ranks[column.item] = {column.weigh(column.runStart(at)), column.weigh(column.runEnd(at)), column.keys[at], 0};
}
