// op.Flaw.
#pragma once
#include <cfloat>

#include "common.cuh"

enum FlawKind { BAD_WEIGHT, BAD_VALUE, BAD_CATEGORY, BAD_LABEL, BAD_SCORE, BAD_LEAF, NO_ROOM_FOR_MISSING, FLAW_KINDS = 8 };

__device__ inline void reportFlaw(int64_t *flaw, int64_t position, FlawKind kind) {
  atomicMax(atomic64(flaw), INT64_MAX - position * FLAW_KINDS - kind);
}

__device__ inline bool soundWeight(float weight) { return weight >= 0 && weight <= FLT_MAX; }
