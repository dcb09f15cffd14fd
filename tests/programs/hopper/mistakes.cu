// One kernel for each mistake. It prints how each launch ended.
// ptxemu: --check fast
// expect: uninitialized
// findings: 23
#include "attempt.h"

constexpr size_t kFloats = 64;

// says: read of element 4 (byte 16) of the shared array 'tile' (32 bytes), before the asynchronous copy
__global__ void waits_for_too_few(float* data) {
  __shared__ __align__(16) float tile[8];
  copy_async(tile, data);
  commit_copies();
  copy_async(tile + 4, data);
  commit_copies();
  await_copies<1>();
  data[8] = tile[0] + *static_cast<volatile float*>(&tile[4]);  // FAULT
}

// says: is the parity right
__global__ void waits_for_old_phase(float* data) {
  __shared__ __align__(16) float stage[4];
  __shared__ uint64_t full;
  init(&full, 1);
  for (int i = 0; i < 2; ++i) {
    arrive_expecting(&full, 16);
    load_bulk(stage, data, 16, &full);
    wait(&full, 0);
    data[8 + i] = 2 * stage[0];
  }
}

// says: read of element 0 (byte 0) of the buffer of argument 0 (64 bytes), which nothing has written
__global__ void copies_unwritten(const float* never_set, float* data) {
  __shared__ __align__(16) float tile[4];
  copy_async(tile, never_set);
  commit_copies();
  await_copies<0>();
  data[0] = 2 * tile[1];
}

// says: the NaN is stored here, to element 2 (byte 8) of the buffer
// says: 3e+38 + 3e+38 overflows f32
__global__ void stores_non_finite(float* data) {
  __shared__ __align__(16) float tile[8];
  for (int i = 0; i < 8; ++i) tile[i] = i == 2 ? sqrtf(-data[32]) : 3e38f;
  fence_proxy();
  store_bulk(data, tile, 32);
  await_bulk();
  PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 16;"
      :
      : "l"(data + 4), "r"(shared(tile + 4)));
}

// says: the source at byte 0 of the shared array 'staged' (16 bytes) was written to while this copy
__global__ void reuses_source(float* data) {
  __shared__ __align__(16) float staged[4];
  for (int i = 0; i < 2; ++i) {
    for (float& each : staged) each = i;
    fence_proxy();
    store_bulk(data + 4 * i, staged, 16);
  }
  await_bulk();
}

// says: read of 32 bytes at element 60 (byte 240) of the buffer
// says: write of 16 bytes at byte 48 of the shared array 'small'
// says: a bulk copy of 20 bytes
// says: a cp.async of 16 bytes is told to read -4
__global__ void overruns(float* data, int three) {
  __shared__ __align__(16) float small[12];
  __shared__ uint64_t full;
  init(&full, 1);
  arrive_expecting(&full, 48);
  load_bulk(small, data + 60, 32, &full);
  load_bulk(small + 8, data, 17 + three, &full);
  wait(&full, 0);
  data[0] = small[3] + small[4];
  copy_async(small + 4 * three, data);
  PTX("cp.async.ca.shared.global [%0], [%1], 16, %2;" : : "r"(shared(small)), "l"(data), "r"(-1 - three));
}

// says: the block of rank 1, which has exited
__global__ void __cluster_dims__(2) reads_after_exit(float* data) {
  __shared__ float value;
  value = 1;
  sync_cluster();
  data[blockIdx.x] = *static_cast<float*>(__cluster_map_shared_rank(&value, 1 - blockIdx.x));
}

#define LOAD_TENSOR(to)                                                                                     \
  PTX("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];" \
      :                                                                                                     \
      : "r"(shared(to)), "l"(&map), "r"(x), "r"(shared(&full)))

// says: the tensor map describes more than was allocated
// says: starts at element 1 of a row
// says: which is not aligned to 128 bytes
// says: is not valid: a row of the box has 1 bytes
__global__ void loads_tensor(const __grid_constant__ CUtensorMap map, int x, int offset) {
  __shared__ __align__(128) float tile[64];
  __shared__ uint64_t full;
  init(&full, 1);
  arrive_expecting(&full, 64);
  if (offset == 0) LOAD_TENSOR(tile);
  if (offset != 0) LOAD_TENSOR(tile + offset);
  wait(&full, 0);
}

