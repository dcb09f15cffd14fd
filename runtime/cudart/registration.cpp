// What nvcc's generated constructors call to tell us of a file's device code.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's
#include "runtime/core/process.h"
#include "runtime/cudart/api.h"

using namespace ptxemu::runtime;

PTXEMU_EXPORT void** __cudaRegisterFatBinary(void* wrapper) {
  return static_cast<void**>(Process::get().modules().add(Module::embedded(wrapper, note_for_run)));
}

// Loading is lazy, so there is nothing to do once the list is complete.
PTXEMU_EXPORT void __cudaRegisterFatBinaryEnd(void**) {}

PTXEMU_EXPORT void __cudaUnregisterFatBinary(void** handle) {
  if (const auto module = Process::get().modules().module(handle)) module->forget_image();
  Process::get().modules().remove(handle);
}

PTXEMU_EXPORT void __cudaRegisterFunction(void** handle, const char* host_stub, char*, const char* name, int,
                                          uint3*, uint3*, dim3*, dim3*, int*) {
  if (const auto module = Process::get().modules().module(handle))
    Process::get().modules().add_function(module, name, host_stub);
}

PTXEMU_EXPORT void __cudaRegisterVar(void** handle, char* host_variable, char*, const char* name, int, size_t,
                                     int, int) {
  if (const auto module = Process::get().modules().module(handle))
    Process::get().modules().add_symbol(module, name, host_variable);
}

PTXEMU_EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int,
                                            size_t, int, int) {
  if (const auto module = Process::get().modules().module(handle)) module->add_managed(name, pointer);
}

// Called before the host first touches a managed variable.
PTXEMU_EXPORT char __cudaInitModule(void** handle) {
  const cudaError_t error = run_api(__func__, ApiCall::Needs::Device, [&](ApiCall& call) -> ApiResult<> {
    const auto module = Process::get().modules().module(handle);
    if (!module) return Failure{Status::InvalidHandle};
    return discard(module->load(call.device().emulator(), call.record()));
  });
  return error == cudaSuccess ? 1 : 0;
}
// NOLINTEND(bugprone-reserved-identifier)
