// Flags, locks and tickets.
#pragma once

#include "../case.cuh"

// expect: race
// says: no fence between line
CASE(flag_without_release, 2, 1) {
  if (blockIdx.x == 0) {
    out[0] = data[5];  // CAUSE
    if (fixed) __threadfence();
    store_volatile(flags, 1);
  } else {
    while (load_volatile(flags) == 0) {
    }
    __threadfence();
    out[1] = out[0];  // FAULT
  }
}

// expect: race
// says: no fence after the signal is read
CASE(flag_without_acquire, 2, 1) {
  if (blockIdx.x == 1) {
    out[0] = data[5];  // CAUSE
    asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(flags) : "memory");
  } else {
    for (int seen = 0; seen == 0;) {
      if (fixed) asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags) : "memory");
      if (!fixed) asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags) : "memory");
    }
    out[1] = out[0];  // FAULT
  }
}

// expect: race
// says: the fence's scope is the block
CASE(fence_too_narrow, 2, 1) {
  if (blockIdx.x == 0) {
    out[0] = data[5];  // CAUSE
    fixed ? __threadfence() : __threadfence_block();
    atomicExch(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0) {
    }
    __threadfence();
    out[1] = out[0];  // FAULT
  }
}

// expect: race
// says: the fence's scope is the block
CASE(readers_fence_too_narrow, 2, 1) {
  if (blockIdx.x == 0) {
    out[0] = data[5];  // CAUSE
    __threadfence();
    atomicExch(flags, 1);
  } else {
    __threadfence();
    while (atomicAdd(flags, 0) == 0) {
    }
    fixed ? __threadfence() : __threadfence_block();
    out[1] = out[0];  // FAULT
  }
}

// expect: race
// says: comes after the signal
CASE(fence_after_flag, 2, 1) {
  if (blockIdx.x == 0) {
    out[0] = data[5];  // CAUSE
    if (fixed) __threadfence();
    store_volatile(flags, 1);
    __threadfence();
  } else {
    while (load_volatile(flags) == 0) {
    }
    __threadfence();
    out[1] = out[0];  // FAULT
  }
}

// expect: race
// Thread 0's fence does not cover what the others write, unless they have met.
CASE(flag_for_the_whole_block, 2, 64) {
  if (blockIdx.x == 0) {
    out[threadIdx.x] = data[threadIdx.x];  // CAUSE
    if (fixed) __syncthreads();
    __threadfence();
    if (threadIdx.x == 0) store_volatile(flags, 1);
  } else {
    while (threadIdx.x == 0 && load_volatile(flags) == 0) {
    }
    __syncthreads();
    __threadfence();
    out[64 + threadIdx.x] = out[threadIdx.x];  // FAULT
  }
}

// expect: none
CASE(block_fences_within_a_block, 2, 64) {
  __shared__ int ready, word;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x == 40) {
    word = data[3];
    __threadfence_block();
    store_volatile(&ready, 1);
  }
  __syncwarp();
  while (load_volatile(&ready) == 0) {
  }
  __threadfence_block();
  out[blockIdx.x * 64 + threadIdx.x] = word;
}

// expect: none
// warns: a device keeps a volatile access
// Volatile accesses are strong, so they never race with each other between warps.
CASE(volatile_data_and_flag, 3, 32) {
  while (blockIdx.x != 0 && load_volatile(&flags[blockIdx.x - 1]) == 0) {
  }
  store_volatile(&out[32 + blockIdx.x * 32 + threadIdx.x],
                 load_volatile(&out[blockIdx.x * 32 + threadIdx.x]) + 1);
  __threadfence();
  __syncwarp();
  store_volatile(&flags[blockIdx.x], 1);
}

// expect: race
CASE(spin_lock, 3, 40) {
  while (atomicCAS(flags, 0, 1) != 0) {
  }
  __threadfence();
  out[0] += data[threadIdx.x + 1];  // FAULT
  if (fixed) __threadfence();
  atomicExch(flags, 0);
}

// expect: race
CASE(two_locks_for_one_word, 4, 1) {
  int* lock = &flags[fixed ? 0 : blockIdx.x % 2];
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  out[0] += data[blockIdx.x + 1];  // FAULT
  __threadfence();
  atomicExch(lock, 0);
}

// expect: race
// As in the programming guide: there is no fence after the ticket, and a plain store clears the counter.
CASE(fence_and_ticket, 12, 32) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    out[1 + blockIdx.x] = data[blockIdx.x];  // CAUSE
    if (fixed) __threadfence();
    is_last = atomicInc(reinterpret_cast<unsigned*>(flags), gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  if (threadIdx.x < gridDim.x) atomicAdd(out, out[1 + threadIdx.x]);  // FAULT
  if (threadIdx.x == 0) flags[0] = 0;
}

