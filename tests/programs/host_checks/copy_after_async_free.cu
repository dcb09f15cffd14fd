// expect: use-after-free
// The copy is queued behind the free of its source, while the stream is held up.
#include <atomic>

std::atomic<bool> go;

int main() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  char *device, *pinned;
  cudaMallocHost(&pinned, 64);
  cudaMallocAsync(&device, 64, stream);
  cudaMemsetAsync(device, 1, 64, stream);
  const auto wait = [](void*) {
    while (!go) continue;
  };
  cudaLaunchHostFunc(stream, wait, nullptr);
#ifndef FIXED
  cudaFreeAsync(device, stream);  // CAUSE
#endif
  cudaMemcpyAsync(pinned, device, 64, cudaMemcpyDeviceToHost, stream);  // FAULT
#ifdef FIXED
  cudaFreeAsync(device, stream);
#endif
  go = true;
  cudaFreeHost(pinned);
}
