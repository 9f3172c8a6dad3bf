// op.DistinctRows: KeyRows, a sort, NumberRows and CountRows. A row's key is its number
// among the rows of all tables, and an index without a row has the key after the last.
#pragma once
#include "jagged.h"
#include "sort.h"

typedef struct KeyedFeature {
  Rule rule;
  uint64_t firstKey;
} KeyedFeature;

typedef struct KeyRows {
  Jagged bags;
  PTR(const KeyedFeature) features;
  uint64_t noRow;
  PTR(const int64_t) stop;
  Keyed out;
} KeyRows;

// The runs of equal keys: each one's key, and where it starts and ends in sorted order.
typedef struct Runs {
  PTR(uint64_t) keys;
  PTR(int32_t) bounds;
  PTR(int64_t) count;
} Runs;

typedef struct NumberRows {
  Keyed sorted;
  int64_t n;
  uint64_t noRow;
  Scan scan;
  Runs runs;
  PTR(int32_t) inverse;
} NumberRows;

typedef struct CountRows {
  Runs runs;
  int32_t tables;
  PTR(const uint64_t) firstKeys;  // of each table, and noRow
  PTR(int64_t) starts;
  PTR(int64_t) rows;
  PTR(int32_t) counts;
} CountRows;
