// expect: stream-order
// says: host code writes byte
// The host fills a pinned buffer again while the last upload may still be reading it.
#include <cstring>

int main() {
  constexpr size_t kBytes = 1 << 18;
  char *staging, *device;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMallocHost(&staging, kBytes);
  cudaMalloc(&device, 4 * kBytes);
  for (int chunk = 0; chunk < 4; ++chunk) {
    std::memset(staging, chunk, kBytes);                                                        // FAULT
    cudaMemcpyAsync(device + chunk * kBytes, staging, kBytes, cudaMemcpyHostToDevice, stream);  // CAUSE
    if (staging[5] != chunk) return 1;  // reading is harmless
#ifdef FIXED
    cudaStreamSynchronize(stream);
#endif
  }
  cudaFree(device);
  cudaFreeHost(staging);
}
