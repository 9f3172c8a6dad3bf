#include "scan.cuh"
#include "sort.h"

static_assert(int(DIGITS) == int(BLOCK_THREADS), "each thread looks after one digit");
constexpr int WARPS = BLOCK_THREADS / WARP;

__device__ inline int digitOf(uint64_t key, int pass) { return key >> pass * DIGIT_BITS & (DIGITS - 1); }

KERNEL(CountDigits) {
  int64_t n = used(a.count);
  __shared__ uint32_t counts[MAX_PASSES][DIGITS];
  if (blockIdx.x >= tilesFor(n)) return;
  for (int pass = 0; pass < a.passes; pass++) counts[pass][threadIdx.x] = 0;
  __syncthreads();
  for (int tile = blockIdx.x; tile < tilesFor(n); tile += gridDim.x) {
    a.tileCounts[int64_t(tile) * DIGITS + threadIdx.x] = 0;
#pragma unroll
    for (int i = 0; i < TILE_ITEMS; i++) {
      if (int64_t at = tileItem(tile, i); at < n) {
        uint64_t key = a.keys[at];
        for (int pass = 0; pass < a.passes; pass++) atomicAdd(&counts[pass][digitOf(key, pass)], 1);
      }
    }
  }
  __syncthreads();
  for (int pass = 0; pass < a.passes; pass++) {
    if (uint32_t count = counts[pass][threadIdx.x]) atomicAdd(a.digitCounts + pass * DIGITS + threadIdx.x, count);
  }
}

// Returns the lanes that have the same digit. Ballots beat __match_any_sync, whose
// time grows with the number of distinct values.
__device__ inline unsigned lanesWith(int digit) {
  unsigned peers = ALL_LANES;
#pragma unroll
  for (int bit = 0; bit < DIGIT_BITS; bit++) {
    unsigned set = __ballot_sync(ALL_LANES, digit >> bit & 1);
    peers &= digit >> bit & 1 ? set : ~set;
  }
  return peers;
}

// Publishes how many of this tile's keys have this thread's digit, and returns how many
// of the earlier tiles' do. The high half of a word says which pass wrote it, and whether
// it counts one tile or all up to that tile.
__device__ inline uint32_t countInEarlierTiles(const SortByDigit &a, int tile, uint32_t count) {
  uint64_t own = uint64_t(2 * a.pass + 1) << 32, running = uint64_t(2 * a.pass + 2) << 32;
  volatile uint64_t *words = a.tileCounts + threadIdx.x;
  words[int64_t(tile) * DIGITS] = own | count;
  uint32_t before = 0;
  for (int64_t earlier = tile - 1; earlier >= 0; earlier--) {
    uint64_t word;
    while ((word = words[earlier * DIGITS]) < own) {}
    before += uint32_t(word);
    if (word >= running) break;
  }
  words[int64_t(tile) * DIGITS] = running | (before + count);
  return before;
}

KERNEL(SortByDigit) {
  using BlockScan = cub::BlockScan<uint64_t, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage scanStorage;
  __shared__ uint32_t warpStarts[WARPS][DIGITS];
  __shared__ uint32_t tileToOutput[DIGITS];
  __shared__ uint64_t stagedKeys[TILE];
  __shared__ int32_t stagedPositions[TILE];

  int64_t n = used(a.count);
  if (blockIdx.x >= tilesFor(n)) return;
  for (int warp = 0; warp < WARPS; warp++) warpStarts[warp][threadIdx.x] = 0;
  int tile = takeTile(a.ticket);

  // Places past the end get the largest key, so they sort to the end of the last tile.
  uint64_t keys[TILE_ITEMS];
  int32_t positions[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    int64_t at = tileItem(tile, i);
    keys[i] = at < n ? a.in.keys[at] : ~0ull;
    positions[i] = at < n ? a.in.positions[at] : 0;
  }

  uint32_t *starts = warpStarts[threadIdx.x / WARP], rankInWarp[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    int digit = digitOf(keys[i], a.pass);
    unsigned peers = lanesWith(digit);
    rankInWarp[i] = starts[digit] + __popc(peers & lanesBelow());
    __syncwarp();
    if ((peers & lanesBelow()) == 0) starts[digit] += __popc(peers);
    __syncwarp();
  }
  __syncthreads();

  // One scan finds where this thread's digit starts in the output (high half) and in
  // the tile (low half).
  uint32_t inTile = 0;
  for (int warp = 0; warp < WARPS; warp++) inTile += warpStarts[warp][threadIdx.x];
  uint32_t inEarlierTiles = countInEarlierTiles(a, tile, inTile);
  uint64_t digitStarts;
  BlockScan(scanStorage).ExclusiveSum(uint64_t(a.digitCounts[a.pass * DIGITS + threadIdx.x]) << 32 | inTile, digitStarts);
  uint32_t start = uint32_t(digitStarts);
  tileToOutput[threadIdx.x] = uint32_t(digitStarts >> 32) + inEarlierTiles - start;
  for (int warp = 0; warp < WARPS; warp++) {
    uint32_t count = warpStarts[warp][threadIdx.x];
    warpStarts[warp][threadIdx.x] = start;
    start += count;
  }
  __syncthreads();

  // Ordering the tile in shared memory first turns the scatter into runs.
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    uint32_t at = starts[digitOf(keys[i], a.pass)] + rankInWarp[i];
    stagedKeys[at] = keys[i];
    stagedPositions[at] = positions[i];
  }
  __syncthreads();
  for (uint32_t at = threadIdx.x; at < TILE && int64_t(tile) * TILE + at < n; at += BLOCK_THREADS) {
    uint32_t to = tileToOutput[digitOf(stagedKeys[at], a.pass)] + at;
    a.out.keys[to] = stagedKeys[at];
    a.out.positions[to] = stagedPositions[at];
  }
}