// expect: none
CASE(all_fence_and_one_draws, 6, 64) {
  out[64 + blockIdx.x * 64 + threadIdx.x] = data[threadIdx.x];
  __threadfence();
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(flags, 1) == gridDim.x - 1)) return;
  for (int block = 0; block < gridDim.x; ++block) out[threadIdx.x] += out[64 + block * 64 + 63 - threadIdx.x];
}

// expect: none
CASE(every_thread_draws, 3, 64) {
  out[1 + blockIdx.x * 64 + threadIdx.x] = data[threadIdx.x];
  __threadfence();
  if (atomicAdd(flags, 1) != 191) return;
  __threadfence();
  for (int i = 1; i <= 192; ++i) out[0] += out[i];
  flags[0] = 0;
}

// expect: none
// Each block hears only from the one before it, and reads what all the earlier ones wrote.
CASE(chain_of_blocks, 20, 32) {
  if (threadIdx.x == 0 && blockIdx.x != 0) {
    while (load_volatile(&flags[blockIdx.x - 1]) == 0) {
    }
    __threadfence();
  }
  __syncwarp();
  const int sum = __reduce_add_sync(kFullMask, threadIdx.x < blockIdx.x ? out[threadIdx.x] : 1);
  if (threadIdx.x != 0) return;
  out[blockIdx.x] = sum % 1000;
  __threadfence();
  store_volatile(&flags[blockIdx.x], 1);
}

// expect: race
// Each block moves its tile down over that of the block before, as a selection in place does.
CASE(compaction_in_place, 4, 64) {
  const int value = data[(blockIdx.x + 1) * 64 + threadIdx.x];  // CAUSE
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) {
    while (blockIdx.x != 0 && load_volatile(flags + blockIdx.x - 1) == 0) {
    }
    store_volatile(flags + blockIdx.x, 1);
  }
  __syncthreads();
  data[blockIdx.x * 64 + threadIdx.x] = value;  // FAULT
}

// expect: race
// says: no fence between line
CASE(volatile_data_without_release, 2, 1) {
  if (blockIdx.x == 0) {
    *static_cast<volatile int*>(out) = data[5];  // CAUSE
    if (fixed) __threadfence();
    atomicExch(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0) {
    }
    __threadfence();
    data[1] = *static_cast<volatile int*>(out);  // FAULT
  }
}

// expect: race
// says: no fence between line
// optimised only
CASE(volatile_partial_sums_without_fence, 4, 1) {
  volatile int* partial = out;
  partial[blockIdx.x] = data[blockIdx.x];  // CAUSE
  if (fixed) __threadfence();
  if (atomicAdd(flags, 1) != gridDim.x - 1) return;
  int sum = 0;
  for (int i = 0; i < gridDim.x; ++i) sum += partial[i];  // FAULT
  data[100] = sum;
}

// expect: race
// says: no fence after the signal is read
// optimised only
// The block that lacks the fence is the first to take the lock, and so has nothing to acquire in the usual order.
CASE(first_holder_lacks_a_fence, 2, 1) {
  volatile int* total = out;
  while (atomicCAS(flags, 0, 1) != 0) {
  }
  if (fixed || blockIdx.x != 0) __threadfence();
  *total = *total + 1 + blockIdx.x;  // FAULT
  __threadfence();
  atomicExch(flags, 0);
}

// expect: race
// says: only one of the two holds the lock
// optimised only
CASE(volatile_store_outside_the_lock, 2, 1) {
  volatile int* owner = out;
  if (blockIdx.x == 1 && !fixed) {
    *owner = 9;  // FAULT
    return;
  }
  while (atomicCAS(flags, 0, 1) != 0) {
  }
  __threadfence();
  *owner = 5;  // CAUSE
  __threadfence();
  atomicExch(flags, 0);
}

// expect: race
// says: nothing orders the store and the atomic
// optimised only
CASE(volatile_reset_meets_a_sum, 1, 64) {
  if (threadIdx.x == 0) *static_cast<volatile int*>(out) = 3;  // CAUSE
  if (fixed) __syncthreads();
  if (threadIdx.x >= 32) atomicAdd(out, 1);  // FAULT
}

// expect: race
// optimised only
CASE(acquire_whose_result_is_dropped, 2, 1) {
  int seen;
  if (blockIdx.x == 0) out[0] = 1;  // CAUSE
  asm volatile("atom.acq_rel.gpu.add.s32 %0, [%1], 1;" : "=r"(seen) : "l"(flags) : "memory");
  if (blockIdx.x == 1 && !fixed) out[1] = out[0];  // FAULT
}
