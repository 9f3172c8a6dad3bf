// op.Pool: PoolBags, and for the bags that it sets aside as long, PoolChunks and JoinChunks.
#pragma once
#include "jagged.h"

// op.Storage, op.Pooling, op.PoolChunk and op.PooledNaN.
enum { STORAGE_FLOAT32, STORAGE_FLOAT16, STORAGE_BFLOAT16, STORAGE_INT8 };
enum { POOLING_SUM, POOLING_MEAN, POOLING_MAX };
enum { POOL_CHUNK = 512, POOLED_NAN = 0x7fc00000 };

// The columns that a lane reads at once from a table that is aligned for it.
enum { WIDE_COLUMNS = 4 };
// The rows that a lane reads before it adds any. At least so many lanes share a bag.
#ifndef ROWS_IN_FLIGHT
#define ROWS_IN_FLIGHT 4
#endif

// op.PoolFeature.
typedef struct PoolFeature {
  Rule rule;
  PTR(const char) vectors;
  int64_t storedRows, first, stride;
  PTR(int64_t) written;
  int32_t storage, pooling, width, rowBytes;
  // So many lanes share a bag, and if wide each takes WIDE_COLUMNS at a time.
  int32_t lanes, wide;
} PoolFeature;

// Positions [from, to) of a long bag, and once pooled how many terms they had.
typedef struct Chunk {
  int32_t feature, from, to, terms;
} Chunk;

typedef struct LongBag {
  int32_t feature, bag, firstChunk, chunks;
} LongBag;

typedef struct Pooling {
  Jagged bags;
  PTR(const PoolFeature) features;
  PTR(float) out;
  // Null if there are too few indices for setting bags aside to pay.
  PTR(LongBag) longBags;
  PTR(Chunk) chunks;
  PTR(int32_t) counts;  // zeroed; of longBags, then of chunks
  // A row of partialWidth for each chunk.
  PTR(float) partials;
  int32_t partialWidth;
} Pooling;

// Row y of the grid takes feature firstFeature + y.
typedef struct PoolBags {
  Pooling in;
  int32_t firstFeature, unpooled;
  PTR(const int64_t) stop;
} PoolBags;

typedef struct PoolChunks {
  Pooling in;
} PoolChunks;

typedef struct JoinChunks {
  Pooling in;
} JoinChunks;
