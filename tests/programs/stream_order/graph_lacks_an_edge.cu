// expect: stream-order
// says: add an edge between the two nodes
// The kernel comes after the graph's allocation, but not after the memset that clears it.
__global__ void count(int* total) {
  *total += 1;  // FAULT
}

int main() {
  cudaGraph_t graph;
  cudaGraphNode_t allocate, clear, kernel, release;
  cudaGraphCreate(&graph, 0);
  cudaMemAllocNodeParams memory{{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}}};
  memory.bytesize = sizeof(int);
  cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &memory);
  const cudaMemsetParams zero{memory.dptr, 0, 0, 4, 1, 1};
  cudaGraphAddMemsetNode(&clear, graph, &allocate, 1, &zero);  // CAUSE
  void* arguments[] = {&memory.dptr};
  const cudaKernelNodeParams counting{(void*)count, 1, 1, 0, arguments};
  cudaGraphAddKernelNode(&kernel, graph, &allocate, 1, &counting);
#ifdef FIXED
  cudaGraphAddDependencies(graph, &clear, &kernel, nullptr, 1);
#endif
  const cudaGraphNode_t both[] = {clear, kernel};
  cudaGraphAddMemFreeNode(&release, graph, both, 2, memory.dptr);

  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, 0);
  return cudaDeviceSynchronize();
}
