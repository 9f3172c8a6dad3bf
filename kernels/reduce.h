// op.Reduce. A thread reads units: runs of 1 or UNIT_VALUES elements along the last axis.
#pragma once
#include "args.h"

enum { FLOAT16 = 1, BFLOAT16, FLOAT32, FLOAT64, INT32, INT64, BOOL };
enum { UNCHANGED, ABS, SQUARE, NON_ZERO };
enum { ADD, MULTIPLY, LEAST, GREATEST };

enum {
  UNIT_VALUES = 4,
  // A thread has this many loads in flight.
  LOADS = 4,
  // Kept and reduced axes alternate, so neither kind has more than this.
  MAX_AXES = 5,
};

// The axes of one kind, the last first, which together number count units.
typedef struct Axes {
  int64_t count;
  // The outermost axis needs only its stride, and is not among the inner ones.
  int64_t outerStride;
  int64_t size[MAX_AXES], stride[MAX_AXES];
  uint32_t reciprocal[MAX_AXES];  // 2^32 / size
  int32_t inner;
} Axes;

typedef struct Reducing {
  PTR(const void) in;
  PTR(void) out;
  Axes kept, reduced;
  int32_t inType, outType, transforms[2], combiner;
  int32_t integer, unitValues, lastIsReduced;
  double floatIdentity, floatInitial, divisor;
  int64_t intIdentity, intInitial;
} Reducing;

// From the fastest, a thread's number picks one of 2^keptBits neighbouring outputs, one
// of the 2^laneBits lanes that share an output, and a further group of outputs. Row y of
// the grid reduces the y-th stretch of units into the y-th copy of the output.
typedef struct ReduceAxes {
  Reducing job;
  int32_t keptBits, laneBits;
  int64_t stretch;
} ReduceAxes;

// For a reduced last axis and so few units that a thread does better with LOADS outputs.
typedef struct ReduceShortRows {
  Reducing job;
} ReduceShortRows;
