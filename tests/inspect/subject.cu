// Two kernels and a call that cannot run, beside some that can.
__device__ __noinline__ int samples_of(cudaTextureObject_t texture) {
  int count;
  asm("txq.num_samples.b32 %0, [%1];" : "=r"(count) : "l"(texture));  // QUERY
  return count;
}

struct Pair {
  double first, second;
};

template <int kCount>
__global__ void count(int* out, cudaTextureObject_t texture) {
  *out = kCount + samples_of(texture);
}

extern "C" __global__ void plain(float* out, Pair pair) {  // PLAIN
  __shared__ float staged[64];
  staged[threadIdx.x] = pair.first;
  __syncthreads();
  *out = staged[63 - threadIdx.x];
}

#ifdef CUBLAS
extern "C" int cublasSgemm_v2();
extern "C" int cublasUint8gemmBias();
int multiply() { return cublasSgemm_v2() + cublasUint8gemmBias(); }
#endif

int main(int arguments, char**) {
  int* out;
  cudaMalloc(&out, sizeof *out);
  count<1><<<1, 1>>>(out, 0);
  count<2><<<1, 1>>>(out, 0);
  if (arguments > 1) cudaGraphicsUnregisterResource(nullptr);
}
