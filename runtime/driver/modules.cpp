// Modules and linking. A module is a library that is loaded at once, and a function is its kernel.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <span>

#include "emulator/isa/system_calls.h"
#include "frontend/images.h"
#include "frontend/parser.h"
#include "runtime/core/driver_contexts.h"
#include "runtime/core/session.h"
#include "runtime/driver/core_call.h"
#include "support/text.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

ModuleRegistry& modules() { return Session::get().modules(); }

// The options of the driver's compiler. The program keeps the arrays, and finds results in them.
class JitOptions {
 public:
  JitOptions() = default;
  JitOptions(unsigned count, const CUjit_option* names, void** values) {
    for (unsigned i = 0; names != nullptr && values != nullptr && i < count; ++i) {
      const auto number = static_cast<unsigned>(reinterpret_cast<uintptr_t>(values[i]));
      if (names[i] == CU_JIT_WALL_TIME) values[i] = nullptr;
      if (names[i] == CU_JIT_INFO_LOG_BUFFER) info_.text = static_cast<char*>(values[i]);
      if (names[i] == CU_JIT_ERROR_LOG_BUFFER) errors_.text = static_cast<char*>(values[i]);
      if (names[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES) info_.set_capacity(number, values[i]);
      if (names[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) errors_.set_capacity(number, values[i]);
      if (names[i] == CU_JIT_OPTIMIZATION_LEVEL && number == 0) assembler_options += " -O0";
      if (names[i] == CU_JIT_GENERATE_DEBUG_INFO && number != 0) assembler_options += " -g";
    }
    info_.write("");
    errors_.write("");
  }

  Outcome<> logged(Outcome<> outcome) const {
    if (!outcome) errors_.write(outcome.error().reason);
    return outcome;
  }

  std::string assembler_options;  // those that change results

 private:
  struct Log {
    char* text = nullptr;
    unsigned capacity = 0;
    void** used = nullptr;

    void set_capacity(unsigned bytes, void*& value) {
      capacity = bytes;
      used = &value;
    }
    void write(const std::string& message) const {
      if (text == nullptr || capacity == 0) return;
      std::snprintf(text, capacity, "%s", message.c_str());
      // The program may use the same options again, so an empty log leaves the capacity as it is.
      if (!message.empty()) *used = reinterpret_cast<void*>(std::strlen(text) + 1);
    }
  };

  Log info_;
  Log errors_;
};

Outcome<> load(ApiCall& call, CUmodule* handle, const Outcome<std::shared_ptr<Module>>& module) {
  if (!module) return module.error();
  if (const auto loaded = (*module)->load(call.device().emulator(), call.record()); !loaded)
    return loaded.error();
  *handle = static_cast<CUmodule>(modules().add(*module));
  DriverContexts::get().adopt(*handle,
                              [](void* library) { cudaLibraryUnload(static_cast<cudaLibrary_t>(library)); });
  return {};
}

CUresult load_image(const char* name, CUmodule* handle, const void* image, const JitOptions& options = {}) {
  return driver_api(name, [&](ApiCall& call) -> Outcome<> {
    if (handle == nullptr || image == nullptr) return invalid_value();
    return options.logged(load(call, handle, Module::copied(image, options.assembler_options)));
  });
}

cudaLibrary_t library_of(CUmodule module) { return reinterpret_cast<cudaLibrary_t>(module); }

template <class Handle>
CUresult get_owner(const char* name, Handle* owner, const void* kernel) {
  return driver_api(name, Needs::Initialization, [&](ApiCall& call) -> Outcome<> {
    const auto function = call.function(kernel);
    if (!function) return function.error();
    return give(owner, reinterpret_cast<Handle>((*function)->module.get()));
  });
}

struct LinkState {
  JitOptions options;
  std::vector<PtxSource> sources;
  std::string result;
};

HandleTable<LinkState> link_states;

CUresult link_api(const char* name, CUlinkState handle, const auto& body) {
  return driver_api(name, Needs::Initialization, [&](ApiCall&) -> Outcome<> {
    const std::shared_ptr<LinkState> link = link_states.find(handle);
    if (!link) return Failure{Status::InvalidHandle};
    return link->options.logged(body(*link));
  });
}

Outcome<> add_input(LinkState& link, CUjitInputType type, std::string_view image, const char* name) {
  if (type == CU_JIT_INPUT_NVVM) return unsupported("the driver's linker does not take NVVM: use nvJitLink");
  if (static_cast<unsigned>(type) >= CU_JIT_NUM_INPUT_TYPES) return invalid_value();
  auto sources = ptx_in_image(std::as_bytes(std::span(image)), name != nullptr ? name : "");
  // A library without PTX, such as the device runtime, is missed only if something of it is needed.
  if (!sources && sources.error().kind == ErrorKind::Unsupported && type == CU_JIT_INPUT_LIBRARY) return {};
  if (!sources) return failure_to_find_ptx(sources.error());
  std::ranges::move(*sources, std::back_inserter(link.sources));
  return {};
}

bool calls(const ptx::Module& module, uint32_t callee) {
  const auto names_it = [&](const ptx::Operand& operand) {
    return operand.kind == ptx::Operand::Kind::Function && operand.index == callee;
  };
  return std::ranges::any_of(module.functions, [&](const ptx::Function& function) {
    return std::ranges::any_of(function.body,
                               [&](const auto& it) { return std::ranges::any_of(it.operands, names_it); });
  });
}

// What a device would get is a cubin. PTX serves the same ends: to be loaded, here or there.
Outcome<> complete(LinkState& link) {
  if (link.sources.empty()) return Failure{Status::NoImageForDevice, "there is nothing to link"};
  auto linked = link_sources(link.sources);
  if (!linked) return failure(CUDA_ERROR_INVALID_SOURCE, to_string(linked.error()));
  const auto module = ptx::parse_module(linked->name, linked->text);
  if (!module) return unsupported("cannot read the PTX: " + to_string(module.error()), Status::InvalidPtx);
  for (uint32_t index = 0; index < (*module)->functions.size(); ++index) {
    const ptx::Function& function = (*module)->functions[index];
    if (!function.defined && !function.alias_of && !isa::is_provided_by_device(function.name) &&
        calls(**module, index))
      return failure(CUDA_ERROR_INVALID_SOURCE, "undefined reference to " + demangle(function.name));
  }
  link.result = std::move(linked->text);
  return {};
}

}  // namespace

CUresult cuModuleLoad(CUmodule* handle, const char* path) {
  return driver_api(__func__, [&](ApiCall& call) -> Outcome<> {
    if (handle == nullptr || path == nullptr) return invalid_value();
    return load(call, handle, Module::from_file(path));
  });
}

CUresult cuModuleLoadData(CUmodule* handle, const void* image) { return load_image(__func__, handle, image); }

CUresult cuModuleLoadFatBinary(CUmodule* handle, const void* image) {
  return load_image(__func__, handle, image);
}

CUresult cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned count, CUjit_option* names,
                            void** values) {
  return load_image(__func__, handle, image, JitOptions(count, names, values));
}

