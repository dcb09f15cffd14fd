// Barriers and masks that threads do not keep to.
#pragma once

#include "../case.cuh"

// expect: barrier
// says: 40 of the block's 96 threads
CASE(barrier_in_branch, 1, 96) {
  if (fixed || threadIdx.x < 40) {
    out[threadIdx.x] = 1;
    __syncthreads();  // FAULT
  }
  flags[threadIdx.x] = 2;
  __syncthreads();  // CAUSE
  out[threadIdx.x] += 3;
}

// expect: barrier
CASE(barrier_in_ragged_loop, 1, 64) {
#pragma unroll 1
  for (int i = fixed ? 0 : threadIdx.x; i < data[96]; i += 64) {
    out[threadIdx.x] += data[i];
    __syncthreads();  // FAULT
  }
  flags[threadIdx.x] = 2;
  __syncthreads();  // CAUSE
  out[threadIdx.x] += 3;
}

// expect: barrier
// Those that skip the later barrier come round to the earlier one.
CASE(continue_past_barrier, 1, 64) {
#pragma unroll 1
  for (int round = 0; round < data[3]; ++round) {
    __syncthreads();  // CAUSE
    out[threadIdx.x] += 1;
    if (!fixed && threadIdx.x < 32) continue;
    __syncthreads();  // FAULT
    flags[threadIdx.x] += 1;
  }
}

// expect: barrier
__device__ __noinline__ void count_together(int* out) {
  out[threadIdx.x] += 1;
  __syncthreads();  // FAULT
}
CASE(one_barrier_from_two_calls, 1, 64) {
  if (fixed || threadIdx.x < 32) count_together(out);
  flags[threadIdx.x] = 2;
  count_together(flags);
}

// expect: none
CASE(counted_barrier_from_two_lines, 1, 64) {
  if (threadIdx.x < 32) {
    flags[threadIdx.x] = data[threadIdx.x];
    asm volatile("bar.sync 1, 64;" ::: "memory");
    asm volatile("barrier.sync 2;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[threadIdx.x] = flags[threadIdx.x - 32];
    asm volatile("barrier.sync 2;" ::: "memory");
  }
}

// expect: barrier
// says: which does not name it
CASE(caller_outside_mask, 1, 32) {
  out[threadIdx.x] = __ballot_sync(fixed ? kFullMask : 0xffff, data[threadIdx.x] % 2);  // FAULT
}

// expect: barrier
// says: lanes 0xffff0000 branched around it
CASE(lanes_skip_a_shuffle, 1, 32) {
  int value = data[threadIdx.x];
  if (threadIdx.x < 16) value += __shfl_xor_sync(fixed ? 0xffff : kFullMask, value, 1);  // FAULT
  out[threadIdx.x] = value;
}

// expect: barrier
// says: but lane 8 gives 0x0000ff00
CASE(masks_disagree, 1, 32) {
  if (threadIdx.x < 16) __syncwarp(fixed || threadIdx.x < 8 ? 0xffff : 0xff00);  // FAULT
}

// expect: none
CASE(exited_lanes_are_not_missing, 1, 40) {
  if (threadIdx.x % 32 >= 20) return;
  if (threadIdx.x % 32 >= 10) {
    atomicAdd(flags, 1);
    return;
  }
  out[threadIdx.x] = __ballot_sync(kFullMask, true);
}

// expect: none
CASE(lanes_meet_from_two_branches, 1, 32) {
  if (threadIdx.x % 2 == 0) {
    flags[threadIdx.x] = data[threadIdx.x];
    __syncwarp();
  } else {
    __syncwarp();
    out[threadIdx.x] = flags[threadIdx.x - 1];
  }
}

// expect: barrier
// says: deadlock
CASE(shuffle_waits_for_lanes_at_barrier, 1, 64) {
  int value = data[threadIdx.x];
  if (threadIdx.x < 16) value = __shfl_xor_sync(fixed ? 0xffff : kFullMask, value, 1);  // FAULT
  __syncthreads();                                                                      // CAUSE
  out[threadIdx.x] = value;
}

// expect: barrier
// says: deadlock
// waits for the host
CASE(lock_never_released, 2, 1) {
  while (atomicCAS(flags, 0, 1) != 0) {  // FAULT
  }
  if (fixed) atomicExch(flags, 0);
}

// expect: barrier
// says: deadlock
// optimised only
CASE(wait_counts_its_turns, 1, 64) {
  __shared__ int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (fixed && threadIdx.x == 63) store_volatile(&ready, 1);
  int turns = 0;
  while (atomicOr(&ready, 0) == 0) ++turns;  // FAULT
  if (turns < 0) out[threadIdx.x] = turns;
}

// expect: barrier
// says: deadlock
// optimised only
// As libcu++'s semaphores, latches and atomics wait.
CASE(wait_sleeps_by_the_clock, 1, 32) {
  __shared__ int ready;
  if (threadIdx.x == 0) ready = fixed;
  __syncthreads();
  const long long start = clock64();
  while (atomicOr(&ready, 0) == 0) {                               // FAULT
    if (clock64() - start > 4000) __nanosleep(clock64() - start);  // FAULT
  }
}

// expect: none
CASE(waits_that_give_up, 1, 32) {
  __shared__ long long ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  const volatile long long& flag = ready;
  for (int turns = 0; turns < 100'000 && flag == 0;) ++turns;
  for (const long long start = clock64(); clock64() - start < 20'000'000 && flag == 0;) {
  }
}

// expect: barrier
// says: a loop that has no way out
// optimised only
CASE(flag_is_read_once, 1, 32) {
  while (data[fixed ? 1 : 0] == 0) {  // FAULT
  }
  out[threadIdx.x] = 1;
}

// expect: race
// The reader never sees the flag if it is optimised. Otherwise it must let the writer run.
CASE(flag_is_not_volatile, 2, 1) {
  std::conditional_t<fixed, volatile int, int>* flag = flags + out[1];
  if (blockIdx.x == 1) {
    *flag = 1;  // FAULT
    return;
  }
  while (*flag == 0) {  // FAULT
  }
  *out = 1;
}

// expect: barrier
// says: mbarrier
// optimised only
__device__ int has_completed(unsigned mbarrier) {
  int done;
  asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}"  // FAULT
               : "=r"(done)
               : "r"(mbarrier));
  return done;
}
CASE(block_tries_an_mbarrier_together, 1, 64) {
  __shared__ unsigned long long full;
  const unsigned address = __cvta_generic_to_shared(&full);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address) : "memory");
  if (threadIdx.x == 0 && fixed)
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address) : "memory");
  __syncthreads();
  while (!__syncthreads_or(has_completed(address))) {  // FAULT
  }
}
