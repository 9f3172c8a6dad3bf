// The bags and rules that the sanitize, pool and rows families share.
#pragma once
#include "args.h"

// An op.RawList of int32, or if wide of int64.
typedef struct Ints {
  PTR(void) data;
  Count count;
  int32_t wide;
} Ints;

// op.Jagged.
typedef struct Jagged {
  int32_t features;
  PTR(const int64_t) starts;
  Ints offsets, indices;
  PTR(float) weights;
} Jagged;

// op.Policy.
enum { POLICY_REFUSE, POLICY_ZERO, POLICY_DROP, POLICY_RESERVE, POLICY_HASH };

// op.Rule.
typedef struct Rule {
  int64_t rows, reserved, padding, policy;
} Rule;
