// The last error, and errors' names.
#include <cctype>
#include <map>
#include <mutex>
#include <string>

#include "runtime/core/process.h"
#include "runtime/cudart/api.h"

using namespace ptxemu::runtime;

namespace {

constexpr const char* kUnrecognized = "unrecognized error code";

// Programs print these, so those that we give, or that programs often ask for, read as NVIDIA's do.
const char* usual_text(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorCudartUnloading: return "driver shutting down";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidSymbol: return "invalid device symbol";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorMissingConfiguration: return "__global__ function call is not configured";
    case cudaErrorInitializationError: return "initialization error";
    case cudaErrorDevicesUnavailable: return "CUDA-capable device(s) is/are busy or unavailable";
    case cudaErrorDeviceUninitialized: return "invalid device context";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidKernelImage: return "device kernel image is invalid";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for execution on the device";
    case cudaErrorUnsupportedLimit: return "limit is not supported on this architecture";
    case cudaErrorInvalidPtx: return "a PTX JIT compilation failed";
    case cudaErrorSymbolNotFound: return "named symbol not found";
    case cudaErrorNotReady: return "device not ready";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorLaunchOutOfResources: return "too many resources requested for launch";
    case cudaErrorLaunchTimeout: return "the launch timed out and was terminated";
    case cudaErrorAssert: return "device-side assert triggered";
    case cudaErrorHostMemoryAlreadyRegistered:
      return "part or all of the requested memory range is already mapped";
    case cudaErrorHostMemoryNotRegistered: return "pointer does not correspond to a registered memory region";
    case cudaErrorIllegalInstruction: return "an illegal instruction was encountered";
    case cudaErrorInvalidAddressSpace: return "operation not supported on global/shared address space";
    case cudaErrorInvalidPc: return "invalid program counter";
    case cudaErrorLaunchFailure: return "unspecified launch failure";
    case cudaErrorNotPermitted: return "operation not permitted";
    case cudaErrorNotSupported: return "operation not supported";
    case cudaErrorUnknown: return "unknown error";
    default: return nullptr;
  }
}

// "misaligned address" for cudaErrorMisalignedAddress.
std::string words_of(std::string_view name) {
  name.remove_prefix(std::string_view("cudaError").size());
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && std::isupper(name[i]) != 0 && std::islower(name[i - 1]) != 0) words += ' ';
    words += static_cast<char>(std::tolower(name[i]));
  }
  return words;
}

// Once the program has been given a launch's error, that is no longer a finding.
cudaError_t tell_last_error(ThreadState& thread) {
  if (const auto started = ApiCall::start_runtime(); !started) thread.last_error = started.error().status;
  std::erase_if(thread.unseen_launch_errors, [&](const auto& entry) {
    const bool is_told = entry.first.first == thread.last_error;
    if (is_told) Process::get().log().withdraw(entry.first.second, entry.second);
    return is_told;
  });
  return static_cast<cudaError_t>(thread.last_error);
}

}  // namespace

cudaError_t cudaPeekAtLastError() { return tell_last_error(ThreadState::get()); }

cudaError_t cudaGetLastError() {
  ThreadState& thread = ThreadState::get();
  const cudaError_t error = tell_last_error(thread);
  thread.last_error = Status::Success;
  thread.unseen_launch_errors.clear();  // a later failure took their place, so they stand
  return error;
}

const char* cudaGetErrorName(cudaError_t error) {
  const std::string_view name = name_of(static_cast<Status>(error));
  return name.empty() ? kUnrecognized : name.data();
}

const char* cudaGetErrorString(cudaError_t error) {
  ApiCall::touch_runtime();
  if (const char* text = usual_text(error)) return text;
  const std::string_view name = name_of(static_cast<Status>(error));
  if (name.empty()) return kUnrecognized;
  static std::mutex mutex;
  static std::map<cudaError_t, std::string> texts;
  const std::lock_guard lock(mutex);
  return texts.try_emplace(error, words_of(name)).first->second.c_str();
}
