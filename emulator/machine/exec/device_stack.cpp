#include "emulator/machine/exec/device_stack.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/exec/warp.h"
#include "support/bits.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr std::byte kOverhangPattern{0xC5};
constexpr uint64_t kAllocaGranule = 16;

// With -G the code checks its stack, and traps.
bool checks_its_stack(const LaunchContext& context) {
  return std::ranges::count(context.program().module->targets, "debug") != 0;
}

bool overflow(Warp& warp, const Op* op, const Frame& frame, unsigned lane, uint64_t used,
              std::string_view where) {
  const LaunchContext& context = warp.cta().context();
  GridOutcome& outcome = warp.cta().outcome();
  outcome.note({op, 0, 0}, [&] {
    return Stop{{warp.site(op, frame), lane},
                Fault::StackOverflow,
                fmt::format("the stack overflows {}: it needs {} bytes, and cudaLimitStackSize is {}", where,
                            context.frame_bytes.front() + used, context.config().stack_limit_bytes)};
  });
  outcome.result.fault = checks_its_stack(context) ? Fault::Trap : Fault::StackOverflow;
  return false;
}

bool overflow_at_call(Warp& warp, const Frame& callee, unsigned lane) {
  return overflow(warp, callee.call, *callee.caller, lane, callee.device_stack.used[lane],
                  "at a depth of " + count_of(callee.depth, "call"));
}

// The lowest bytes of a lane's variables, which are those that lie below the stack.
template <class Visit>
void for_each_overhanging(const Frame& frame, unsigned lane, uint64_t bytes, Visit visit) {
  for (size_t i = 1; i <= frame.routine.frame.locals.size() && bytes != 0; ++i) {
    const Region& variable = frame.locals[i];
    const uint64_t count = std::min<uint64_t>(bytes, variable.object.bytes);
    variable.for_each_run(variable.object.start, lane, count, [&](uint64_t offset, uint64_t, uint64_t run) {
      visit(std::span(variable.storage->data() + offset, run));
    });
    bytes -= count;
  }
}

}  // namespace

bool push_frame(Warp& warp, Frame& opened) {
  const LaunchContext& context = warp.cta().context();
  const uint32_t bytes = context.frame_bytes[opened.routine.index];
  const uint32_t variable_bytes = opened.routine.frame.bytes;
  DeviceStack& stack = opened.device_stack;
  const DeviceStack& before = opened.caller->device_stack;
  stack.most_used = std::min<uint64_t>(uint64_t{before.most_used} + bytes, UINT32_MAX);
  if (stack.most_used <= context.stack_room) {
    std::ranges::transform(before.used, stack.used.begin(), [&](uint32_t used) { return used + bytes; });
    return true;
  }
  for (const unsigned lane : opened.lanes) {
    const uint64_t used = uint64_t{before.used[lane]} + bytes;
    stack.used[lane] = std::min<uint64_t>(used, UINT32_MAX);
    if (used <= context.stack_room || bytes == 0) continue;
    if (!check_overhang(warp, *opened.caller)) return false;
    const uint64_t excess = used - context.stack_room;
    // If the frame is smaller than the variables, ptxas has put some of them in registers.
    if (excess > variable_bytes || bytes < variable_bytes || excess > bytes || checks_its_stack(context))
      return overflow_at_call(warp, opened, lane);
    stack.overhanging |= LaneMask::only(lane);
    for_each_overhanging(opened, lane, excess,
                         [](std::span<std::byte> part) { std::ranges::fill(part, kOverhangPattern); });
  }
  return true;
}

bool check_overhang(Warp& warp, const Frame& frame) {
  for (const unsigned lane : frame.device_stack.overhanging& warp.active()) {
    bool is_touched = false;
    for_each_overhanging(frame, lane, frame.device_stack.used[lane] - warp.cta().context().stack_room,
                         [&](std::span<std::byte> part) {
                           is_touched |=
                               std::ranges::any_of(part, [](std::byte it) { return it != kOverhangPattern; });
                         });
    if (is_touched) return overflow_at_call(warp, frame, lane);
  }
  return true;
}

bool push_block(Warp& warp, const Op* alloca) {
  const LaunchContext& context = warp.cta().context();
  if (context.frame_bytes.empty()) return true;
  Frame& frame = warp.frame();
  DeviceStack& stack = frame.device_stack;
  DeviceStack::Block& block = stack.blocks.emplace_back(DeviceStack::Block{frame.end});
  for (const unsigned lane : warp.active()) {
    const uint64_t bytes =
        align_up(std::min<uint64_t>(warp.read(alloca->info->sources[0], lane), UINT32_MAX), kAllocaGranule);
    const uint64_t used = stack.used[lane] + bytes;
    if (used > context.stack_room && bytes != 0)
      return overflow(warp, alloca, frame, lane, used, "in alloca");
    stack.used[lane] = used;
    stack.most_used = std::max(stack.most_used, stack.used[lane]);
    block.bytes[lane] = bytes;
  }
  return true;
}

void pop_blocks(Warp& warp, const Op* stackrestore) {
  DeviceStack& stack = warp.frame().device_stack;
  for (const unsigned lane : warp.active()) {
    const uint64_t top = warp.read(stackrestore->info->sources[0], lane);
    for (auto block = stack.blocks.rbegin(); block != stack.blocks.rend() && block->address >= top; ++block)
      stack.used[lane] -= std::exchange(block->bytes[lane], 0);
  }
  while (!stack.blocks.empty() && stack.blocks.back().bytes == DeviceStack::ByLane{}) stack.blocks.pop_back();
}

}  // namespace ptxemu
