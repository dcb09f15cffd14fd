// Copies and memsets: which ones a device refuses, and which ones the host waits for.
#pragma once

#include "emulator/common/transfer.h"
#include "runtime/core/device.h"

namespace ptxemu::runtime {

enum class Call : uint8_t {
  Synchronous,  // its name lacks Async; it still need not wait if it stays on the device
  Asynchronous,
  Blocking,  // a synchronous one that must
};

inline bool is_empty(const Extent& extent) {
  return extent.row_bytes == 0 || extent.rows == 0 || extent.slices == 0;
}

ApiResult<> copy(Device& device, Stream& stream, const Copy& copy, Direction direction, Call call);
ApiResult<> set(Device& device, Stream& stream, const Memset& memset, Call call);

// A captured memset is not refused until its graph is instantiated.
ApiResult<> check_memset(Device& device, const Memset& memset);

// When its turn has come.
void perform(Device& device, const Copy& copy);
void perform(Device& device, const Memset& memset);

// Warns of a transfer that is refused. The warning gives way to a finding about `to`, which is left
// unwritten.
Failure refuse_transfer(Device& device, const HostCallRef& call, uint64_t to, Failure failure);

}  // namespace ptxemu::runtime
