// expect: misaligned
// says: a device silently moves the wrong bytes
// nvcc returns the members of a packed struct at offsets that are not aligned, and ptxas rounds those down.
struct __attribute__((packed)) Record {
  char tag;
  short small;
  int value;
};

#ifdef FIXED
#define INLINING __forceinline__
#else
#define INLINING __noinline__
#endif

__device__ INLINING Record make(int value) {
  return {static_cast<char>(value >> 20), static_cast<short>(value >> 16), value};  // FAULT
}

__global__ void unpack(int* out) {
  const Record record = make(threadIdx.x << 20);
  out[threadIdx.x] = record.tag + record.small + record.value;
}

int main() {
  int* out;
  cudaMallocManaged(&out, 32 * sizeof(int));
  unpack<<<1, 32>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess || out[31] != (31 << 20) + (31 << 4) + 31;
}
