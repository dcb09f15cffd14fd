#pragma once

#include "replay/bisect/bisect.h"
#include "report/source_lines.h"

namespace ptxemu::bisect {

// `goal` and `capture` are as the command line gave them.
std::string to_text(const Bisection& answer, const std::string& goal, const std::string& capture,
                    SourceLines sources);
std::string to_json(const Bisection& answer, const std::string& goal, SourceLines sources);

}  // namespace ptxemu::bisect
