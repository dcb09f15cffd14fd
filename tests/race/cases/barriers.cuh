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
CASE(lock_never_released, 2, 1) {
  while (atomicCAS(flags, 0, 1) != 0) {  // FAULT
  }
  if (fixed) atomicExch(flags, 0);
}
