// Reads the options for ptxas that a fatbin records, or that a program gives the driver.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/module.h"

namespace ptxemu {

// Of code that is linked afterwards. Its functions are compiled one by one, and so have other frames.
inline constexpr std::string_view kCompileOnly = "--compile-only";

// Whether ptxas would change any bits in this module. It does not for -G and -O0.
bool ptxas_optimizes(const ptx::Module& module, std::string_view assembler_options);

// Whether it would also fuse. It does not for --fmad=false.
bool ptxas_fuses(const ptx::Module& module, std::string_view assembler_options);

// Those that bear on results, registers or the stack, a word each. None of them names a file.
std::vector<std::string> options_that_shape_code(std::string_view assembler_options);

}  // namespace ptxemu
