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
  PTR(const int32_t) trees;
  int64_t perTree;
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

// Lists every place of the parts, with the key tree<<idBits|id. Those that are unused or
// missing get the key limit.
typedef struct ListIDs {
  Parts in;
  uint64_t limit;
  int32_t idBits;
  Keyed out;
} ListIDs;

typedef struct NumberRuns {
  Parts in;
  uint64_t limit;
  int32_t idBits;
  Keyed sorted;
  Scan scan;
  PTR(int32_t) nodes;
  PTR(int32_t) nodeTrees;
  PTR(int64_t) nodeCount;
} NumberRuns;

// op.Reach is the next three. Their numbers has each node's number plus one, by its position
// in the union.
typedef struct NumberKnown {
  Parts known;
  PTR(int32_t) numbers;  // zeroed
  PTR(int64_t) first;
} NumberKnown;

typedef struct NumberFresh {
  PTR(const int32_t) nodes;
  PTR(const int32_t) trees;
  Count count;
  PTR(const int64_t) first;
  Scan scan;
  PTR(int32_t) numbers;
  PTR(int32_t) fresh;
  PTR(int32_t) freshTrees;
  PTR(int64_t) freshCount;
} NumberFresh;

typedef struct Renumber {
  Parts in;
  PTR(const int32_t) numbers;
} Renumber;
