#pragma once

#include <vector>

#include "emulator/machine/events/listener.h"

namespace ptxemu {

// Each birth of an operator's that a copy hands to the host, once.
std::vector<Poison> deferred_in_download(const Copy& copy, const TransferSide& to, const TransferSide& from);

}  // namespace ptxemu
