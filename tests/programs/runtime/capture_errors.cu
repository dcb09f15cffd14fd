// ptxemu: --check default
// What stream capture allows, and what each refusal does to the capture.
// refusals: deliberate
#include <thread>

#include "show.h"

__global__ void add(int* cell, int amount) { *cell += amount; }
void nothing(void*) {}
void call_back(cudaStream_t, cudaError_t, void*) {}

cudaStream_t stream, other;
cudaEvent_t event, done;
cudaGraph_t graph;
cudaStreamCaptureStatus status;
int *cell, *pinned, *managed, pageable;
void* memory;
size_t count;

// Makes some calls in the middle of a capture, and shows how that ends.
#define IN_MODE(mode, ...)                                                       \
  do {                                                                           \
    cudaStreamBeginCapture(stream, mode);                                        \
    add<<<1, 1, 0, stream>>>(cell, 1);                                           \
    __VA_ARGS__;                                                                 \
    const cudaError_t end = cudaStreamEndCapture(stream, &graph);                \
    count = 0;                                                                   \
    if (end == cudaSuccess) cudaGraphGetNodes(graph, nullptr, &count);           \
    std::printf("  ends with %s and %zu nodes\n", cudaGetErrorName(end), count); \
    cudaGetLastError();                                                          \
  } while (false)
#define CAPTURING(...) IN_MODE(cudaStreamCaptureModeGlobal, __VA_ARGS__)
#define RELAXED(...) IN_MODE(cudaStreamCaptureModeRelaxed, __VA_ARGS__)
#define ELSEWHERE(...) std::thread([] { __VA_ARGS__; }).join()

