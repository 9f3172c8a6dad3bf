#include "common.cuh"
#include "copies.h"

KERNEL(CopyBytes) {
  for (int64_t at = threadIndex(); at < a.size; at += gridThreads()) a.to[at] = a.from[at];
}

KERNEL(PickColumns) {
  int64_t at = threadIndex(), values = used(a.count) / a.rowValues * a.columnCount;
  if (at == 0 && a.written) *a.written = values;
  if (at < values) a.out[at] = a.in[at / a.columnCount * a.rowValues + a.columns[at % a.columnCount]];
}
