// op.SumLeaves.
#pragma once
#include "args.h"

enum {
  // A block has this many sums in shared memory, and takes at most 2^BLOCK_ROW_BITS rows.
  SHARED_SUMS = 2048,
  BLOCK_ROW_BITS = 16,
};

// op.ExactSum.
typedef struct ExactSum {
  int64_t limbs[10];
  int64_t infinite;
} ExactSum;

// op.LeafSum.
typedef struct LeafSum {
  ExactSum gradient, hessian;
  int64_t rows;
} LeafSum;

// Each leaf has 2^copyBits of a block's sums, to keep the lanes of a warp apart. Leaves
// that get none are summed in global memory.
typedef struct SumLeaves {
  PTR(const void) leaves;
  PTR(const float) gradients;
  PTR(const float) hessians;
  int64_t rows, blockRows, leafCount;
  int32_t width, copyBits;
  PTR(LeafSum) out;
  PTR(int64_t) flaw;
} SumLeaves;
