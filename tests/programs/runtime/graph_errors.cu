// ptxemu: --check default
// What building, instantiating and updating a graph allow.
// refusals: deliberate
#include <cstdint>

#include "show.h"

__global__ void add(int* cell, int amount) { *cell += amount; }
__global__ void subtract(int* cell, int amount) { *cell -= amount; }
void nothing(void*) {}

int *cell, *pinned, amount = 1;
void* arguments[] = {&cell, &amount};
cudaKernelNodeParams adding{(void*)add, 1, 1, 0, arguments};
cudaGraphNode_t first, second, node, nodes[4];
cudaGraphExec_t executable, again;
cudaGraphExecUpdateResultInfo info;
size_t count;

cudaGraph_t new_graph() {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  return graph;
}

cudaGraph_t two_kernels(bool joined) {
  cudaGraph_t graph = new_graph();
  cudaGraphAddKernelNode(&first, graph, nullptr, 0, &adding);
  cudaGraphAddKernelNode(&second, graph, &first, joined ? 1 : 0, &adding);
  return graph;
}

void structure() {
  cudaGraph_t graph = two_kernels(true), clone;
  SHOW(cudaGraphCreate(&clone, 1));
  SHOW(cudaGraphAddEmptyNode(&node, new_graph(), &first, 1));
  SHOW(cudaGraphAddEmptyNode(&node, graph, nullptr, 1));
  nodes[0] = nodes[1] = first;
  SHOW(cudaGraphAddEmptyNode(&node, graph, nodes, 2));
  SHOW(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &first, &first, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
  cudaGraphInstantiateParams parameters{};
  SHOW(cudaGraphInstantiateWithParams(&executable, graph, &parameters));
  VALUE(parameters.result_out);
  SHOW(cudaGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
  SHOW(cudaGraphInstantiate(&executable, graph, 64));
  SHOW(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUpload));
  SHOW(cudaGraphInstantiate(&executable, new_graph()));
  SHOW(cudaGraphLaunch(executable, 0));
  SHOW(cudaGraphLaunch(nullptr, 0));
  count = 4;
  SHOW(cudaGraphGetNodes(graph, nodes, &count));
  VALUE(count * 10 + (nodes[0] == first && nodes[2] == nullptr));
  count = 0;
  SHOW(cudaGraphGetNodes(graph, nodes, &count));
  VALUE(count);
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphNodeFindInClone(&node, second, clone));
  SHOW(cudaGraphNodeFindInClone(&node, second, new_graph()));
  SHOW(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, clone));
  SHOW(cudaGraphChildGraphNodeGetGraph(node, &clone));
  SHOW(cudaGraphDestroy(clone));
  SHOW(cudaGraphDebugDotPrint(graph, "/no/such/folder", 0));

  graph = two_kernels(false);
  const cudaGraphEdgeData early{cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic};
  SHOW(cudaGraphAddDependencies(graph, &first, &second, &early, 1));
  count = 1;
  SHOW(cudaGraphNodeGetDependencies(second, nodes, nullptr, &count));
  cudaGraphAddEmptyNode(&node, graph, nullptr, 0);
  SHOW(cudaGraphAddDependencies(graph, &node, &second, &early, 1));
}

void parameters() {
  cudaGraph_t graph = two_kernels(true);
  cudaKernelNodeParams kernel = adding;
  kernel.blockDim = 2048;
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  kernel = {nullptr, 1, 1, 0, arguments};
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  kernel = {(void*)add, 1, 1};
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  cudaMemsetParams fill{cell, 0, 7, 3, 1, 1};
  SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  SHOW(cudaGraphMemsetNodeGetParams(first, &fill));
  fill = {cell, 0, 7, 4, 0, 1};
  SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  fill = {cell, 0, 0x1234, 1, 4, 1};
  SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  fill = {cell, 0, 7, 4, 4, 1};
  SHOW(cudaGraphMemsetNodeSetParams(first, &fill));
  SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, cell, pinned, 0, cudaMemcpyDefault));
  SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, cell, nullptr, 4, cudaMemcpyDefault));
  SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, cell, pinned, 8, cudaMemcpyHostToDevice));
  cudaMemcpy3DParms copy;
  SHOW(cudaGraphMemcpyNodeGetParams(node, &copy));
  VALUE(copy.extent.width * 100 + copy.extent.height * 10 + copy.kind);
  const cudaHostNodeParams host{};
  SHOW(cudaGraphAddHostNode(&node, graph, nullptr, 0, &host));
  cudaKernelNodeAttrValue value{};
  SHOW(cudaGraphKernelNodeGetAttribute(first, cudaLaunchAttributeCooperative, &value));
  SHOW(cudaGraphKernelNodeSetAttribute(first, cudaLaunchAttributeSynchronizationPolicy, &value));
  value.clusterDim = {2, 1, 1};
  SHOW(cudaGraphKernelNodeSetAttribute(first, cudaLaunchAttributeClusterDimension, &value));
}

