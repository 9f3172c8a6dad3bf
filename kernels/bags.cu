#include "bags.h"
#include "scan.cuh"

KERNEL(StartFeatures) {
  using BlockScan = cub::BlockScan<int64_t, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ BlockScan::TempStorage storage;
  int64_t bags = 0;
  for (int first = 0; first < a.out.features; first += BLOCK_THREADS) {
    int f = first + threadIdx.x;
    int64_t before, sum;
    BlockScan(storage).ExclusiveSum(f < a.out.features ? used(a.sources[f].nodeCount) : 0, before, sum);
    if (f < a.out.features) a.out.starts[f] = bags + before;
    bags += sum;
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    a.out.starts[a.out.features] = bags;
    *a.out.offsetCount.cell = bags + 1;
  }
}

// A thread for each offset; the one after the last bag finds the total.
KERNEL(MeasureBags) {
  int64_t bags = used(a.out.offsetCount) - 1;
  if (blockIdx.x > bags / BLOCK_THREADS) return;
  int tile = takeTile(a.scan.words);
  int64_t bag = int64_t(tile) * BLOCK_THREADS + threadIdx.x, length = 0;
  if (bag < bags) {
    int64_t f = rangeOf(a.out.starts, 0, a.out.features, bag);
    const int64_t *bounds = a.sources[f].offsets + a.sources[f].nodes[bag - a.out.starts[f]];
    length = bounds[1] - bounds[0];
    a.origins[bag] = {bounds[0], f};
  }
  int64_t offset = sumBefore(a.scan, tile, length);
  if (bag <= bags) a.out.offsets[bag] = offset;
  if (bag == bags) {
    *a.needed = offset;
    *a.out.indexCount.cell = offset <= a.out.indexCount.capacity ? offset : 0;
  }
}

// A block for each tile of the output rather than a thread for each bag, so that one
// huge bag costs no more than many small ones.
KERNEL(CopyBags) {
  int64_t first = int64_t(blockIdx.x) * TILE, end = min(first + TILE, used(a.out.indexCount));
  if (first >= end) return;
  __shared__ int64_t outerBags[2];
  if (threadIdx.x < 2) {
    outerBags[threadIdx.x] = rangeOf(a.out.offsets, 0, used(a.out.offsetCount) - 1, threadIdx.x ? end - 1 : first);
  }
  __syncthreads();
  for (int64_t at = first + threadIdx.x; at < end; at += BLOCK_THREADS) {
    int64_t bag = rangeOf(a.out.offsets, outerBags[0], outerBags[1] + 1, at);
    BagOrigin origin = a.origins[bag];
    const BagSource &source = a.sources[origin.feature];
    int64_t from = origin.offset + at - a.out.offsets[bag];
    a.out.indices[at] = source.indices[from];
    if (a.out.weights) a.out.weights[at] = source.weights ? source.weights[from] : 1.0f;
  }
}

KERNEL(CopyRows) {
  int64_t nodes = used(a.nodeCount), i = threadIndex() >> (__ffs(a.lanes) - 1);
  if (threadIndex() == 0) *a.outCount = nodes * a.width;
  if (i >= nodes) return;
  const float *__restrict__ from = a.values + int64_t(a.nodes[i]) * a.width;
  float *__restrict__ to = a.out + i * a.width;
#pragma unroll 4
  for (int column = threadIdx.x & (a.lanes - 1); column < a.width; column += a.lanes) to[column] = __ldg(from + column);
}
