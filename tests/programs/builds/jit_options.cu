// The options of the driver's compiler, by each way of giving them.
// nvcc: -lcuda
#include <cstdint>
#include <utility>
#include <vector>

#include "show.h"

struct Options {
  Options(std::initializer_list<std::pair<int, uintptr_t>> given = {}) {
    for (const auto& [name, value] : given) {
      names.push_back(static_cast<CUjit_option>(name));
      values.push_back(reinterpret_cast<void*>(value));
    }
  }

  std::vector<CUjit_option> names;
  std::vector<void*> values;
};

#define SPREAD(options) (options).names.size(), (options).names.data(), (options).values.data()

// x * x - 1, which keeps its last bit only if it is fused. The rest needs many registers, and never runs.
std::string source() {
  std::string body =
      "ld.global.f32 r, [d]; mul.f32 s, r, r; sub.f32 s, s, 0f3F800000; st.global.f32 [d], s;"
      "setp.ne.u32 p, r, 0; @p ret; .reg .b32 x<100>;\n";
  for (int i = 0; i < 100; ++i) body += "ld.volatile.global.u32 x" + std::to_string(i) + ", [d];\n";
  for (int i = 100; i-- > 0;) body += "st.volatile.global.u32 [d], x" + std::to_string(i) + ";\n";
  return header() + kernel(body);
}

void run(const char* way, CUresult loaded, CUfunction function) {
  std::printf("  %s: %s", way, name_of(loaded));
  if (loaded == CUDA_SUCCESS) {
    float* x = nullptr;
    cudaMallocManaged(&x, sizeof *x);
    *x = 1 + 0x1p-12f;
    void* arguments[] = {&x};
    cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
    cudaDeviceSynchronize();
    int threads = 0;
    cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    std::printf(", %s, %d threads", *x == 0x1p-11f ? "not fused" : "fused", threads);
    cudaFree(x);
  }
  std::printf("\n");
}

void as_module(const char* way, const void* image, Options options) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUresult result = cuModuleLoadDataEx(&module, image, SPREAD(options));
  if (result == CUDA_SUCCESS) result = cuModuleGetFunction(&function, module, "k");
  run(way, result, function);
}

void as_library(const std::string& text, Options options) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  CUresult result = cuLibraryLoadData(&library, text.c_str(), options.names.data(), options.values.data(),
                                      options.names.size(), nullptr, nullptr, 0);
  if (result == CUDA_SUCCESS) result = cuLibraryGetKernel(&kernel, library, "k");
  if (result == CUDA_SUCCESS) result = cuKernelGetFunction(&function, kernel);
  run("library", result, function);
}

void linked(const char* way, std::string text, Options of_link, Options of_input, Options of_load) {
  CUlinkState link = nullptr;
  void* image = nullptr;
  size_t bytes = 0;
  CUresult result = cuLinkCreate(SPREAD(of_link), &link);
  if (result != CUDA_SUCCESS) return run("cuLinkCreate", result, nullptr);
  result = cuLinkAddData(link, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, "input", SPREAD(of_input));
  if (result == CUDA_SUCCESS) result = cuLinkComplete(link, &image, &bytes);
  result == CUDA_SUCCESS ? as_module(way, image, of_load) : run(way, result, nullptr);
  cuLinkDestroy(link);
}

void each_way(const char* what, const Options& options) {
  const std::string text = source();
  std::printf("%s\n", what);
  as_module("module", text.c_str(), options);
  as_library(text, options);
  linked("link", text, options, {}, {});
  linked("link's input", text, {}, options, {});
  linked("after the link", text, {}, {}, options);
}

#define TRY(...) each_way(#__VA_ARGS__, Options{__VA_ARGS__})

int main() {
  cudaFree(nullptr);
  TRY();
  TRY({CU_JIT_OPTIMIZATION_LEVEL, 0});
  TRY({CU_JIT_OPTIMIZATION_LEVEL, 1});
  TRY({CU_JIT_OPTIMIZATION_LEVEL, 5});
  TRY({CU_JIT_GENERATE_DEBUG_INFO, 1});
  TRY({CU_JIT_GENERATE_DEBUG_INFO, 1}, {CU_JIT_OPTIMIZATION_LEVEL, 3});
  TRY({CU_JIT_GENERATE_LINE_INFO, 1});
  TRY({CU_JIT_FAST_COMPILE, 1});
  TRY({CU_JIT_FMA, 0});
  TRY({CU_JIT_MAX_REGISTERS, 64});
  TRY({CU_JIT_MAX_REGISTERS, 0});
  TRY({CU_JIT_THREADS_PER_BLOCK, 1024});
  TRY({CU_JIT_MAX_THREADS_PER_BLOCK, 768});
  TRY({CU_JIT_TARGET, 90});
  TRY({CU_JIT_TARGET, 80});
  TRY({CU_JIT_TARGET, 100});
  TRY({1000, 0});
  linked("level 0 for the link, and 3 for its input", source(), {{CU_JIT_OPTIMIZATION_LEVEL, 0}},
         {{CU_JIT_OPTIMIZATION_LEVEL, 3}}, {});
}
