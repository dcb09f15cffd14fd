// For clang, without CUDA's device headers, so that any release of clang can compile it.
#include <cuda_runtime_api.h>

#include <cstdio>

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                void* stream = nullptr);

__attribute__((constant)) int weights[2];
__attribute__((device)) int total;

template <int kThreads>
__attribute__((global)) void reverse(int* out) {
  __attribute__((shared)) int staged[kThreads];
  const int thread = __nvvm_read_ptx_sreg_tid_x();
  staged[thread] = thread * weights[thread % 2];
  __nvvm_bar_sync(0);
  out[thread] = staged[kThreads - 1 - thread];  // BUG, with an argument
  __nvvm_atom_add_gen_i(&total, thread);
}

int main(int count, char**) {
  const int given[] = {10, 100};
  int first = 0, sum = 0;
  void* out = nullptr;
  cudaMalloc(&out, (count > 1 ? 63 : 64) * sizeof(int));
  cudaMemcpyToSymbol(weights, given, sizeof given);
  reverse<64><<<1, 64>>>(static_cast<int*>(out));
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&sum, &total, sizeof sum);
  std::printf("%d %d\n", first, sum);
}
