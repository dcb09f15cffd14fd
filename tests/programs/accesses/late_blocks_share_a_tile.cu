// Blocks that do alike are not looked at one by one. The last does alike too, but in the first one's tile.
// expect: race
// findings: 1
#include "../device_array.h"

constexpr int kBlocks = 300, kThreads = 96;

__global__ void scale(float* tiles, int count) {
  float* tile = tiles + blockIdx.x % count * (kThreads + 3);
  tile[threadIdx.x] *= 2;  // FAULT
}

int main() {
  DeviceArray<float> tiles(kBlocks * (kThreads + 3), 1);
#ifdef FIXED
  scale<<<kBlocks, kThreads>>>(tiles, kBlocks);
#else
  scale<<<kBlocks, kThreads>>>(tiles + 1, kBlocks - 1);
#endif
  return verdict(true);
}
