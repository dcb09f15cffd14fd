#include "runtime/core/status.h"

namespace ptxemu::runtime {

std::string_view name_of(Status status) {
  switch (static_cast<int>(status)) {
#define CUDA_ERROR(name, number) \
  case number:                   \
    return #name;
#include "cuda_errors.inc"  // made by CMake from the toolkit's header
#undef CUDA_ERROR
    default: return "";
  }
}

Status status_of(Fault fault) {
  switch (fault) {
    case Fault::StackOverflow:  // a device knows only that a thread has left its stack
    case Fault::IllegalAddress: return Status::IllegalAddress;
    case Fault::MisalignedAddress: return Status::MisalignedAddress;
    case Fault::InvalidAddressSpace: return Status::InvalidAddressSpace;
    case Fault::IllegalInstruction: return Status::IllegalInstruction;
    case Fault::InvalidPc: return Status::InvalidPc;
    case Fault::Assert: return Status::Assert;
    case Fault::Trap: return Status::LaunchFailed;
    case Fault::Deadlock: return Status::LaunchTimeout;  // as a device with a watchdog would end it
    case Fault::TensorMemoryLeak: return Status::TensorMemoryLeak;
    case Fault::Unsupported: return Status::NotSupported;
  }
  return Status::Unknown;
}

}  // namespace ptxemu::runtime
