// Copies and memsets: which ones a device refuses, and which ones the host waits for.
#pragma once

#include "emulator/machine/transfer.h"
#include "runtime/core/device.h"

namespace ptxemu::runtime {

// Which sides of a copy the program says are on the device.
struct Direction {
  bool to_device = false;
  bool from_device = false;
};

enum class Call : uint8_t { Synchronous, Asynchronous };

inline bool is_empty(const Extent& extent) {
  return extent.row_bytes == 0 || extent.rows == 0 || extent.slices == 0;
}

Outcome<> copy(Device& device, Stream& stream, const Copy& copy, Direction direction, Call call);
Outcome<> set(Device& device, Stream& stream, const Memset& memset, Call call);

// For a transfer that its caller refuses: `to` is left unwritten, which may explain a later finding.
Failure refuse_transfer(Device& device, const HostCallRef& call, uint64_t to, Failure failure);

}  // namespace ptxemu::runtime
