// Checks and translates the addresses of a whole warp at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "emulator/isa/direct_access.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/memory/access.h"

namespace ptxemu::isa {

// Where the active lanes of a memory op go, if all go to one object and none goes wrong. `A` is the type
// of the address operand.
template <class A, uint32_t kBytes, VectorIsa kIsa = VectorIsa::Baseline>
class Footprint {
 public:
  // A CTA's rows are often 8 or 16 threads wide, so patterns are looked for in each quarter of a warp.
  static constexpr unsigned kSegments = AccessEvent::kSegments;
  static constexpr unsigned kSegmentLanes = AccessEvent::kSegmentLanes;

  using Shape = AccessEvent::Shape;  // if scattered, the offsets of inactive lanes are safe to read too

  // `offsets` is the caller's, so that the rest of this can live in registers.
  Footprint(Warp& warp, const Op* op, Slot address, Lanes<uint32_t>& offsets, bool find_patterns = true)
      : operands_(warp.at<Lanes<A>>(address)),
        active_(warp.active()),
        window_(&warp.window(*op)),
        offsets_(offsets) {
    const unsigned first = active_.first();
    if (offset_of(first) >= window_->bytes) [[unlikely]] {
      window_ = find_window(warp, *op, first, operands_[first]);
      if (window_ == nullptr) return;
    }
    if (!fits(offset_of(first), kBytes)) return;

    if (find_patterns && active_ == LaneMask::all()) {
      const A step = operands_[kSegmentLanes - 1] - operands_[0];
      if (step == (kSegmentLanes - 1) * kBytes && has_segments<kBytes>()) {
        shape_ = Shape::Contiguous;
        return;
      }
      if (step == 0 && has_segments<0>()) {
        shape_ = Shape::Uniform;
        return;
      }
    } else if (find_patterns && active_ == LaneMask::only(first)) {
      offsets_[0] = offset_of(first);
      shape_ = Shape::Single;
      return;
    }
    if (scatter(offset_of(first))) shape_ = Shape::Scattered;
  }

  bool good() const { return shape_ != kBad; }
  Shape shape() const { return shape_; }
  const Window& window() const { return *window_; }

  bool clean() const {
    return window_->known_clean() || all_clean(*window_, offsets_.data(), runs(), run_bytes());
  }
  void mark_clean() const {
    if (!window_->known_clean()) ptxemu::mark_clean(*window_, offsets_.data(), runs(), run_bytes());
  }
  [[gnu::always_inline]] void prefetch() const {
    if (!window_->is_global || shape_ == Shape::Single || shape_ == Shape::Uniform) return;
    if (shape_ == Shape::Contiguous || !are_rows_apart())
      return prefetch_after(window_->host + offsets_[0], kWarpSize * kBytes);
    // Most likely each lane walks along a row of its own, and the host cannot follow so many. They take
    // turns.
    constexpr unsigned kLanes = std::min(kWarpSize * kBytes / kCacheLineBytes + 1, kWarpSize);
    const unsigned first = offsets_[0] % kCacheLineBytes * kWarpSize / kCacheLineBytes;
    for (unsigned i = 0; i < kLanes; ++i)
      __builtin_prefetch(window_->host + offsets_[(first + i) % kWarpSize] + 2 * kCacheLineBytes);
  }
  // To be called once the access is sure to be made.
  void announce(const Warp& warp, const Op& op, AccessKind kind) const {
    if (window_->listened_region != nullptr || window_->tap.step != 0)
      ptxemu::announce(warp, op, *window_, kind, shape_, offsets_.data());
  }

  // Whether the lanes of each segment are kStride apart.
  template <uint32_t kStride>
  static bool are_segments(const Lanes<A>& operands) {
    static constexpr auto kRamp = [] {
      std::array<A, kSegmentLanes> ramp{};
      for (unsigned i = 0; i < kSegmentLanes; ++i) ramp[i] = i * kStride;
      return ramp;
    }();
    const A* lanes = operands.data();
    const auto stray = [&](unsigned segment, unsigned i) {
      return (lanes[segment * kSegmentLanes + i] - kRamp[i]) ^ lanes[segment * kSegmentLanes];
    };
    std::array<A, kSegmentLanes> strays;
#pragma GCC unroll 1  // or it is unrolled before it is vectorised, and then never is
    for (unsigned i = 0; i < kSegmentLanes; ++i)
      strays[i] = stray(0, i) | stray(1, i) | stray(2, i) | stray(3, i);
    return !Vectors<kIsa>::any(strays);
  }

 private:
  static constexpr auto kBad = static_cast<Shape>(UINT8_MAX);

  A offset_of(unsigned lane) const { return operands_[lane] - static_cast<A>(window_->start); }

  bool fits(A offset, uint32_t bytes) const {
    return offset < window_->bytes && window_->bytes - offset >= bytes &&
           (offset + window_->misalignment) % kBytes == 0;
  }

  template <uint32_t kStride>
  bool has_segments() {
    if (!are_segments<kStride>(operands_)) return false;
    for (unsigned segment = 0; segment < kSegments; ++segment) {
      const A offset = offset_of(segment * kSegmentLanes);
      if (!fits(offset, kBytes + (kSegmentLanes - 1) * kStride)) return false;
      offsets_[segment] = offset;
    }
    return true;
  }

  bool scatter(uint32_t safe_offset) {
    const auto start = static_cast<A>(window_->start);
    const uint32_t last = window_->bytes - kBytes;
    return !any_lane_has<kIsa>([&](unsigned lane) {
      const A whole = operands_[lane] - start;
      const uint32_t active = spread<uint32_t>(active_, lane);
      // From an offset that is aligned.
      const uint32_t difference = (static_cast<uint32_t>(whole) ^ safe_offset) & active;
      const uint32_t offset = offsets_[lane] = safe_offset ^ difference;
      return (static_cast<uint32_t>(uint64_t{whole} >> 32) & active) | (offset > last ? ~0U : 0U) |
             difference % kBytes;
    });
  }

  bool are_rows_apart() const {
    const uint32_t pitch = offsets_[1] - offsets_[0];
    return pitch >= 4 * kCacheLineBytes && offsets_[kWarpSize - 1] - offsets_[0] == (kWarpSize - 1) * pitch;
  }

  LaneMask runs() const {
    if (shape_ == Shape::Scattered) return active_;
    return LaneMask::below(shape_ == Shape::Single ? 1 : kSegments);
  }
  uint32_t run_bytes() const { return shape_ == Shape::Contiguous ? kSegmentLanes * kBytes : kBytes; }

  const Lanes<A>& operands_;
  LaneMask active_;
  const Window* window_;
  Lanes<uint32_t>& offsets_;
  Shape shape_ = kBad;
};

// The handler of memory ops too rare to have a fast one.
inline const Op* always_trip(Warp& warp, const Op* op) { return warp.trip(op); }

}  // namespace ptxemu::isa
