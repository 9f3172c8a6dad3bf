// op.RouteRows, op.KeepTargets and op.Boost, with a thread for each row.
#pragma once
#include "args.h"

enum { SPLIT_CATEGORICAL = 1, SPLIT_NAN_LEFT = 2, SPLIT_ZERO_AS_NAN = 4 };
enum { NO_LOSS, SQUARED_ERROR, ABSOLUTE_ERROR, LOGISTIC, SOFTMAX };

// op.Split.
typedef struct Split {
  double threshold;
  int32_t feature, left, right, flags, bitset, words;
} Split;

// op.Leaves.
typedef struct Leaves {
  PTR(void) data;
  int64_t width, stride;
} Leaves;

typedef struct RouteRows {
  PTR(const Split) splits;
  PTR(const int32_t) starts;
  PTR(const uint32_t) bitsets;
  PTR(const float) narrow;
  PTR(const double) wide;
  int64_t trees, rows, columns;
  Leaves out;
} RouteRows;

// op.Targets.
typedef struct Targets {
  PTR(float) labels;
  PTR(float) weights;
  PTR(double) initialScores;
} Targets;

typedef struct KeepTargets {
  Targets in, out;
  PTR(const float) narrowScores;
  int64_t rows;
  int32_t classes, classLabels;
  PTR(int64_t) flaw;
} KeepTargets;

typedef struct Boost {
  int32_t loss, classes;
  double sigmoid, negativeWeight, positiveWeight;
  int64_t rows, maxLeaves;
  Targets targets;
  Leaves leaves;
  PTR(const double) values;
  PTR(double) scores;
  PTR(float) gradients;
  PTR(float) hessians;
} Boost;
