// One step of Bayesian personalised ranking on a table of node embeddings.
// `make kernels` compiles this to step.fatbin. Every argument has 8 bytes, which is what
// the Go binding passes.

constexpr int width = 16;  // as in main.go
constexpr float rate = 0.05f;

// Gradients are summed as integers, so that the order of the threads changes nothing.
constexpr float unit = 1 << 20;

__device__ void add(int *sum, float value) { atomicAdd(sum, __float2int_rn(value * unit)); }

// A thread for each negative, which should score below its positive. src, dst and neg are
// positions in nodes, and so are the rows of sums.
extern "C" __global__ void add_gradients(long long negatives, long long per_positive, const int *nodes, const int *src,
                                         const int *dst, const int *neg, const float *table, int *sums) {
  long long j = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (j >= negatives) return;
  long long from = src[j / per_positive], right = dst[j / per_positive], wrong = neg[j];
  const float *u = table + (long long)nodes[from] * width;
  const float *v = table + (long long)nodes[right] * width;
  const float *w = table + (long long)nodes[wrong] * width;

  float margin = 0;
  for (int f = 0; f < width; f++) margin += u[f] * (v[f] - w[f]);
  float step = rate / (1 + expf(margin));
  for (int f = 0; f < width; f++) {
    add(&sums[from * width + f], step * (v[f] - w[f]));
    add(&sums[right * width + f], step * u[f]);
    add(&sums[wrong * width + f], -step * u[f]);
  }
}

// A thread for each value of each node. The nodes are distinct, so no two threads meet.
extern "C" __global__ void apply_gradients(long long values, const int *nodes, float *table, int *sums) {
  long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i >= values) return;
  table[(long long)nodes[i / width] * width + i % width] += sums[i] / unit;
  sums[i] = 0;
}
