// Code that comes from the toolkit's headers, much of it inline assembly.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;
namespace wmma = nvcuda::wmma;

__global__ void collectives(int* data) {
  using Scan = cub::BlockScan<int, 64>;
  __shared__ Scan::TempStorage storage;
  int value = data[threadIdx.x];
  Scan(storage).InclusiveSum(value, value);
  value = cg::reduce(cg::tiled_partition<16>(cg::this_thread_block()), value, cg::plus<int>());
  cg::this_cluster().sync();
  cuda::atomic_ref<int, cuda::thread_scope_device>(*data).fetch_max(value, cuda::memory_order_acq_rel);
}

__global__ void copies(float4* data) {
  __shared__ float4 tile[32];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), tile, data, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  data[threadIdx.x] = tile[31 - threadIdx.x];
}

__global__ void matrices(half* in, float* out, __nv_bfloat162* pairs, cudaTextureObject_t texture) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, tex2D<float>(texture, 1, 2));
  wmma::load_matrix_sync(a, in, 16);
  wmma::load_matrix_sync(b, in, 16);
  wmma::mma_sync(sum, a, b, sum);
  wmma::store_matrix_sync(out, sum, 16, wmma::mem_row_major);
  in[0] = hexp(in[1]) / in[2];
  pairs[0] = __hfma2(pairs[1], pairs[2], h2sqrt(pairs[3]));
}
