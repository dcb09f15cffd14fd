// Loads and stores whose lanes are known to go to one place, or to follow each other: all of them, or those
// of each segment. Only the first address of each run is looked at.
#pragma once

#include <algorithm>

#include "emulator/isa/lanewise.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/memory/access.h"

namespace ptxemu::isa {

template <class T>
T read_at(const std::byte* host, size_t index) {
  using Aliasing [[gnu::may_alias]] = T;
  return reinterpret_cast<const Aliasing*>(host)[index];
}

template <class T>
void write_at(std::byte* host, size_t index, CellOf<T> value) {
  using Aliasing [[gnu::may_alias]] = T;
  reinterpret_cast<Aliasing*>(host)[index] = static_cast<T>(value);
}

// The next warps will most likely go on where this one stops, and the host's own prefetcher does not see
// that. Unless this is inlined at once, GCC drops the call as having no effect.
[[gnu::always_inline]] inline void prefetch_after(const std::byte* host, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += kCacheLineBytes)
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(host) + kPrefetchBytes + at));
}

// Runs of `kRunBytes`, held against the window that an op remembers.
template <uint32_t kAlignment, uint32_t kRunBytes, unsigned kRuns = 1>
class Runs {
 public:
  explicit Runs(const Window& window) : window_(window) {}

  // Whether the run may be written.
  template <class A>
  bool place(unsigned run, A address) {
    const uint64_t offset = offsets_[run] = static_cast<A>(address - window_.start);
    return (sizeof(A) == 4 || offset < window_.bytes) && offset + kRunBytes <= window_.bytes &&
           (offset + window_.misalignment) % kAlignment == 0 &&
           (run != 0 || window_.listened_region == nullptr);
  }
  bool known_clean() const {
    const uint64_t end = window_.shadow_offset + (kRuns == 1 ? offsets_[0] + kRunBytes : window_.bytes);
    return end <= window_.clean_prefix->load(std::memory_order_relaxed);
  }
  bool clean() const {
    return known_clean() || std::ranges::all_of(offsets_, [this](uint64_t offset) {
             return window_.shadow->clean(window_.shadow_offset + offset, kRunBytes);
           });
  }
  std::byte* host(unsigned run) const { return window_.host + offsets_[run]; }
  [[gnu::always_inline]] void prefetch() const {
    if (window_.is_global) prefetch_after(host(0), kRuns * kRunBytes);
  }
  // A run's lanes are among `lanes`.
  void log(const Warp& warp, LaneMask lanes, const AccessPattern& pattern) const {
    if (window_.tap.step == 0) return;
    constexpr unsigned kRunLanes = kWarpSize / kRuns;
    const int64_t stride = &pattern == &AccessPattern::kRow ? kAlignment : 0;
    for (unsigned run = 0; run < kRuns; ++run) {
      warp.log().add(pattern,
                     static_cast<int64_t>(window_.shadow_offset + offsets_[run]) - run * kRunLanes * stride,
                     lanes & LaneMask{LaneMask::below(kRunLanes).bits << run * kRunLanes},
                     window_.tap.probe | warp.index());
    }
  }
  bool is_logged() const { return window_.tap.step != 0; }
  void mark_clean() const {
    for (const uint64_t offset : offsets_)
      window_.shadow->mark_clean(window_.shadow_offset + offset, kRunBytes);
  }

 private:
  const Window& window_;
  std::array<uint64_t, kRuns> offsets_;
};

// `A` is the type of the address. Each lane moves `kCount` of `T`.
template <class A, class T, unsigned kCount>
class DirectAccess {
  static constexpr uint32_t kBytes = sizeof(T) * kCount;
  static constexpr unsigned kSegment = AccessEvent::kSegmentLanes;

 public:
  // These three say whether they could. Those for runs need all lanes to be active.
  static bool load_once(const Warp& warp, const Op* op, A address) {
    Runs<kBytes, kBytes> runs(warp.window(*op));
    if (!runs.place(0, address) || !runs.clean()) return false;
    runs.log(warp, warp.active(), AccessPattern::kUniform);
    for (unsigned element = 0; element < kCount; ++element)
      commit_scalar(warp, op, to_cell(read_at<T>(runs.host(0), element)), element);
    return true;
  }

  // `address` gives that of a run's first lane.
  template <unsigned kRunLanes, bool kRises, class Address>
  static bool load_runs(const Warp& warp, const Op* op, Address address) {
    constexpr unsigned kRuns = kWarpSize / kRunLanes;
    Runs<kBytes, kRises ? kRunLanes * kBytes : kBytes, kRuns> runs(warp.window(*op));
    if (!place_all<kRunLanes>(runs, address) || !runs.clean()) return false;
    if (kRises) runs.prefetch();
    runs.log(warp, LaneMask::all(), kRises ? AccessPattern::kRow : AccessPattern::kUniform);
    for (unsigned element = 0; element < kCount; ++element) {
      CellOf<T>* __restrict cells = warp.at<Lanes<CellOf<T>>>(op->slots[element]).data();
      for (unsigned run = 0; run < kRuns; ++run) {
        const std::byte* from = runs.host(run);
        const T first = read_at<T>(from, element);
#if !defined(__clang__)
#pragma GCC ivdep  // registers are not device memory
#endif
#pragma GCC unroll 1  // or it is unrolled before it is vectorised
        for (unsigned i = 0; i < kRunLanes; ++i)
          cells[run * kRunLanes + i] = to_cell(kRises ? read_at<T>(from, i * kCount + element) : first);
      }
    }
    return true;
  }

