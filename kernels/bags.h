// op.GatherBags (StartFeatures, MeasureBags, CopyBags) and op.GatherRows (CopyRows).
#pragma once
#include "args.h"

// op.Bags.
typedef struct Bags {
  int32_t features;
  PTR(int64_t) starts;
  PTR(int64_t) offsets;
  Count offsetCount;
  PTR(int64_t) indices;
  PTR(float) weights;
  Count indexCount;
} Bags;

// op.BagSource.
typedef struct BagSource {
  PTR(const int64_t) offsets;
  PTR(const int64_t) indices;
  PTR(const float) weights;
  PTR(const int32_t) nodes;
  Count nodeCount;
} BagSource;

// Runs as one block.
typedef struct StartFeatures {
  PTR(const BagSource) sources;
  Bags out;
} StartFeatures;

// Where a gathered bag comes from.
typedef struct BagOrigin {
  int64_t offset;
  int64_t feature;
} BagOrigin;

typedef struct MeasureBags {
  PTR(const BagSource) sources;
  Scan scan;
  Bags out;
  PTR(BagOrigin) origins;
  PTR(int64_t) needed;
} MeasureBags;

typedef struct CopyBags {
  PTR(const BagSource) sources;
  PTR(const BagOrigin) origins;
  Bags out;
} CopyBags;

// So many lanes share each node.
typedef struct CopyRows {
  PTR(const float) values;
  int32_t width, lanes;
  PTR(const int32_t) nodes;
  Count nodeCount;
  PTR(float) out;
  PTR(int64_t) outCount;
} CopyRows;
