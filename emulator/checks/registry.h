// Makes the listeners that checks.def names.
#pragma once

#include <memory>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu {

// `kinds` are all those that are checked. A listener that several kinds share must add only those.
using CheckFactory = std::unique_ptr<Listener>(const KindSet& kinds, FindingSink& sink);

#define PTXEMU_CHECK(kind, name, traits, make) CheckFactory make;
#include "emulator/checks/checks.def"
// These are always made. They put into words what the machine has judged, which may be of many kinds.
CheckFactory make_stop_check;
CheckFactory make_misuse_check;
CheckFactory make_library_check;

// In the order in which they must hear of incidents.
std::vector<std::unique_ptr<Listener>> make_checks(const KindSet& kinds, FindingSink& sink);

}  // namespace ptxemu
