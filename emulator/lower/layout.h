// Where variables go in the shared space, in a frame, and among a kernel's arguments.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "emulator/ir/program.h"
#include "support/result.h"

namespace ptxemu {

// The address of each variable: in its space, or from its frame's start.
using Addresses = std::unordered_map<const ptx::Variable*, uint32_t>;

// The room that a frame has for a .param variable. An unsized array has enough for any call.
uint64_t parameter_bytes(const ptx::Module& module, const ptx::Variable& parameter);

Result<SharedLayout> lay_out_shared(const GpuModel& gpu, std::span<const ptx::Variable* const> variables,
                                    Addresses& addresses);
// Frames with different numbers have their variables at different offsets.
Result<FrameLayout> lay_out_frame(const ptx::Module& module, const ptx::Function& function, uint32_t number,
                                  Addresses& addresses);
Result<std::vector<Placement>> lay_out_arguments(const ptx::Function& kernel);

}  // namespace ptxemu
