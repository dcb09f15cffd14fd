// Device code that a program loads by itself.
#include <algorithm>

#include "runtime/core/session.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// As on a device, bad code is noticed only when it is first used. Options for the driver's compiler have
// nothing to act on.
Outcome<> add_library(cudaLibrary_t* library, Outcome<std::shared_ptr<Module>> module) {
  if (!module) return module.error();
  return give(library, static_cast<cudaLibrary_t>(Session::get().modules().add(std::move(*module))));
}

struct Library {
  std::shared_ptr<Module> module;
  std::shared_ptr<LoadedModule> loaded;

  std::vector<std::string> kernel_names() const {
    std::vector<std::string> names;
    for (const ptx::Function& function : loaded->source().functions) {
      if (function.is_kernel && function.defined) names.push_back(function.name);
    }
    return names;
  }

  cudaKernel_t kernel(const std::string& name) const {
    return reinterpret_cast<cudaKernel_t>(Session::get().modules().add_function(module, name, nullptr));
  }
};

cudaError_t library_api(const char* name, cudaLibrary_t handle, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> Outcome<> {
    const auto module = Session::get().modules().module(handle);
    if (!module) return Failure{Status::InvalidHandle};
    const auto loaded = module->load(call.device().emulator(), call.record());
    if (!loaded) return loaded.error();
    return body(Library{module, *loaded});
  });
}

Outcome<> get_variable(const Library& library, const char* name, bool must_be_managed, void** pointer,
                       size_t* bytes) {
  if (name == nullptr || (pointer == nullptr && bytes == nullptr)) return invalid_value();
  const AllocationRef variable = library.loaded->variable(name);
  if (!variable || (must_be_managed && variable->kind != MemoryKind::Managed))
    return Failure{Status::NotFound};
  if (pointer != nullptr) *pointer = pointer_to(variable->start);
  if (bytes != nullptr) *bytes = variable->bytes;
  return {};
}

}  // namespace

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption*, void**, unsigned,
                                cudaLibraryOption*, void**, unsigned) {
  return device_api(__func__, [&](ApiCall&) {
    return library != nullptr && image != nullptr ? add_library(library, Module::copied(image))
                                                  : invalid_value();
  });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path, cudaJitOption*, void**,
                                    unsigned, cudaLibraryOption*, void**, unsigned) {
  return device_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (library == nullptr || path == nullptr) return invalid_value();
    return add_library(library, Module::from_file(path));
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return run_api(__func__, ApiCall::Needs::Device, [&](ApiCall& call) {
    call.device().scheduler().settle();  // copies in a stream may name its variables
    return require(Session::get().modules().remove(library), Status::InvalidHandle);
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t handle, const char* name) {
  return library_api(__func__, handle, [&](const Library& library) -> Outcome<> {
    if (name == nullptr) return invalid_value();
    if (std::ranges::count(library.kernel_names(), name) == 0) return Failure{Status::NotFound};
    return give(kernel, library.kernel(name));
  });
}

cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t handle) {
  return library_api(__func__, handle,
                     [&](const Library& library) { return give(count, library.kernel_names().size()); });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned capacity, cudaLibrary_t handle) {
  return library_api(__func__, handle, [&](const Library& library) -> Outcome<> {
    if (kernels == nullptr) return invalid_value();
    const std::vector<std::string> names = library.kernel_names();
    for (size_t i = 0; i < std::min<size_t>(capacity, names.size()); ++i)
      kernels[i] = library.kernel(names[i]);
    return {};
  });
}

cudaError_t cudaLibraryGetGlobal(void** pointer, size_t* bytes, cudaLibrary_t handle, const char* name) {
  return library_api(__func__, handle, [&](const Library& library) {
    return get_variable(library, name, false, pointer, bytes);
  });
}

cudaError_t cudaLibraryGetManaged(void** pointer, size_t* bytes, cudaLibrary_t handle, const char* name) {
  return library_api(__func__, handle, [&](const Library& library) {
    return get_variable(library, name, true, pointer, bytes);
  });
}
