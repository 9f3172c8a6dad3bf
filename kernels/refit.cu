#include "flaw.cuh"
#include "refit.h"
#include "unsigned.cuh"

__device__ inline bool goesLeft(const Split &split, const uint32_t *bitsets, double value) {
  if (split.flags & SPLIT_CATEGORICAL) {
    if (!(value > -1 && value < 32.0 * split.words)) return false;
    int64_t category = int64_t(value);
    return bitsets[split.bitset + category / 32] >> category % 32 & 1;
  }
  if (value != value || ((split.flags & SPLIT_ZERO_AS_NAN) && abs(value) <= double(1e-35f))) return split.flags & SPLIT_NAN_LEFT;
  return value <= split.threshold;
}

KERNEL(RouteRows) {
  int64_t row = threadIndex();
  if (row >= a.rows) return;
  for (int64_t tree = blockIdx.y; tree < a.trees; tree += gridDim.y) {
    const Split *splits = a.splits + a.starts[tree];
    int32_t node = a.starts[tree + 1] > a.starts[tree] ? 0 : ~0;
    while (node >= 0) {
      const Split &split = splits[node];
      int64_t at = row * a.columns + split.feature;
      node = goesLeft(split, a.bitsets, a.narrow ? a.narrow[at] : a.wide[at]) ? split.left : split.right;
    }
    storeUnsigned(a.out.data, a.out.width, tree * a.out.stride + row, ~node);
  }
}

KERNEL(KeepTargets) {
  int64_t row = threadIndex();
  if (row >= a.rows) return;
  float label = a.out.labels[row] = a.in.labels[row], weight = a.out.weights[row] = a.in.weights ? a.in.weights[row] : 1;
  if (!soundWeight(weight)) reportFlaw(a.flaw, row, BAD_WEIGHT);
  if (!isfinite(label) || (a.classLabels && (label < 0 || label >= a.classes || label != truncf(label)))) reportFlaw(a.flaw, row, BAD_LABEL);
  for (int64_t at = row * a.classes; at < (row + 1) * a.classes; at++) {
    double score = a.out.initialScores[at] = a.narrowScores ? a.narrowScores[at] : a.in.initialScores ? a.in.initialScores[at] : 0;
    if (!isfinite(score)) reportFlaw(a.flaw, row, BAD_SCORE);
  }
}

KERNEL(Boost) {
  int64_t row = threadIndex();
  if (row >= a.rows) return;
  double score, largest = -INFINITY;
  for (int k = 0; k < a.classes; k++) {
    double &kept = a.scores[k * a.rows + row];
    kept = score = a.values ? kept + a.values[k * a.maxLeaves + loadUnsigned(a.leaves.data, a.leaves.width, k * a.leaves.stride + row)]
                            : a.targets.initialScores[row * a.classes + k];
    largest = max(largest, score);
  }
  double label = a.targets.labels[row], weight = a.targets.weights[row];
  auto put = [&](int k, double gradient, double hessian) {
    a.gradients[k * a.rows + row] = gradient * weight, a.hessians[k * a.rows + row] = hessian * weight;
  };
  if (a.loss == SQUARED_ERROR) put(0, float(score - label), 1);
  if (a.loss == ABSOLUTE_ERROR) put(0, (score > label) - (score < label), 1);
  if (a.loss == LOGISTIC) {
    double sign = label > 0 ? 1 : -1, classWeight = label > 0 ? a.positiveWeight : a.negativeWeight;
    double response = a.sigmoid / (1 + exp(sign * a.sigmoid * score));
    put(0, -sign * response * classWeight, response * (a.sigmoid - response) * classWeight);
  }
  if (a.loss == SOFTMAX) {
    double total = 0;
    for (int k = 0; k < a.classes; k++) total += exp(a.scores[k * a.rows + row] - largest);
    for (int k = 0; k < a.classes; k++) {
      double share = exp(a.scores[k * a.rows + row] - largest) / total;
      put(k, share - (label == k), double(a.classes) / (a.classes - 1) * share * (1 - share));
    }
  }
}