#define UPDATE(graph) SHOW(cudaGraphExecUpdate(executable, graph, &info)), VALUE(info.result)

void updates() {
  cudaGraphInstantiate(&executable, two_kernels(true));
  const cudaGraphNode_t original = second;
  UPDATE(two_kernels(true));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, second, &adding));
  const cudaKernelNodeParams subtracting{(void*)subtract, 1, 1, 0, arguments};
  SHOW(cudaGraphExecKernelNodeSetParams(executable, original, &subtracting));
  UPDATE(two_kernels(false));
  UPDATE(new_graph());
  cudaGraph_t graph = two_kernels(true);
  cudaKernelNodeAttrValue value{};
  value.cooperative = 1;
  cudaGraphKernelNodeSetAttribute(second, cudaLaunchAttributeCooperative, &value);
  UPDATE(graph);
  cudaGraphDestroyNode(second);
  cudaGraphAddEmptyNode(&node, graph, &first, 1);
  UPDATE(graph);
  VALUE(info.errorNode == node);
  cudaGraphInstantiate(&executable, graph);
  SHOW(cudaGraphNodeSetEnabled(executable, node, 0));

  graph = new_graph();
  cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, cell, pinned, 8, cudaMemcpyDefault);
  cudaMemsetParams fill{cell + 4, 16, 7, 4, 2, 2};
  cudaGraphAddMemsetNode(&first, graph, nullptr, 0, &fill);
  cudaGraphInstantiate(&executable, graph);
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, node, cell, pinned, 4, cudaMemcpyDefault));
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(executable, node, cell, cell + 2, 4, cudaMemcpyDefault));
  fill.width = 1;
  SHOW(cudaGraphExecMemsetNodeSetParams(executable, first, &fill));
}

void memory_nodes() {
  cudaGraph_t graph = new_graph(), freeing = new_graph(), clone;
  cudaMemAllocNodeParams allocation{};
  allocation.bytesize = 1000;
  SHOW(cudaGraphAddMemAllocNode(&first, graph, nullptr, 0, &allocation));
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location.type = cudaMemLocationTypeDevice;
  SHOW(cudaGraphAddMemAllocNode(&first, graph, nullptr, 0, &allocation));
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphAddChildGraphNode(&node, freeing, nullptr, 0, graph));
  SHOW(cudaGraphDestroyNode(first));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, &first, 1, cell));
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphInstantiate(&again, graph));
  SHOW(cudaFreeAsync(allocation.dptr, 0));
  SHOW(cudaGraphLaunch(executable, 0));
  SHOW(cudaGraphLaunch(executable, 0));
  uint64_t bytes;
  cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes);
  VALUE(bytes);
  SHOW(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, allocation.dptr));
  SHOW(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, allocation.dptr));
  SHOW(cudaGraphAddMemFreeNode(&node, new_graph(), nullptr, 0, allocation.dptr));
  cudaGraphInstantiate(&again, freeing);
  SHOW(cudaGraphLaunch(again, 0));
  SHOW(cudaGraphLaunch(again, 0));
  cudaDeviceSynchronize();
  cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes);
  VALUE(bytes);
  SHOW(cudaDeviceGraphMemTrim(0));
  cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes);
  VALUE(bytes);
}

void conditional_nodes() {
  cudaGraph_t graph = new_graph(), clone;
  cudaGraphNodeParams choice{cudaGraphNodeTypeConditional};
  SHOW(cudaGraphConditionalHandleCreate(&choice.conditional.handle, graph, 0, 2));
  SHOW(cudaGraphConditionalHandleCreate(&choice.conditional.handle, graph));
  cudaGraphInstantiateParams parameters{};
  SHOW(cudaGraphInstantiateWithParams(&executable, graph, &parameters));
  VALUE(parameters.result_out);
  choice.conditional.size = 3;
  SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice));
  choice.conditional.size = 1;
  SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice));
  const cudaGraph_t body = choice.conditional.phGraph_out[0];
  SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice));
  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphInstantiate(&executable, graph));
  SHOW(cudaGraphInstantiate(&again, graph));
  cudaGraphExecDestroy(executable);
  const cudaHostNodeParams host{nothing};
  SHOW(cudaGraphAddHostNode(&node, body, nullptr, 0, &host));
  SHOW(cudaGraphInstantiate(&executable, graph));
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  cudaMalloc(&cell, 64);
  cudaMallocHost(&pinned, 64);
  structure();
  parameters();
  updates();
  memory_nodes();
  conditional_nodes();
}
