// Shortcuts for `array[index]`, which is three ops in a row: a mul.wide of a 32-bit index, the add of that to
// a 64-bit base, and an access.
#pragma once

#include <cstdint>

#include "emulator/isa/semantics.h"

namespace ptxemu::isa {

// The first two.
Builds index_and_add(bool is_signed, bool keeps_product);

// All three, for a load of 4 or 8 bytes, which is also the index's factor. The base must be the same in all
// lanes, and the address is never written. `is_row` is as for `Shortcuts::row`.
Builds index_and_load(uint32_t bytes, bool is_row);

}  // namespace ptxemu::isa
