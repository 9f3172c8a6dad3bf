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
  int64_t i = threadIndex();
  if (i < used(a.count)) store(a.out, a.valueSize, i, load(a.values, a.valueSize, load(a.at, a.atSize, i)));
}

KERNEL(JoinLists) {
  int64_t i = threadIndex(), total = 0, value = a.filler;
  for (const JoinedPart *part = a.parts; part < a.parts + a.partCount; part++) {
    int64_t first = total;
    total += used(part->count);
    if (first <= i && i < total) value = load(part->values, a.valueSize, i - first);
  }
  if (i == 0 && a.outCount.cell) *a.outCount.cell = total;
  if (i >= (a.outCount.cell ? total : a.outCount.capacity)) return;
  store(a.out, a.valueSize, i, value);
  if (a.mask) a.mask[i] = i < total;
}
