// expect: barrier
// says: waiting here: 16 threads
// Half a warp waits for the other half, which is at a barrier. A device hangs.
__global__ void stuck(int* out) {
  if (threadIdx.x < 16) out[threadIdx.x] = __shfl_sync(~0u, threadIdx.x, 0);  // FAULT
  __syncthreads();                                                            // FAULT
  out[threadIdx.x] = 1;
}

int main() {
  int* out;
  cudaMalloc(&out, 32 * sizeof(int));
  stuck<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  cudaFree(out);
}
