#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "common.cuh"
#include "reduce.h"

// Types, transforms and combiners are chosen at run time, once for LOADS units. That
// costs little, and keeps the code from growing with their product.

template <class Acc> constexpr bool IS_FLOAT = std::is_same_v<Acc, double>;

// Turns positions among the axes into offsets in units.
template <int N> __device__ inline void locate(const Axes &axes, int64_t (&at)[N]) {
  int64_t offset[N] = {};
#pragma unroll 1
  for (int axis = 0; axis < axes.inner; axis++) {
    int64_t size = axes.size[axis], stride = axes.stride[axis];
    if (axes.count >> 32) {
#pragma unroll
      for (int i = 0; i < N; i++) offset[i] += at[i] % size * stride, at[i] /= size;
      continue;
    }
#pragma unroll
    for (int i = 0; i < N; i++) {
      // The estimate of the quotient is at most 1 short.
      uint32_t quotient = __umulhi(uint32_t(at[i]), axes.reciprocal[axis]), rest = uint32_t(at[i]) - quotient * uint32_t(size);
      if (rest >= uint32_t(size)) quotient++, rest -= uint32_t(size);
      offset[i] += rest * stride, at[i] = quotient;
    }
  }
#pragma unroll
  for (int i = 0; i < N; i++) at[i] = offset[i] + at[i] * axes.outerStride;
}

template <class In, int V> struct alignas(sizeof(In) * V) Unit {
  In values[V];
};

template <class In, class Acc, int V> __device__ inline void loadAs(const void *in, const int64_t (&at)[LOADS], Acc (&values)[LOADS][V]) {
  Unit<In, V> units[LOADS];
#pragma unroll
  for (int i = 0; i < LOADS; i++) units[i] = static_cast<const Unit<In, V> *>(in)[at[i]];
#pragma unroll
  for (int i = 0; i < LOADS * V; i++) {
    In value = units[i / V].values[i % V];
    if constexpr (std::is_same_v<In, uint8_t>) {
      values[i / V][i % V] = value != 0;
    } else if constexpr (sizeof(In) == 2) {
      values[i / V][i % V] = float(value);
    } else {
      values[i / V][i % V] = value;
    }
  }
}

template <class Acc, int V> __device__ inline void load(const Reducing &job, const int64_t (&at)[LOADS], Acc (&values)[LOADS][V]) {
  if (IS_FLOAT<Acc> && job.inType <= FLOAT64) {
    if constexpr (IS_FLOAT<Acc>) {
      if (job.inType == FLOAT32) loadAs<float>(job.in, at, values);
      else if (job.inType == FLOAT64) loadAs<double>(job.in, at, values);
      else if (job.inType == FLOAT16) loadAs<__half>(job.in, at, values);
      else loadAs<__nv_bfloat16>(job.in, at, values);
    }
  } else if (job.inType == INT32) {
    loadAs<int32_t>(job.in, at, values);
  } else if (job.inType == INT64) {
    loadAs<int64_t>(job.in, at, values);
  } else {
    loadAs<uint8_t>(job.in, at, values);
  }
  if (job.transforms[0] == UNCHANGED && job.transforms[1] == UNCHANGED) return;
  auto apply = [&](auto transform) {
#pragma unroll
    for (int i = 0; i < LOADS * V; i++) values[i / V][i % V] = transform(values[i / V][i % V]);
  };
#pragma unroll 1
  for (int transform : job.transforms) {
    if (transform == ABS) apply([](Acc x) { return abs(x); });
    if (transform == SQUARE) apply([](Acc x) { return x * x; });
    if (transform == NON_ZERO) apply([](Acc x) { return Acc(x != 0); });
  }
}

template <class Acc, class Use> __device__ inline void withCombiner(const Reducing &job, Use use) {
  if (job.combiner == ADD) use([](Acc x, Acc y) { return x + y; });
  else if (job.combiner == MULTIPLY) use([](Acc x, Acc y) { return x * y; });
  else if (job.combiner == LEAST) use([](Acc x, Acc y) { return x < y || x != x ? x : y; });
  else use([](Acc x, Acc y) { return x > y || x != x ? x : y; });
}

template <class Acc> __device__ inline Acc identity(const Reducing &job) {
  if constexpr (IS_FLOAT<Acc>) return job.floatIdentity;
  else return job.intIdentity;
}

template <class Acc> __device__ inline int64_t toInteger(Acc value) {
  if constexpr (IS_FLOAT<Acc>) return value != value ? 0 : __double2ll_rz(value);
  else return value;
}

template <class Acc> __device__ inline void finish(const Reducing &job, int64_t at, Acc value) {
  Acc initial;
  if constexpr (IS_FLOAT<Acc>) initial = job.floatInitial;
  else initial = job.intInitial;
  withCombiner<Acc>(job, [&](auto combine) { value = combine(initial, value); });
  if constexpr (IS_FLOAT<Acc>) {
    if (job.divisor != 1) value /= job.divisor;
  }
  if (job.outType == FLOAT32) static_cast<float *>(job.out)[at] = float(value);
  else if (job.outType == FLOAT64) static_cast<double *>(job.out)[at] = double(value);
  else if (job.outType == INT64) static_cast<int64_t *>(job.out)[at] = toInteger(value);
  else if (job.outType == INT32) static_cast<int32_t *>(job.out)[at] = max(int64_t(INT32_MIN), min(int64_t(INT32_MAX), toInteger(value)));
  else if (job.outType == FLOAT16) static_cast<__half *>(job.out)[at] = __double2half(double(value));
  else if (job.outType == BFLOAT16) static_cast<__nv_bfloat16 *>(job.out)[at] = __double2bfloat16(double(value));
  else static_cast<uint8_t *>(job.out)[at] = value != 0;
}

