#include "candidates.cuh"
#include "groups.cuh"

// op.LogRatio. The build forbids fused multiply-adds.
__device__ inline float logRatio(int64_t part, int64_t whole) {
  int exponent;
  double mantissa = frexp(double(part) / double(whole), &exponent);
  if (mantissa < 0.70710678118654752440) mantissa *= 2, exponent--;
  double z = (mantissa - 1) / (mantissa + 1), square = z * z, sum = 1.0 / 11;
#pragma unroll
  for (int divisor = 9; divisor > 0; divisor -= 2) sum = sum * square + 1.0 / divisor;
  return 2 * z * sum + exponent * 0.69314718055994530942;
}

// Exact draws are rare and depend on each other, so one lane makes them. This and logProb take
// plain values and stay out of line, which keeps the usual path in a few registers.
__device__ __noinline__ int drawExactly(const DrawMixed &a, const Proposal &proposal, int32_t source, int64_t item, int kept, int32_t *seen,
                                        Stream stream) {
  Row row(a.space, source);
  Candidates candidates(proposal, row, a.starts + item);
  for (int32_t *out = a.out + item * a.groups.k; kept < proposal.until; kept++) {
    int32_t slot = candidates.drawExactly(stream.bits((1ull << EXACT_TRIAL_BITS) + kept), {out, a.groups.replace ? 0 : kept});
    if (slot == MISSING) break;
    out[kept] = slot;
    if (seen) remember(seen, a.groups.seenLen, slot);
  }
  return kept;
}

__device__ __noinline__ float logProb(const DrawMixed &a, const Proposal &proposal, int32_t source, int64_t item, int32_t slot) {
  Row row(a.space, source);
  Candidates candidates(proposal, row, a.starts + item);
  return logRatio(candidates.weightOfResult(slot), candidates.totalWeight());
}

// Adds one proposal's results, as slots. The whole warp calls this.
__device__ inline void drawFrom(const DrawMixed &a, const Proposal &proposal, Group &group, const Row &row, Stream stream) {
  Candidates candidates(proposal, row, a.starts + group.item);
  int before = group.kept, until = group.spare || candidates.count == 0 ? before : proposal.until;
  uint64_t trials = 4 * uint64_t(until - before) + 32;  // op.Trials
  group.drawByRejection(until, trials, [&](uint64_t trial) { return candidates.propose(stream, trial); });
  if (group.lane == 0 && group.kept < until) group.kept = drawExactly(a, proposal, row.source, group.item, group.kept, group.seen, stream);
  group.kept = __shfl_sync(ALL_LANES, group.kept, 0, group.size);
  __syncwarp();
  for (int j = before + group.lane; j < group.kept; j += group.size) {
    int64_t at = group.item * a.groups.k + j;
    if (a.origins) a.origins[at] = proposal.origin;
    if (a.logProbs) a.logProbs[at] = logProb(a, proposal, row.source, group.item, group.out[j]);
  }
  __syncwarp();
}

LEAN_KERNEL(DrawMixed) {
  int64_t items = used(a.rowCount);
  if (a.chunk > 0) items = (items + a.chunk - 1) / a.chunk;
  if (threadIndex() == 0) *a.outCount = items * a.groups.k;
  Key key(a.drawBase, a.step->number);
  forEachGroup(a.groups, items, a.out, [&](Group &group) {
    Row row(a.space, a.chunk > 0 ? 0 : a.rows[group.item]);
    for (int p = 0; p < a.proposalCount; p++) drawFrom(a, a.proposals[p], group, row, key.item(uint64_t(p) << 32 | group.item));
    if (group.spare) return;
    for (int j = group.lane; j < a.groups.k; j += group.size) {
      int64_t at = group.item * a.groups.k + j;
      if (j < group.kept) {
        if (a.space.poolSize) a.out[at] = row.target(a.out[at]);
        continue;
      }
      a.out[at] = MISSING;
      if (a.origins) a.origins[at] = MISSING;
      if (a.logProbs) a.logProbs[at] = 0;
    }
    if (group.lane == 0 && group.kept < a.groups.k) atomicAdd(atomic64(a.missing), a.groups.k - group.kept);
  });
}

KERNEL(ShareNegatives) {
  int64_t positives = used(a.rowCount);
  if (threadIndex() == 0) {
    *a.outCount = (positives + a.chunk - 1) / a.chunk * a.width;
    *a.hitCount = positives * a.width;
  }
  if (threadIndex() >= positives * a.width) return;
  uint32_t positive = uint32_t(threadIndex()) / a.width, column = uint32_t(threadIndex()) % a.width, set = positive / a.chunk;
  int64_t first = int64_t(set) * a.chunk, drawnAt = int64_t(set) * (a.width - a.inBatch) + column - a.inBatch;
  bool isEnd = column < a.inBatch, repeat = isEnd && first + column >= positives;
  int64_t owner = repeat ? first : first + column;
  int32_t node = isEnd ? a.ends[owner] : a.drawn[drawnAt];
  a.hits[threadIndex()] = repeat || Row(a.space, a.rows[positive]).allowedSlot(node) == MISSING;
  if (positive != first) return;
  int64_t at = int64_t(set) * a.width + column;
  a.out[at] = node;
  if (a.logProbs) a.logProbs[at] = isEnd ? a.endLogProbs[node + (a.sides ? a.sides[owner] * a.firstHeadLogProb : 0)] : a.drawnLogProbs[drawnAt];
}
