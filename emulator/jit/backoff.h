#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "emulator/ir/op.h"

namespace ptxemu::jit {

// Moving a warp's registers to compiled code and back costs as much as some dozens of ops. Where that has not
// paid, a thread lets ever more chances go by before it tries again.
class Backoff {
 public:
  static Backoff& at(const Op* op) {
    thread_local std::array<Backoff, kPlaces> places;
    return places[reinterpret_cast<uintptr_t>(op) / sizeof(Op) % kPlaces];
  }

  bool declines() {
    if (chances_to_miss_ == 0) return false;
    --chances_to_miss_;
    return true;
  }
  void learn(bool paid) {
    chances_to_miss_ = penalty_ = paid ? 0 : std::min<uint16_t>(2 * penalty_ + 1, kLongest);
  }

 private:
  static constexpr size_t kPlaces = 509;
  static constexpr uint16_t kLongest = 255;

  uint16_t penalty_ = 0;
  uint16_t chances_to_miss_ = 0;
};

}  // namespace ptxemu::jit
