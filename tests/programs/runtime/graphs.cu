// Graphs, built and captured, do what their nodes say, in the order of their edges.
#include <atomic>

#include "require.h"

__device__ int symbol;
__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }
__global__ void choose(cudaGraphConditionalHandle handle, unsigned value) {
  cudaGraphSetConditional(handle, value);
}
__global__ void go_on_below(cudaGraphConditionalHandle handle, const int* number, int limit) {
  cudaGraphSetConditional(handle, *number < limit);
}
void append_nine(void* number) { *static_cast<int*>(number) = *static_cast<int*>(number) * 10 + 9; }

cudaStream_t stream, side;
int* number;  // pinned

template <class Body>
cudaGraph_t captured(Body body) {
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body();
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraphExec_t instantiated(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

int result_of(cudaGraphExec_t executable, int launches = 1) {
  *number = 0;
  for (int i = 0; i < launches; ++i) OK(cudaGraphLaunch(executable, i % 2 == 0 ? stream : side));
  OK(cudaDeviceSynchronize());
  return *number;
}

cudaGraphNode_t add_append(cudaGraph_t graph, int digit, cudaGraphNode_t after = nullptr) {
  void* arguments[] = {&number, &digit};
  const cudaKernelNodeParams kernel{(void*)append, 1, 1, 0, arguments};
  cudaGraphNode_t node;
  OK(cudaGraphAddKernelNode(&node, graph, &after, after != nullptr, &kernel));
  return node;
}

void built_and_changed() {
  cudaGraph_t graph, child;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphCreate(&child, 0));
  add_append(child, 4, add_append(child, 3));
  const cudaGraphNode_t second = add_append(graph, 2), first = add_append(graph, 1);
  OK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  cudaGraphNode_t inner, host;
  OK(cudaGraphAddChildGraphNode(&inner, graph, &second, 1, child));
  const cudaHostNodeParams nine{append_nine, number};
  OK(cudaGraphAddHostNode(&host, graph, &inner, 1, &nine));
  const cudaGraphExec_t executable = instantiated(graph);
  REQUIRE(result_of(executable) == 12349);

  cudaKernelNodeParams kernel;
  OK(cudaGraphKernelNodeGetParams(second, &kernel));
  REQUIRE(kernel.func == (void*)append && *static_cast<int*>(kernel.kernelParams[1]) == 2);
  OK(cudaGraphExecKernelNodeSetParams(executable, first, &kernel));
  OK(cudaGraphNodeSetEnabled(executable, second, 0));
  OK(cudaGraphCreate(&child, 0));
  add_append(child, 6, add_append(child, 5));
  OK(cudaGraphExecChildGraphNodeSetParams(executable, inner, child));
  REQUIRE(result_of(executable, 2) == 25692569);  // launches of one executable never overlap
  REQUIRE(result_of(instantiated(graph)) == 12349);
}

void captured_and_updated() {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  int pageable = 0;
  const auto work = [&](int digit) {
    OK(cudaMemcpyToSymbolAsync(symbol, &pageable, sizeof(int), 0, cudaMemcpyHostToDevice, stream));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    OK(cudaMemcpyFromSymbolAsync(number, symbol, sizeof(int), 0, cudaMemcpyDeviceToHost, side));
    OK(cudaEventRecord(event, side));
    OK(cudaStreamWaitEvent(stream, event));
    append<<<1, 1, 0, stream>>>(number, digit);
  };
  cudaGraph_t graph = captured([&] { work(1); });
  const cudaGraphExec_t executable = instantiated(graph);
  OK(cudaGraphDestroy(graph));
  pageable = 7;  // a node reads it when it runs
  REQUIRE(result_of(executable) == 71);
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphExecUpdate(executable, captured([&] { work(2); }), &info));
  REQUIRE(result_of(executable) == 72);
}

void memory_nodes() {
  int* scratch;
  const auto fill = [&] {
    OK(cudaMallocAsync(&scratch, sizeof(int), stream));
    OK(cudaMemsetAsync(scratch, 0, sizeof(int), stream));
    append<<<1, 1, 0, stream>>>(scratch, 5);
  };
  const auto fetch = [&] {
    OK(cudaMemcpyAsync(number, scratch, sizeof(int), cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeAsync(scratch, stream));
  };
  REQUIRE(result_of(instantiated(captured([&] { fill(), fetch(); })), 3) == 5);

  const cudaGraphExec_t keeps = instantiated(captured(fill), cudaGraphInstantiateFlagAutoFreeOnLaunch);
  *number = 0;
  for (int i = 0; i < 20; ++i) {
    OK(cudaGraphLaunch(keeps, stream));
    if (i % 2 == 1) fetch();
  }
  OK(cudaStreamSynchronize(stream));
  REQUIRE(*number == 5);
}

// Returns the node's bodies.
cudaGraph_t* add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                             cudaGraphConditionalNodeType type, unsigned bodies, cudaGraphNode_t* node) {
  cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
  parameters.conditional = {handle, type, bodies};
  const cudaGraphNode_t after = *node;
  OK(cudaGraphAddNode(node, graph, &after, nullptr, 1, &parameters));
  return parameters.conditional.phGraph_out;
}

int chosen(cudaGraphConditionalNodeType type, unsigned bodies, unsigned value) {
  cudaGraph_t graph;
  cudaGraphConditionalHandle handle;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphConditionalHandleCreate(&handle, graph));
  void* arguments[] = {&handle, &value};
  const cudaKernelNodeParams kernel{(void*)choose, 1, 1, 0, arguments};
  cudaGraphNode_t node;
  OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  cudaGraph_t* body = add_conditional(graph, handle, type, bodies, &node);
  for (unsigned i = 0; i < bodies; ++i) add_append(body[i], i + 1);
  add_append(graph, 8, node);
  return result_of(instantiated(graph));
}

void conditional_nodes() {
  REQUIRE(chosen(cudaGraphCondTypeIf, 1, 0) == 8 && chosen(cudaGraphCondTypeIf, 1, 5) == 18);
  REQUIRE(chosen(cudaGraphCondTypeIf, 2, 0) == 28);
  REQUIRE(chosen(cudaGraphCondTypeSwitch, 3, 2) == 38 && chosen(cudaGraphCondTypeSwitch, 3, 3) == 8);

  cudaGraph_t graph;
  cudaGraphConditionalHandle handle;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t node = add_append(graph, 1);
  const cudaGraph_t body = add_conditional(graph, handle, cudaGraphCondTypeWhile, 1, &node)[0];
  OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(number, 2);
  go_on_below<<<1, 1, 0, stream>>>(handle, number, 1000);
  OK(cudaStreamEndCapture(stream, nullptr));
  add_append(graph, 3, node);
  REQUIRE(result_of(instantiated(graph), 2) == 12223123);
}

std::atomic<bool> destroyed;

void user_objects() {
  cudaGraph_t graph = captured([] { append<<<1, 1, 0, stream>>>(number, 1); });
  cudaUserObject_t object;
  OK(cudaUserObjectCreate(
      &object, nullptr, [](void*) { destroyed = true; }, 1, cudaUserObjectNoDestructorSync));
  OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  const cudaGraphExec_t executable = instantiated(graph);
  OK(cudaGraphDestroy(graph));
  REQUIRE(result_of(executable) == 1 && !destroyed);
  OK(cudaGraphExecDestroy(executable));
  while (!destroyed) continue;
}

int main() {
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamCreate(&side));
  OK(cudaMallocHost(&number, sizeof(int)));
  built_and_changed();
  captured_and_updated();
  memory_nodes();
  conditional_nodes();
  user_objects();
  OK(cudaFreeHost(number));
}
