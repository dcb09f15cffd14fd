// Its argument names a scene.
#include <cuda_fp16.h>

#include <csignal>
#include <string>
#include <vector>

enum class Mode { Plain, Twice };
struct Base {
  int id;
  __device__ int plus(int by) const { return id + by; }
};
struct Particle : Base {
  float2 at;
  double mass;
  unsigned kind : 3;
  int charge : 4;
  __half spin;
};

__constant__ float gains[2] = {1, 0.5F};

// In place, so that a block which is run again must first be undone.
__global__ void saxpy(const float* in, float* out, float a) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;  // INDEX
  const float scaled = __fmul_rn(a, in[i]);             // SCALE
  out[i] += scaled;                                     // STORE
}

__device__ __forceinline__ float square(float v) {
  return v * v;  // SQUARE
}

__device__ __noinline__ float weigh(float value, const Particle& p) {
  const float product = value * p.at.x;  // PRODUCT
  return product + p.mass;               // RETURN
}

__global__ void update(const float* in, float* out, Particle p, int n, Mode mode) {
  __shared__ float tile[2][32];
  float history[3];
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    const float t = square(in[threadIdx.x] + k);  // LOOP
    sum += history[k % 3] = t;
  }
  tile[threadIdx.x / 32][threadIdx.x % 32] = sum + history[n % 3];  // TILE
  __syncthreads();
  const float weighed = weigh(tile[1][0], p);                                         // CALL
  out[blockIdx.x * 64 + threadIdx.x] = weighed * gains[mode == Mode::Twice ? 1 : 0];  // RESULT
}

__global__ void roots(const float* in, float* out, int n) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k) sum += sqrtf(in[blockIdx.x * 64 + threadIdx.x] - k);  // ROOT
  atomicAdd(out, sum);                                                              // ATOMIC
}

__global__ void branches(float* out, Base base) {
  const auto sum = [&](int by) {
    return base.plus(by);  // CAPTURE
  };
  if (threadIdx.x % 2 != 0) {
    out[threadIdx.x] = sum(1);  // ODD
  } else {
    out[threadIdx.x] = sum(1) * 2;
  }
}

__device__ __noinline__ int factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }
__global__ void recurse(float* out) { *out = factorial(4); }

struct Span {
  short first;
  double width;
};
struct Counted {
  __device__ Counted(int start) : count(start) {}
  __device__ Counted(const Counted& other) : count(other.count + 1) {}
  __device__ __noinline__ Counted times(int by) const { return {count * by}; }
  int count;
};
__device__ __noinline__ float halved(float v) { return v / 2; }
__device__ __noinline__ float* element(float* all, int i) { return all + i; }
__device__ __noinline__ Span span_of(int i) { return {static_cast<short>(-i), i * 1.5}; }
__device__ __noinline__ bool is_odd(int i) { return i % 2 != 0; }
__device__ __noinline__ Counted counted(int i) { return {i}; }
__device__ __noinline__ float exchange(float* out, float value) {
  const float old = *out;
  *out = value;
  return old;
}
__device__ __noinline__ void clear(Span*, float* out) { *out = 0; }

__global__ void results(float* out) {
  const int i = threadIdx.x;
  const Span span = span_of(i);
  *element(out, i) = halved(i) + halved(span.width) + span.first + is_odd(i) + counted(i).times(5).count;
  exchange(out + 4 + i, 9);
  clear(nullptr, out + 4 + i);
}

__global__ void stray(int* const* table) {
  *table[threadIdx.x] = 1;  // STRAY
}

__global__ void forever(volatile int* started) {
  for (unsigned turns = 1;; ++turns) *started = turns | 1;  // FOREVER
}

float* upload(int count, float first, float step) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + step * i;
  float* device;
  cudaMalloc(&device, count * sizeof(float));
  cudaMemcpy(device, values.data(), count * sizeof(float), cudaMemcpyHostToDevice);  // UPLOAD
  return device;
}

int main(int, char** words) {
  const std::string scene = words[1];
  if (scene == "million") {
    float *in = upload(1 << 20, 0, 1), *out = upload(1 << 20, 7, 0);
    for (const float a : {2, 3}) saxpy<<<1 << 12, 256>>>(in, out, a);
  }
  if (scene == "update") {
    const Particle p{{42}, {2, 5}, 0.25, 6, -3, 1.5F};
    update<<<3, 64>>>(upload(64, 0, 1), upload(192, 0, 0), p, 3, Mode::Twice);  // LAUNCH
  }
  if (scene == "branches") branches<<<1, 4>>>(upload(4, 0, 0), {7});
  if (scene == "recurse") recurse<<<1, 1>>>(upload(1, 0, 0));
  if (scene == "results") results<<<1, 4>>>(upload(8, 0, 0));
  if (scene == "roots") roots<<<4, 64>>>(upload(256, 258, -1), upload(1, 0, 0), 5);
  if (scene == "stray") stray<<<1, 4>>>(reinterpret_cast<int**>(upload(8, 0, 0)));
  if (scene == "host") {
    int* on_host = new int;
    float* table = upload(2, 0, 0);
    cudaMemcpy(table, &on_host, sizeof on_host, cudaMemcpyHostToDevice);
    stray<<<1, 1>>>(reinterpret_cast<int**>(table));
  }
  if (scene == "endless") forever<<<1, 1>>>(reinterpret_cast<int*>(upload(1, 0, 0)));
  if (scene == "forever") {
    int* started;
    cudaMallocHost(&started, sizeof *started);
    *started = 0;
    forever<<<1, 1>>>(started);
    while (*static_cast<volatile int*>(started) == 0) {
    }
    raise(SIGKILL);
  }
  cudaDeviceSynchronize();
}
