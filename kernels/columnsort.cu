#include <cub/block/block_radix_rank.cuh>

#include "columnsort.h"
#include "scan.cuh"

static_assert(int(COLUMN_DIGITS) == int(BLOCK_THREADS), "each thread looks after one digit");

struct DigitOfPass {
  int pass;
  __device__ uint32_t Digit(uint32_t key) const { return key >> pass * COLUMN_DIGIT_BITS & (COLUMN_DIGITS - 1); }
};

KERNEL(CountColumnDigits) {
  __shared__ uint32_t counts[COLUMN_PASSES][COLUMN_DIGITS];
  for (auto &ofPass : counts) ofPass[threadIdx.x] = 0;
  __syncthreads();
  int64_t column = blockIdx.x % a.in.count, first = blockIdx.x / a.in.count * COUNTED_ROWS;
  const uint32_t *keys = a.in.keys + column * a.in.stride + first;
  int rows = min(int64_t(COUNTED_ROWS), a.in.rows - first);
  for (int row = threadIdx.x; row < rows; row += TILE) {
    uint32_t loaded[TILE_ITEMS];
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) loaded[i] = keys[min(row + i * BLOCK_THREADS, rows - 1)];
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      if (row + i * BLOCK_THREADS >= rows) break;
#pragma unroll
      for (int pass = 0; pass < COLUMN_PASSES; pass++) atomicAdd(&counts[pass][DigitOfPass{pass}.Digit(loaded[i])], 1);
    }
  }
  __syncthreads();
  for (int pass = 0; pass < COLUMN_PASSES; pass++) {
    atomicAdd(a.digitCounts + (column * COLUMN_PASSES + pass) * COLUMN_DIGITS + threadIdx.x, counts[pass][threadIdx.x]);
  }
}

// A word of tileCounts says whether it counts one tile or all up to that tile.
constexpr uint32_t OWN_COUNT = 1u << 30, RUNNING_COUNT = 2u << 30, COUNT_MASK = OWN_COUNT - 1;

// Publishes a tile's count of this thread's digit as soon as CUB knows it.
struct PublishCount {
  volatile uint32_t *word;
  uint32_t *count;
  __device__ void operator()(int (&counts)[1]) { *word = OWN_COUNT | (*count = counts[0]); }
};

KERNEL(SortColumnsByDigit) {
  using BlockRank = cub::BlockRadixRankMatchEarlyCounts<BLOCK_THREADS, COLUMN_DIGIT_BITS, false>;
  using BlockScan = cub::BlockScan<uint32_t, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ union {
    BlockRank::TempStorage rank;
    uint32_t staged[COLUMN_TILE];
  } shared;
  __shared__ BlockScan::TempStorage scanStorage;
  __shared__ uint32_t tileToOutput[COLUMN_DIGITS];
  __shared__ uint8_t stagedDigits[COLUMN_TILE];

  // Columns take turns, so that the tile before this one in its column is usually done.
  int block = takeTile(a.ticket), columns = a.in.count;
  int64_t column = block % columns, first = int64_t(block / columns) * COLUMN_TILE, start = column * a.in.stride;
  int rows = min(int64_t(COLUMN_TILE), a.in.rows - first), ownFirst = threadIdx.x / WARP * WARP * COLUMN_TILE_ITEMS + laneIndex();
  DigitOfPass digits{a.pass};

  // Places past the end get the largest key, so they sort to the end of the last tile.
  uint32_t keys[COLUMN_TILE_ITEMS], count, digitStart;
  const uint32_t *ownKeys = a.in.keys + start + first + ownFirst;
#pragma unroll
  for (int i = 0; i < COLUMN_TILE_ITEMS; i++) keys[i] = ownFirst + i * WARP < rows ? ownKeys[i * WARP] : UINT32_MAX;
  BlockScan(scanStorage).ExclusiveSum(a.digitCounts[(column * COLUMN_PASSES + a.pass) * COLUMN_DIGITS + threadIdx.x], digitStart);

  volatile uint32_t *words = a.tileCounts + threadIdx.x;
  int places[COLUMN_TILE_ITEMS], startInTile[1];
  BlockRank(shared.rank).RankKeys(keys, places, digits, startInTile, PublishCount{words + int64_t(block) * COLUMN_DIGITS, &count});
  __syncthreads();
#pragma unroll
  for (int i = 0; i < COLUMN_TILE_ITEMS; i++) shared.staged[places[i]] = keys[i];

  uint32_t before = 0, word = 0;
  for (int64_t earlier = block - columns; earlier >= 0 && word < RUNNING_COUNT; earlier -= columns) {
    while ((word = words[earlier * COLUMN_DIGITS]) == 0) {}
    before += word & COUNT_MASK;
  }
  words[int64_t(block) * COLUMN_DIGITS] = RUNNING_COUNT | (before + count);
  tileToOutput[threadIdx.x] = digitStart + before - startInTile[0];
  __syncthreads();

#pragma unroll 4
  for (uint32_t at = threadIdx.x; at < rows; at += BLOCK_THREADS) {
    uint32_t key = shared.staged[at];
    a.out.keys[start + (tileToOutput[digits.Digit(key)] + at)] = key;
    if (a.in.weights) stagedDigits[at] = digits.Digit(key);
  }
  if (!a.in.weights) return;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < COLUMN_TILE_ITEMS; i++) {
    if (ownFirst + i * WARP < rows) shared.staged[places[i]] = a.in.weights[start + first + ownFirst + i * WARP];
  }
  __syncthreads();
  for (uint32_t at = threadIdx.x; at < rows; at += BLOCK_THREADS) a.out.weights[start + (tileToOutput[stagedDigits[at]] + at)] = shared.staged[at];
}
