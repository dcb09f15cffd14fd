// ptxemu: --schedule-seed 5
// A seed runs unordered streams and branches of a graph in many orders, and ordered work in one.
#include <set>

#include "../runtime/require.h"

__global__ void enter(int* next, int* log, int id) { log[atomicAdd(next, 1)] = id; }

int main() {
  int *next, *log;
  cudaStream_t streams[2];
  cudaEvent_t event;
  OK(cudaMalloc(&next, sizeof(int)));
  OK(cudaMalloc(&log, 4 * sizeof(int)));
  OK(cudaEventCreate(&event));
  for (cudaStream_t& stream : streams) OK(cudaStreamCreate(&stream));
  const auto fork_and_join = [&] {
    enter<<<1, 1, 0, streams[0]>>>(next, log, 1);
    OK(cudaEventRecord(event, streams[0]));
    OK(cudaStreamWaitEvent(streams[1], event));
    enter<<<1, 1, 0, streams[0]>>>(next, log, 2);
    enter<<<1, 1, 0, streams[1]>>>(next, log, 3);
    OK(cudaEventRecord(event, streams[1]));
    OK(cudaStreamWaitEvent(streams[0], event));
    enter<<<1, 1, 0, streams[0]>>>(next, log, 4);
  };
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  fork_and_join();
  OK(cudaStreamEndCapture(streams[0], &graph));
  OK(cudaGraphInstantiate(&executable, graph));

  for (const bool as_graph : {false, true}) {
    std::set<int> orders;
    for (int round = 0; round < 40; ++round) {
      OK(cudaMemset(next, 0, sizeof(int)));
      if (as_graph) OK(cudaGraphLaunch(executable, streams[0]));
      if (!as_graph) fork_and_join();
      int seen[4];
      OK(cudaMemcpy(seen, log, sizeof seen, cudaMemcpyDeviceToHost));
      orders.insert(seen[0] * 1000 + seen[1] * 100 + seen[2] * 10 + seen[3]);
    }
    REQUIRE(orders == std::set{1234, 1324});
  }
  OK(cudaFree(next));
  OK(cudaFree(log));
}
