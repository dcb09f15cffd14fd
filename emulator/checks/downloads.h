// What a copy hands to the host that is not sound.
#pragma once

#include <vector>

#include "emulator/checks/transfer_history.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu {

// Each birth whose poison a copy hands to the host, once.
std::vector<Poison> poison_in_download(const Copy& copy, const TransferSide& to, const TransferSide& from);

// The runs of unwritten bytes in it that look like a mistake.
struct Gaps {
  uint64_t first = 0;
  uint64_t bytes = 0;
};
Gaps gaps_in_download(const Copy& copy, const TransferSide& from, TransferHistory& history);

}  // namespace ptxemu
