// op.FillWindow, op.BinValues and op.SummarizeWindow, whose sort is in columnsort.h.
#pragma once
#include "args.h"

// op.Features.
typedef struct Features {
  PTR(const float) values;
  PTR(const uint8_t) categorical;
  int64_t rows, columns;
  float missing;
} Features;

enum { FILL_COLUMNS = 32 };

// A block transposes BLOCK_THREADS rows of FILL_COLUMNS columns. The outputs point at
// the window's first new row.
typedef struct FillWindow {
  Features features;
  PTR(const float) weights;
  PTR(const float) hessians;
  PTR(uint32_t) outKeys;
  PTR(float) outWeights;
  int64_t stride;
  PTR(int64_t) flaw;
} FillWindow;

// op.BinColumn.
typedef struct BinColumn {
  int64_t first, bins, source, offset;
  uint8_t categorical;
} BinColumn;

// A thread for each bin.
typedef struct BinValues {
  PTR(const float) values;
  Count count;
  int64_t rowValues, columnCount;
  PTR(const int32_t) columnOf;
  PTR(const BinColumn) columns;
  PTR(const uint32_t) cuts;
  PTR(void) out;
  int32_t width;
  float missing;
  PTR(int64_t) written;
  PTR(int64_t) flaw;
} BinValues;

// op.Rank.
typedef struct Rank {
  double below, upTo;
  uint32_t key, unused;
} Rank;

// op.ColumnTotal.
typedef struct ColumnTotal {
  int64_t values;
  double weight;
  int64_t ranks;
} ColumnTotal;

// The arguments of the kernels that follow the sort.
typedef struct Summarizing {
  PTR(const uint32_t) keys;
  PTR(const float) weights;
  // The running sum of the weights, if there are any.
  PTR(double) upTo;
  int64_t stride, rows, steps, exact, room;
  // Zeroed. For each column, its distinct values, or some number above exact.
  PTR(uint32_t) distinct;
  PTR(Rank) ranks;
  PTR(ColumnTotal) totals;
} Summarizing;

// A block for each column.
typedef struct WeighColumns {
  Summarizing in;
} WeighColumns;

// These two have blocks for room threads, for each column in turn.
typedef struct ListDistinct {
  Summarizing in;
} ListDistinct;

typedef struct PickRanks {
  Summarizing in;
} PickRanks;
