// Which handles of a kernel can be launched on a stream of which context.
// nvcc: -lcuda
#include "show.h"

__global__ void registered(void*) {}

CUcontext contexts[2];
CUstream streams[2];

void launch(const char* what, const void* handle) {
  void* pointer = nullptr;
  void* arguments[] = {&pointer};
  const auto function = static_cast<CUfunction>(const_cast<void*>(handle));
  std::printf("%s:", what);
  for (const CUcontext current : contexts) {
    cuCtxSetCurrent(current);
    for (const CUstream stream : {streams[0], streams[1], CUstream{}})
      std::printf(" %d", cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
  }
  std::printf("\n");
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  cudaFree(nullptr);
  cuCtxGetCurrent(&contexts[0]);
  cuStreamCreate(&streams[0], 0);
  cuCtxCreate(&contexts[1], nullptr, 0, 0);
  cuStreamCreate(&streams[1], 0);

  const std::string source = header() + kernel("");
  CUlibrary library = nullptr;
  CUkernel shared = nullptr;
  cuLibraryLoadData(&library, source.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  cuLibraryGetKernel(&shared, library, "k");
  launch("a library's kernel", shared);
  for (const CUcontext context : contexts) {
    CUmodule module = nullptr, of_library = nullptr, owner = nullptr;
    CUfunction own = nullptr, bound = nullptr, named = nullptr, listed = nullptr, by_symbol = nullptr;
    cudaKernel_t of_runtime = nullptr;
    cuCtxSetCurrent(context);
    std::printf("made in the %s context\n", context == contexts[0] ? "primary" : "other");
    cuModuleLoadData(&module, source.c_str());
    cuModuleGetFunction(&own, module, "k");
    cuKernelGetFunction(&bound, shared);
    cuLibraryGetModule(&of_library, library);
    cuModuleGetFunction(&named, of_library, "k");
    cuModuleEnumerateFunctions(&listed, 1, of_library);
    cuFuncGetModule(&owner, bound);
    SHOW(cudaGetFuncBySymbol(&by_symbol, reinterpret_cast<void*>(registered)));
    SHOW(cudaGetKernel(&of_runtime, registered));
    VALUE(bound == named && bound == listed && owner == of_library);
    VALUE(bound == reinterpret_cast<CUfunction>(shared));
    VALUE(by_symbol == reinterpret_cast<CUfunction>(of_runtime));
    launch("a module's function", own);
    launch("a kernel's function", bound);
    launch("a function by its symbol", by_symbol);
    launch("a kernel by its symbol", of_runtime);
  }
}
