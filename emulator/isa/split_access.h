// Loads and stores whose lanes go to more than one object, or window.
#pragma once

#include <boost/container/small_vector.hpp>

#include "emulator/isa/direct_access.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::isa {

// Where each active lane goes, if they go to several objects and none needs care. A store's bytes are marked
// clean.
template <class A, VectorIsa kIsa>
bool place_lanes(Warp& warp, const Op& op, Lanes<uintptr_t>& hosts) {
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
    const auto start = static_cast<A>(window->start);
    const A end = window->bytes < bytes ? 0 : window->bytes - bytes + 1;
    const A misalignment = window->misalignment;
    const LaneMask inside = rest & lanes_where<kIsa, A>([&](unsigned lane) {
                              const A offset = operands[lane] - start;
                              return (offset < end) & (((offset + misalignment) & (bytes - 1)) == 0);
                            });
    const auto host = reinterpret_cast<uintptr_t>(window->host);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const A offset = operands[lane] - start;
      offsets[lane] ^= (offsets[lane] ^ static_cast<uint32_t>(offset)) & spread<uint32_t>(inside, lane);
      hosts[lane] |= (host + offset) & spread<uint64_t>(inside, lane);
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
struct AcrossObjects {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    Lanes<uintptr_t> hosts{};
    if (!place_lanes<A, kIsa>(warp, *op, hosts)) return warp.trip(op);
    for (unsigned element = 0; element < kCount; ++element) {
      auto& cells = warp.at<Lanes<CellOf<T>>>(op->slots[kLoads ? element : 1 + element]);
      for (const unsigned lane : warp.active()) {
        auto* host = reinterpret_cast<std::byte*>(hosts[lane]);
        if constexpr (kLoads) {
          cells[lane] = to_cell(read_at<T>(host, element));
        } else {
          write_at<T>(host, element, cells[lane]);
        }
      }
    }
    return op + 1;
  }
};

}  // namespace ptxemu::isa