  // By the active lanes, each from its place in a row that is all there, and clean.
  static bool load_part_of_row(const Warp& warp, const Op* op, A start) {
    Runs<kBytes, kWarpSize * kBytes> row(warp.window(*op));
    if (!row.place(0, start) || !row.clean()) return false;
    row.prefetch();
    row.log(warp, warp.active(), AccessPattern::kRow);
    for (unsigned element = 0; element < kCount; ++element) {
      Lanes<CellOf<T>> result;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        result[lane] = to_cell(read_at<T>(row.host(0), lane * kCount + element));
      commit(warp, op, result, element);
    }
    return true;
  }

  template <unsigned kRunLanes>
  static bool store_runs(const Warp& warp, const Op* op, const Lanes<A>& addresses) {
    Runs<kBytes, kRunLanes * kBytes, kWarpSize / kRunLanes> runs(warp.window(*op));
    if (!place_all<kRunLanes>(runs, [&](unsigned lane) { return addresses[lane]; })) return false;
    runs.prefetch();
    runs.log(warp, LaneMask::all(), AccessPattern::kRow);
    for (unsigned run = 0; run < kWarpSize / kRunLanes; ++run)
      write_run<kRunLanes>(warp, op, runs.host(run), run * kRunLanes);
    if (!runs.known_clean()) runs.mark_clean();
    return true;
  }

  template <bool kLoads>
  static constexpr Shortcuts shortcuts() {
    Shortcuts all;
    if constexpr (kLoads) {
      all.scalar = vectorised<load_scalar>().builds;
      all.row = vectorised<load<kWarpSize, true>>().builds;
      if constexpr (kCount == 1) {
        all.segment_scalars = vectorised<load<kSegment, false>>().builds;
        all.segment_rows = vectorised<load<kSegment, true>>().builds;
      }
    } else {
      all.scalar = plain(store_scalar).builds;
      all.row = vectorised<store<kWarpSize>>().builds;
      if constexpr (kCount == 1) all.segment_rows = vectorised<store<kSegment>>().builds;
    }
    return all;
  }

 private:
  template <unsigned kRunLanes, class Placed, class Address>
  static bool place_all(Placed& runs, Address address) {
    for (unsigned run = 0; run < kWarpSize / kRunLanes; ++run) {
      if (!runs.place(run, address(run * kRunLanes))) return false;
    }
    return true;
  }

  // A wrap can only bring a run's last lane closer to its first. A 32-bit address wraps as its offset does.
  template <unsigned kRunLanes>
  static bool rises_unbroken(const Lanes<A>& addresses) {
    for (unsigned first = 0; sizeof(A) == 8 && first < kWarpSize; first += kRunLanes) {
      if (addresses[first + kRunLanes - 1] - addresses[first] != (kRunLanes - 1) * kBytes) return false;
    }
    return true;
  }

  static const Op* load_scalar(Warp& warp, const Op* op) {
    const A address = warp.at<Lanes<A>>(op->slots[kCount])[warp.active().first()];
    return load_once(warp, op, address) ? op + 1 : op->run(warp, op);
  }

  template <unsigned kRunLanes, bool kRises>
  static const Op* load(Warp& warp, const Op* op) {
    const auto& addresses = warp.at<Lanes<A>>(op->slots[kCount]);
    const bool done = warp.active() == LaneMask::all() && (!kRises || rises_unbroken<kRunLanes>(addresses)) &&
                      load_runs<kRunLanes, kRises>(warp, op, [&](unsigned lane) { return addresses[lane]; });
    return done ? op + 1 : op->run(warp, op);
  }

  template <unsigned kLanes>
  static void write_run(const Warp& warp, const Op* op, std::byte* to, unsigned first) {
    std::array<const CellOf<T>*, kCount> values;
    for (unsigned element = 0; element < kCount; ++element)
      values[element] = &warp.at<Lanes<CellOf<T>>>(op->slots[1 + element])[first];
#if !defined(__clang__)
#pragma GCC ivdep  // registers are not device memory
#endif
#pragma GCC unroll 1  // or it is unrolled before it is vectorised
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      for (unsigned element = 0; element < kCount; ++element)
        write_at<T>(to, lane * kCount + element, values[element][lane]);
    }
  }

  // Of lanes that store to one address, the highest wins.
  static const Op* store_scalar(Warp& warp, const Op* op) {
    const unsigned lane = warp.active().last();
    Runs<kBytes, kBytes> runs(warp.window(*op));
    if (!runs.place(0, warp.at<Lanes<A>>(op->slots[0])[lane]) ||
        (runs.is_logged() && !warp.active().is_one_lane()))
      return op->run(warp, op);
    runs.log(warp, warp.active(), AccessPattern::kUniform);
    write_run<1>(warp, op, runs.host(0), lane);
    if (!runs.known_clean()) runs.mark_clean();
    return op + 1;
  }

  template <unsigned kRunLanes>
  static const Op* store(Warp& warp, const Op* op) {
    const auto& addresses = warp.at<Lanes<A>>(op->slots[0]);
    const bool done = warp.active() == LaneMask::all() && rises_unbroken<kRunLanes>(addresses) &&
                      store_runs<kRunLanes>(warp, op, addresses);
    return done ? op + 1 : op->run(warp, op);
  }
};

}  // namespace ptxemu::isa
