// What a kernel's directives say of the shape of its launches.
#pragma once

#include <optional>
#include <string_view>

#include "emulator/common/launch.h"
#include "frontend/module.h"

namespace ptxemu {

// Of .maxntid, .reqntid or .reqnctapercluster, without the dot.
std::optional<Dim3> size_in_directive(const ptx::Function& kernel, std::string_view name);

// By __launch_bounds__ or __block_size__.
std::optional<uint64_t> threads_that_ptxas_provides_for(const ptx::Function& kernel);

// Turns the sizes that a program gave into those that run. A block of one thread stands for the block that
// the kernel requires, and the grid of a __block_size__ kernel counts clusters.
void apply_directives(const ptx::Function& kernel, Dim3& grid, Dim3& block);
Dim3 grid_as_given(const ptx::Function& kernel, const Dim3& grid);

}  // namespace ptxemu
