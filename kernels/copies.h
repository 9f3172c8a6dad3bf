// op.CopyBytes and op.PickColumns.
#pragma once
#include "args.h"

typedef struct CopyBytes {
  PTR(const char) from;
  PTR(char) to;
  int64_t size;
} CopyBytes;

// A thread for each of the output's values.
typedef struct PickColumns {
  PTR(const float) in;
  PTR(float) out;
  PTR(const int32_t) columns;
  Count count;
  int64_t rowValues, columnCount;
  PTR(int64_t) written;
} PickColumns;
