// Device code that a program loads by itself.
#include <algorithm>

#include "runtime/core/process.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

struct LoadArguments {
  cudaLibrary_t* library;
  const void* source;  // an image or a path
  cudaJitOption* names;
  void** values;
  unsigned count;
  bool lacks_library_options;
};

cudaError_t add_library(ApiName name, const LoadArguments& given, const auto& make) {
  return api(name, [&](ApiCall&) -> ApiResult<> {
    if (given.library == nullptr || given.source == nullptr || given.lacks_library_options)
      return invalid_value();
    auto options = JitOptions::read(given.count, given.names, given.values);
    if (!options) return options.error();
    options->errors.used = nullptr;  // the log is written later, when the array may be gone
    ApiResult<std::shared_ptr<Module>> module = make(*std::move(options));
    if (!module) return module.error();
    (*module)->is_library = true;
    return give(given.library, static_cast<cudaLibrary_t>(Process::get().modules().add(*std::move(module))));
  });
}

struct Library {
  std::shared_ptr<Module> module;
  std::shared_ptr<const ptx::Module> source;

  std::vector<std::string> kernel_names() const {
    std::vector<std::string> names;
    for (const ptx::Function& function : source->functions) {
      if (function.is_kernel && function.defined) names.push_back(function.name);
    }
    return names;
  }

  bool has_kernel(std::string_view name) const {
    const auto found = std::ranges::find(source->functions, name, &ptx::Function::name);
    return found != source->functions.end() && found->is_kernel && found->defined;
  }

  cudaKernel_t kernel(const std::string& name) const {
    return reinterpret_cast<cudaKernel_t>(Process::get().modules().add_function(module, name, nullptr));
  }
};

cudaError_t library_api(ApiName name, cudaLibrary_t handle, const auto& body) {
  return api(name, [&](ApiCall& call) -> ApiResult<> {
    const auto module = Process::get().modules().module(handle);
    if (!module) return Failure{Status::InvalidHandle};
    // Only a module is in a context, which a fault has spoiled.
    if (auto healthy = module->is_library ? ApiResult<>{} : call.check_healthy(); !healthy) return healthy;
    const auto source = module->source();
    if (!source) return source.error();
    return body(call, Library{module, *source});
  });
}

ApiResult<> get_variable(ApiCall& call, const Library& library, const char* name, bool must_be_managed,
                         void** pointer, size_t* bytes) {
  if (name == nullptr || *name == '\0' || (pointer == nullptr && bytes == nullptr)) return invalid_value();
  if (auto entered = call.enter(ApiCall::Needs::HealthyDevice); !entered) return entered;
  const auto loaded = library.module->load(call.device().emulator(), call.record());
  if (!loaded) return loaded.error();
  const AllocationRef variable = (*loaded)->variable(name);
  if (!variable || (must_be_managed && variable->kind != MemoryKind::Managed))
    return library.has_kernel(name) ? invalid_value() : Failure{Status::NotFound};
  if (pointer != nullptr) *pointer = pointer_to(variable->start);
  if (bytes != nullptr) *bytes = variable->bytes;
  return {};
}

}  // namespace

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption* names,
                                void** values, unsigned count, cudaLibraryOption* library_options, void**,
                                unsigned library_count) {
  return add_library(
      __func__, {library, image, names, values, count, library_count != 0 && library_options == nullptr},
      [&](JitOptions options) { return Module::copied(image, std::move(options), note_for_run); });
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path, cudaJitOption* names,
                                    void** values, unsigned count, cudaLibraryOption* library_options, void**,
                                    unsigned library_count) {
  return add_library(
      __func__, {library, path, names, values, count, library_count != 0 && library_options == nullptr},
      [&](JitOptions options) { return Module::from_file(path, std::move(options), note_for_run); });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return api(__func__, unsafe([&](ApiCall& call) {
               call.device().scheduler().settle();  // copies in a stream may name its variables
               return require(Process::get().modules().remove(library), Status::InvalidHandle);
             }));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t handle, const char* name) {
  return library_api(__func__, handle, [&](ApiCall&, const Library& library) -> ApiResult<> {
    if (name == nullptr || *name == '\0') return invalid_value();
    if (!library.has_kernel(name)) return Failure{Status::NotFound};
    return give(kernel, library.kernel(name));
  });
}

cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t handle) {
  return library_api(__func__, handle, [&](ApiCall&, const Library& library) {
    return give(count, library.kernel_names().size());
  });
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned capacity, cudaLibrary_t handle) {
  return library_api(__func__, handle, [&](ApiCall&, const Library& library) -> ApiResult<> {
    if (kernels == nullptr) return invalid_value();
    const std::vector<std::string> names = library.kernel_names();
    for (size_t i = 0; i < std::min<size_t>(capacity, names.size()); ++i)
      kernels[i] = library.kernel(names[i]);
    return {};
  });
}

cudaError_t cudaLibraryGetGlobal(void** pointer, size_t* bytes, cudaLibrary_t handle, const char* name) {
  return library_api(__func__, handle, [&](ApiCall& call, const Library& library) {
    return get_variable(call, library, name, false, pointer, bytes);
  });
}

cudaError_t cudaLibraryGetManaged(void** pointer, size_t* bytes, cudaLibrary_t handle, const char* name) {
  return library_api(__func__, handle, [&](ApiCall& call, const Library& library) {
    return get_variable(call, library, name, true, pointer, bytes);
  });
}
