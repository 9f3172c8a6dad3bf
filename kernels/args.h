// What the arguments of all kernels have in common. This and each family's header
// are plain C, compiled by both nvcc and cgo, so the two cannot disagree on a layout.
#pragma once
#include <stdint.h>

// To Go a device pointer is only a number.
#ifdef __CUDACC__
#define PTR(T) T *
#else
#define PTR(T) uint64_t
#endif

enum {
  BLOCK_THREADS = 256,
  // Kernels that scan give each thread this many items, and each block a tile.
  TILE_ITEMS = 8,
  TILE = BLOCK_THREADS * TILE_ITEMS,
};

// The length of an op.List: *cell, or all of its capacity if there is no cell.
typedef struct Count {
  PTR(int64_t) cell;
  int64_t capacity;
} Count;

// op.Pairs.
typedef struct Pairs {
  PTR(int32_t) src;
  PTR(int32_t) dst;
  Count count;
} Pairs;

// op.Step.
typedef struct Step {
  int64_t number, epoch, first, count;
} Step;

// op.Faults.
typedef struct Faults {
  int64_t bad, bag, position, value;
} Faults;

// The zeroed memory of one scan: a ticket, then a word for each tile.
typedef struct Scan {
  PTR(uint64_t) words;
} Scan;
