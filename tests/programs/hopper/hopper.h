// The instructions that these programs share, and a way to print much data in a line.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <vector>

#include "../device_array.h"

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

__device__ inline uint32_t shared(const volatile void* pointer) {
  return __cvta_generic_to_shared(const_cast<const void*>(pointer));
}

__device__ inline uint32_t in_block(const volatile void* pointer, uint32_t rank) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared(pointer)), "r"(rank));
  return address;
}

__device__ inline void sync_cluster() { PTX("barrier.cluster.arrive; barrier.cluster.wait;" : :); }

__device__ inline void fence_proxy() { PTX("fence.proxy.async;" : :); }

__device__ inline void init(uint64_t* barrier, uint32_t count) {
  PTX("mbarrier.init.shared.b64 [%0], %1;" : : "r"(shared(barrier)), "r"(count));
  fence_proxy();
}

__device__ inline void arrive(uint64_t* barrier) {
  PTX("mbarrier.arrive.shared.b64 _, [%0];" : : "r"(shared(barrier)));
}

__device__ inline void arrive_expecting(uint64_t* barrier, uint32_t bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" : : "r"(shared(barrier)), "r"(bytes));
}

__device__ inline bool try_wait(uint64_t* barrier, uint32_t parity) {
  uint32_t done;
  PTX("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, "
      "p; }"
      : "=r"(done)
      : "r"(shared(barrier)), "r"(parity));
  return done != 0;
}

__device__ inline void wait(uint64_t* barrier, uint32_t parity) {
  while (!try_wait(barrier, parity)) {
  }
}

__device__ inline void copy_async(void* to, const void* from, uint32_t source_bytes = 16) {
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(shared(to)), "l"(from), "r"(source_bytes));
}

__device__ inline void commit_copies() { PTX("cp.async.commit_group;" : :); }

template <int kPending>
__device__ inline void await_copies() {
  PTX("cp.async.wait_group %0;" : : "n"(kPending));
}

__device__ inline void load_bulk(void* to, const void* from, uint32_t bytes, uint64_t* barrier) {
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
      :
      : "r"(shared(to)), "l"(from), "r"(bytes), "r"(shared(barrier)));
}

__device__ inline void store_bulk(void* to, const void* from, uint32_t bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
      :
      : "l"(to), "r"(shared(from)), "r"(bytes));
}

__device__ inline void await_bulk() { PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" : :); }

template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(name) driver_function<decltype(name)>(#name)

struct Hash {
  void add(const void* data, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i)
      value = (value ^ static_cast<const uint8_t*>(data)[i]) * 0x100'0000'01b3;
  }
  template <class T>
  Hash& add(const std::vector<T>& values) {
    add(values.data(), values.size() * sizeof(T));
    return *this;
  }

  unsigned long long value = 0xcbf2'9ce4'8422'2325;
};

// The standard library's distributions differ from one maker to the next.
class Random {
 public:
  uint32_t bits() { return (state_ = state_ * 6364136223846793005 + 1442695040888963407) >> 32; }
  int between(int low, int high) { return low + static_cast<int>(bits() % (high - low + 1)); }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[bits() % values.size()];
  }
  // Half of them lie at the edges of some float format.
  std::vector<uint32_t> words(size_t count) {
    std::vector<uint32_t> words(count);
    for (uint32_t& word : words) {
      word = bits() % 2 == 0 ? bits()
                             : one_of<uint32_t>({0, 1, 5, 0x8000'0000, 0x8000'0001, 0x007f'ffff, 0x3f80'1000,
                                                 0x3f80'3000, 0x7f7f'ffff, 0x7f80'0000, 0xff80'0000,
                                                 0x7f80'0001, 0x7ff0'0000, 0x7c00'fc00});
    }
    return words;
  }

 private:
  uint64_t state_ = 1;
};
