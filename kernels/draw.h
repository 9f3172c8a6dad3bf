// Positives and negatives. Each struct with the name of a primitive in internal/op
// has that primitive's contract; fields that end in Base are rng.Base values.
#pragma once
#include "args.h"

// op.Space.
typedef struct Space {
  int32_t sources, targets;
  PTR(const int64_t) offsets;
  PTR(const int32_t) barred;
  PTR(const uint64_t) filter;
  PTR(const int32_t) poolNodes;
  PTR(const int32_t) poolStart;
  PTR(const int32_t) poolSize;
  int32_t barSelf;
} Space;

typedef struct PickEdges {
  PTR(const Step) step;
  uint64_t orderBase, directionBase;
  PTR(const int32_t) src;
  PTR(const int32_t) dst;
  int64_t edges;
  int32_t flip;
  Pairs out;
  PTR(int64_t) numbers;
} PickEdges;

// op.Triple.
typedef struct Triple {
  int32_t relation, rows[2];
} Triple;

typedef struct PickRows {
  PTR(const Step) step;
  uint64_t sideBase, directionBase;
  Pairs edges;
  PTR(const int64_t) numbers;
  PTR(const Triple) triples;
  int32_t flip, eitherSide, side, chunk;
  PTR(int32_t) rows;
  PTR(int32_t) relations;
  PTR(int32_t) replaced;
  PTR(uint8_t) sides;
} PickRows;

// How lanes share out items that each want k negatives. A group of 2^groupBits lanes, at most
// a warp, serves an item.
typedef struct Groups {
  int32_t k, replace, groupBits;
  // For more distinct negatives than a warp has lanes, a hash set of seenLen entries
  // for each warp of the grid; otherwise null.
  PTR(int32_t) seen;
  int64_t seenLen;
} Groups;

typedef struct DrawTargets {
  PTR(const Step) step;
  uint64_t drawBase;
  Space space;
  PTR(const int32_t) sources;
  Count sourceCount;
  Groups groups;
  PTR(int32_t) out;
  PTR(int64_t) outCount;
  PTR(int64_t) missing;
} DrawTargets;

typedef struct DrawPairs {
  PTR(const Step) step;
  uint64_t drawBase;
  Space space;
  int32_t unordered;
  Pairs out;
} DrawPairs;

typedef struct RankPairs {
  PTR(const Step) step;
  uint64_t drawBase, orderBase;
  Space space;
  PTR(const int64_t) before;
  int64_t total;
  int32_t replace, unordered;
  Pairs out;
  PTR(int64_t) missing;
} RankPairs;
