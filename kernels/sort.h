// A stable least-significant-digit radix sort of 64-bit keys that each carry a
// position, after Adinets and Merrill's Onesweep: one kernel counts the digits of all
// passes, and each pass then reads and writes the keys once.
#pragma once
#include "args.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, MAX_PASSES = 64 / DIGIT_BITS };

typedef struct Keyed {
  PTR(uint64_t) keys;
  PTR(int32_t) positions;
} Keyed;

// Also clears the part of tileCounts that this many keys will use.
typedef struct CountDigits {
  PTR(const uint64_t) keys;
  Count count;
  int32_t passes;
  PTR(uint32_t) digitCounts;  // zeroed; DIGITS for each pass
  PTR(uint64_t) tileCounts;   // DIGITS for each tile, shared by the passes
} CountDigits;

typedef struct SortByDigit {
  Keyed in, out;
  Count count;
  int32_t pass;
  PTR(const uint32_t) digitCounts;
  PTR(uint64_t) tileCounts;
  PTR(uint64_t) ticket;  // zeroed
} SortByDigit;
