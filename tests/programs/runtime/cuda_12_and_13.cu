// The calls whose form differs between CUDA 12 and 13. Where CUDA 12's nvcc is at hand, it builds this too.
#include "require.h"

__global__ void twice(int* number) { *number *= 2; }

int main() {
  int version;
  OK(cudaRuntimeGetVersion(&version));
  REQUIRE(version / 1000 == CUDART_VERSION / 1000);

  struct {
    cudaDeviceProp device;
    int after_device = 1;
    cudaPointerAttributes pointer;
    int after_pointer = 1;
  } answers;
  OK(cudaGetDeviceProperties(&answers.device, 0));
  const cudaDeviceProp& device = answers.device;
  REQUIRE(device.major == 9 && device.multiProcessorCount == 132 && device.maxTexture2D[1] == 65536);
  REQUIRE(device.maxThreadsPerMultiProcessor == 2048 && device.sharedMemPerBlockOptin == 232448);
  REQUIRE(device.managedMemory == 1 && device.reservedSharedMemPerBlock == 1024 && device.clusterLaunch == 1);

  int* number;
  OK(cudaMallocManaged(&number, sizeof(int)));
  OK(cudaPointerGetAttributes(&answers.pointer, number));
  REQUIRE(answers.pointer.type == cudaMemoryTypeManaged && answers.after_device + answers.after_pointer == 2);
  *number = 21;
  twice<<<1, 2048>>>(number);
  const cudaError_t too_large = cudaGetLastError();

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t* last;
  size_t count, edges;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  twice<<<1, 1, 0, stream>>>(number);
  twice<<<1, 1, 0, stream>>>(number);
#if CUDART_VERSION < 13000
  REQUIRE(too_large == cudaErrorInvalidConfiguration && device.clockRate == 1980000);
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, &count));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, &edges));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaMemPrefetchAsync(number, sizeof(int), cudaCpuDeviceId, stream));
#else
  REQUIRE(too_large == cudaErrorInvalidValue);
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last, nullptr, &count));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaMemPrefetchAsync(number, sizeof(int), {cudaMemLocationTypeHost}, 0, stream));
#endif
  REQUIRE(count == 1 && edges == 1);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  REQUIRE(*number == 84);
  OK(cudaFree(number));
}
