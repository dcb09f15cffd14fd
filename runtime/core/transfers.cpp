#include "runtime/core/transfers.h"

#include <fmt/core.h>

#include <cstring>

#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

struct Side {
  const Strided& place;
  bool is_write;
  bool must_be_known;  // ordinary host memory will not do
};

void remember(Device& device, const HostCallRef& call, uint64_t to, const Failure& failure,
              EntryId stand_in) {
  const AllocationRef target = device.emulator().memory().find(DeviceAddress{to});
  if (target) device.log().remember({call, describe_failure(*call, failure), {target}, false, stand_in});
}

// An H200 goes by what a pointer really is. It refuses only ordinary memory that is said to be the device's.
Outcome<> check(Device& device, const Side& side, const Extent& extent, uint64_t to,
                const HostCallRef& call) {
  const DeviceMemory& memory = device.emulator().memory();
  const char* role = side.is_write ? "destination" : "source";
  const auto refuse = [&](std::string_view problem) {
    return refuse_transfer(device, call, to, invalid_value(fmt::format("its {} {}", role, problem)));
  };
  if (side.place.address == 0) return refuse("is a null pointer");
  if (memory.holds(side.place, extent)) {
    if (!side.must_be_known || memory.find(DeviceAddress{side.place.address})) return {};
    return refuse("must be on the device, but is ordinary host memory");
  }

  const auto finding = bad_transfer_finding(memory, call, side.place, extent, side.is_write);
  if (!finding) return refuse("lies in no one allocation");
  const EntryId id = device.log().record(*finding);
  Failure failure = invalid_value("it" + finding->message.substr(call->api.size()));
  remember(device, call, to, failure, finding->kind == FindingKind::OutOfBounds ? id : EntryId::None);
  return failure;
}

Outcome<> check(Device& device, const Copy& copy, Direction direction) {
  const Side to{copy.to, true, direction.to_device};
  const Side from{copy.from, false, direction.from_device};
  if (auto valid = check(device, to, copy.extent, copy.to.address, copy.call); !valid) return valid;
  return check(device, from, copy.extent, copy.to.address, copy.call);
}

Outcome<> check(Device& device, const Memset& memset) {
  return check(device, {memset.to, true, true}, memset.extent, memset.to.address, memset.call);
}

// A transfer of nothing always succeeds. Listeners still hear of it, since its size may be the bug.
Outcome<> note_empty(Device& device, Stream& stream, const Strided& to, const HostCallRef& call) {
  DeviceMemory& memory = device.emulator().memory();
  if (memory.find(DeviceAddress{to.address}))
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

}  // namespace

Failure refuse_transfer(Device& device, const HostCallRef& call, uint64_t to, Failure failure) {
  remember(device, call, to, failure, EntryId::None);
  return failure;
}

// CUDA Runtime API, "API synchronization behavior", says which of these the host waits for.
Outcome<> copy(Device& device, Stream& stream, const Copy& copy, Direction direction, Call call) {
  if (is_empty(copy.extent)) return note_empty(device, stream, copy.to, copy.call);
  if (auto valid = check(device, copy, direction); !valid) return valid;

  DeviceMemory& memory = device.emulator().memory();
  const AllocationRef to = memory.find(DeviceAddress{copy.to.address});
  const AllocationRef from = memory.find(DeviceAddress{copy.from.address});
  const bool within_device = to && from && !to->host_can_touch() && !from->host_can_touch();
  const bool waits = call == Call::Synchronous ? !within_device : !to;

  Copy queued = copy;
  const auto staged = !from && !waits ? stage(queued) : nullptr;
  const OperationRef operation = device.submit(stream, copy.call, [&device, &memory, queued, staged] {
    // A free that was ahead of it in a stream may have taken a side away.
    if (!memory.copy(queued)) static_cast<void>(check(device, queued, {}));
  });
  return waits ? device.synchronize({operation}) : Outcome<>{};
}

Outcome<> set(Device& device, Stream& stream, const Memset& memset, Call call) {
  if (is_empty(memset.extent)) return note_empty(device, stream, memset.to, memset.call);
  if (auto valid = check(device, memset); !valid) return valid;

  DeviceMemory& memory = device.emulator().memory();
  const AllocationRef to = memory.find(DeviceAddress{memset.to.address});
  const OperationRef operation = device.submit(stream, memset.call, [&device, &memory, memset] {
    if (!memory.set(memset)) static_cast<void>(check(device, memset));
  });
  const bool waits = call == Call::Synchronous && to && to->host_can_touch();
  return waits ? device.synchronize({operation}) : Outcome<>{};
}

}  // namespace ptxemu::runtime