template <class Acc, int V> __device__ inline void reduceAxes(const ReduceAxes &a, Acc *shared) {
  const Reducing &job = a.job;
  int lanes = 1 << a.laneBits, lane = threadIdx.x >> a.keptBits & (lanes - 1);
  int64_t output = int64_t(blockIdx.x) * (BLOCK_THREADS >> a.laneBits) +
                   (threadIdx.x >> (a.keptBits + a.laneBits) << a.keptBits | (threadIdx.x & ((1 << a.keptBits) - 1)));
  Acc totals[V];
#pragma unroll
  for (int v = 0; v < V; v++) totals[v] = identity<Acc>(job);

  if (output < job.kept.count) {
    int64_t base[1] = {output}, end = min(job.reduced.count, (blockIdx.y + 1) * a.stretch);
    locate(job.kept, base);
    for (int64_t first = blockIdx.y * a.stretch + lane; first < end; first += LOADS * lanes) {
      // Past the end the first unit is read again, and ignored.
      int64_t at[LOADS];
#pragma unroll
      for (int i = 0; i < LOADS; i++) at[i] = first + i * lanes < end ? first + i * lanes : first;
      locate(job.reduced, at);
#pragma unroll
      for (int i = 0; i < LOADS; i++) at[i] += base[0];
      Acc values[LOADS][V];
      load(job, at, values);
      withCombiner<Acc>(job, [&](auto combine) {
#pragma unroll
        for (int i = 0; i < LOADS * V; i++) {
          if (first + i / V * lanes < end) totals[i % V] = combine(totals[i % V], values[i / V][i % V]);
        }
      });
    }
  }

  int results = job.lastIsReduced ? 1 : V;
  Acc *own = shared + threadIdx.x;
  withCombiner<Acc>(job, [&](auto combine) {
#pragma unroll
    for (int v = 1; v < V; v++) {
      if (job.lastIsReduced) totals[0] = combine(totals[0], totals[v]);
    }
#pragma unroll
    for (int v = 0; v < V; v++) own[v * BLOCK_THREADS] = totals[v];
    for (int half = lanes / 2; half > 0; half /= 2) {
      __syncthreads();
      for (int v = 0; v < results && lane < half; v++) {
        own[v * BLOCK_THREADS] = combine(own[v * BLOCK_THREADS], own[v * BLOCK_THREADS + (half << a.keptBits)]);
      }
    }
  });
  if (lane > 0 || output >= job.kept.count) return;
#pragma unroll 1
  for (int v = 0; v < results; v++) finish(job, (blockIdx.y * job.kept.count + output) * results + v, own[v * BLOCK_THREADS]);
}

template <class Acc, int V> __device__ inline void reduceShortRows(const Reducing &job) {
  int64_t first = int64_t(blockIdx.x) * BLOCK_THREADS * LOADS + threadIdx.x, base[LOADS];
  Acc totals[LOADS];
#pragma unroll
  for (int i = 0; i < LOADS; i++) base[i] = min(first + i * BLOCK_THREADS, job.kept.count - 1), totals[i] = identity<Acc>(job);
  locate(job.kept, base);
#pragma unroll 1
  for (int unit = 0; unit < job.reduced.count; unit++) {
    int64_t offset[1] = {unit}, at[LOADS];
    locate(job.reduced, offset);
#pragma unroll
    for (int i = 0; i < LOADS; i++) at[i] = base[i] + offset[0];
    Acc values[LOADS][V];
    load(job, at, values);
    withCombiner<Acc>(job, [&](auto combine) {
#pragma unroll
      for (int i = 0; i < LOADS * V; i++) totals[i / V] = combine(totals[i / V], values[i / V][i % V]);
    });
  }
#pragma unroll
  for (int i = 0; i < LOADS; i++) {
    if (first + i * BLOCK_THREADS < job.kept.count) finish(job, first + i * BLOCK_THREADS, totals[i]);
  }
}

// Calls run with a value of the accumulator's type and the unit's length as a type.
template <class Run> __device__ inline void specialize(const Reducing &job, Run run) {
  auto withUnit = [&](auto acc) {
    if (job.unitValues == 1) run(acc, std::integral_constant<int, 1>{});
    else run(acc, std::integral_constant<int, UNIT_VALUES>{});
  };
  if (job.integer) withUnit(int64_t{});
  else withUnit(double{});
}

KERNEL(ReduceAxes) {
  __shared__ uint64_t shared[UNIT_VALUES * BLOCK_THREADS];
  specialize(a.job, [&](auto acc, auto unit) { reduceAxes<decltype(acc), decltype(unit)::value>(a, reinterpret_cast<decltype(acc) *>(shared)); });
}

KERNEL(ReduceShortRows) {
  specialize(a.job, [&](auto acc, auto unit) { reduceShortRows<decltype(acc), decltype(unit)::value>(a.job); });
}
