// A NaN is born in the second block, before or after an asynchronous copy. The argument names a scene.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_pipeline.h>

#include <cuda/ptx>
#include <string>

namespace ptx = cuda::ptx;

constexpr int kThreads = 32;
constexpr int kBytes = kThreads * sizeof(float4);

__device__ float4 roots(float x) {
  const float root = sqrtf(x);  // ROOT
  return {root, root + 1, root + 2, root + 3};
}

__device__ void expect_bytes(uint64_t* barrier, uint32_t bytes) {
  if (threadIdx.x != 0) return;
  ptx::mbarrier_init(barrier, 1);
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared, barrier, bytes);
}

__global__ void load(const float4* in, float4* out) {
  __shared__ float4 tile[kThreads];
  const int i = blockIdx.x * kThreads + threadIdx.x;
  __pipeline_memcpy_async(tile + threadIdx.x, in + i, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[i] = roots(tile[threadIdx.x].x);
}

__global__ void bulk_load(const float4* in, float4* out) {
  __shared__ float4 tile[kThreads];
  __shared__ uint64_t barrier;
  expect_bytes(&barrier, kBytes);
  __syncthreads();
  if (threadIdx.x == 0)
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in + blockIdx.x * kThreads, kBytes,
                       &barrier);
  while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {
  }
  out[blockIdx.x * kThreads + threadIdx.x] = roots(tile[threadIdx.x].x);
}

__global__ void bulk_store(const float4* in, float4* out) {
  __shared__ float4 tile[kThreads];
  tile[threadIdx.x] = roots(in[blockIdx.x * kThreads + threadIdx.x].x);
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + blockIdx.x * kThreads, tile, kBytes);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

// Each block sends the other its inputs.
__global__ void __cluster_dims__(2) from_peer(const float4* in, float4* out) {
  __shared__ float4 mine[kThreads], theirs[kThreads];
  __shared__ uint64_t barrier;
  const auto cluster = cooperative_groups::this_cluster();
  const int peer = 1 - blockIdx.x;
  theirs[threadIdx.x] = in[peer * kThreads + threadIdx.x];
  expect_bytes(&barrier, kBytes);
  ptx::fence_proxy_async();
  cluster.sync();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, cluster.map_shared_rank(mine, peer), theirs,
                       kBytes, cluster.map_shared_rank(&barrier, peer));
  }
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &barrier, 0)) {
  }
  out[blockIdx.x * kThreads + threadIdx.x] = roots(mine[threadIdx.x].x);
  cluster.sync();
}

// Each thread sends its input to the other block.
__global__ void __cluster_dims__(2) store_async(const float4* in, float4* out) {
  __shared__ float mine[kThreads];
  __shared__ uint64_t barrier;
  const auto cluster = cooperative_groups::this_cluster();
  const int peer = 1 - blockIdx.x;
  expect_bytes(&barrier, sizeof mine);
  cluster.sync();
  ptx::st_async(cluster.map_shared_rank(mine + threadIdx.x, peer), in[peer * kThreads + threadIdx.x].x,
                cluster.map_shared_rank(&barrier, peer));
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &barrier, 0)) {
  }
  out[blockIdx.x * kThreads + threadIdx.x] = roots(mine[threadIdx.x]);
  cluster.sync();
}

// A block's tile is a row of the tensor.
__global__ void tensor_load(const __grid_constant__ CUtensorMap in, float4* out) {
  __shared__ alignas(128) float4 tile[kThreads];
  __shared__ uint64_t barrier;
  expect_bytes(&barrier, kBytes);
  __syncthreads();
  const int corner[] = {0, static_cast<int>(blockIdx.x)};
  if (threadIdx.x == 0)
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &in, corner, &barrier);
  while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {
  }
  out[blockIdx.x * kThreads + threadIdx.x] = roots(tile[threadIdx.x].x);
}

__global__ void tensor_store(const float4* in, const __grid_constant__ CUtensorMap out) {
  __shared__ alignas(128) float4 tile[kThreads];
  tile[threadIdx.x] = roots(in[blockIdx.x * kThreads + threadIdx.x].x);
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  const int corner[] = {0, static_cast<int>(blockIdx.x)};
  ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &out, corner, tile);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

CUtensorMap rows_of(float4* data) {
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  const cuuint64_t sizes[] = {4 * kThreads, 2}, pitch = kBytes;
  const cuuint32_t box[] = {4 * kThreads, 1}, steps[] = {1, 1};
  CUtensorMap map{};
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, data, sizes, &pitch, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

int main(int, char** words) {
  const std::string scene = words[1];
  float4 values[2 * kThreads] = {};
  values[kThreads + 5].x = -1;
  float4 *in, *out;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  if (scene == "load") load<<<2, kThreads>>>(in, out);
  if (scene == "bulk_load") bulk_load<<<2, kThreads>>>(in, out);
  if (scene == "bulk_store") bulk_store<<<2, kThreads>>>(in, out);
  if (scene == "from_peer") from_peer<<<2, kThreads>>>(in, out);
  if (scene == "store_async") store_async<<<2, kThreads>>>(in, out);
  if (scene == "tensor_load") tensor_load<<<2, kThreads>>>(rows_of(in), out);
  if (scene == "tensor_store") tensor_store<<<2, kThreads>>>(in, rows_of(out));
  cudaDeviceSynchronize();
}
