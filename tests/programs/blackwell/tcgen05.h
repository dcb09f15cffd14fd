// Blackwell's tensor cores, as the PTX ISA describes them.
#pragma once

#include "../hopper/hopper.h"

__device__ inline void fence_before() { PTX("tcgen05.fence::before_thread_sync;" : :); }
__device__ inline void fence_after() { PTX("tcgen05.fence::after_thread_sync;" : :); }
__device__ inline void await_loads() { PTX("tcgen05.wait::ld.sync.aligned;" : :); }
__device__ inline void await_stores() { PTX("tcgen05.wait::st.sync.aligned;" : :); }

__device__ inline void sync_fenced() {
  fence_before();
  __syncthreads();
  fence_after();
}

// For a whole block.
__device__ inline uint32_t allocate(uint32_t columns) {
  __shared__ uint32_t start;
  if (threadIdx.x < 32)
    PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;"
        :
        : "r"(shared(&start)), "r"(columns));
  sync_fenced();
  return start;
}

__device__ inline void release(uint32_t start, uint32_t columns) {
  sync_fenced();
  if (threadIdx.x < 32)
    PTX("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" : : "r"(start), "r"(columns));
}

// The lanes of tensor memory that this warp can reach.
__device__ inline uint32_t own_lanes() { return threadIdx.x / 32 % 4 * 32 << 16; }

__device__ inline uint32_t load_cell(uint32_t address) {
  uint32_t cell;
  PTX("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(cell) : "r"(address));
  return cell;
}

__device__ inline void store_cell(uint32_t address, uint32_t cell) {
  PTX("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" : : "r"(address), "r"(cell));
}

__device__ inline void commit(uint64_t* barrier) {
  PTX("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" : : "r"(shared(barrier)));
}

// What one instruction takes of a matrix: 32 bytes of each row, with no swizzle.
template <class T, int kRows>
struct __align__(128) Operand {
  static constexpr int kRun = 16 / sizeof(T);

  __device__ T& at(int row, int k) { return runs[k / kRun][row][k % kRun]; }
  __device__ uint64_t descriptor() const {
    return shared(runs) / 16 | uint64_t{kRows} << 16 | uint64_t{8} << 32 | uint64_t{1} << 46;
  }

  T runs[2][kRows][kRun];
};

__host__ __device__ constexpr uint32_t shape(int m, int n) { return n / 8 << 17 | m / 16 << 24; }
constexpr uint32_t kSumsF32 = 1 << 4;

#define MULTIPLY(form, d, a, b, descriptor)                                              \
  PTX("{ .reg .pred p; setp.eq.u32 p, 0, 0; tcgen05.mma." form " [%0], %1, %2, %3, p; }" \
      :                                                                                  \
      : "r"(d), "l"(a), "l"(b), "r"(descriptor))
