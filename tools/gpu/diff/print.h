// A comparison as text and as JSON, and the phrases that the text shares with the page.
#pragma once

#include <string>

#include "report/source_lines.h"
#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

std::string to_text(const LaunchDiff& launch, SourceLines& sources);
std::string summary_of(const Comparison& comparison);

std::string to_json(const Comparison& comparison, const SourceReader& sources);

std::string_view name_of(Cause cause);             // "atomic-order"
std::string_view title_of(Cause cause);            // "the order of atomics"
std::string with_bits(const OperandValue& value);  // "%f7 = 1.5 (0x3fc00000)"
std::string text_of(const ElementDiff& element, ptx::Type type);
std::string extent_of(const BufferDiff& buffer);  // how many elements differ, and the worst
std::string ending(const std::string& fault);     // "stops with trap"
std::string endings_of(const LaunchDiff& launch);
std::vector<std::string_view> caveats_of(const Divergence& divergence);

}  // namespace ptxemu::gpu
