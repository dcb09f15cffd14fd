// Changes small parts of a large buffer in every way, and prints what each change left.
#include <cstdio>

constexpr int kWords = 4 << 20;
constexpr int kPage = 16 << 10;  // words, in a capture

__global__ void row(unsigned* words, int at) { words[at + threadIdx.x] = at + threadIdx.x; }
__global__ void scatter(unsigned* words, int turns) {
  for (int i = 0; i < turns; ++i) words[(i * 32 + threadIdx.x) * 40503u % (kWords / 2)] = i + 1;
}
__global__ void count(unsigned* words) { atomicAdd(&words[kPage * (threadIdx.x % 4) + 7], 1); }
__global__ void in_bulk(unsigned* words) {
  __shared__ alignas(16) unsigned tile[8];
  for (int i = 0; i < 8; ++i) tile[i] = i + 1;
  asm volatile("fence.proxy.async;");
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 32;" ::"l"(
                   words + kPage * (20 + 2 * threadIdx.x)),
               "r"(unsigned(__cvta_generic_to_shared(tile)))
               : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}
__global__ void sum(const unsigned* words) {
  unsigned total = 0;
  for (int i = threadIdx.x; i < kWords / 2; i += 32) total += words[i] * i;
  total = __reduce_add_sync(~0u, total);
  if (threadIdx.x == 0) printf("%u\n", total);
}
__global__ void look(const unsigned* words, unsigned* out) {
  out[threadIdx.x] = words[threadIdx.x] + 1;  // LOOK
}

int main() {
  unsigned* words;
  cudaMalloc(&words, kWords * sizeof *words);
  cudaMemset(words, 0, kWords / 2 * sizeof *words);
  const unsigned given[] = {3, 5, 7};
  sum<<<1, 32>>>(words);
  row<<<1, 64>>>(words, 3 * kPage - 20);
  sum<<<1, 32>>>(words);
  cudaMemcpy(words + 9 * kPage - 1, given, sizeof given, cudaMemcpyHostToDevice);
  sum<<<1, 32>>>(words);
  cudaMemset2D(words + 11 * kPage, 8 * kPage, 1, 4, 5);
  sum<<<1, 32>>>(words);
  count<<<2, 32>>>(words);
  sum<<<1, 32>>>(words);
  in_bulk<<<1, 2>>>(words);
  sum<<<1, 32>>>(words);
  for (const int turns : {1, 500}) {
    scatter<<<1, 32>>>(words, turns);
    sum<<<1, 32>>>(words);
  }
  row<<<1, 32>>>(words, kWords - kPage - 16);
  look<<<1, 32>>>(words + kWords - kPage - 16, words);
  look<<<1, 32>>>(words + kWords - kPage - 15, words);
  return cudaDeviceSynchronize();
}
