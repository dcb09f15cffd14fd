// The driver's calls on modules, libraries, links and functions, with arguments right and wrong.
// nvcc: -lcuda
#include "show.h"

const std::string kSource =
    header("8.0", "sm_80") +
    ".visible .global .u32 seen[3]; .global .u32 hidden; .const .u16 table[5];\n"
    ".visible .global .attribute(.managed) .u32 managed;\n"
    ".visible .func helper() { ret; }\n"
    ".entry inner(.param .u8 a, .param .u64 b) { ret; }\n" +
    kernel("ld.global.u32 r, [hidden]; ld.const.u16 h, [table]; st.u32 [d], r; st.u16 [d+4], h;");

void modules() {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUfunction all[3] = {};
  CUdeviceptr address = 0;
  size_t bytes = 0;
  unsigned count = 0;
  SHOW(cuModuleLoadData(nullptr, kSource.c_str()));
  SHOW(cuModuleLoadData(&module, nullptr));
  SHOW(cuModuleLoad(&module, nullptr));
  SHOW(cuModuleLoad(&module, "/dev/null"));
  SHOW(cuModuleLoadDataEx(&module, kSource.c_str(), 1, nullptr, nullptr));
  SHOW(cuModuleLoadFatBinary(&module, kSource.c_str()));
  SHOW(cuModuleLoadData(&module, kSource.c_str()));
  SHOW(cuModuleGetFunction(&function, nullptr, "k"));
  SHOW(cuModuleGetFunction(nullptr, module, "k"));
  SHOW(cuModuleGetFunction(&function, module, nullptr));
  SHOW(cuModuleGetFunction(&function, module, ""));
  SHOW(cuModuleGetFunction(&function, module, "helper"));
  SHOW(cuModuleGetFunction(&function, module, "seen"));
  SHOW(cuModuleGetFunction(&function, module, "inner"));
  ASK(count, cuModuleGetFunctionCount(&count, module));
  SHOW(cuModuleGetFunctionCount(nullptr, module));
  SHOW(cuModuleGetFunctionCount(&count, nullptr));
  SHOW(cuModuleEnumerateFunctions(all, 1, module));
  SHOW(cuModuleEnumerateFunctions(all, 3, module));
  SHOW(cuModuleEnumerateFunctions(nullptr, 2, module));
  for (const char* name : {"seen", "hidden", "table", "managed", "k", ""})
    ASK(bytes, cuModuleGetGlobal(&address, &bytes, module, name));
  SHOW(cuModuleGetGlobal(nullptr, nullptr, module, "seen"));
  SHOW(cuModuleGetGlobal(&address, nullptr, nullptr, "seen"));
  SHOW(cuModuleGetGlobal(&address, nullptr, module, nullptr));
  SHOW(cuModuleUnload(nullptr));
  SHOW(cuModuleUnload(module));
}

void functions() {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  cuModuleLoadData(&module, kSource.c_str());
  cuModuleGetFunction(&function, module, "inner");
  int value = 0;
  for (int number = 0; number < CU_FUNC_ATTRIBUTE_MAX; ++number) {
    const auto attribute = static_cast<CUfunction_attribute>(number);
    value = -7;
    std::printf("attribute %d: %s", number, name_of(cuFuncGetAttribute(&value, attribute, function)));
    std::printf(", %d; set to", value);
    for (const int wanted : {-2, -1, 0, 2, 101})
      std::printf(" %d", cuFuncSetAttribute(function, attribute, wanted));
    cuFuncGetAttribute(&value, attribute, function);
    std::printf(", %d\n", value);
  }
  size_t offset = 0, bytes = 0;
  const char* name = nullptr;
  SHOW(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX, function));
  SHOW(cuFuncGetAttribute(nullptr, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
  SHOW(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, nullptr));
  SHOW(cuFuncSetAttribute(nullptr, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0));
  SHOW(cuFuncSetCacheConfig(function, static_cast<CUfunc_cache>(4)));
  SHOW(cuFuncSetCacheConfig(nullptr, CU_FUNC_CACHE_PREFER_L1));
  SHOW(cuFuncGetName(&name, nullptr));
  SHOW(cuFuncGetName(nullptr, function));
  SHOW(cuFuncGetModule(nullptr, function));
  SHOW(cuFuncGetModule(&module, nullptr));
  SHOW(cuFuncLoad(nullptr));
  ASK(offset, cuFuncGetParamInfo(function, 1, &offset, &bytes));
  SHOW(cuFuncGetParamInfo(function, 2, &offset, &bytes));
  SHOW(cuFuncGetParamInfo(function, 0, nullptr, &bytes));
  SHOW(cuFuncGetParamInfo(nullptr, 0, &offset, &bytes));

  cuModuleGetFunction(&function, module, "k");
  int grid = 0;
  ASK(value, cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, function, 0, 0));
  ASK(value, cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, function, -1, 0));
  ASK(value, cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, function, 32, 1 << 20));
  ASK(value, cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, nullptr, 32, 0));
  ASK(value, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&value, function, 32, 0, 2));
  ASK(value, cuOccupancyMaxPotentialBlockSize(&grid, &value, function, nullptr, 1 << 20, 0));
  ASK(value, cuOccupancyMaxPotentialBlockSize(&grid, &value, function, nullptr, 0, 100));
  ASK(value, cuOccupancyMaxPotentialBlockSize(&grid, &value, function, nullptr, 0, -1));
  ASK(value, cuOccupancyMaxPotentialBlockSize(&grid, &value, nullptr, nullptr, 0, 0));
  ASK(bytes, cuOccupancyAvailableDynamicSMemPerBlock(&bytes, function, 33, 32));
  ASK(bytes, cuOccupancyAvailableDynamicSMemPerBlock(&bytes, function, 0, 32));
  const CUlaunchConfig plain{1, 1, 1, 32, 1, 1};
  ASK(value, cuOccupancyMaxActiveClusters(&value, function, &plain));
  ASK(value, cuOccupancyMaxPotentialClusterSize(&value, function, &plain));
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  cuModuleUnload(module);
}

