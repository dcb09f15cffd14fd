// One kernel for each mistake with tensor memory. It prints how each launch ended.
// nvcc: -arch=compute_100a -code=sm_100a,compute_100a
// expect: out-of-bounds
// findings: 12
// refusals: deliberate
#include <cuda_fp16.h>

#include "../hopper/attempt.h"
#include "tcgen05.h"

constexpr size_t kFloats = 128;

// says: a store takes column 32 of tensor memory, where the allocated ones are 0 to 31
// says: warp 1 names lane 64 of tensor memory, and gets lane 32
__global__ void stores_astray(bool by_column) {
  const uint32_t start = allocate(32);
  if (threadIdx.x >= 32 && by_column)
    PTX("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0+32], {%0};" : : "r"(start + own_lanes()));  // FAULT
  if (threadIdx.x >= 32 && !by_column)
    PTX("tcgen05.st.sync.aligned.16x64b.x1.b32 [%0], {%0};" : : "r"(start + (64 << 16)));
  await_stores();
  release(start, 32);
}

// says: read of lane 0, column 3 of tensor memory, which nothing has written
__global__ void reads_unwritten(float* data) {
  const uint32_t start = allocate(32);
  const uint32_t cell = load_cell(start + 3);
  await_loads();
  data[threadIdx.x] = 2 * __uint_as_float(cell);
  release(start, 32);
}

// says: a block ends without freeing 64 columns
__global__ void leaks() {
  __shared__ uint32_t start;
  PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 64;" : : "r"(shared(&start)));
}

// says: cannot be allocated or freed in 48 columns
// says: are freed from column 0 on, and are not allocated
// says: a warp waits for columns of tensor memory that its own block has taken
__global__ void allocates(uint32_t columns, int times, int releases) {
  uint32_t start = 0;
  for (int i = 0; i < times; ++i) start = allocate(columns), __syncthreads();
  for (int i = 0; i < releases; ++i) release(start, columns);
}

// says: rows 0 to 31 of C were never written
// says: the NaN is stored here, to element 70
// says: D takes columns 0 to 63
// says: M = 96 and N = 16
__global__ void multiplies(float* data, uint32_t descriptor, float factor, bool clears) {
  __shared__ Operand<half, 128> operand;
  __shared__ uint64_t done;
  if (threadIdx.x == 0) init(&done, 1);
  for (int k = 0; k < 16; ++k) operand.at(threadIdx.x, k) = threadIdx.x == 70 && k == 3 ? sqrtf(factor) : 1;
  fence_proxy();
  const uint32_t start = allocate(32);
  for (int n = 0; n < 16 && clears; ++n) store_cell(start + own_lanes() + n, 0);
  await_stores();
  sync_fenced();
  if (threadIdx.x == 0) {
    MULTIPLY("cta_group::1.kind::f16", start, operand.descriptor(), operand.descriptor(), descriptor);
    commit(&done);
  }
  wait(&done, 0);
  sync_fenced();
  const uint32_t cell = load_cell(start + own_lanes());
  await_loads();
  data[threadIdx.x] = 2 * __uint_as_float(cell);
  release(start, 32);
}

// says: a shift of tensor memory starts at lane 5
__global__ void shifts() { PTX("tcgen05.shift.cta_group::1.down [%0];" : : "r"(allocate(32) + (5 << 16))); }

int main() {
  ATTEMPT(stores_astray<<<1, 64>>>(true));
  ATTEMPT(stores_astray<<<1, 64>>>(false));
  ATTEMPT(reads_unwritten<<<1, 32>>>(data));
  ATTEMPT(allocates<<<1, 32>>>(48, 1, 1));
  ATTEMPT(leaks<<<1, 32>>>());
  ATTEMPT(allocates<<<1, 32>>>(32, 1, 2));
  ATTEMPT(allocates<<<1, 32>>>(512, 2, 2));
  ATTEMPT(multiplies<<<1, 128>>>(data, shape(128, 16) | kSumsF32, 1, false));
  ATTEMPT(multiplies<<<1, 128>>>(data, shape(128, 16) | kSumsF32, -1, true));
  ATTEMPT(multiplies<<<1, 128>>>(data, shape(128, 64) | kSumsF32, 1, true));
  ATTEMPT(multiplies<<<1, 128>>>(data, shape(96, 16) | kSumsF32, 1, true));
  ATTEMPT(shifts<<<1, 32>>>());
}
