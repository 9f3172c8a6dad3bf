// op.ColumnMoments.
#pragma once
#include "args.h"

// op.Moments.
typedef struct Moments {
  int64_t count;
  double mean, squares, min, max;
} Moments;

// A thread for each run of rows and each column.
typedef struct DescribeRuns {
  PTR(const float) values;
  int64_t rows, columns, runRows;
  PTR(Moments) runs;
} DescribeRuns;

// A thread for each column.
typedef struct MergeRuns {
  PTR(const Moments) runs;
  int64_t runCount, columns;
  PTR(Moments) out;
} MergeRuns;
