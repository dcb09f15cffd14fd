#include "tools/gpu/device/faults.h"

#include <cuda.h>

#include <algorithm>

namespace ptxemu::gpu {
namespace {

constexpr struct Row {
  Fault fault;
  int error;
} kFaults[] = {
    {Fault::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS},
    {Fault::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS},
    {Fault::InvalidAddressSpace, CUDA_ERROR_INVALID_ADDRESS_SPACE},
    {Fault::IllegalInstruction, CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {Fault::InvalidPc, CUDA_ERROR_INVALID_PC},
    {Fault::StackOverflow, CUDA_ERROR_HARDWARE_STACK_ERROR},
    {Fault::Assert, CUDA_ERROR_ASSERT},
    {Fault::Trap, CUDA_ERROR_LAUNCH_FAILED},
    {Fault::Deadlock, CUDA_ERROR_LAUNCH_TIMEOUT},
};

}  // namespace

std::string_view fault_name(Fault fault) {
  if (fault == Fault::StackOverflow)
    return name_of(Fault::IllegalAddress);  // which is all that a device sees
  return fault == Fault::Deadlock ? "hang" : name_of(fault);
}

std::optional<Fault> fault_of(int driver_error) {
  const Row* row = std::ranges::find(kFaults, driver_error, &Row::error);
  return row != std::end(kFaults) ? std::optional(row->fault) : std::nullopt;
}

}  // namespace ptxemu::gpu
