#pragma once

#include <vector>

#include "frontend/module.h"

namespace ptxemu::gpu {

// For each instruction that writes memory, what its elements most likely are; Type::None for the others.
// Compilers store floats as plain bits, so this goes by the arithmetic that made them. Shared and local
// memory are taken to hold whatever was last stored there.
std::vector<ptx::Type> stored_types(const ptx::Function& function);

// Whether it copies from shared memory to global memory, without a register in between.
bool is_bulk_store(const ptx::Instruction& instruction);

}  // namespace ptxemu::gpu
