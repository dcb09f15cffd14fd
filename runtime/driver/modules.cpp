// A module is a library that is loaded at once, and a function is its kernel.
#include "runtime/core/driver_contexts.h"
#include "runtime/core/environment.h"
#include "runtime/core/process.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

ModuleRegistry& modules() { return Process::get().modules(); }

ApiResult<> load(ApiCall& call, CUmodule* handle, const ApiResult<std::shared_ptr<Module>>& module) {
  if (!module) return module.error();
  if (const auto loaded = (*module)->load(call.device().emulator(), call.record()); !loaded)
    return loaded.error();
  *handle = static_cast<CUmodule>(modules().add(*module));
  DriverContexts::get().adopt(*handle, [](void* ended) { modules().remove(ended); });
  return {};
}

CUresult load_image(ApiName name, CUmodule* handle, const void* image, unsigned count = 0,
                    CUjit_option* names = nullptr, void** values = nullptr) {
  return driver_api(name, [&](ApiCall& call) -> ApiResult<> {
    if (handle == nullptr || image == nullptr) return invalid_value();
    auto options = JitOptions::read(count, names, values);
    if (!options) return options.error();
    return load(call, handle, Module::copied(image, *std::move(options), note_for_run));
  });
}

cudaLibrary_t library_of(CUmodule module) { return reinterpret_cast<cudaLibrary_t>(module); }

// A library's kernels belong to no context, but the functions of its module do.
void bind_all(CUmodule handle, std::span<CUfunction> functions) {
  const std::shared_ptr<Module> module = modules().module(handle);
  for (CUfunction& function : functions)
    function = static_cast<CUfunction>(modules().bind(modules().function(function), module->home()));
}

template <class Handle>
CUresult get_owner(ApiName name, Handle* owner, const void* kernel) {
  return driver_api(name, Needs::Initialization, [&](ApiCall& call) -> ApiResult<> {
    if (kernel == nullptr) return invalid_value();
    const auto function = call.function(kernel);
    if (!function) return function.error();
    return give(owner, reinterpret_cast<Handle>((*function)->module.get()));
  });
}

}  // namespace

CUresult cuModuleLoad(CUmodule* handle, const char* path) {
  return driver_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (handle == nullptr || path == nullptr) return invalid_value();
    return load(call, handle, Module::from_file(path, {}, note_for_run));
  });
}

CUresult cuModuleLoadData(CUmodule* handle, const void* image) { return load_image(__func__, handle, image); }

CUresult cuModuleLoadFatBinary(CUmodule* handle, const void* image) {
  return load_image(__func__, handle, image);
}

CUresult cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned count, CUjit_option* names,
                            void** values) {
  return load_image(__func__, handle, image, count, names, values);
}

CUresult cuModuleUnload(CUmodule module) {
  return forward_handle(__func__, [&] {
    if (const auto found = modules().module(module); found && found->is_library) return cudaErrorNotPermitted;
    cudaError_t error = device_api("cuModuleUnload", [](ApiCall&) { return ApiResult<>{}; });
    if (error == cudaSuccess) error = cudaLibraryUnload(library_of(module));
    if (error == cudaSuccess) DriverContexts::get().disown(module);
    return error;
  });
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return forward_handle(__func__, [&] {
    return answer(mode, modules_load_eagerly() ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return forward_handle(__func__, [&] {
    const cudaError_t error = cudaLibraryGetKernel(as<cudaKernel_t>(function), library_of(module), name);
    if (error == cudaSuccess) bind_all(module, {function, 1});
    return error;
  });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return forward_handle(__func__, [&] { return cudaLibraryGetKernelCount(count, library_of(module)); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned capacity, CUmodule module) {
  return forward_handle(__func__, [&] {
    unsigned count = 0;
    cudaError_t error =
        cudaLibraryEnumerateKernels(as<cudaKernel_t>(functions), capacity, library_of(module));
    if (error == cudaSuccess) error = cudaLibraryGetKernelCount(&count, library_of(module));
    if (error == cudaSuccess) bind_all(module, {functions, std::min(count, capacity)});
    return error;
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return forward_handle(__func__, [&] {
    const cudaError_t error = cudaLibraryGetGlobal(pointer(address), bytes, library_of(module), name);
    if (error != cudaSuccess && bytes != nullptr) *bytes = 0;
    return error;
  });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return driver_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const std::shared_ptr<Module> found = modules().module(library);
    if (!found) return Failure{Status::InvalidHandle};
    if (const auto loaded = found->load(call.device().emulator(), call.record()); !loaded)
      return loaded.error();
    return give(module, reinterpret_cast<CUmodule>(library));
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return driver_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto found = call.function(kernel);
    if (!found) return found.error();
    return give(function, static_cast<CUfunction>(modules().bind(*found, &ApiCall::context())));
  });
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
