#pragma once

#include <string>

#include "report/source_lines.h"
#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

std::string to_text(const LaunchDiff& launch, SourceLines& sources);
std::string summary_of(const Comparison& comparison);

std::string to_json(const Comparison& comparison, const SourceReader& sources);

}  // namespace ptxemu::gpu
