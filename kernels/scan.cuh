// Prefix sums over a whole grid in one pass, by Merrill and Garland's decoupled
// look-back: each tile publishes its sum, then adds up those before it.
#pragma once
#include <cub/block/block_scan.cuh>

#include "common.cuh"

__device__ inline int64_t tilesFor(int64_t items) { return (items + TILE - 1) / TILE; }

// Tiles go to blocks in the order that those start, so no block ever waits for one
// that is not running. Blocks beyond the last tile must have returned.
__device__ inline int takeTile(uint64_t *ticket) {
  __shared__ int tile;
  if (threadIdx.x == 0) tile = atomicAdd(atomic64(ticket), 1);
  __syncthreads();
  return tile;
}

// Returns the index of a thread's i-th item. Each warp takes a run of the tile, a
// row of 32 at a time, so that reads coalesce and ballots keep the order.
__device__ inline int64_t tileItem(int tile, int i) {
  return int64_t(tile) * TILE + (threadIdx.x / WARP * TILE_ITEMS + i) * WARP + laneIndex();
}

// The prefix callback of cub::BlockScan, which the first warp calls.
struct LookBack {
  static constexpr uint64_t OWN_SUM = 1ull << 62, RUNNING_SUM = 2ull << 62, VALUE = OWN_SUM - 1;
  volatile uint64_t *sums;
  int tile;

  __device__ int64_t operator()(int64_t tileSum) {
    if (laneIndex() == 0) sums[tile] = OWN_SUM | tileSum;
    int64_t before = 0;
    for (int earlier = tile - 1 - laneIndex();; earlier -= WARP) {
      uint64_t word = RUNNING_SUM;
      if (earlier >= 0) {
        while ((word = sums[earlier]) == 0) {}
      }
      unsigned running = __ballot_sync(ALL_LANES, word >= RUNNING_SUM);
      int64_t part = (running & lanesBelow()) ? 0 : word & VALUE;
      for (int distance = WARP / 2; distance > 0; distance /= 2) part += __shfl_xor_sync(ALL_LANES, part, distance);
      before += part;
      if (running) break;
    }
    if (laneIndex() == 0) sums[tile] = RUNNING_SUM | (before + tileSum);
    return before;
  }
};

// Returns the sum of the values of all earlier threads and tiles. Every thread of
// the block must call it, once.
__device__ inline int64_t sumBefore(const Scan &scan, int tile, int64_t value) {
  using BlockScan = cub::BlockScan<int64_t, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage storage;
  LookBack lookBack{scan.words + 1, tile};
  int64_t before;
  BlockScan(storage).ExclusiveSum(value, before, lookBack);
  return before;
}

// Sets place[i] to the number of kept items before tileItem(tile, i), and returns
// the number kept up to the end of this thread's warp.
__device__ inline int64_t placeKept(const Scan &scan, int tile, const bool (&keep)[TILE_ITEMS], int (&place)[TILE_ITEMS]) {
  int inWarp = 0;
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    unsigned kept = __ballot_sync(ALL_LANES, keep[i]);
    place[i] = inWarp + __popc(kept & lanesBelow());
    inWarp += __popc(kept);
  }
  int before = __shfl_sync(ALL_LANES, int(sumBefore(scan, tile, laneIndex() == 0 ? inWarp : 0)), 0);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) place[i] += before;
  return before + inWarp;
}

// Whether this thread is the very last of a scan over so many items.
__device__ inline bool endsScan(int tile, int64_t items) {
  return tile == tilesFor(items) - 1 && threadIdx.x == BLOCK_THREADS - 1;
}

// Calls put(at, place) for each of n items that is kept, and sets their count unless n is 0.
// It must be all that a kernel does, on a grid with a block for each tile.
template <class Keeps, class Put> __device__ inline void compact(const Scan &scan, int64_t n, int64_t *count, Keeps keeps, Put put) {
  if (blockIdx.x >= tilesFor(n)) return;
  int tile = takeTile(scan.words), place[TILE_ITEMS];
  bool keep[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) keep[i] = tileItem(tile, i) < n && keeps(tileItem(tile, i));
  int64_t kept = placeKept(scan, tile, keep, place);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    if (keep[i]) put(tileItem(tile, i), place[i]);
  }
  if (endsScan(tile, n)) *count = kept;
}
