// Makes loaded x86-64 functions jump to others.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "support/result.h"

namespace ptxemu {

struct Redirection {
  std::span<std::byte> function;
  void* target = nullptr;
};

// No thread may be running any of the functions.
Result<void> redirect(std::vector<Redirection> redirections);

}  // namespace ptxemu
