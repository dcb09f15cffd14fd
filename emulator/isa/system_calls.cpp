// The functions that a device provides to PTX: see "System calls" in the PTX Writer's Guide to
// Interoperability.
#include "emulator/isa/system_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "emulator/isa/caller.h"
#include "emulator/isa/glue.h"
#include "emulator/isa/print_format.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/memory/device_heap.h"

namespace ptxemu::isa {
namespace {

constexpr std::string_view kDeviceRuntimePrefix = "__cudaCDP2";

const Op* print(Warp& warp, const Op* op) {
  for (const unsigned lane : warp.active()) {
    const Caller caller(warp, op, lane);
    if (caller.argument(0) == 0) {
      caller.answer(-1);
      continue;
    }
    const PrintArguments arguments{
        [&](uint64_t offset, uint32_t bytes) { return caller.read(caller.argument(1) + offset, bytes); },
        [&](uint64_t address, size_t limit) { return caller.text(address, limit); }};
    Printed printed = print_formatted(caller.text(caller.argument(0)), arguments,
                                      warp.cta().outcome().result.standard_output);
    caller.answer(printed.arguments);
    if (printed.problem) {
      warp.cta().report_misuse({{warp.site(op), lane},
                                Misuse::Kind::LibraryCall,
                                std::move(printed.problem->message),
                                std::move(printed.problem->hint)});
    }
    if (warp.cta().faulted()) return nullptr;
  }
  return warp.go_to(op + 1);
}

const Op* fail_assertion(Warp& warp, const Op* op) {
  const Site site = warp.site(op);
  for (const unsigned lane : warp.active()) {
    const Caller caller(warp, op, lane);
    const Dim3 block = site.block();
    const Dim3 thread = site.thread(lane);
    warp.cta().outcome().result.standard_error +=
        fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                    caller.text(caller.argument(1)), caller.argument(2), caller.text(caller.argument(3)),
                    block.x, block.y, block.z, thread.x, thread.y, thread.z, caller.text(caller.argument(0)));
  }
  const Caller first(warp, op, warp.active().first());
  return warp.stop(op, Fault::Assert, first.text(first.argument(0)),
                   {.file = first.text(first.argument(1)), .line = static_cast<uint32_t>(first.argument(2))});
}

uint64_t allocate(const Caller& caller) { return allocate_on_heap(caller, caller.argument(0), 1, "malloc"); }

uint64_t allocate_aligned(const Caller& caller) {
  if (!std::has_single_bit(caller.argument(1))) return 0;
  return allocate_on_heap(caller, caller.argument(0), caller.argument(1), "__nv_aligned_device_malloc");
}

uint64_t release(const Caller& caller) { return free_on_heap(caller, caller.argument(0), "free") ? 0 : 1; }

// The handle is the address of the condition.
uint64_t set_graph_condition(const Caller& caller) {
  caller.write(caller.argument(0), sizeof(uint32_t), caller.argument(1));
  return 0;
}

constexpr SystemCall kHeapCalls[] = {
    {"malloc", 1, for_each_caller<allocate>},
    {"__cuda_syscall_aligned_malloc", 2, for_each_caller<allocate_aligned>},
    {"free", 1, for_each_caller<release>},
};

constexpr SystemCall kOtherCalls[] = {
    {"vprintf", 2, print},
    {"__assertfail", 5, fail_assertion},
    {"cudaGraphSetConditional", 2, for_each_caller<set_graph_condition>},
};

const SystemCall* find_in(std::span<const SystemCall> calls, std::string_view name) {
  const auto found = std::ranges::find(calls, name, &SystemCall::name);
  return found != calls.end() ? &*found : nullptr;
}

const SystemCall* find_heap_user(std::string_view name) {
  // A kernel's default stream is its CTA's or its thread's, which makes no difference here.
  if (name.ends_with("_ptsz")) name = name.substr(0, name.rfind('_'));
  if (name.starts_with(kDeviceRuntimePrefix))
    return find_in(device_runtime_calls(), name.substr(kDeviceRuntimePrefix.size()));
  // PTX that was not made from CUDA C++ uses the documented names.
  if (name.starts_with("cuda")) return find_in(device_runtime_calls(), name.substr(std::size("cuda") - 1));
  return find_in(kHeapCalls, name);
}

}  // namespace

uint64_t hand_out(const Caller& caller, const DeviceMemory::Mapping& block) {
  if (!block) return 0;
  const Region region{object_of(block.allocation), block.storage, block.offset};
  notify_reuse(caller.warp(), region, region.object.start, region.object.bytes);
  return region.object.start;
}

uint64_t allocate_on_heap(const Caller& caller, uint64_t bytes, uint64_t alignment, const char* api) {
  const DeviceMemory::Mapping block = caller.context().memory.heap().allocate(
      bytes, alignment, DeviceHeap::Owner::Program, caller.as_call(api));
  return hand_out(caller, block);
}

bool free_on_heap(const Caller& caller, uint64_t address, const char* api) {
  const DeviceMemory& memory = caller.context().memory;
  if (address == 0 || memory.heap().release(address, DeviceHeap::Owner::Program, caller.as_call(api)))
    return true;
  caller.warp().cta().outcome().note({caller.op(), 0, 0}, [&] {
    BadAccess bad;
    static_cast<Incident&>(bad) = {caller.warp().site(caller.op()), caller.lane()};
    bad.address = address;
    bad.object = object_of(memory.find_nearest(DeviceAddress{address}));
    const bool is_again = DeviceHeap::contains(address) && bad.object.start == address;
    bad.kind = is_again ? BadAccess::Kind::Released : BadAccess::Kind::OutOfBounds;
    return bad;
  });
  return false;
}

bool needs_device_heap(std::string_view name) { return find_heap_user(name) != nullptr; }

bool is_in_device_runtime(std::string_view name) {
  return find_heap_user(name) != nullptr && find_in(kHeapCalls, name) == nullptr;
}

bool is_provided_by_device(std::string_view name) {
  return name.starts_with("cuda") || name.starts_with("__cuda") || find_in(kHeapCalls, name) != nullptr ||
         find_in(kOtherCalls, name) != nullptr;
}

Semantics system_call(std::string_view name, const Signature& signature) {
  const SystemCall* call = find_in(kOtherCalls, name);
  if (call == nullptr) call = find_heap_user(name);
  if (call == nullptr || call->parameters != signature.parameters.size()) return {};
  return plain(call->handler);
}

}  // namespace ptxemu::isa
