// Loads and stores whose lanes go to more than one object, or window.
#pragma once

#include <boost/container/small_vector.hpp>

#include "emulator/isa/direct_access.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::isa {

// Where each active lane goes, if they go to several objects and none needs care. A store's bytes are marked
// clean.
template <class A>
[[gnu::noinline]] bool place_lanes(Warp& warp, const Op& op, Lanes<std::byte*>& hosts) {
  const LaunchContext& context = warp.cta().context();
  if (!context.access_listeners.empty() || !context.write_listeners.empty()) return false;
  const auto& operands = warp.at<Lanes<A>>(op.info->sources.front().slot);
  const uint32_t bytes = op.info->memory->bytes;
  const Window* window = &warp.window(op);
  boost::container::small_vector<std::pair<Window, LaneMask>, 2> parts;  // that may not be clean
  Lanes<uint32_t> offsets{};
  for (LaneMask rest = warp.active(); rest; window = nullptr) {
    const bool is_new = window == nullptr;
    if (is_new && (window = find_window(warp, op, rest.first(), operands[rest.first()])) == nullptr)
      return false;
    LaneMask inside;
    for (const unsigned lane : rest) {
      const uint64_t offset = static_cast<A>(operands[lane] - window->start);
      const bool fits = (offset < window->bytes) & (offset + bytes <= window->bytes) &
                        (((offset + window->misalignment) & (bytes - 1)) == 0);
      inside.bits |= uint32_t{fits} << lane;
      offsets[lane] = offset;
      hosts[lane] = window->host + (fits ? offset : 0);
    }
    if (is_new && !inside.has(rest.first())) return false;
    // If the op trips after all, its lanes are logged twice, which does no harm.
    if (inside && window->tap.step != 0) {
      warp.log().add_scattered(static_cast<int64_t>(window->shadow_offset), inside,
                               window->tap.probe | warp.index(), offsets.data());
    }
    rest -= inside;
    if (inside && !window->known_clean()) parts.emplace_back(*window, inside);
  }
  for (const auto& [part, lanes] : parts) {
    if (op.info->writes_memory()) {
      mark_clean(part, offsets.data(), lanes, bytes);
    } else if (!all_clean(part, offsets.data(), lanes, bytes)) {
      return false;
    }
  }
  return true;
}

template <class A, class T, unsigned kCount, bool kLoads>
[[gnu::noinline]] const Op* across_objects(Warp& warp, const Op* op) {
  Lanes<std::byte*> hosts;
  if (!place_lanes<A>(warp, *op, hosts)) return warp.trip(op);
  for (unsigned element = 0; element < kCount; ++element) {
    auto& cells = warp.at<Lanes<CellOf<T>>>(op->slots[kLoads ? element : 1 + element]);
    for (const unsigned lane : warp.active()) {
      if constexpr (kLoads) {
        cells[lane] = to_cell(read_at<T>(hosts[lane], element));
      } else {
        write_at<T>(hosts[lane], element, cells[lane]);
      }
    }
  }
  return op + 1;
}

}  // namespace ptxemu::isa
