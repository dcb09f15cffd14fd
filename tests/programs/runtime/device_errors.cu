// ptxemu: --check default
// What the calls on devices, streams, events and libraries return.
#include "show.h"

cudaError_t from_callback;

int main() {
  int value = 0, other = 0;
  unsigned flags = 0;
  size_t size = 0;
  SHOW(cudaSetDevice(1));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaSetDevice(0));
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 1));
  SHOW(cudaDeviceCanAccessPeer(&value, 0, 0));
  VALUE(value);
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW(cudaGetDeviceFlags(&flags));
  VALUE(flags);
  SHOW(cudaSetDeviceFlags(0x1000));
  for (int limit = 0; limit <= 5; ++limit) {
    size = 0;
    SHOW(cudaDeviceGetLimit(&size, cudaLimit(limit)));
    VALUE(size);
  }
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
  VALUE(size);
  SHOW(cudaDeviceGetStreamPriorityRange(&value, &other));
  VALUE(value);
  VALUE(other);

  cudaStream_t stream;
  SHOW(cudaStreamCreateWithFlags(&stream, 2));
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  SHOW(cudaStreamGetPriority(stream, &value));
  VALUE(value);
  SHOW(cudaStreamGetFlags(stream, &flags));
  VALUE(flags);
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamDestroy(0));
  SHOW(cudaStreamDestroy(cudaStreamPerThread));
  SHOW(cudaStreamSynchronize(cudaStreamLegacy));
  SHOW(cudaLaunchHostFunc(stream, nullptr, nullptr));

  cudaEvent_t start, stop, untimed;
  float ms = 0;
  SHOW(cudaEventCreateWithFlags(&start, 0x100));
  SHOW(cudaEventCreateWithFlags(&start, cudaEventInterprocess));
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  SHOW(cudaEventQuery(start));
  SHOW(cudaEventSynchronize(start));
  SHOW(cudaStreamWaitEvent(stream, start));
  SHOW(cudaEventElapsedTime(&ms, start, stop));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventDestroy(nullptr));

  static volatile bool go = false;
  cudaEventRecord(start, stream);
  cudaLaunchHostFunc(
      stream,
      [](void*) {
        while (!go) continue;
        from_callback = cudaDeviceSynchronize();
      },
      nullptr);
  cudaEventRecord(stop, stream);
  cudaEventRecord(untimed, stream);
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamQuery(0));
  SHOW(cudaEventQuery(stop));
  SHOW(cudaEventElapsedTime(&ms, start, stop));
  go = true;
  SHOW(cudaStreamSynchronize(stream));
  std::puts(cudaGetErrorName(from_callback));
  SHOW(cudaEventElapsedTime(&ms, start, stop));
  SHOW(cudaEventElapsedTime(&ms, start, untimed));
  SHOW(cudaStreamDestroy(stream));

  cudaLibrary_t library;
  cudaKernel_t kernel;
  void* address;
  const char* ptx =
      ".version 8.0\n.target sm_90\n.address_size 64\n.visible .global .u32 x[3];\n.visible .entry k() { "
      "ret; }\n";
  SHOW(cudaLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cudaLibraryGetKernel(&kernel, library, "absent"));
  SHOW(cudaLibraryGetKernel(&kernel, library, "k"));
  SHOW(cudaLibraryGetGlobal(&address, &size, library, "absent"));
  SHOW(cudaLibraryGetGlobal(&address, &size, library, "x"));
  VALUE(size);
  SHOW(cudaLaunchKernel(kernel, 1, 1, nullptr, 0, 0));
  SHOW(cudaLibraryUnload(library));
  SHOW(cudaLibraryLoadFromFile(&library, "/absent.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cudaDeviceReset());
}
