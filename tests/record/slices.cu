// Each mode takes a value along another road. Tests know the lines by their marks.
#include <cuda_fp16.h>
#include <mma.h>

#include <cmath>
#include <string>
#include <vector>

__constant__ float weights[2] = {0.5f, 0.25f};
__device__ float total;

__global__ void square(const float* in, float* out, float offset) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * in[i] + offset;  // SQUARE
}

__device__ __noinline__ float weigh(float value, int which) {
  return value * weights[which];  // WEIGH
}

// Shared memory, a call, local memory, shuffles and an atomic, in that order.
__global__ void reduce(const float* in, int slot) {
  __shared__ float tile[64];
  tile[63 - threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];  // STAGE
  __syncthreads();
  float kept[4] = {};
  kept[slot] = weigh(tile[threadIdx.x], 1);  // KEEP
  float sum = kept[(slot + gridDim.x) % 4];  // RECALL
  for (int distance = 16; distance != 0; distance /= 2) {
    sum += __shfl_down_sync(~0U, sum, distance);  // SHUFFLE
  }
  if (threadIdx.x % 32 == 0) atomicAdd(&total, sum);  // ADD
}

// The halves of a warp reach two shuffles, which meet.
__global__ void meet(const float* in, float* out) {
  float got;
  if (threadIdx.x < 16) {
    const float low = in[threadIdx.x] + 1;  // LOW
    asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // from above" : "=f"(got) : "f"(low));
  } else {
    const float high = in[threadIdx.x] * 3;  // HIGH
    asm volatile("shfl.sync.bfly.b32 %0, %1, 16, 31, -1; // from below" : "=f"(got) : "f"(high));
    got *= 2;
  }
  out[threadIdx.x] = got;
}

// D = A * B for a 16 x 16 A, which comes by cp.async and ldmatrix, and a 16 x 8 B that is stored by columns.
__global__ void multiply(const __half* a, const __half* b, float* d) {
  __shared__ __align__(16) __half staged[16 * 16];
  const unsigned lane = threadIdx.x, base = __cvta_generic_to_shared(staged);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(base + lane * 16),
               "l"(a + lane * 8));  // COPY
  asm volatile("cp.async.wait_all;");
  __syncthreads();
  unsigned x[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(base + lane % 16 * 32 + lane / 16 * 16));
  const unsigned* column = reinterpret_cast<const unsigned*>(b + lane / 4 * 16) + lane % 4;
  float y[4] = {};
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
      "%1, %2, %3};"
      : "+f"(y[0]), "+f"(y[1]), "+f"(y[2]), "+f"(y[3])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(column[0]), "r"(column[4]));
  for (int i = 0; i < 4; ++i) d[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2] = y[i];
}

// Each block of a cluster takes what the other has put in its own shared memory.
__global__ void __cluster_dims__(2) swap(const float* in, float* out) {
  __shared__ float offered;
  offered = in[blockIdx.x] * 5;  // OFFER
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  out[blockIdx.x] = *static_cast<float*>(__cluster_map_shared_rank(&offered, 1 - blockIdx.x % 2));
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}

// Block 0 waits for block 1.
__global__ void relay(volatile float* data) {
  if (blockIdx.x == 1) data[0] = data[2] + 7;  // SEND
  while (data[0] == 0) {
  }
  if (blockIdx.x == 0) data[1] = data[0] * 2;  // RECEIVE
}

__global__ void waste(const float* in, float* out) {
  __shared__ float rows[32][32];
  rows[threadIdx.x][0] = in[threadIdx.x * 8];  // STRIDE
  __syncthreads();
  if (threadIdx.x % 4 == 0) {  // BRANCH
    for (int i = 0; i < in[3]; ++i) atomicAdd(&out[threadIdx.x], rows[i][0]);
  }
}

__global__ void flush(float* data) {
  float product;
  asm("mul.ftz.f32 %0, %1, 0f03800000;" : "=f"(product) : "f"(data[threadIdx.x] * 0x1p-8f));  // FLUSH
  data[threadIdx.x] = product;
}

__global__ void at_least(unsigned a, unsigned b, unsigned* out) {
  asm volatile("sub.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));  // BORROW
  asm volatile("addc.u32 %0, 0, 0;" : "=r"(*out));
}

__global__ void tiles(const float* in, float* out, cudaTextureObject_t texture) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) float staged[16 * 16];
  fragment<accumulator, 16, 16, 16, float> tile;
  load_matrix_sync(tile, in, 16, mem_row_major);                        // FRAGMENT
  store_matrix_sync(staged, tile, 16, mem_row_major);                   // STAGED
  const float texel = tex1Dfetch<float>(texture, threadIdx.x / 2 * 8);  // TEXEL
  out[128 + threadIdx.x] = texel;
  asm volatile("fence.proxy.async;");
  __syncthreads();
  if (threadIdx.x != 0) return;
  const unsigned from = __cvta_generic_to_shared(staged);
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" ::"l"(out), "r"(from));  // BULK
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}

template <class T>
T* upload(const std::vector<T>& host) {
  T* device;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);  // UPLOAD
  return device;
}

int main(int, char** words) {
  const std::string mode = words[1];
  std::vector<float> numbers(256);
  for (int i = 0; i < 256; ++i) numbers[i] = mode == "spoiled" && i == 70 ? NAN : i;
  float *in = upload(numbers), *out, *spare;
  cudaMalloc(&out, 1024);  // ALLOCATE
  cudaMalloc(&spare, 1024);

  if (mode == "chain" || mode == "spoiled") {
    square<<<4, 64>>>(in, spare, 1.5f);                                         // SQUARES
    cudaMemset(out, 0, 1024);                                                   // CLEAR
    cudaMemcpy2D(out, 256, spare + 64, 256, 128, 3, cudaMemcpyDeviceToDevice);  // ROWS
    reduce<<<4, 64>>>(out, 2);
  } else if (mode == "same") {
    cudaMemset(out, 0, 1024);
    cudaMemset(spare, 0, 1024);
    square<<<4, 64>>>(spare, out, 0);
  } else if (mode == "unwritten") {
    square<<<4, 64>>>(out, spare, 0);
  } else if (mode == "managed") {
    cudaMallocManaged(&in, 1024);
    square<<<1, 64>>>(spare, in, 1);
    cudaDeviceSynchronize();
    in[5] = 9;
    square<<<1, 64>>>(in, out, 0);
  } else if (mode == "matrix") {
    std::vector<__half> a(256), b(128, __float2half(2));
    for (int i = 0; i < 256; ++i) a[i] = __float2half(i == 3 * 16 + 11 ? NAN : i);
    const __half* on_device = upload(a);
    multiply<<<1, 32>>>(on_device, upload(b), out);
  } else if (mode == "tiles") {
    cudaResourceDesc resource{cudaResourceTypeLinear};
    resource.res.linear = {in, cudaCreateChannelDesc<float>(), 1024};
    const cudaTextureDesc plain{};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &plain, nullptr);
    tiles<<<1, 32>>>(in, out, texture);
  } else if (mode == "carry") {
    at_least<<<1, 1>>>(7, 5, reinterpret_cast<unsigned*>(out));
  } else if (mode == "blocks") {
    meet<<<1, 32>>>(in, out);
    swap<<<4, 1>>>(in, out);
    relay<<<2, 1>>>(in);
  } else {
    waste<<<1, 32>>>(in, out);
    flush<<<1, 32>>>(in);
  }
  return cudaDeviceSynchronize();
}
