#include "emulator/jit/fetch.h"

#include <algorithm>
#include <cstring>

#include "emulator/machine/memory/access.h"
#include "support/bits.h"

namespace ptxemu::jit {
namespace {

std::byte* scratch_for(const Plan& plan, const Plan::Fetch& fetch) {
  thread_local std::vector<std::byte> scratch;
  if (scratch.size() < plan.scratch_bytes) scratch.resize(plan.scratch_bytes);
  return &scratch[fetch.scratch_offset];
}

}  // namespace

const std::byte* fetch_slowly(const Plan& plan, const Plan::Fetch& fetch, Warp& warp, uint64_t base,
                              LaneMask lanes) {
  if (!lanes) return scratch_for(plan, fetch);
  const Op& leader = *fetch.ops.front();
  const MemoryOperand& memory = *leader.info->memory;
  const uint64_t address_mask = low_bits(32 * cells_of(leader.info->sources[0].width));
  const int64_t first = fetch.address.at(lanes.first());
  const uint64_t operand = (base + first) & address_mask;

  const Window* window = &warp.window(leader);
  if (((operand - window->start) & address_mask) >= window->bytes) {
    window = find_window(warp, leader, lanes.first(), operand);
    if (window == nullptr) return nullptr;
    // A survey learns of each op by its window.
    for (const Op* op : std::span(fetch.ops).subspan(warp.log().is_on() ? 1 : fetch.ops.size())) {
      if (warp.window(*op).bytes == 0) find_window(warp, *op, lanes.first(), operand);
    }
  }
  if (window->listened_region != nullptr) return nullptr;
  // Where the base would be in the window.
  const int64_t origin = static_cast<int64_t>((operand - window->start) & address_mask) - first;
  if ((origin + first + window->misalignment) % memory.bytes != 0) return nullptr;

  const int64_t start = origin + fetch.lowest;
  const int64_t end = start + fetch.bytes;
  const int64_t inside_start = std::max<int64_t>(start, 0);
  const int64_t inside_end = std::min<int64_t>(end, window->bytes);
  const bool inside = start == inside_start && end == inside_end;
  const bool clean =
      window->known_clean() || (inside && lanes.count() > fetch.read.size() / fetch.read_by_lane.size() &&
                                window->shadow->clean(window->shadow_offset + start, fetch.read));
  for (const unsigned lane : inside&& clean ? LaneMask{} : lanes) {
    const int64_t from = start + fetch.address.at(lane) - fetch.lowest_lane;
    if (from < 0 || from + fetch.bytes_by_lane > window->bytes ||
        !(clean || window->shadow->clean(window->shadow_offset + from, fetch.read_by_lane)))
      return nullptr;
  }
  if (inside) return window->host + start;
  std::byte* copy = scratch_for(plan, fetch);
  std::memcpy(copy + (inside_start - start), window->host + inside_start, inside_end - inside_start);
  return copy;
}

}  // namespace ptxemu::jit
