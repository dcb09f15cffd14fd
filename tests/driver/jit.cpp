// Compiles kernels as it runs: to PTX, to a cubin, and through nvJitLink with and without its optimiser.
// With a path, it keeps the cubin there, or takes it from there, as a cache on disk would.
#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#define CHECK(call) \
  if ((call) != 0) std::printf("line %d failed\n", __LINE__), std::exit(3)

namespace {

const std::string kCallee = "__device__ float scale(float x) { return x * 3 + 0.1f; }\n";
const std::string kCaller = R"(__device__ float scale(float x);
extern "C" __global__ void apply(float* out) { out[threadIdx.x] = scale(threadIdx.x * 0.7f); })";

template <class Handle, class Result, class Bytes>
std::string fetch(Handle handle, Result (*size)(Handle, size_t*), Result (*get)(Handle, Bytes*)) {
  size_t bytes = 0;
  CHECK(size(handle, &bytes));
  std::string result(bytes, '\0');
  CHECK(get(handle, result.data()));
  return result;
}

nvrtcProgram compile(const std::string& source, std::vector<const char*> options) {
  nvrtcProgram program = nullptr;
  options.insert(options.end(), {"-arch=sm_90", "-lineinfo"});
  CHECK(nvrtcCreateProgram(&program, source.c_str(), "apply.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, options.size(), options.data()));
  return program;
}

std::string link(bool optimise) {
  const char* options[] = {"-arch=sm_90", "-lto"};
  nvJitLinkHandle linker = nullptr;
  CHECK(nvJitLinkCreate(&linker, optimise ? 2 : 1, options));
  for (const std::string& source : {kCaller, kCallee}) {
    const std::string input =
        optimise ? fetch(compile(source, {"-rdc=true", "-dlto"}), nvrtcGetLTOIRSize, nvrtcGetLTOIR)
                 : fetch(compile(source, {"-rdc=true"}), nvrtcGetCUBINSize, nvrtcGetCUBIN);
    CHECK(nvJitLinkAddData(linker, optimise ? NVJITLINK_INPUT_LTOIR : NVJITLINK_INPUT_CUBIN, input.data(),
                           input.size(), "part"));
  }
  CHECK(nvJitLinkComplete(linker));
  const std::string cubin = fetch(linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
  CHECK(nvJitLinkDestroy(&linker));
  return cubin;
}

void run(const char* name, const std::string& image, unsigned threads = 8) {
  CUmodule module = nullptr;
  CUfunction apply = nullptr;
  CUdeviceptr out = 0;
  float results[8];
  void* arguments[] = {&out};
  CHECK(cuModuleLoadData(&module, image.c_str()));
  CHECK(cuModuleGetFunction(&apply, module, "apply"));
  CHECK(cuMemAlloc(&out, sizeof results));
  CHECK(cuLaunchKernel(apply, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(cuMemcpyDtoH(results, out, sizeof results));
  std::printf("%s%s: %a\n", name, image[1] == 'E' ? ", in ELF" : "", results[7]);
}

}  // namespace

int main(int count, char** words) {
  CUcontext context = nullptr;
  CHECK(cuInit(0));
  CHECK(cuCtxCreate(&context, nullptr, 0, 0));
  if (std::ifstream cached(count > 1 ? words[1] : ""); cached) {
    run("cached", {std::istreambuf_iterator<char>(cached), {}}, count > 2 ? std::stoi(words[2]) : 8);
  } else {
    nvrtcProgram whole = compile(kCallee + kCaller, {});
    const std::string cubin = fetch(whole, nvrtcGetCUBINSize, nvrtcGetCUBIN);
    if (count > 1) std::ofstream(words[1]) << cubin;
    run("PTX", fetch(whole, nvrtcGetPTXSize, nvrtcGetPTX));
    run("cubin", cubin);
    run("linked", link(false));
    run("optimised", link(true));
  }
  CHECK(cuCtxDestroy(context));
}
