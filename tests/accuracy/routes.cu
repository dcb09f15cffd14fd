// One error, made on one line, takes each of the ways that a float can travel. The argument names the way.
// Each prints its mean relative error, against the host's long double.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include "subject.h"

constexpr int kThreads = 256;

template <class T>
__device__ T spoil(T x) {
  return __half2float(__float2half(x));  // SPOIL
}

template <class T>
__global__ void start(const T* x, T* out) {
  out[threadIdx.x] = spoil(x[threadIdx.x]);
}

template <class T>
__global__ void shuffle(const T* x, T* out) {
  out[threadIdx.x] = __shfl_xor_sync(~0U, spoil(x[threadIdx.x]), 5);
}

// Positive floats are in the order of their bits.
__global__ void greatest(const float* x, float* out) {
  const unsigned own = __float_as_uint(spoil(x[threadIdx.x ^ 5]));
  for (int lane = 0; lane < 32; ++lane) {
    const unsigned most = __reduce_max_sync(~0U, threadIdx.x % 32 == lane ? own : 0);
    if (threadIdx.x % 32 == (lane ^ 1)) out[threadIdx.x ^ 1] = __uint_as_float(most);
  }
}

__global__ void share(const float* x, float* out) {
  __shared__ float tile[kThreads];
  tile[threadIdx.x] = spoil(x[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 5];
}

__global__ void __cluster_dims__(2) neighbour(const float* x, float* out) {
  __shared__ float tile[kThreads / 2];
  const auto cluster = cooperative_groups::this_cluster();
  tile[threadIdx.x] = spoil(x[(1 - blockIdx.x) * blockDim.x + threadIdx.x]);
  cluster.sync();
  out[blockIdx.x * blockDim.x + threadIdx.x] = cluster.map_shared_rank(tile, 1 - blockIdx.x)[threadIdx.x ^ 5];
  cluster.sync();
}

__device__ __noinline__ float pick(const float* own, int index, float factor) { return own[index] * factor; }

__global__ void local(const float* x, float* out) {
  float own[8];
  for (int i = 0; i < 8; ++i) own[i] = spoil(x[threadIdx.x ^ i]);
  out[threadIdx.x] = threadIdx.x % 3 == 0 ? pick(own, 5, 1) : -pick(own, 5, -1);
}

__global__ void stage(const float* spoilt, float* out) {
  __shared__ float4 tile[kThreads / 4];
  if (threadIdx.x < kThreads / 4) __pipeline_memcpy_async(tile + threadIdx.x, spoilt + 4 * threadIdx.x, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = reinterpret_cast<float*>(tile)[threadIdx.x ^ 5];
}

__global__ void bytes(const float* spoilt, float* out) {
  const auto* from = reinterpret_cast<const volatile char*>(spoilt + (threadIdx.x ^ 5));
  for (int i = 0; i < 4; ++i) reinterpret_cast<volatile char*>(out + threadIdx.x)[i] = from[i];
}

__global__ void fetch(cudaTextureObject_t spoilt, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(spoilt, threadIdx.x ^ 5);
}

__global__ void add(const float* x, float* out) {
  for (int i = 0; i < 2; ++i)
    atomicAdd(out + (threadIdx.x / 2 * 2 + i ^ 5), spoil(x[threadIdx.x / 2 * 2 + i]) / 2);
}

__global__ void swap(const float* x, float* out) {
  auto* word = reinterpret_cast<unsigned*>(out + (threadIdx.x ^ 5));
  for (int i = 0; i < 2; ++i) {
    const unsigned old = atomicCAS(word, 1, 1);
    atomicCAS(word, old, __float_as_uint(__uint_as_float(old) + spoil(x[threadIdx.x]) / 2));
  }
}

__global__ void pairs(const float* x, float* out) {
  const __half2 both =
      __halves2half2(__float2half(spoil(x[threadIdx.x])), __float2half(spoil(x[threadIdx.x ^ 5])));
  out[threadIdx.x] = __low2float(__lowhigh2highlow(__hmul2(both, __float2half2_rn(2)))) / 2;
}

// Multiplies by a permutation.
__global__ void product(const float* x, float* out) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __half left[kThreads], right[kThreads];
  left[threadIdx.x] = spoil(x[threadIdx.x]);
  right[threadIdx.x] = threadIdx.x / 16 == (threadIdx.x % 16 ^ 5) ? 1.0f : 0.0f;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, left, 16);
  load_matrix_sync(b, right, 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(out, c, 16, mem_row_major);
}

int main(int, char** words) {
  const std::string way = words[1];
  const Array<float> x(kThreads, 1, 2), spoilt(kThreads), copied(kThreads), out(kThreads);
  if (way == "double") {
    const Array<double> wide(kThreads, 1, 2), result(kThreads);
    shuffle<double><<<1, kThreads>>>(wide, result);
    return result.compare([&](int i) { return wide[i ^ 5]; }), 0;
  }
  if (way == "shuffle") shuffle<float><<<1, kThreads>>>(x, out);
  if (way == "greatest") greatest<<<1, kThreads>>>(x, out);
  if (way == "shared") share<<<1, kThreads>>>(x, out);
  if (way == "cluster") neighbour<<<2, kThreads / 2>>>(x, out);
  if (way == "local") local<<<1, kThreads>>>(x, out);
  if (way == "add") add<<<1, kThreads>>>(x, out);
  if (way == "swap") swap<<<1, kThreads>>>(x, out);
  if (way == "pairs") pairs<<<1, kThreads>>>(x, out);
  if (way == "product") product<<<1, kThreads>>>(x, out);
  if (way == "async" || way == "bytes" || way == "texture" || way == "upload") {
    start<float><<<1, kThreads>>>(x, spoilt);
    cudaMemcpy2D(copied, 64, spoilt, 64, 64, kThreads / 16, cudaMemcpyDeviceToDevice);
  }
  if (way == "upload") {
    // The same bits from the host are the program's input, and have no error.
    float host[kThreads];
    for (int i = 0; i < kThreads; ++i) host[i] = __half2float(__float2half(x[i]));
    cudaMemcpy(copied, host, sizeof host, cudaMemcpyHostToDevice);
  }
  if (way == "async" || way == "upload") stage<<<1, kThreads>>>(copied, out);
  if (way == "bytes") bytes<<<1, kThreads>>>(copied, out);
  if (way == "texture") {
    cudaResourceDesc resource{cudaResourceTypeLinear};
    resource.res.linear = {copied, cudaCreateChannelDesc<float>(), kThreads * sizeof(float)};
    const cudaTextureDesc sampling{};
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    fetch<<<1, kThreads>>>(texture, out);
  }
  out.compare([&](int i) { return x[i ^ 5]; });
}