void libraries() {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  CUkernel all[3] = {};
  CUfunction function = nullptr, again = nullptr;
  CUmodule module = nullptr;
  CUdeviceptr address = 0;
  size_t bytes = 0;
  int value = 0;
  SHOW(cuLibraryLoadData(&library, nullptr, nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryLoadData(&library, kSource.c_str(), nullptr, nullptr, 1, nullptr, nullptr, 0));
  SHOW(cuLibraryLoadFromFile(&library, "/absent.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryLoadData(&library, kSource.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  SHOW(cuLibraryGetKernel(&kernel, nullptr, "k"));
  SHOW(cuLibraryGetKernel(&kernel, library, "helper"));
  SHOW(cuLibraryGetKernel(&kernel, library, "k"));
  SHOW(cuLibraryEnumerateKernels(all, 1, library));
  SHOW(cuLibraryGetModule(&module, nullptr));
  SHOW(cuLibraryGetModule(&module, library));
  SHOW(cuKernelGetFunction(&function, nullptr));
  SHOW(cuKernelGetFunction(&function, kernel));
  SHOW(cuModuleGetFunction(&again, module, "k"));
  VALUE(again == function);
  for (const char* name : {"seen", "managed", "absent"}) {
    ASK(bytes, cuLibraryGetGlobal(&address, &bytes, library, name));
    ASK(bytes, cuLibraryGetManaged(&address, &bytes, library, name));
  }
  ASK(value, cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 0));
  ASK(value, cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 1));
  ASK(value, cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, nullptr, 0));
  SHOW(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, kernel, 0));
  ASK(value, cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function));
  ASK(value,
      cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, reinterpret_cast<CUfunction>(kernel), 32, 0));
  SHOW(cuModuleUnload(module));
  SHOW(cuLibraryUnload(nullptr));
  SHOW(cuLibraryUnload(library));
}

CUresult add(CUlinkState link, std::string text, CUjitInputType type = CU_JIT_INPUT_PTX) {
  return cuLinkAddData(link, type, text.data(), text.size() + 1, nullptr, 0, nullptr, nullptr);
}

void links() {
  CUlinkState link = nullptr;
  void* image = nullptr;
  size_t bytes = 0;
  const auto restart = [&] {
    cuLinkDestroy(link);
    cuLinkCreate(0, nullptr, nullptr, &link);
  };
  SHOW(cuLinkCreate(0, nullptr, nullptr, nullptr));
  SHOW(cuLinkDestroy(nullptr));
  SHOW(add(nullptr, kSource));
  SHOW(cuLinkCreate(0, nullptr, nullptr, &link));
  SHOW(cuLinkComplete(link, &image, &bytes));
  for (const CUjitInputType type : {CU_JIT_INPUT_CUBIN, CU_JIT_INPUT_FATBINARY, CU_JIT_INPUT_OBJECT,
                                    CU_JIT_INPUT_LIBRARY, CU_JIT_NUM_INPUT_TYPES}) {
    restart();
    SHOW(add(link, kSource, type));
  }
  restart();
  SHOW(cuLinkAddFile(link, CU_JIT_INPUT_PTX, "/absent.ptx", 0, nullptr, nullptr));
  SHOW(cuLinkAddData(link, CU_JIT_INPUT_PTX, nullptr, 0, nullptr, 0, nullptr, nullptr));
  SHOW(add(link, header() + "frob"));
  SHOW(add(link, kSource));
  SHOW(cuLinkComplete(link, &image, &bytes));
  SHOW(cuLinkComplete(link, &image, &bytes));
  SHOW(add(link, header()));

  const auto join = [&](const char* what, const std::string& first, const std::string& second) {
    restart();
    std::printf("%s: %d", what, add(link, header() + first));
    std::printf(" %d", of_link(add(link, header() + second)));
    std::printf(" %d\n", of_link(cuLinkComplete(link, &image, &bytes)));
  };
  const std::string caller = ".extern .func f();\n" + kernel("call f;");
  join("a definition", caller, ".visible .func f() { ret; }");
  join("a private definition", caller, ".func f() { ret; }");
  join("another signature", caller, ".visible .func f(.param .b32 x) { ret; }");
  join("two definitions", ".visible .func f() { ret; }" + kernel("call f;"), ".visible .func f() { ret; }");
  join("another size", ".extern .global .u32 x[2];" + kernel("ld.global.u32 r, [x]; st.u32 [d], r;"),
       ".visible .global .u32 x[3];");
  join("too many constants", ".visible .const .b8 x[40000];", ".visible .const .b8 y[40000];" + kernel(""));
  cuLinkDestroy(link);
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  cudaFree(nullptr);
  modules();
  functions();
  libraries();
  links();
}
