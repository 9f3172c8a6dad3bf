#include "common.cuh"
#include "lists.h"

__device__ inline int64_t load(const void *values, int size, int64_t at) {
  if (size == 1) return static_cast<const uint8_t *>(values)[at];
  return size == 4 ? static_cast<const int32_t *>(values)[at] : static_cast<const int64_t *>(values)[at];
}

__device__ inline void store(void *values, int size, int64_t at, int64_t value) {
  if (size == 1) static_cast<uint8_t *>(values)[at] = value;
  if (size == 4) static_cast<int32_t *>(values)[at] = value;
  if (size == 8) static_cast<int64_t *>(values)[at] = value;
}

KERNEL(TakeValues) {
  for (int64_t i = threadIndex(), n = used(a.count); i < n; i += gridThreads()) {
    store(a.out, a.valueSize, i, load(a.values, a.valueSize, load(a.at, a.atSize, i)));
  }
}

KERNEL(JoinLists) {
  int64_t total = forEachUsed(a.parts, a.partCount, [&](const JoinedPart &part, int64_t at, int64_t before) {
    store(a.out, a.valueSize, before + at, load(part.values, a.valueSize, at));
  });
  if (a.outCount.cell) {
    if (threadIndex() == 0) *a.outCount.cell = total;
    return;
  }
  for (int64_t i = threadIndex(); i < a.outCount.capacity; i += gridThreads()) {
    if (i >= total) store(a.out, a.valueSize, i, a.filler);
    if (a.mask) a.mask[i] = i < total;
  }
}