void fork() {
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(other, event);
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  cudaStreamCreate(&stream);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  cudaEventCreate(&done);
  cudaMalloc(&cell, 64);
  cudaMemset(cell, 0, 64);
  cudaMallocHost(&pinned, 64);
  cudaMallocManaged(&managed, 64);
  add<<<1, 1>>>(cell, 1);
  cudaEventRecord(done);
  cudaDeviceSynchronize();

  SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureMode(7)));
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0));
  SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
  SHOW(cudaStreamWaitEvent(stream, done, cudaEventWaitExternal));

  CAPTURING(SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)));
  CAPTURING(SHOW(cudaStreamIsCapturing(stream, &status)); VALUE(status));
  CAPTURING(SHOW(cudaStreamIsCapturing(0, &status)));
  CAPTURING(SHOW(cudaStreamSynchronize(stream)); cudaStreamIsCapturing(stream, &status); VALUE(status);
            SHOW_LAUNCH(add<<<1, 1, 0, stream>>>(cell, 1)); SHOW(cudaEventRecord(event, stream)));
  CAPTURING(SHOW(cudaStreamQuery(stream)));
  CAPTURING(SHOW(cudaStreamQuery(other)));
  CAPTURING(SHOW(cudaStreamSynchronize(other)));
  CAPTURING(SHOW(cudaStreamSynchronize(0)));
  CAPTURING(SHOW(cudaDeviceSynchronize()));
  RELAXED(SHOW(cudaDeviceSynchronize()));
  CAPTURING(SHOW(cudaEventQuery(done)));
  CAPTURING(SHOW(cudaEventSynchronize(done)));
  CAPTURING(SHOW_LAUNCH(add<<<1, 1>>>(cell, 1)));
  CAPTURING(SHOW_LAUNCH(add<<<1, 1, 0, other>>>(cell, 1)));
  CAPTURING(SHOW_LAUNCH(add<<<1, 2048, 0, stream>>>(cell, 1)));
  cudaDeviceSynchronize();
  CAPTURING(SHOW(cudaMemcpy(&pageable, cell, 4, cudaMemcpyDeviceToHost)));
  CAPTURING(SHOW(cudaMemset(cell, 0, 4)));
  CAPTURING(SHOW(cudaMemcpyAsync(&pageable, cell, 4, cudaMemcpyDeviceToHost, stream)));
  CAPTURING(SHOW(cudaMemcpyAsync(cell, &pageable, 4, cudaMemcpyHostToDevice, stream)));
  CAPTURING(SHOW(cudaMemcpyAsync(cell, pinned, 0, cudaMemcpyHostToDevice, stream)));
  CAPTURING(SHOW(cudaMemsetAsync(cell, 0, 4, stream)));
  CAPTURING(SHOW(cudaMemPrefetchAsync(managed, 64, {cudaMemLocationTypeDevice, 0}, 0, stream)));
  CAPTURING(SHOW(cudaStreamAttachMemAsync(stream, managed)));
  CAPTURING(SHOW(cudaLaunchHostFunc(stream, nothing, nullptr)));
  CAPTURING(SHOW(cudaStreamAddCallback(stream, call_back, nullptr, 0)));
  CAPTURING(SHOW(cudaMalloc(&memory, 4)));
  CAPTURING(SHOW(cudaMallocHost(&memory, 4)));
  CAPTURING(SHOW(cudaMallocAsync(&memory, 4, other)));
  CAPTURING(SHOW(cudaMallocAsync(&memory, 4, stream)); SHOW(cudaFreeAsync(memory, stream)));
  CAPTURING(SHOW(cudaFreeAsync(cell, stream)));
  RELAXED(SHOW(cudaMalloc(&memory, 4)));
  CAPTURING(SHOW(cudaFree(memory)));
  RELAXED(SHOW(cudaFree(memory)));
  CAPTURING(ELSEWHERE(SHOW(cudaMalloc(&memory, 4))));
  IN_MODE(cudaStreamCaptureModeThreadLocal, ELSEWHERE(SHOW(cudaMalloc(&memory, 4))));
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  CAPTURING(cudaThreadExchangeStreamCaptureMode(&mode); VALUE(mode); SHOW(cudaMalloc(&memory, 4));
            cudaThreadExchangeStreamCaptureMode(&mode));

  CAPTURING(fork());
  CAPTURING(fork(); SHOW_LAUNCH(add<<<1, 1, 0, other>>>(cell, 1)));
  CAPTURING(fork(); SHOW(cudaStreamEndCapture(other, &graph)));
  CAPTURING(SHOW(cudaStreamWaitEvent(stream, done)));
  CAPTURING(SHOW(cudaStreamWaitEvent(stream, done, cudaEventWaitExternal)));
  CAPTURING(SHOW(cudaEventRecordWithFlags(done, stream, cudaEventRecordExternal)));
  CAPTURING(cudaEventRecord(event, stream); SHOW(cudaEventQuery(event)));
  CAPTURING(cudaEventRecord(event, stream); SHOW(cudaEventSynchronize(event)));
  CAPTURING(cudaEventRecord(event, stream); SHOW(cudaStreamWaitEvent(0, event)));
  CAPTURING(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal); cudaEventRecord(event, stream);
            SHOW(cudaStreamWaitEvent(other, event)); SHOW(cudaStreamEndCapture(other, &graph)));
  CAPTURING(SHOW(cudaEventRecord(event, stream)));
  float milliseconds;
  SHOW(cudaEventQuery(event));
  SHOW(cudaEventSynchronize(event));
  SHOW(cudaEventElapsedTime(&milliseconds, done, event));
  SHOW(cudaStreamWaitEvent(other, event));

  cudaGraphExec_t executable;
  SHOW(cudaGraphInstantiate(&executable, graph));
  CAPTURING(SHOW(cudaGraphLaunch(executable, stream)));
  CAPTURING(SHOW(cudaGraphLaunch(executable, other)));
  CAPTURING(ELSEWHERE(SHOW(cudaStreamEndCapture(stream, &graph))));
  RELAXED(ELSEWHERE(SHOW(cudaStreamEndCapture(stream, &graph))));
  SHOW(cudaDeviceSynchronize());
}