// says: expects 16 bytes more than its copies bring
__global__ void expects_too_much(float* data) {
  __shared__ __align__(16) float tile[4];
  __shared__ uint64_t full;
  init(&full, 1);
  arrive_expecting(&full, 32);
  load_bulk(tile, data, 16, &full);
  wait(&full, 0);
}

// says: lacks 32 of 64 arrivals
// says: gets 1 arrival when its phase needs only 0 more of 0
// says: the mbarrier at byte 0 of the shared array 'met' (8 bytes) has not been initialised
__global__ void miscounts(int count) {
  __shared__ uint64_t met;
  if (threadIdx.x == 0 && count >= 0) init(&met, count);
  __syncthreads();
  arrive(&met);
  PTX("{ .reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }"
      :
      : "r"(shared(&met)));
}

// says: threads wait at the cluster's barrier
__global__ void __cluster_dims__(2) skips_arrival() {
  if (blockIdx.x == 0) PTX("barrier.cluster.arrive;" : :);
  PTX("barrier.cluster.wait;" : :);
}

// says: the block of rank 2, in a cluster of 2 blocks
__global__ void __cluster_dims__(2) has_no_such_peer(float* data) {
  __shared__ float value;
  data[0] = *static_cast<float*>(__cluster_map_shared_rank(&value, 2));
}

// says: threads poll memory that no thread is left to change
__global__ void polls_across_barrier() {
  __shared__ volatile int flag;
  flag = 0;
  __syncthreads();
  while (threadIdx.x == 0 && flag == 0) {
  }
  __syncthreads();
  flag = 1;
}

// says: every thread of the grid must reach each grid-wide sync
__global__ void leaves_grid_early() {
  uint32_t* workspace;
  asm("{ .reg .b32 low, high; mov.b32 low, %%envreg2; mov.b32 high, %%envreg1; mov.b64 %0, {low, high}; }"
      : "=l"(workspace));
  if (blockIdx.x == 0) return;
  atomicAdd(workspace + 1, 1);
  while (static_cast<volatile uint32_t*>(workspace)[1] != gridDim.x) {
  }
}

CUtensorMap map_of(float* data, cuuint64_t size) {
  CUtensorMap map{};
  const cuuint32_t box = 16, step = 1;
  DRIVER(cuTensorMapEncodeTiled)
  (&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, data, &size, &size, &box, &step, {}, {}, {}, {});
  return map;
}

float* never_set() {
  float* memory = nullptr;
  cudaMalloc(&memory, 64);
  return memory;
}

int main() {
  ATTEMPT(waits_for_too_few<<<1, 1>>>(data));
  ATTEMPT(waits_for_old_phase<<<1, 1>>>(data));
  ATTEMPT(copies_unwritten<<<1, 1>>>(never_set(), data));
  ATTEMPT(stores_non_finite<<<1, 1>>>(data));
  ATTEMPT(reuses_source<<<1, 1>>>(data));
  ATTEMPT(overruns<<<1, 1>>>(data, 3));
  ATTEMPT(reads_after_exit<<<2, 1>>>(data));
  ATTEMPT(loads_tensor<<<1, 1>>>(map_of(data, 256), 60, 0));
  ATTEMPT(loads_tensor<<<1, 1>>>(map_of(data, 64), 1, 0));
  ATTEMPT(loads_tensor<<<1, 1>>>(map_of(data, 64), 0, 4));
  ATTEMPT(loads_tensor<<<1, 1>>>(map_of(data + 1, 63), 0, 0));
  ATTEMPT(expects_too_much<<<1, 1>>>(data));
  ATTEMPT(miscounts<<<1, 32>>>(64));
  ATTEMPT(miscounts<<<1, 32>>>(0));
  ATTEMPT(miscounts<<<1, 32>>>(-1));
  ATTEMPT(skips_arrival<<<2, 32>>>());
  ATTEMPT(has_no_such_peer<<<2, 1>>>(data));
  ATTEMPT(polls_across_barrier<<<1, 64>>>());
  ATTEMPT(cudaLaunchCooperativeKernel(leaves_grid_early, 4, 1, nullptr));
}
