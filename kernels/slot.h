// The kernels that open and close every run.
#pragma once
#include "args.h"

// Clears the header and the scratch that must start as zeros, and puts the step at
// the front of the header. Sizes are in units of 16 bytes.
typedef struct BeginRun {
  PTR(const Step) hostStep;
  PTR(void) header;
  int64_t headerUnits;
  PTR(void) zeroed;
  int64_t zeroedUnits;
} BeginRun;

// Closes a launcher's run: copies the header, which is the front of zeroed, to the host,
// and clears all of zeroed for the next run. Sizes are in units of 16 bytes.
typedef struct EndCall {
  PTR(void) zeroed;
  int64_t zeroedUnits;
  PTR(void) hostHeader;
  int64_t headerUnits;
} EndCall;

typedef struct Published {
  PTR(const char) from;
  PTR(char) to;
  Count count;
  int64_t elemSize;
} Published;

// Copies list blockIdx.y to pinned host memory. A copy node could not do this, since
// only the device knows how much of each list is in use.
typedef struct PublishLists {
  PTR(const Published) lists;
} PublishLists;
