// op.Sanitize: FindFaults, then as the policies need ReplaceFaults, and ListKept with
// CopyKept. Clean bags cost one read, and the later kernels return at once.
#pragma once
#include "jagged.h"

// What FindFaults leaves for the others.
typedef struct Verdict {
  uint32_t blocksDone;
  int32_t replace, drop;
  int32_t kept;
} Verdict;

typedef struct Sanitizing {
  Jagged bags;
  PTR(const Rule) rules;
  PTR(Faults) faults;
  PTR(Verdict) verdict;  // zeroed
} Sanitizing;

typedef struct FindFaults {
  Sanitizing in;
  // Zeroed. For each entry of faults, the distance from its first to the end of the
  // array, so that a maximum finds it.
  PTR(int64_t) firstFromEnd;
  int32_t repairOffsets;
  PTR(int64_t) stop;
} FindFaults;

typedef struct ReplaceFaults {
  Sanitizing in;
} ReplaceFaults;

// What survives dropping, and for each position how much of it comes before.
typedef struct Kept {
  PTR(int64_t) indices;
  PTR(float) weights;
  PTR(int32_t) before;
} Kept;

typedef struct ListKept {
  Sanitizing in;
  Scan scan;
  Kept kept;
} ListKept;

typedef struct CopyKept {
  Sanitizing in;
  Kept kept;
} CopyKept;
