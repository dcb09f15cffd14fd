// Between blocks and clusters.
#pragma once

#include "../case.cuh"

// expect: race
// says: nothing orders the two blocks
CASE(stencil_in_place, 4, 32) {
  const int i = blockIdx.x * 32 + threadIdx.x + 1;
  const int sum = data[i - 1] + data[i + 1];  // CAUSE
  __syncthreads();
  (fixed ? out : data)[i] = sum;  // FAULT
}

// expect: race
CASE(plain_sum, 8, 32) {
  if (threadIdx.x != 0) return;
  if (fixed) {
    atomicAdd(out, data[blockIdx.x + 1]);
  } else {
    out[0] += data[blockIdx.x + 1];  // FAULT
  }
}

// expect: race
// says: the atomic's scope is the block
CASE(block_atomic_between_blocks, 4, 32) {
  atomicAdd_block(&flags[blockIdx.x], 1);
  fixed ? atomicAdd(out, 1) : atomicAdd_block(out, 1);  // FAULT
}

// expect: race
// The pointer is loaded from memory, so nothing says beforehand which buffer is written.
CASE(through_a_loaded_pointer, 2, 32) {
  __shared__ int* volatile target;
  if (threadIdx.x == 0) target = data;
  __syncthreads();
  if (blockIdx.x == 0) out[threadIdx.x] = data[threadIdx.x];          // CAUSE
  if (blockIdx.x == 1) target[threadIdx.x + (fixed ? 32 : 31)] = -1;  // FAULT
}

// expect: none
// The programming guide's way to build an atomic from atomicCAS starts with a plain load.
CASE(compare_and_swap_loop, 4, 64) {
  int old = *out;
  int assumed;
  do {
    assumed = old;
    old = atomicCAS(out, assumed, assumed + data[threadIdx.x]);
  } while (assumed != old);
}

// expect: none
// warns: only spares an atomic
// optimised only
CASE(look_before_atomic_max, 4, 64) {
  const int value = data[blockIdx.x * 64 + threadIdx.x];
  if (value > *out) atomicMax(out, value);
}

// expect: race
CASE(grid_sync, 6, 64, 0, true) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  for (int round = 0; round < 3; ++round) {
    flags[i] = data[i] + round;  // CAUSE
    cg::this_grid().sync();
    out[i] += flags[383 - i];  // FAULT
    fixed ? cg::this_grid().sync() : __syncthreads();
  }
}

// expect: race
// says: no cluster barrier
CASE(neighbours_shared_memory, 4, 64, 2) {
  __shared__ int tile[64];
  const auto cluster = cg::this_cluster();
  cluster.sync();
  tile[threadIdx.x] = data[blockIdx.x];  // CAUSE
  fixed ? cluster.sync() : __syncthreads();
  const int* theirs = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1);
  out[blockIdx.x * 64 + threadIdx.x] = theirs[threadIdx.x];  // FAULT
  cluster.sync();
}

// expect: race
CASE(cluster_sync_is_not_the_grids, 4, 32, 2) {
  flags[blockIdx.x * 32 + threadIdx.x] = data[threadIdx.x];  // CAUSE
  cg::this_cluster().sync();
  out[blockIdx.x * 32 + threadIdx.x] = flags[(blockIdx.x ^ (fixed ? 1 : 2)) * 32];  // FAULT
}

// expect: race
CASE(write_between_arrive_and_wait, 2, 32, 2) {
  const auto cluster = cg::this_cluster();
  if (!fixed) cluster.barrier_arrive();
  flags[blockIdx.x * 32 + threadIdx.x] = data[threadIdx.x];  // CAUSE
  if (fixed) cluster.barrier_arrive();
  cluster.barrier_wait();
  out[blockIdx.x * 32 + threadIdx.x] = flags[(blockIdx.x ^ 1) * 32];  // FAULT
}
