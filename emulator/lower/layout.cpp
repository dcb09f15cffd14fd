#include "emulator/lower/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/address_map.h"
#include "emulator/lower/local_arrays.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

using ptx::Space;

constexpr uint32_t kSharedStart = kReservedSharedBytes;
constexpr uint32_t kWidestSharedGap = 4096;
constexpr uint32_t kBankRowBytes = 128;
constexpr uint32_t kSwizzleBytes = 1024;  // after which the widest pattern repeats

constexpr uint32_t kLocalGap = 4096;
constexpr uint32_t kFrameSkews = 13;
constexpr uint32_t kLargestFrame = 512 << 10;
constexpr uint32_t kLargestArguments = 32764;
constexpr uint32_t kWidestAccess = 32;

Error too_large(const ptx::Variable& variable, std::string_view what, uint32_t limit) {
  return {ErrorKind::BadInput,
          {},
          fmt::format("{} does not fit: a device allows {} bytes of {}", variable.name, limit, what)};
}

// Appends a variable to a packed run. False if that would take the run past `limit`.
bool pack(const ptx::Variable& variable, uint64_t bytes, uint32_t& end, uint32_t limit,
          Placement& placement) {
  const uint64_t offset = align_up<uint64_t>(end, std::max(variable.alignment, 1U));
  if (bytes > limit || offset + bytes > limit) return false;
  placement = {&variable, static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes),
               static_cast<uint32_t>(offset)};
  end = offset + bytes;
  return true;
}

bool is_kernel_parameter(const ptx::Function& function, size_t variable) {
  return function.is_kernel && std::ranges::any_of(function.parameters, [&](const ptx::Operand& parameter) {
           return parameter.kind == ptx::Operand::Kind::Variable && parameter.index == variable;
         });
}

}  // namespace

// What a call does not fill stays unwritten, so reading past the array that was passed is a finding.
uint64_t parameter_bytes(const ptx::Module& module, const ptx::Variable& parameter) {
  if (parameter.bytes != 0) return parameter.bytes;
  uint64_t largest = sizeof(uint64_t);
  for (const ptx::Function& function : module.functions) {
    for (size_t i = 0; i < function.variables.size(); ++i) {
      if (function.variables[i].space == Space::Param && !is_kernel_parameter(function, i))
        largest = std::max(largest, function.variables[i].bytes);
    }
  }
  return largest;
}

Result<SharedLayout> lay_out_shared(const GpuModel& gpu, std::span<const ptx::Variable* const> variables,
                                    Addresses& addresses) {
  const auto is_dynamic = [](const ptx::Variable* variable) { return variable->bytes == 0; };
  const uint32_t most_bytes = gpu.shared_bytes_per_block_opt_in();
  SharedLayout layout;
  uint32_t end = 0;
  uint32_t strictest = kBankRowBytes;
  uint32_t dynamic_alignment = 16;
  for (const ptx::Variable* variable : variables) {
    Placement placement;
    uint32_t unchanged = end;
    if (!pack(*variable, variable->bytes, is_dynamic(variable) ? unchanged : end, most_bytes, placement)) {
      return too_large(*variable, "shared memory", most_bytes);
    }
    strictest = std::max(strictest, variable->alignment);
    if (is_dynamic(variable)) {
      dynamic_alignment = std::max(dynamic_alignment, variable->alignment);
      layout.dynamic.variable = variable;
    } else {
      layout.variables.push_back(placement);
    }
  }
  layout.dynamic.packed_offset = layout.dynamic.variable != nullptr ? align_up(end, dynamic_alignment) : end;

  // Gaps are whole rows of banks, so each variable keeps its bank and its alignment; and its place in a
  // swizzle, if there is room for that.
  // Matrix descriptors hold 18 bits of a shared address, so gaps get only what that leaves.
  const uint32_t room_for_gaps = (1 << 18) - kSharedStart - most_bytes;
  const uint32_t widest = std::min<uint32_t>(kWidestSharedGap, room_for_gaps / (layout.variables.size() + 1));
  const uint32_t unit = std::max(strictest, widest >= kSwizzleBytes ? kSwizzleBytes : 0);
  const uint32_t gap = widest / unit * unit;
  uint32_t shift = align_up(kSharedStart, strictest);
  for (Placement& placement : layout.variables) {
    addresses[placement.variable] = placement.address = placement.packed_offset + shift;
    shift += gap;
  }
  layout.dynamic.address = layout.dynamic.packed_offset + shift;
  for (const ptx::Variable* variable : variables) {
    if (is_dynamic(variable)) addresses[variable] = layout.dynamic.address;
  }
  return layout;
}

Result<FrameLayout> lay_out_frame(const ptx::Module& module, const ptx::Function& function, uint32_t number,
                                  Addresses& addresses) {
  FrameLayout layout;
  // So that a pointer into a frame that has gone finds nothing in the one that has taken its place.
  if (!function.is_kernel && std::ranges::count(function.variables, Space::Local, &ptx::Variable::space) != 0)
    layout.address_span = number % kFrameSkews * kLocalGap + kLocalGap / 2;
  for (const ptx::Variable& variable : function.variables) {
    if (variable.space != Space::Local) continue;
    Placement& placement = layout.locals.emplace_back();
    if (!pack(variable, variable.bytes, layout.bytes, kLargestFrame, placement))
      return too_large(variable, "local memory", kLargestFrame);
    placement.address =
        align_up(layout.address_span + kLocalGap, std::max(variable.alignment, kWidestAccess));
    addresses[&variable] = placement.address;
    layout.address_span = placement.address + placement.bytes;
  }
  for (const ptx::Variable* array : movable_arrays(function)) {
    // It keeps its alignment, and so its part of the whole's address.
    const uint32_t address = align_up(layout.address_span + kLocalGap, kLocalGap) +
                             (layout.locals.front().address + *array->offset) % kLocalGap;
    layout.locals.push_back({array, address, static_cast<uint32_t>(array->bytes)});
    layout.address_span = address + array->bytes;
  }

  layout.parameters.address = align_up(layout.address_span + kLocalGap, kLocalGap);
  for (size_t i = 0; i < function.variables.size(); ++i) {
    const ptx::Variable& variable = function.variables[i];
    if (variable.space != Space::Param || is_kernel_parameter(function, i)) continue;
    Placement placement;
    if (!pack(variable, parameter_bytes(module, variable), layout.parameters.bytes, kLargestFrame, placement))
      return too_large(variable, "parameters", kLargestFrame);
    addresses[&variable] = layout.parameters.address + placement.address;
  }
  layout.address_span = layout.parameters.address + layout.parameters.bytes;
  return layout;
}

Result<std::vector<Placement>> lay_out_arguments(const ptx::Function& kernel) {
  std::vector<Placement> placements;
  uint32_t end = 0;
  for (const ptx::Operand& parameter : kernel.parameters) {
    if (parameter.kind != ptx::Operand::Kind::Variable) {
      return Error{
          ErrorKind::BadInput, {}, fmt::format("the parameters of {} must be in .param space", kernel.name)};
    }
    const ptx::Variable& variable = kernel.variables[parameter.index];
    if (!pack(variable, variable.bytes, end, kLargestArguments, placements.emplace_back())) {
      return too_large(variable, "kernel parameters", kLargestArguments);
    }
  }
  return placements;
}

}  // namespace ptxemu
