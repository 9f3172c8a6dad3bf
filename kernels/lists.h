// op.Take and op.Join.
#pragma once
#include "args.h"

typedef struct TakeValues {
  PTR(const void) values;
  PTR(const void) at;
  Count count;
  int32_t valueSize, atSize;
  PTR(void) out;
} TakeValues;

typedef struct JoinedPart {
  PTR(const void) values;
  Count count;
} JoinedPart;

typedef struct JoinLists {
  PTR(const JoinedPart) parts;
  int32_t partCount, valueSize;
  PTR(void) out;
  Count outCount;
  int64_t filler;
  PTR(uint8_t) mask;
} JoinLists;
