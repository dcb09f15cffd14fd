#include "runtime/core/host_pages.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace ptxemu::runtime {

Protection host_protection(uint64_t start, uint64_t end) {
  Protection strictest = Protection::Open;
  std::ifstream maps("/proc/self/maps");
  maps.imbue(std::locale::classic());
  uint64_t from = 0;
  uint64_t to = 0;
  char dash = 0;
  std::string rights;
  while (start < end && maps >> std::hex >> from >> dash >> to >> rights && from <= start) {
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    if (to <= start) continue;
    if (!rights.starts_with("rw"))
      strictest = std::max(strictest, rights.starts_with('r') ? Protection::ReadOnly : Protection::Closed);
    start = to;
  }
  return start < end ? Protection::Closed : strictest;
}

}  // namespace ptxemu::runtime
