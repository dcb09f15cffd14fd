#pragma once

#include <memory>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

// The listeners that find these kinds in kernels and copies. `unsupported` is always among them.
std::vector<std::unique_ptr<Observer>> make_checks(const KindSet& kinds, FindingSink& sink);

}  // namespace ptxemu
