// op.DistinctPairs, in the order that the kernels run, with a sort of the suspects
// before MarkRepeats. Which pairs are suspects depends on timing, but all copies of a
// repeated pair always are, so the result does not.
#pragma once
#include "sort.h"

// The input, and how a pair becomes a key.
typedef struct PairKeys {
  Pairs pairs;
  int32_t targetBits, unordered;
} PairKeys;

// A zeroed Bloom filter that keeps each key within one word.
typedef struct Bloom {
  PTR(uint64_t) words;
  uint32_t len;
} Bloom;

// Adds every key to seen, and those that it may have held already to again.
typedef struct ScreenPairs {
  PairKeys in;
  Bloom seen, again;
} ScreenPairs;

// Lists, in order, the pairs that again may hold.
typedef struct CollectSuspects {
  PairKeys in;
  Bloom again;
  Scan scan;
  Keyed suspects;
  PTR(int64_t) suspectCount;
} CollectSuspects;

// Sets a bit for each sorted suspect that equals the one before it.
typedef struct MarkRepeats {
  Keyed sorted;
  Count count;
  PTR(uint32_t) repeats;  // zeroed
} MarkRepeats;

typedef struct DropRepeats {
  Pairs in;
  PTR(const uint32_t) repeats;
  Scan scan;
  Pairs out;
} DropRepeats;