CUresult cuModuleUnload(CUmodule module) {
  return forward_handle(__func__, [&] {
    DriverContexts::get().disown(module);
    return cudaLibraryUnload(library_of(module));
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return forward_handle(__func__, [&] { return answer(mode, CU_MODULE_LAZY_LOADING); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return forward_handle(
      __func__, [&] { return cudaLibraryGetKernel(as<cudaKernel_t>(function), library_of(module), name); });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return forward_handle(__func__, [&] { return cudaLibraryGetKernelCount(count, library_of(module)); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned capacity, CUmodule module) {
  return forward_handle(__func__, [&] {
    return cudaLibraryEnumerateKernels(as<cudaKernel_t>(functions), capacity, library_of(module));
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return forward_handle(
      __func__, [&] { return cudaLibraryGetGlobal(pointer(address), bytes, library_of(module), name); });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return forward(__func__, [&] {
    unsigned kernels = 0;
    const cudaError_t error = cudaLibraryGetKernelCount(&kernels, library);
    return error != cudaSuccess ? error : answer(module, reinterpret_cast<CUmodule>(library));
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return forward(__func__, [&] { return cudaGetFuncBySymbol(function, kernel); });
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return get_owner(__func__, library, kernel);
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return get_owner(__func__, module, function);
}

CUresult cuFuncLoad(CUfunction function) {
  return forward_handle(__func__, [&] {
    cudaFuncAttributes attributes{};
    return cudaFuncGetAttributes(&attributes, function);
  });
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  return forward_handle(__func__, [&]() -> int {
    if (const CUresult result = cuFuncLoad(function); result != CUDA_SUCCESS) return result;
    return answer(state, CU_FUNCTION_LOADING_STATE_LOADED);
  });
}

CUresult cuLinkCreate(unsigned count, CUjit_option* names, void** values, CUlinkState* handle) {
  return forward(__func__, [&] {
    if (handle == nullptr) return cudaErrorInvalidValue;
    return answer(handle,
                  link_states.add(std::make_shared<LinkState>(LinkState{JitOptions(count, names, values)})));
  });
}

CUresult cuLinkAddData(CUlinkState handle, CUjitInputType type, void* image, size_t bytes, const char* name,
                       unsigned, CUjit_option*, void**) {
  return link_api(__func__, handle, [&](LinkState& link) -> Outcome<> {
    if (image == nullptr || bytes == 0) return invalid_value();
    return add_input(link, type, {static_cast<const char*>(image), bytes}, name);
  });
}

CUresult cuLinkAddFile(CUlinkState handle, CUjitInputType type, const char* path, unsigned, CUjit_option*,
                       void**) {
  return link_api(__func__, handle, [&](LinkState& link) -> Outcome<> {
    if (path == nullptr) return invalid_value();
    const auto image = read_image(path);
    if (!image) return image.error();
    return add_input(link, type, *image, path);
  });
}

CUresult cuLinkComplete(CUlinkState handle, void** image, size_t* bytes) {
  return link_api(__func__, handle, [&](LinkState& link) -> Outcome<> {
    if (link.result.empty()) {
      if (auto completed = complete(link); !completed) return completed;
    }
    if (image != nullptr) *image = link.result.data();
    if (bytes != nullptr) *bytes = link.result.size() + 1;
    return {};
  });
}

CUresult cuLinkDestroy(CUlinkState handle) {
  return forward_handle(
      __func__, [&] { return link_states.remove(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE; });
}
