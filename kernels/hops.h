// Neighbourhoods, with the contracts of internal/op/hops.go.
#pragma once
#include "sort.h"

enum { ALL_NEIGHBORS = -1, MAX_FLOYD = 64 };

// op.FindEntries is MatchEntries for each query, a sort, and KeepDistinctEntries.
typedef struct MatchEntries {
  PTR(const int64_t) offsets;
  PTR(const int32_t) neighbors;
  PTR(const int32_t) byNeighbor;
  PTR(const int32_t) relations;
  Pairs wanted;
  PTR(const int32_t) wantedRelations;
  Keyed out;
  Count outCount;
  PTR(int64_t) needed;
} MatchEntries;

typedef struct KeepDistinctEntries {
  PTR(const uint64_t) sorted;
  PTR(const int64_t) needed;
  Scan scan;
  PTR(int64_t) out;
  Count outCount;
} KeepDistinctEntries;

// A row's candidates: length entries from first on, less those that are excluded.
typedef struct RowSpan {
  int64_t first;
  int32_t length, excluded, firstExcluded;
  // ALL_NEIGHBORS for all of the candidates.
  int32_t results;
} RowSpan;

// What the two kernels of op.DrawNeighbors share.
typedef struct MeasuredRows {
  Count count;
  PTR(const int32_t) trees;
  PTR(const int64_t) excluded;
  int32_t replace;
  PTR(RowSpan) spans;
  // Where each row's results start, and for each block of results the row of its first.
  PTR(int64_t) starts;
  PTR(int32_t) blockRows;
  Pairs out;
} MeasuredRows;

// A thread serves a row.
typedef struct MeasureRows {
  MeasuredRows measured;
  PTR(const int32_t) rows;
  PTR(const int64_t) offsets;
  PTR(const double) times;
  PTR(const double) limits;
  Count excludedCount;
  int32_t fanout;
  PTR(const int32_t) fanouts;
  PTR(const int32_t) relations;
  Scan scan;
  PTR(int64_t) needed;
} MeasureRows;

// A thread serves a result, so that a row of millions is no slower than many short ones.
typedef struct DrawEntries {
  PTR(const Step) step;
  uint64_t drawBase, lane;
  MeasuredRows measured;
  PTR(const int32_t) neighbors;
  PTR(const int64_t) weights;
  PTR(const int32_t) owners;
  PTR(const int64_t) firstOwner;
  PTR(int64_t) outEntries;
  PTR(int32_t) outTrees;
} DrawEntries;
