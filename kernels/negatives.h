// Weighted, hard and shared negatives, with the contracts of internal/op/negatives.go.
#pragma once
#include "draw.h"

// op.ProposalKind, and op's constants.
enum { EVENLY, BY_WEIGHT, FROM_LIST, BY_PATH };
enum { EXACT_TRIAL_BITS = 40, MAX_PATHS = 1 << 14, ALIAS_BITS = 31 };

typedef struct Bucket {
  uint32_t threshold;
  int32_t alias;
} Bucket;

typedef struct Proposal {
  int32_t kind, until, origin;
  PTR(const Bucket) buckets;
  PTR(const int64_t) before;
  PTR(const int64_t) totals;
  PTR(const int64_t) firstOffsets;
  PTR(const int32_t) first;
  PTR(const int64_t) secondOffsets;
  PTR(const int32_t) second;
} Proposal;

typedef struct DrawMixed {
  PTR(const Step) step;
  uint64_t drawBase;
  Space space;
  PTR(const int32_t) rows;
  Count rowCount;
  int32_t chunk, proposalCount;
  PTR(const int32_t) starts;
  PTR(const Proposal) proposals;
  Groups groups;
  PTR(int32_t) out;
  PTR(int64_t) outCount;
  PTR(int8_t) origins;
  PTR(float) logProbs;
  PTR(int64_t) missing;
} DrawMixed;

// A thread serves one column of one positive.
typedef struct ShareNegatives {
  Space space;
  PTR(const int32_t) rows;
  Count rowCount;
  int32_t chunk, width, inBatch;
  PTR(const int32_t) ends;
  PTR(const int32_t) drawn;
  PTR(const uint8_t) sides;
  PTR(const float) endLogProbs;
  int64_t firstHeadLogProb;
  PTR(const float) drawnLogProbs;
  PTR(int32_t) out;
  PTR(int64_t) outCount;
  PTR(float) logProbs;
  PTR(uint8_t) hits;
  PTR(int64_t) hitCount;
} ShareNegatives;
