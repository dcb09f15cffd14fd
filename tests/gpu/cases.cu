// Small kernels for `ptxemu diff`. Those in `same` must agree with a GPU, and the others must not. A mark at
// a line's end names the kernel whose diagnosis should point there.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <cstring>

namespace cg = cooperative_groups;

constexpr int kThreads = 64, kBlocks = 4, kCount = kThreads * kBlocks;

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__constant__ float weights[4];
__device__ int calls;
__device__ int table[4] = {3, 1, 4, 1};

struct Node {
  const Node* next;
  float value;
};

struct Shape {
  __device__ virtual float area(float side) const { return side * side; }
};
struct Circle : Shape {
  __device__ float area(float side) const override { return 0.785f * side * side; }
};

namespace same {

__global__ void variables(const float* in, const int* symbol, float* out, const int** where) {
  const int i = global_index();
  out[i] = in[i] * weights[i % 4] + symbol[i % 4];
  if (atomicAdd(&calls, 1); i == 0) *where = &table[2];
}

__global__ void host_memory(const Node* managed, float* pinned) {
  float sum = 0;
  for (const Node* node = managed; node != nullptr; node = node->next) sum += node->value;
  pinned[global_index()] = sum * global_index();
}

__global__ void construct(Shape* shapes) {
  new (&shapes[0]) Shape;
  new (&shapes[1]) Circle;
}

__global__ void dispatch(const Shape* shapes, const float* in, float* out) {
  out[global_index()] = shapes[global_index() % 2].area(in[global_index()]);
}

__global__ void much_shared(const float* in, float* out, int last) {
  extern __shared__ float tile[];
  tile[last - threadIdx.x] = in[global_index()];
  __syncthreads();
  out[global_index()] = tile[last - (threadIdx.x ^ 33)];
}

__global__ void __cluster_dims__(2) neighbours(const float* in, float* out) {
  __shared__ float tile[kThreads];
  const cg::cluster_group cluster = cg::this_cluster();
  tile[threadIdx.x] = in[global_index()];
  cluster.sync();
  out[global_index()] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x];
  cluster.sync();
}

__global__ void whole_grid(const float* in, float* out) {
  out[global_index()] = in[global_index()] + 1;
  cg::this_grid().sync();
  out[kCount + global_index()] = out[kCount - 1 - global_index()];
}

__global__ void traps() { __trap(); }

}  // namespace same

// These differ only with --fusion off.
namespace fused {

__device__ __noinline__ float residual(const float* tile, float a) {
  float product;  // nvcc would fuse this itself, and leave nothing to ptxas
  asm("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(tile[threadIdx.x ^ 1]), "f"(a));
  return product - 0.3f;  // AFTER_A_CALL
}

// Shared addresses differ between the machines, and must not be blamed. Nor is any block but the third.
__global__ void after_a_call(const float* in, float* out) {
  __shared__ float tile[kThreads];
  tile[threadIdx.x] = in[global_index()];
  __syncthreads();
  const float x = __shfl_xor_sync(~0U, tile[threadIdx.x ^ 32], 2);
  out[global_index()] = blockIdx.x == 2 ? residual(tile, x) : x;
}

// The signature does not say what the buffer holds.
__global__ void untyped(const float* in, void* out) {
  const __half2 x = __floats2half2_rn(in[global_index()], in[kCount - 1 - global_index()]);
  static_cast<__half2*>(out)[global_index()] = x * x + x;  // UNTYPED
}

// ptxas fuses across iterations only if it unrolls the loop, and it does not unroll one that logs.
__global__ void carried(const float* in, float* out, int steps) {
  const float x = in[global_index()];
  float product = 0, sum = x;
  unsigned noise = threadIdx.x;
#define STIR "xor.b32 %2, %2, i; mad.lo.u32 %2, %2, %2, 7;"
  asm("{ .reg .pred more; .reg .s32 i; .reg .f32 x; mov.s32 i, 0; mov.f32 x, %3;"
      "again: add.f32 %1, %1, %0; mul.f32 %0, %1, x;" STIR STIR STIR STIR STIR
      "add.s32 i, i, 1; setp.lt.s32 more, i, %4; @more bra again; }"
      : "+f"(product), "+f"(sum), "+r"(noise)
      : "f"(x), "r"(steps));
  out[global_index()] = noise == 1 ? 0 : sum;
}

}  // namespace fused

namespace differs {

__global__ void racy(const float* in, float* out) {
  __shared__ float tile[kThreads];
  tile[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x < 32) __nanosleep(20000);
  tile[threadIdx.x] = in[global_index()];
  out[global_index()] = tile[threadIdx.x ^ 32];  // RACY
}

__global__ void unwritten(const float* in, float* out, int filled) {
  __shared__ float tile[kThreads];
  if (threadIdx.x < filled) tile[threadIdx.x] = in[global_index()];
  __syncthreads();
  out[global_index()] = tile[threadIdx.x ^ 1] + 1;  // UNWRITTEN
}

__global__ void tickets(int* counter, int* out) {
  if (blockIdx.x == 0) __nanosleep(100000);
  out[global_index()] = atomicAdd(counter, threadIdx.x + 1);  // TICKETS
}

__global__ void timed(long long* out) {
  out[global_index()] = clock64();  // TIMED
}

// The emulator's clock leaps over a sleep.
__global__ void slow() {
  for (int i = 0; i < 20000; ++i) __nanosleep(1000000);
}

}  // namespace differs

namespace nans {

__global__ void born(const float* in, float* out) {
  __shared__ float tile[kThreads];
  const float x = in[global_index()];
  const float dropped = __fsqrt_rn(-x);
  const float root = sqrtf(x - (global_index() == 137 ? 2 : 0));  // BORN
  tile[threadIdx.x] = (dropped > 0 ? 1 : 2) * root;
  __syncthreads();
  out[global_index()] = tile[threadIdx.x ^ 32] + x;
}

__global__ void passed_on(float* data) { data[global_index()] *= 2; }

}  // namespace nans

template <class T>
T* allocate(int count) {
  T* pointer = nullptr;
  cudaMalloc(&pointer, count * sizeof(T));
  cudaMemset(pointer, 0, count * sizeof(T));
  return pointer;
}

void run_same(float* in) {
  const float host_weights[] = {0.5f, 1.25f, -3, 7};
  cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights);
  void* symbol = nullptr;
  cudaGetSymbolAddress(&symbol, table);
  same::variables<<<kBlocks, kThreads>>>(in, static_cast<int*>(symbol), allocate<float>(kCount),
                                         allocate<const int*>(1));

