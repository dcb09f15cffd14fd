#pragma once

#include <vector>

#include "emulator/machine/events/listener.h"

namespace ptxemu {

// Each birth whose poison a copy hands to the host, once.
std::vector<Poison> poison_in_download(const Copy& copy, const TransferSide& to, const TransferSide& from);

}  // namespace ptxemu
