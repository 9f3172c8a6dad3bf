#include "jagged.cuh"
#include "rows.h"
#include "scan.cuh"

KERNEL(KeyRows) {
  int64_t at = threadIndex();
  if (at >= used(a.bags.indices.count)) return;
  uint64_t key = a.noRow;
  if (!*a.stop) {
    const KeyedFeature &feature = a.features[featureAt(a.bags, at)];
    if (int64_t row = rowOf(feature.rule, get(a.bags.indices, at)); row != MISSING) key = feature.firstKey + row;
  }
  a.out.keys[at] = key;
  a.out.positions[at] = at;
}

KERNEL(NumberRows) {
  int tile = takeTile(a.scan.words);
  auto keyAt = [&](int64_t at) { return at >= 0 && at < a.n ? a.sorted.keys[at] : a.noRow; };
  bool startsRun[TILE_ITEMS];
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    int64_t at = tileItem(tile, i);
    startsRun[i] = keyAt(at) != a.noRow && keyAt(at) != keyAt(at - 1);
  }
  int runsBefore[TILE_ITEMS];
  int64_t runs = placeKept(a.scan, tile, startsRun, runsBefore);
#pragma unroll
  for (int i = 0; i < TILE_ITEMS; i++) {
    int64_t at = tileItem(tile, i);
    if (at >= a.n) continue;
    uint64_t key = keyAt(at);
    int run = key == a.noRow ? MISSING : runsBefore[i] + startsRun[i] - 1;
    a.inverse[a.sorted.positions[at]] = run;
    if (startsRun[i]) a.runs.keys[run] = key, a.runs.bounds[run] = at;
    if (run != MISSING && keyAt(at + 1) == a.noRow) a.runs.bounds[run + 1] = at + 1;
  }
  if (endsScan(tile, a.n)) *a.runs.count = runs;
}

KERNEL(CountRows) {
  int64_t i = threadIndex(), runs = *a.runs.count;
  if (i <= a.tables) a.starts[i] = firstWhere(int64_t(0), runs, [&](int64_t run) { return a.runs.keys[run] >= a.firstKeys[i]; });
  if (i >= runs) return;
  uint64_t key = a.runs.keys[i];
  a.rows[i] = key - a.firstKeys[firstWhere(1, a.tables, [&](int t) { return a.firstKeys[t] > key; }) - 1];
  a.counts[i] = a.runs.bounds[i + 1] - a.runs.bounds[i];
}
