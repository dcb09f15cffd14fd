// cases NAME [fixed | LINE]: runs one case, or the case without the BARRIER on that line.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "cases/asynchronous.cuh"
#include "cases/barriers.cuh"
#include "cases/blocks.cuh"
#include "cases/harmless.cuh"
#include "cases/lanes.cuh"
#include "cases/orders.cuh"
#include "cases/signals.cuh"
#include "cases/tiled.cuh"
#include "cases/warps.cuh"

int main(int argc, char** argv) {
  const Case& chosen = cases.at(argv[1]);
  const std::string variant = argc > 2 ? argv[2] : "";
  int removed = std::atoi(variant.c_str());

  std::vector<int> host(kWords);
  std::iota(host.begin(), host.end(), 0);
  const size_t bytes = kWords * sizeof(int);
  int *data, *out, *flags;
  for (int** buffer : {&data, &out, &flags}) {
    cudaMalloc(buffer, bytes);
    cudaMemset(*buffer, 0, bytes);
  }
  cudaMemcpy(data, host.data(), bytes, cudaMemcpyHostToDevice);

  cudaLaunchAttribute attribute{cudaLaunchAttributeCooperative};
  attribute.val.cooperative = chosen.cooperative;
  if (chosen.cluster != 0) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {chosen.cluster, 1, 1};
  }
  const cudaLaunchConfig_t config{chosen.blocks, chosen.threads, 0, nullptr, &attribute, 1};
  void* arguments[] = {&data, &out, &flags, &removed};
  cudaLaunchKernelExC(&config, variant == "fixed" ? chosen.fixed : chosen.faulty, arguments);
  cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost);
  for (int* buffer : {data, out, flags}) cudaFree(buffer);

  unsigned hash = 0;
  for (const int word : host) hash = hash * 31 + word;
  std::printf("%08x\n", hash);
  return cudaGetLastError() != cudaSuccess;
}
