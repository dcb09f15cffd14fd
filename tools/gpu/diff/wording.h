// The words for a comparison, which the text and the page share.
#pragma once

#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

std::string with_bits(const OperandValue& value);              // "%f7 = 1.5 (0x3fc00000)"
std::string distance_text(ptx::Type type, uint64_t distance);  // "3 ULP"
std::string text_of(const ElementDiff& element, ptx::Type type);
std::string extent_of(const BufferDiff& buffer);  // how many elements differ, and the worst
std::string_view title_of(Cause cause);
std::string ending(const std::string& fault);  // "stops with trap"
std::string endings_of(const LaunchDiff& launch);
std::vector<std::string_view> caveats_of(const Divergence& divergence);

}  // namespace ptxemu::gpu
