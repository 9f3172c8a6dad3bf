#include "common.cuh"
#include "slot.h"

KERNEL(BeginRun) {
  constexpr int STEP_UNITS = sizeof(Step) / sizeof(uint4);
  for (int64_t i = threadIndex(); i < a.headerUnits; i += gridThreads()) {
    static_cast<uint4 *>(a.header)[i] = i < STEP_UNITS ? __ldcv(reinterpret_cast<const uint4 *>(a.hostStep) + i) : uint4{};
  }
  for (int64_t i = threadIndex(); i < a.zeroedUnits; i += gridThreads()) static_cast<uint4 *>(a.zeroed)[i] = uint4{};
}

KERNEL(EndCall) {
  uint4 *zeroed = static_cast<uint4 *>(a.zeroed);
  for (int64_t i = threadIndex(); i < a.zeroedUnits; i += gridThreads()) {
    if (i < a.headerUnits) static_cast<uint4 *>(a.hostHeader)[i] = zeroed[i];
    zeroed[i] = uint4{};
  }
}

KERNEL(PublishLists) {
  Published list = a.lists[blockIdx.y];
  int64_t bytes = used(list.count) * list.elemSize, units = bytes / sizeof(uint4);
  for (int64_t i = threadIndex(); i < units; i += gridThreads()) {
    reinterpret_cast<uint4 *>(list.to)[i] = reinterpret_cast<const uint4 *>(list.from)[i];
  }
  if (int64_t i = units * sizeof(uint4) + threadIndex(); i < bytes) list.to[i] = list.from[i];
}
