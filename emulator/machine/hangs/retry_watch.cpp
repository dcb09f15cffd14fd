#include "emulator/machine/hangs/retry_watch.h"

#include "emulator/machine/exec/accelerator.h"
#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/hangs/digest.h"
#include "emulator/machine/hangs/loop_state.h"

namespace ptxemu {
namespace {

constexpr size_t kMostStatesKept = 1 << 18;

// Other lanes may be keeping something else in the same cells.
void add_lanes(const Frame& frame, const Value& value, LaneMask lanes, Digest& digest) {
  const auto cells = std::as_bytes(std::span(frame.registers).subspan(value.slot.cell()));
  if (value.width == Width::Predicate) return digest.add(frame.registers[value.slot.cell()][0] & lanes.bits);
  const size_t bytes = cells_of(value.width) * sizeof(uint32_t);
  for (const unsigned lane : lanes) digest.add(cells.subspan(lane * bytes, bytes));
}

}  // namespace

// The loop may be in any function on the stack.
uint64_t RetryWatch::state_of(const Warp& warp, const Warp::Path& path) {
  Digest digest;
  digest.add(warp.cta().index());
  digest.add(warp.index());
  digest.add(path.lanes.bits);
  const LaunchContext& context = warp.cta().context();
  const Op* pc = path.pc;
  for (const Frame* frame = path.frame; frame != nullptr; pc = frame->call, frame = frame->caller) {
    const auto [entry, is_new] = steering_.try_emplace(pc);
    if (is_new) entry->second = steering_registers_at(pc);
    digest.add(reinterpret_cast<uintptr_t>(pc));
    for (const Value& value : entry->second) {
      const std::optional<uint64_t> scalar =
          frame->suspended_at != nullptr ? context.accelerator->scalar_of(*frame, value) : std::nullopt;
      scalar ? digest.add(*scalar) : add_lanes(*frame, value, path.lanes, digest);
    }
  }
  return digest.value();
}

bool RetryWatch::sees_news(std::span<Cluster* const> clusters) {
  if (seen_.size() > kMostStatesKept) forget();
  const size_t known = seen_.size();
  for_each_cta(clusters, [&](const Cta& cta) {
    for (const Warp& warp : cta.warps()) {
      if (!warp.has_stalled()) continue;
      for (const Warp::Path& path : warp.paths()) seen_.insert(state_of(warp, path));
    }
  });
  return seen_.size() != known;
}

}  // namespace ptxemu
