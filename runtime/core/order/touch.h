#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "emulator/common/allocation.h"
#include "emulator/machine/events/footprint.h"
#include "runtime/core/order/operation_order.h"

namespace ptxemu::runtime {

// A flag is read or set by a volatile, relaxed, acquiring or releasing access, or by an exchange.
enum class Use : uint8_t { Read, Write, ReadFlag, SetFlag, Update, Allocate, Free };

// All that one operation did to one allocation in one way: by some instructions, or as one side of a copy.
struct Touch {
  std::shared_ptr<OperationTime> time;
  AllocationRef allocation;
  Use use = Use::Read;
  uint64_t address = 0;                  // the first
  std::vector<FirstAccess> accesses;     // of each instruction, in a kernel
  bool polls = false;                    // what it reads may decide what the kernel does next
  bool for_host = false;                 // it is a flag that the host can see
  std::optional<NamedArgument> operand;  // of an operator

  bool is_kernels() const { return !accesses.empty(); }
  bool writes() const { return use != Use::Read && use != Use::ReadFlag; }
  bool is_strong() const { return use == Use::ReadFlag || use == Use::SetFlag || use == Use::Update; }
};
using TouchRef = std::shared_ptr<const Touch>;

}  // namespace ptxemu::runtime
