#pragma once

#include "emulator/texture/format.h"

namespace ptxemu::texture {

// One texel of a BC1 to BC5 block, as codes of 8 bits, or of 16 in BC4 and BC5.
Texel decompress(const Format& format, const std::byte* block, unsigned place);

}  // namespace ptxemu::texture
