// op.Unique: either MarkIDs, RankWords and LookUpIDs, or ListIDs, a sort and NumberRuns.
#pragma once
#include "sort.h"

// op.UniquePart. The capacities of the parts are laid end to end, and first is where
// this one starts.
typedef struct Part {
  PTR(const int32_t) ids;
  PTR(int32_t) positions;
  Count count;
  int64_t first;
} Part;

typedef struct Parts {
  PTR(const Part) parts;
  int32_t len;
  int64_t capacity;
} Parts;

enum { WORDS_PER_THREAD = 4, WORD_TILE = BLOCK_THREADS * WORDS_PER_THREAD };

// 32 ids: which of them are present, and how many lower ids are.
typedef struct RankedWord {
  uint32_t present, before;
} RankedWord;

typedef struct MarkIDs {
  Parts in;
  PTR(uint32_t) present;  // zeroed; whole tiles
  int32_t mostlyRepeats;
} MarkIDs;

typedef struct RankWords {
  PTR(const uint32_t) present;
  Scan scan;
  PTR(RankedWord) ranked;
  PTR(int64_t) nodeCount;
} RankWords;

typedef struct LookUpIDs {
  Parts in;
  PTR(const RankedWord) ranked;
  PTR(int32_t) nodes;
} LookUpIDs;

// Lists every place of the parts. Those that are unused or missing get the key limit.
typedef struct ListIDs {
  Parts in;
  uint64_t limit;
  Keyed out;
} ListIDs;

typedef struct NumberRuns {
  Parts in;
  uint64_t limit;
  Keyed sorted;
  Scan scan;
  PTR(int32_t) nodes;
  PTR(int64_t) nodeCount;
} NumberRuns;
