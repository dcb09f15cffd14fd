// Where C++ leaves an integer result undefined, so that a CPU and a GPU give different ones.
#pragma once

#include <optional>

#include "emulator/ir/datum.h"
#include "emulator/ir/opcode.h"

namespace ptxemu {

// A division, a remainder, a shift, or a cast from a float, as C++ has them.
bool may_be_undefined(const OpForm& form);
bool is_undefined(const OpForm& form, const Datum& first, const Datum& last);

// What x86-64 gives for such operands, as GCC and Clang compile them. Nothing if it traps.
std::optional<uint64_t> host_result(const OpForm& form, const Datum& first, const Datum& last);

}  // namespace ptxemu
