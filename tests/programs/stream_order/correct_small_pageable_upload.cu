// A small upload has landed before any stream's next kernel starts.
#include "../device_array.h"

__global__ void double_all(int* values) { values[threadIdx.x] *= 2; }

int main() {
  cudaStream_t queue;
  cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking);
  DeviceArray<int> values(256, 21);
  double_all<<<1, 256, 0, queue>>>(values);
  cudaStreamSynchronize(queue);
  return verdict(values.read()[255] == 42);
}
