// Kernels whose code fixes the size of their blocks, and whose grid may count clusters.
// nvcc: -lcuda
#include "show.h"

__managed__ unsigned threads, grid_x, grid_y, block_x, cluster_blocks, is_explicit;

__device__ void count() {
  atomicAdd(&threads, 1);
  if (threadIdx.x + threadIdx.y + blockIdx.x + blockIdx.y != 0) return;
  grid_x = gridDim.x;
  grid_y = gridDim.y;
  block_x = blockDim.x;
  cluster_blocks = __clusterSizeInBlocks();
  is_explicit = __clusterDimIsSpecified();
}

__global__ void __block_size__((32, 2, 1), (2, 3, 1)) grouped() { count(); }
__global__ void __block_size__((64, 1, 1)) sized() { count(); }
__global__ void __cluster_dims__(2, 1, 1) paired() { count(); }
__global__ void __block_size__((64, 1, 1)) __cluster_dims__(2, 1, 1) both() { count(); }

void ran(const char* call, const char* status) {
  cudaDeviceSynchronize();
  std::printf("%s: %s, %u threads, grid %u by %u, block %u, cluster %u, explicit %u\n", call, status, threads,
              grid_x, grid_y, block_x, cluster_blocks, is_explicit);
  threads = grid_x = grid_y = block_x = cluster_blocks = is_explicit = 0;
}

#define RUN(...) ran(#__VA_ARGS__, name_of(__VA_ARGS__))

cudaError_t launch(void (*kernel)(), dim3 grid, dim3 block, dim3 cluster = 0) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config{grid, block, 0, nullptr, &attribute, cluster.x != 0};
  return cudaLaunchKernelEx(&config, kernel);
}

CUresult by_driver(CUfunction function, unsigned grid, unsigned block) {
  void* pointer = nullptr;
  void* arguments[] = {&pointer};
  return cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, nullptr, arguments, nullptr);
}

void describe(const char* name, void (*kernel)(), dim3 block) {
  cudaFuncAttributes it{};
  cudaFuncGetAttributes(&it, kernel);
  std::printf("%s: %d threads, cluster (%d,%d,%d), must be set %d\n", name, it.maxThreadsPerBlock,
              it.requiredClusterWidth, it.requiredClusterHeight, it.requiredClusterDepth,
              it.clusterDimMustBeSet);
  int number = 0;
  ASK(number, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 1, 0));
  ASK(number, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, kernel, 512, 0));
  const cudaLaunchConfig_t config{1, block};
  SHOW(cudaOccupancyMaxActiveClusters(&number, kernel, &config));
  ASK(number, cudaOccupancyMaxPotentialClusterSize(&number, kernel, &config));
  for (const int width : {0, 1, 2, 4})
    SHOW(cudaFuncSetAttribute(kernel, cudaFuncAttributeRequiredClusterWidth, width));
}

int main() {
  RUN((grouped<<<dim3(3, 2)>>>(), cudaGetLastError()));
  RUN((sized<<<3>>>(), cudaGetLastError()));
  RUN((both<<<4>>>(), cudaGetLastError()));
  RUN(launch(both, 3, 64));
  RUN(launch(grouped, 3, dim3(32, 2)));
  RUN(launch(grouped, 3, 1));
  RUN(launch(grouped, 3, 64));
  RUN(launch(grouped, 3, 0));
  RUN(launch(grouped, 3, dim3(0, 0, 0)));
  RUN(launch(grouped, 3, 1, dim3(2, 3)));
  RUN(launch(grouped, 4, 1, 4));
  RUN(launch(grouped, dim3(1, 30000), 1));
  RUN(launch(sized, 4, 1, 2));
  RUN(launch(sized, 4, 32));
  RUN(cudaLaunchCooperativeKernel(grouped, 2, 1, nullptr));
  RUN(cudaLaunchCooperativeKernel(grouped, 500, 1, nullptr));

  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(grouped));
  RUN(by_driver(function, 3, 1));
  CUmodule module = nullptr;
  const std::string required =
      header() + kernel("mov.u32 r, %ntid.x; setp.ne.u32 p, r, 64; @p trap;", ".reqntid 64");
  cuModuleLoadData(&module, required.c_str());
  cuModuleGetFunction(&function, module, "k");
  SHOW(by_driver(function, 1, 1));
  SHOW(by_driver(function, 1, 32));
  SHOW(by_driver(function, 1, 128));
  SHOW(cuCtxSynchronize());

  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaKernelNodeParams parameters{reinterpret_cast<void*>(grouped), 5, 1};
  cudaGraphCreate(&graph, 0);
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  SHOW(cudaGraphKernelNodeGetParams(node, &parameters));
  VALUE(parameters.gridDim.x);
  SHOW(cudaGraphKernelNodeSetParams(node, &parameters));
  cudaKernelNodeAttrValue priority{};
  SHOW(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &priority));
  SHOW(cudaGraphInstantiate(&executable, graph));
  RUN(cudaGraphLaunch(executable, nullptr));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);

  describe("grouped", grouped, dim3(32, 2));
  describe("sized", sized, 1);
  describe("paired", paired, 32);
}
