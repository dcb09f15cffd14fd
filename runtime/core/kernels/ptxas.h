// Asks NVIDIA's assembler, if there is one, what a device's driver would make of some PTX. Answers are
// cached.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "emulator/model/gpu.h"
#include "frontend/target.h"
#include "support/result.h"

namespace ptxemu::runtime {

// A cubin with this kernel alone, or under kCompileOnly with the whole module. The error says why there is
// none.
Result<std::string> assemble_kernel(const ptx::Module& module, std::string_view assembler_options,
                                    const std::string& kernel, const GpuModel& gpu);

// What it objects to before it generates any code, which is the slow part: empty if that is nothing. No
// answer at all if there is no ptxas, or it is too old for the text.
std::optional<std::string> objections_of_ptxas(std::string_view text, const GpuModel& gpu, bool for_linking);

}  // namespace ptxemu::runtime
