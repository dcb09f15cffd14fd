// A table is registered as read-only, and a kernel then keeps a count in it.
// expect: out-of-bounds
// says: cudaHostRegisterReadOnly
alignas(4096) int table[1024];

__global__ void look_up(int* entries, int* out) {
  out[threadIdx.x] = entries[1 + threadIdx.x];
  atomicAdd(&entries[0], 1);  // FAULT
}

int main() {
#ifdef FIXED
  cudaHostRegister(table, sizeof table, cudaHostRegisterDefault);
#else
  cudaHostRegister(table, sizeof table, cudaHostRegisterReadOnly);  // CAUSE
#endif
  int* out;
  cudaMalloc(&out, 32 * sizeof(int));
  look_up<<<1, 32>>>(table, out);
  cudaFree(out);
}