  Node* nodes = nullptr;
  float* pinned = nullptr;
  cudaMallocManaged(&nodes, 3 * sizeof(Node));
  cudaMallocHost(&pinned, kCount * sizeof(float));
  nodes[0] = {&nodes[2], 1.5f}, nodes[1] = {nullptr, 0.1f}, nodes[2] = {&nodes[1], 4};
  same::host_memory<<<kBlocks, kThreads>>>(nodes, pinned);

  Shape* shapes = allocate<Shape>(2);
  same::construct<<<1, 1>>>(shapes);
  same::dispatch<<<kBlocks, kThreads>>>(shapes, in, allocate<float>(kCount));

  constexpr int kSharedBytes = 200 << 10;
  cudaFuncSetAttribute(same::much_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  same::much_shared<<<kBlocks, kThreads, kSharedBytes>>>(in, allocate<float>(kCount), kSharedBytes / 4 - 1);
  same::neighbours<<<kBlocks, kThreads>>>(in, allocate<float>(kCount));
  float* out = allocate<float>(2 * kCount);
  void* arguments[] = {&in, &out};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(same::whole_grid), kBlocks, kThreads, arguments);
}

int main(int count, char** words) {
  if (count > 1 && std::strcmp(words[1], "slow") == 0) {
    differs::slow<<<1, 1>>>();
    return cudaDeviceSynchronize();
  }
  float host[kCount];
  for (int i = 0; i < kCount; ++i) host[i] = 0.1f + i * 37 % 101 / 103.0f;
  float* in = allocate<float>(kCount);
  cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);

  fused::after_a_call<<<kBlocks, kThreads>>>(in, allocate<float>(kCount));
  fused::untyped<<<kBlocks, kThreads>>>(in, allocate<float>(kCount));
  fused::carried<<<kBlocks, kThreads>>>(in, allocate<float>(kCount), 12);
  differs::racy<<<kBlocks, kThreads>>>(in, allocate<float>(kCount));
  differs::unwritten<<<kBlocks, kThreads>>>(in, allocate<float>(kCount), 60);
  differs::tickets<<<kBlocks, kThreads>>>(allocate<int>(1), allocate<int>(kCount));
  differs::timed<<<kBlocks, kThreads>>>(allocate<long long>(kCount));
  float* spoiled = allocate<float>(kCount);
  nans::born<<<kBlocks, kThreads>>>(in, spoiled);
  nans::passed_on<<<kBlocks, kThreads>>>(spoiled);
  run_same(in);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  same::traps<<<1, 1>>>();
  std::puts("the program's own output");
  return cudaDeviceSynchronize() == cudaSuccess;
}
