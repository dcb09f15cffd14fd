// Integer hashing, then shared and global atomics.
#include "harness.h"

__host__ __device__ inline unsigned bucket(unsigned key) {
  key = (key ^ (key >> 16)) * 0x7feb352du;
  key = (key ^ (key >> 15)) * 0x846ca68bu;
  return key >> 24;
}

__global__ void histogram(const unsigned* keys, unsigned* counts, int n) {
  __shared__ unsigned partial[256];
  partial[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&partial[bucket(keys[i])], 1u);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], partial[threadIdx.x]);
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 30000000);
  std::vector<unsigned> keys(n), counts(256);
  for (int i = 0; i < n; ++i) keys[i] = 2654435761u * i;
  unsigned *dkeys = upload(keys), *dcounts = upload(counts);
  double kernel = kernelSeconds([&] { histogram<<<64, 256>>>(dkeys, dcounts, n); });
  double native = seconds([&] {
    for (unsigned key : keys) ++counts[bucket(key)];
  });
  return report("histogram", n, kernel, native, download(dcounts, 256), counts, 0);
}
