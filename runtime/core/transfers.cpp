#include "runtime/core/transfers.h"

#include <fmt/core.h>

#include <cstring>

#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

// The driver stages this much of a pageable source. For more, the host waits.
constexpr uint64_t kMostStagedBytes = 2 << 20;
// An H100 never ran a later kernel ahead of an upload of this size.
constexpr uint64_t kMostPromptBytes = 64 << 10;

struct SideToCheck {
  const Strided& place;
  bool is_write;
  bool must_be_known;  // ordinary host memory will not do
};

void remember(Device& device, const HostCallRef& call, uint64_t to, const Failure& failure,
              EntryId stand_in) {
  const AllocationRef target = device.emulator().memory().find(DeviceAddress{to});
  if (target) device.log().remember({call, describe_failure(*call, failure), {target}, false, stand_in});
}

// Whether there is memory behind a graph's address is known only when the transfer's turn comes.
bool is_planned(Device& device, const Strided& side, const Extent& extent) {
  const auto planned = device.graph_memory().find(DeviceAddress{side.address});
  if (!planned) return false;
  const std::optional<uint64_t> span = span_of(side, extent);
  return span && object_of(planned->plan).holds(side.address, *span);
}

enum class When : uint8_t { Queued, Running };

// An H200 goes by what a pointer really is. It refuses only ordinary memory that is said to be the device's.
ApiResult<> check(Device& device, const SideToCheck& side, const Extent& extent, uint64_t to,
                  const HostCallRef& call, When when) {
  if (when == When::Queued && is_planned(device, side.place, extent)) return {};
  const DeviceMemory& memory = device.emulator().memory();
  const char* role = side.is_write ? "destination" : "source";
  const auto refuse = [&](std::string_view problem) {
    return refuse_transfer(device, call, to, invalid_value(fmt::format("its {} {}", role, problem)));
  };
  if (side.place.address == 0) return refuse("is a null pointer");
  if (memory.holds(side.place, extent)) {
    const DeviceMemory::Mapping known = memory.map_whole(side.place.address);
    if (!known)
      return side.must_be_known ? refuse("must be on the device, but is ordinary host memory")
                                : ApiResult<>{};
    const Protection protection =
        known.protection_of(side.place.address, span_of(side.place, extent).value_or(0));
    if (protection == Protection::Closed)
      return refuse("is memory that the device has not been given access to");
    return protection == Protection::ReadOnly && side.is_write ? refuse("is read-only") : ApiResult<>{};
  }

  const auto finding = bad_transfer_finding(memory, call, side.place, extent, side.is_write);
  if (!finding) return refuse("lies in no one allocation");
  const EntryId id = device.log().record(*finding);
  Failure failure = invalid_value("it" + finding->message.substr(call->api.size()));
  remember(device, call, to, failure, finding->kind == FindingKind::OutOfBounds ? id : EntryId::None);
  return explained(failure);
}

ApiResult<> check(Device& device, const Copy& copy, Direction direction, When when) {
  const SideToCheck to{copy.to, true, direction.to_device};
  const SideToCheck from{copy.from, false, direction.from_device};
  if (auto valid = check(device, to, copy.extent, copy.to.address, copy.call, when); !valid) return valid;
  return check(device, from, copy.extent, copy.to.address, copy.call, when);
}

ApiResult<> check(Device& device, const Memset& memset, When when) {
  return check(device, {memset.to, true, true}, memset.extent, memset.to.address, memset.call, when);
}

// A transfer of nothing always succeeds. Listeners still hear of it, since its size may be the bug.
ApiResult<> note_empty(Device& device, Stream& stream, const Strided& to, const HostCallRef& call) {
  DeviceMemory& memory = device.emulator().memory();
  if (memory.find(DeviceAddress{to.address}) && !device.captures().is_capturing(stream))
    device.submit(stream, call, [&memory, to, call] { memory.set({to, {}, 0, 1, call}); });
  return {};
}

// Points `copy` at a packed snapshot of its source.
std::shared_ptr<std::byte[]> stage(Copy& copy) {
  const Extent& extent = copy.extent;
  std::shared_ptr<std::byte[]> buffer(new std::byte[extent.bytes()]);
  std::byte* next = buffer.get();
  for (uint64_t slice = 0; slice < extent.slices; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row, next += extent.row_bytes) {
      const uint64_t source = copy.from.address + slice * copy.from.slice_pitch + row * copy.from.row_pitch;
      std::memcpy(next, reinterpret_cast<const void*>(source), extent.row_bytes);
    }
  }
  copy.from = {reinterpret_cast<uintptr_t>(buffer.get()), extent.row_bytes, extent.row_bytes * extent.rows};
  return buffer;
}

