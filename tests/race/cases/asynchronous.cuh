// mbarriers and asynchronous copies.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "../case.cuh"

struct Mbarrier {
  unsigned long long state;

  __device__ unsigned address() { return __cvta_generic_to_shared(this); }
  __device__ void init(int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(count) : "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address()) : "memory");
  }
  __device__ void expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }
  __device__ void wait(int parity) {
    for (int done = 0; done == 0;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                   : "=r"(done)
                   : "r"(address()), "r"(parity)
                   : "memory");
    }
  }
};

// Macros, so that a finding is at the line that uses them.
#define BULK_LOAD(to, from, barrier)                                                                   \
  asm volatile(                                                                                        \
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"( \
          unsigned(__cvta_generic_to_shared(to))),                                                     \
      "l"(__cvta_generic_to_global(from)), "n"(sizeof to), "r"(barrier.address())                      \
      : "memory")
#define BULK_STORE(to, from)                                                                             \
  asm volatile(                                                                                          \
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(__cvta_generic_to_global(to)), \
      "r"(unsigned(__cvta_generic_to_shared(from))), "n"(sizeof from)                                    \
      : "memory")

// expect: race
CASE(write_after_arriving, 1, 64) {
  __shared__ Mbarrier barrier;
  __shared__ int tile[64];
  if (threadIdx.x == 0) barrier.init(64);
  tile[threadIdx.x] = 0;
  __syncthreads();
  if (!fixed) barrier.arrive();
  tile[threadIdx.x] = data[threadIdx.x];  // CAUSE
  if (fixed) barrier.arrive();
  barrier.wait(0);
  out[threadIdx.x] = tile[63 - threadIdx.x];  // FAULT
}

// expect: race
// A thread's wait covers its own copies, and no other's.
// optimised only
CASE(others_copy_not_awaited, 1, 64) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &data[threadIdx.x], sizeof(int));  // FAULT
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  if (fixed) __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];  // FAULT
}

// expect: race
// optimised only
CASE(copy_overtakes_readers, 1, 64) {
  __shared__ int stages[2][64];
  for (int round = 0; round < 5; ++round) {
    const int* from = &data[round * 64 + threadIdx.x];
    __pipeline_memcpy_async(&stages[round % 2][threadIdx.x], from, sizeof(int));  // FAULT
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    if (round != 0) out[threadIdx.x] += stages[1 - round % 2][63 - threadIdx.x];  // FAULT
    if (fixed) __syncthreads();
  }
  __pipeline_wait_prior(0);
}

// expect: race
// The consumer frees the buffer before it has read it.
CASE(bulk_copy_pipeline, 2, 64) {
  __shared__ Mbarrier full, empty;
  __shared__ alignas(16) int buffer[32];
  if (threadIdx.x == 0) full.init(1), empty.init(32);
  __syncthreads();
  for (int round = 0; round < 4; ++round) {
    if (threadIdx.x == 0) {
      if (round != 0) empty.wait((round - 1) % 2);
      full.expect(sizeof buffer);
      BULK_LOAD(buffer, data + round * 32, full);  // FAULT
    } else if (threadIdx.x >= 32) {
      full.wait(round % 2);
      if (!fixed) empty.arrive();
      out[blockIdx.x * 64 + threadIdx.x] += buffer[63 - threadIdx.x];  // FAULT
      if (fixed) empty.arrive();
    }
  }
}

// expect: race
CASE(bulk_store_of_unfinished_tile, 1, 64) {
  __shared__ alignas(16) int tile[64];
  for (int round = 0; round < 2; ++round) {
    tile[threadIdx.x] = data[threadIdx.x] + round;  // FAULT
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
      BULK_STORE(out + round * 64, tile);  // FAULT
      asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
    }
    if (fixed) __syncthreads();
  }
}

// expect: race
// says: no fence.proxy.async
CASE(bulk_store_without_proxy_fence, 1, 64) {
  __shared__ alignas(128) int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];  // CAUSE
  if (fixed) asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  BULK_STORE(out, tile);  // FAULT
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

// expect: race
// says: nothing orders the mbarrier's init
// usual order only
CASE(mbarrier_used_before_its_init_is_ordered, 1, 64) {
  __shared__ unsigned long long state;
  const unsigned barrier = __cvta_generic_to_shared(&state);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(barrier) : "memory");  // CAUSE
  if (fixed) __syncthreads();
  __syncwarp();
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory");  // FAULT
}

// expect: race
CASE(mbarrier_initialised_by_two_warps, 1, 64) {
  __shared__ unsigned long long state;
  const unsigned barrier = __cvta_generic_to_shared(&state);
  if (threadIdx.x % (fixed ? 64 : 32) == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(barrier) : "memory");  // FAULT
  __syncthreads();
}

#define WAIT_AS(modifiers, barrier)                                                                         \
  for (int done = 0; done == 0;)                                                                            \
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity" modifiers ".shared.b64 p, [%1], 0; selp.b32 %0, " \
               "1, 0, p; }"                                                                                 \
               : "=r"(done)                                                                                 \
               : "r"(barrier.address())                                                                     \
               : "memory")

// expect: race
// says: is relaxed
CASE(relaxed_wait_acquires_nothing, 1, 64) {
  __shared__ Mbarrier barrier;
  __shared__ int tile[64];
  if (threadIdx.x == 0) barrier.init(64);
  __syncthreads();
  tile[threadIdx.x] = data[threadIdx.x];  // CAUSE
  barrier.arrive();
  WAIT_AS(".relaxed.cta", barrier);
  if (fixed) __threadfence_block();
  out[threadIdx.x] = tile[63 - threadIdx.x];  // FAULT
}

// expect: race
// says: the scope of the mbarrier operation
CASE(mbarrier_too_narrow_for_a_cluster, 2, 32, 2) {
  __shared__ Mbarrier barrier;
  __shared__ int tile[32];
  if (threadIdx.x == 0) barrier.init(32);
  cg::this_cluster().sync();
  if (blockIdx.x == 0) {
    cg::this_cluster().map_shared_rank(tile, 1)[threadIdx.x] = data[threadIdx.x];  // CAUSE
    unsigned remote;
    asm("mapa.shared::cluster.u32 %0, %1, 1;" : "=r"(remote) : "r"(barrier.address()));
    if (fixed) asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(remote) : "memory");
    if (!fixed) asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(remote) : "memory");
  } else {
    WAIT_AS(".acquire.cluster", barrier);
    out[threadIdx.x] = tile[threadIdx.x];  // FAULT
  }
  cg::this_cluster().sync();
}

// expect: race
CASE(fence_of_an_init_releases_no_data, 2, 32, 2) {
  __shared__ int tile[32];
  tile[threadIdx.x] = data[threadIdx.x];  // CAUSE
  if (fixed) asm volatile("fence.acq_rel.cluster;" ::: "memory");
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  out[32 * blockIdx.x + threadIdx.x] = cg::this_cluster().map_shared_rank(tile, blockIdx.x ^ 1)[threadIdx.x];  // FAULT
  cg::this_cluster().sync();
}
