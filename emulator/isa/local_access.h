// Loads and stores of local memory and of a function's parameters.
#pragma once

#include "emulator/common/address_map.h"
#include "emulator/isa/semantics.h"

namespace ptxemu::isa {

inline bool is_in_a_frame(uint64_t generic) { return generic - kLocalBase < kKernelArgumentsStart; }

// For an op whose first active lane goes there.
extern const Builds kLoadLocal;
extern const Builds kStoreLocal;

}  // namespace ptxemu::isa
