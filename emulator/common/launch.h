#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "emulator/common/basics.h"
#include "emulator/common/interruption.h"
#include "emulator/common/script_array.h"

namespace ptxemu {

// What each function's frame takes on a device, by its name. One that is not listed takes nothing.
using StackFrames = std::map<std::string, uint32_t>;

// What a device knows of a kernel that another may launch, and PTX does not say.
struct ChildKernel {
  uint32_t registers = 0;
  uint32_t max_dynamic_shared_bytes = 0;            // which the host may have raised
  std::shared_ptr<const StackFrames> stack_frames;  // as in LaunchConfig
};
using ChildKernels = std::map<std::string, ChildKernel>;  // by name

struct LaunchConfig {
  uint64_t number = 0;  // launches count from 0
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> arguments;  // laid out as Kernel::parameters says
  HostCallRef call;
  std::optional<Dim3> cluster;                      // in CTAs, if the launch or the kernel asks for clusters
  bool cooperative = false;                         // every CTA is resident, and the grid may synchronise
  uint64_t stream = 0;                              // numbers a process's streams; 0 is the default one
  uint64_t stack_limit_bytes = 0;                   // cudaLimitStackSize, which holds
  std::shared_ptr<const StackFrames> stack_frames;  // only if these are known
  std::shared_ptr<const ChildKernels> child_kernels;  // null unless the module calls the device runtime
  std::vector<NamedArgument> names;                   // if a script gave them
  bool is_operator = false;  // a framework wrote the kernel: see LibraryOperation::is_operator
  bool may_overlap = false;  // with work that nothing orders it with
  // The rest are the emulator's own. Launches that kernels make share the number of the host's, and count
  // from 1.
  uint64_t child = 0;
  uint64_t parent = 0;               // of a child: the `child` of the grid that launched it,
  uint64_t argument_buffer = 0;      // and the address at which that grid stored its arguments
  std::optional<uint64_t> only_cta;  // run just this one, or its cluster
  uint64_t first_cta = 0;            // or those from its cluster on
  uint64_t schedule_seed = 0;        // picks a legal order of lanes, warps and CTAs; 0 is the usual one
};

// Why a kernel stopped. Each is one of the device's sticky errors. Captures store the numbers.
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
  TensorMemoryLeak,
};

struct LaunchResult {
  std::optional<Fault> fault;
  std::string standard_output;                     // printf, in block order
  std::string standard_error;                      // failed assertions
  Interruption interruption = Interruption::None;  // what cut it short; its fault is then Deadlock
  bool children_follow = false;                    // for listeners: the host's launch goes on
};

// As files and JSON spell it.
constexpr const char* name_of(Fault fault) {
  switch (fault) {
    case Fault::IllegalAddress: return "illegal-address";
    case Fault::MisalignedAddress: return "misaligned-address";
    case Fault::InvalidAddressSpace: return "invalid-address-space";
    case Fault::IllegalInstruction: return "illegal-instruction";
    case Fault::InvalidPc: return "invalid-pc";
    case Fault::StackOverflow: return "stack-overflow";
    case Fault::Assert: return "assert";
    case Fault::Trap: return "trap";
    case Fault::Deadlock: return "deadlock";
    case Fault::TensorMemoryLeak: return "tensor-memory-leak";
    case Fault::Unsupported: break;
  }
  return "unsupported";
}

}  // namespace ptxemu
