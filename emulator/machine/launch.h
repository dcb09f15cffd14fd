#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "emulator/machine/basics.h"

namespace ptxemu {

struct LaunchConfig {
  uint64_t number = 0;  // launches count from 0
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> arguments;  // laid out as Kernel::parameters says
  HostCallRef call;
};

// Why a kernel stopped. Each is one of the device's sticky errors.
enum class Fault : uint8_t {
  IllegalAddress,
  MisalignedAddress,
  InvalidAddressSpace,
  IllegalInstruction,
  InvalidPc,
  StackOverflow,
  Assert,
  Trap,
  Deadlock,
  Unsupported,
};

struct LaunchResult {
  std::optional<Fault> fault;
  std::string standard_output;  // printf, in block order
  std::string standard_error;   // failed assertions
};

}  // namespace ptxemu
