#include "common.cuh"
#include "moments.h"

KERNEL(DescribeRuns) {
  int64_t column = threadIndex() % a.columns, first = threadIndex() / a.columns * a.runRows, end = min(first + a.runRows, a.rows);
  if (first >= end) return;
  Moments m = {0, 0, 0, INFINITY, -INFINITY};
#pragma unroll 8
  for (int64_t row = first; row < end; row++) {
    double value = a.values[row * a.columns + column];
    if (value == value) m.count++, m.mean += value, m.min = min(m.min, value), m.max = max(m.max, value);
  }
  m.mean /= m.count;
#pragma unroll 8
  for (int64_t row = first; row < end; row++) {
    double value = a.values[row * a.columns + column];
    if (value == value) m.squares += (value - m.mean) * (value - m.mean);
  }
  a.runs[threadIndex()] = m;
}

KERNEL(MergeRuns) {
  if (threadIndex() >= a.columns) return;
  Moments m = {};
  for (int64_t run = 0; run < a.runCount; run++) {
    Moments other = a.runs[run * a.columns + threadIndex()];
    if (other.count == 0) continue;
    int64_t count = m.count + other.count;
    double shift = other.mean - m.mean, share = double(other.count) / count;
    m = m.count == 0 ? other
                     : Moments{count, m.mean + shift * share, m.squares + other.squares + shift * shift * share * m.count,
                               min(m.min, other.min), max(m.max, other.max)};
  }
  a.out[threadIndex()] = m;
}
