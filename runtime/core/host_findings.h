// The wording of what host code does wrong. Whether it did is for the callers to say.
#pragma once

#include <optional>
#include <string>

#include "emulator/checks/finding.h"
#include "emulator/machine/memory/memory.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

std::string kernel_title(const std::string& mangled);  // "scale", for messages
std::string describe_failure(const HostCall& call, const Failure& failure);
// `allocation` is the one at that address, if any.
std::string why_not_freed(DeviceAddress address, const Allocation* allocation);

Finding unsupported_finding(const HostCallRef& call, const std::string& message);
Finding refused_launch_finding(const HostCallRef& call, const std::string& kernel, const Failure& failure);
Finding refused_call_finding(const HostCallRef& call, const Failure& failure);
Finding closed_word_finding(const HostCallRef& call, const Allocation& allocation);
Finding unseen_fault_finding(const HostCallRef& call, const std::string& kernel, Status status);
Finding double_free_finding(const HostCallRef& call, const Allocation& allocation);
Finding freed_array_finding(const HostCallRef& call, const Allocation& array);
Finding array_overrun_finding(const HostCallRef& call, const std::string& problem, const Allocation& array);

// For a side of a copy or memset that no live allocation holds. Nothing, unless it is surely a bug.
std::optional<Finding> bad_transfer_finding(const DeviceMemory& memory, const HostCallRef& call,
                                            const Strided& side, const Extent& extent, bool is_write);

// For host code that crashed on this address. Nothing if the address is none of the device's business.
std::optional<Finding> host_access_finding(const DeviceMemory& memory, uint64_t address,
                                           uintptr_t instruction);

}  // namespace ptxemu::runtime
