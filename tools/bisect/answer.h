#pragma once

#include <string>
#include <vector>

#include "replay/bisect/evidence.h"
#include "report/source_lines.h"

namespace ptxemu::bisect {

struct Bisection {
  std::string capture;
  std::string goal;
  std::string shortfall;  // of the code as it was captured; empty if that reaches the goal
  size_t candidates = 0;
  uint64_t runs = 0;
  Candidates blamed;
  std::vector<std::optional<Evidence>> evidence;  // for each of those
};

std::string to_text(const Bisection& answer, SourceLines sources);
std::string to_json(const Bisection& answer, SourceLines sources);

}  // namespace ptxemu::bisect
