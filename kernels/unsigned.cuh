// Arrays of unsigned integers of 1, 2 or 4 bytes.
#pragma once
#include <stdint.h>

__device__ inline uint32_t loadUnsigned(const void *array, int width, int64_t at) {
  if (width == 1) return static_cast<const uint8_t *>(array)[at];
  if (width == 2) return static_cast<const uint16_t *>(array)[at];
  return static_cast<const uint32_t *>(array)[at];
}

__device__ inline void storeUnsigned(void *array, int width, int64_t at, uint32_t value) {
  if (width == 1) {
    static_cast<uint8_t *>(array)[at] = value;
  } else if (width == 2) {
    static_cast<uint16_t *>(array)[at] = value;
  } else {
    static_cast<uint32_t *>(array)[at] = value;
  }
}
