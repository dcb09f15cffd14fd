#include "emulator/checks/finding.h"

#include <fmt/core.h>

namespace ptxemu {

std::string launch_text(uint64_t number, uint64_t child) {
  return child == 0 ? fmt::format("launch {}", number) : fmt::format("launch {}, child {}", number, child);
}

}  // namespace ptxemu
