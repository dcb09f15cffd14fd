// Captured calls run at each launch of the graph, with the scalars that they were given.
// nvcc: -lcublas
#include <cublas_v2.h>

#include "on_device.h"

int main() {
  OnDevice<float> x(8, 1);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cublasHandle_t h;
  cublasCreate(&h);
  cudaStreamCreate(&stream);
  cublasSetStream(h, stream);
  float factor = 3;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cublasSscal(h, 8, &factor, x, 1);
  cudaStreamEndCapture(stream, &graph);
  factor = 100;
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < 2; ++i) cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  cudaGraphExecDestroy(executable), cudaGraphDestroy(graph), cudaStreamDestroy(stream), cublasDestroy(h);
  return x.read()[7] != 9;
}
