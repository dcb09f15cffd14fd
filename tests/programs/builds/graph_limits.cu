// When a graph is told that a node's block needs too many registers.
// nvcc: -lcuda
#include "hungry.h"
#include "show.h"

int rounds = 0;
void* arguments[] = {&rounds};

cudaKernelNodeParams block_of(unsigned threads) {
  return {reinterpret_cast<void*>(hungry<110>), dim3(1), dim3(threads), 0, arguments};
}

const cudaKernelNodeParams kFits = block_of(512), kTooLarge = block_of(1024);

void instantiate(cudaGraph_t graph, cudaGraphNode_t node) {
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateParams parameters{};
  SHOW(cudaGraphInstantiateWithParams(&executable, graph, &parameters));
  VALUE(parameters.result_out);
  VALUE(parameters.errNode_out == nullptr ? 0 : parameters.errNode_out == node ? 1 : 2);
  if (executable != nullptr) SHOW(cudaGraphLaunch(executable, nullptr));
  VALUE(take_threads_run());
}

int main() {
  cudaGraph_t graph = nullptr, outer = nullptr, captured = nullptr;
  cudaGraphNode_t node = nullptr, child = nullptr;
  cudaGraphCreate(&graph, 0);
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kTooLarge));
  instantiate(graph, node);
  cudaGraphCreate(&outer, 0);
  SHOW(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph));
  instantiate(outer, child);

  cudaGraphExec_t executable = nullptr;
  SHOW(cudaGraphKernelNodeSetParams(node, &kFits));
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, node, &kTooLarge));
  SHOW(cudaGraphLaunch(executable, nullptr));
  VALUE(take_threads_run());

  cudaGraphExec_t nested = nullptr;
  cudaGraphCreate(&outer, 0);
  cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, graph);
  SHOW(cudaGraphInstantiate(&nested, outer));

  cudaGraphExecUpdateResultInfo update{};
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphKernelNodeSetParams(node, &kTooLarge));
  SHOW(cudaGraphExecUpdate(executable, graph, &update));
  VALUE(update.result);
  VALUE(update.errorNode == node);
  SHOW(cudaGraphLaunch(executable, nullptr));
  VALUE(take_threads_run());
  SHOW(cudaGraphExecChildGraphNodeSetParams(nested, child, graph));
  SHOW(cudaGraphLaunch(nested, nullptr));
  VALUE(take_threads_run());

  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  hungry<110><<<1, 1024, 0, cudaStreamPerThread>>>(0);
  SHOW(cudaPeekAtLastError());
  SHOW(cudaStreamEndCapture(cudaStreamPerThread, &captured));
  if (captured != nullptr) instantiate(captured, nullptr);
}
