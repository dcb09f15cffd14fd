// Copies and memsets: which ones a device refuses, and which ones the host waits for.
#pragma once

#include "emulator/machine/transfer.h"
#include "runtime/core/device.h"

namespace ptxemu::runtime {

enum class Call : uint8_t { Synchronous, Asynchronous };

inline bool is_empty(const Extent& extent) {
  return extent.row_bytes == 0 || extent.rows == 0 || extent.slices == 0;
}

Outcome<> copy(Device& device, Stream& stream, const Copy& copy, Direction direction, Call call);
Outcome<> set(Device& device, Stream& stream, const Memset& memset, Call call);

// When its turn has come.
void perform(Device& device, const Copy& copy);
void perform(Device& device, const Memset& memset);

// For a transfer that its caller refuses: `to` is left unwritten, which may explain a later finding.
Failure refuse_transfer(Device& device, const HostCallRef& call, uint64_t to, Failure failure);

}  // namespace ptxemu::runtime
