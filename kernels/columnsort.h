// Sorts each column of an op.Window by its 32-bit keys, stably. It is the method of
// sort.h with a third of the traffic: keys are half as wide and usually carry nothing.
#pragma once
#include "args.h"

enum {
  COLUMN_DIGIT_BITS = 8,
  COLUMN_DIGITS = 1 << COLUMN_DIGIT_BITS,
  COLUMN_PASSES = 32 / COLUMN_DIGIT_BITS,
  COLUMN_TILE_ITEMS = 24,
  COLUMN_TILE = BLOCK_THREADS * COLUMN_TILE_ITEMS,
  COUNTED_ROWS = 8 * COLUMN_TILE,
};

typedef struct Columns {
  PTR(uint32_t) keys;
  PTR(uint32_t) weights;  // as bits
  int64_t stride, rows, count;
} Columns;

// A block for each COUNTED_ROWS of each column.
typedef struct CountColumnDigits {
  Columns in;
  PTR(uint32_t) digitCounts;  // zeroed; COLUMN_DIGITS for each column and pass
} CountColumnDigits;

// A block for each tile of each column.
typedef struct SortColumnsByDigit {
  Columns in, out;
  int32_t pass;
  PTR(const uint32_t) digitCounts;
  PTR(uint32_t) tileCounts;  // zeroed; COLUMN_DIGITS for each block
  PTR(uint64_t) ticket;      // zeroed
} SortColumnsByDigit;