ApiResult<> check_capture(Device& device, const Stream& stream, Call call) {
  return call != Call::Asynchronous ? device.captures().check_not_capturing(stream) : ApiResult<>{};
}

ApiResult<> wait_if(bool waits, Device& device, const ApiResult<OperationRef>& queued,
                    Progress seen = Progress::Done) {
  if (!queued) return queued.error();
  return waits && *queued ? device.synchronize({*queued}, seen) : ApiResult<>{};
}

}  // namespace

Failure refuse_transfer(Device& device, const HostCallRef& call, uint64_t to, Failure failure) {
  const bool is_due = !failure.is_explained && !failure.is_our_gap;
  remember(device, call, to, failure,
           is_due ? device.log().record(refused_call_finding(call, failure)) : EntryId::None);
  return explained(std::move(failure));
}

ApiResult<> check_memset(Device& device, const Memset& memset) { return check(device, memset, When::Queued); }

// A free that was ahead of it in a stream may have taken a side away.
void perform(Device& device, const Copy& copy) {
  if (!device.emulator().memory().copy(copy)) static_cast<void>(check(device, copy, {}, When::Running));
}

void perform(Device& device, const Memset& memset) {
  if (!device.emulator().memory().set(memset)) static_cast<void>(check(device, memset, When::Running));
}

// CUDA Runtime API, "API synchronization behavior", says which of these the host waits for.
ApiResult<> copy(Device& device, Stream& stream, const Copy& copy, Direction direction, Call call) {
  if (is_empty(copy.extent)) return note_empty(device, stream, copy.to, copy.call);
  if (auto valid = check(device, copy, direction, When::Queued); !valid) return valid;
  if (auto allowed = check_capture(device, stream, call); !allowed) return allowed;

  const DeviceMemory& memory = device.emulator().memory();
  const auto is_on_device = [](const Strided& side) { return DeviceMemory::in_device_range(side.address); };
  const auto is_pageable = [&](const Strided& side) {
    return !is_on_device(side) && !memory.find(DeviceAddress{side.address});
  };
  const auto is_on_host = [&](const Strided& side) {
    if (is_on_device(side)) return false;
    const AllocationRef known = memory.find(DeviceAddress{side.address});
    return !known || known->kind != MemoryKind::Managed || direction.between_hosts;
  };
  const bool waits = call == Call::Asynchronous
                         ? is_pageable(copy.to) || (is_on_host(copy.to) && is_on_host(copy.from)) ||
                               (copy.extent.bytes() > kMostStagedBytes && is_pageable(copy.from))
                         : call == Call::Blocking || !is_on_device(copy.to) || !is_on_device(copy.from);

  if (!waits && is_pageable(copy.from) && !device.captures().is_capturing(stream)) {
    Copy queued = copy;
    const auto staged = stage(queued);
    device.submit(
        stream, copy.call, [&device, queued, staged] { perform(device, queued); }, !is_on_device(copy.to));
    return {};
  }
  const bool is_staged = call != Call::Blocking && is_pageable(copy.from) && is_on_device(copy.to) &&
                         copy.extent.bytes() > kMostPromptBytes;
  return wait_if(waits, device, device.enqueue(stream, CopyAction{copy, direction}, copy.call),
                 is_staged ? Progress::Started : Progress::Done);
}

ApiResult<> set(Device& device, Stream& stream, const Memset& memset, Call call) {
  if (is_empty(memset.extent)) return note_empty(device, stream, memset.to, memset.call);
  if (!device.captures().is_capturing(stream)) {
    if (auto valid = check_memset(device, memset); !valid) return valid;
  }
  if (auto allowed = check_capture(device, stream, call); !allowed) return allowed;

  const bool waits = call == Call::Blocking ||
                     (call == Call::Synchronous && !DeviceMemory::in_device_range(memset.to.address));
  return wait_if(waits, device, device.enqueue(stream, memset, memset.call));
}

}  // namespace ptxemu::runtime
