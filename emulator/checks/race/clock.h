#pragma once

#include <cstdint>
#include <utility>

#include "emulator/checks/race/stamp.h"

namespace ptxemu::race {

// A vector clock: for some agents, a time before which all that they did is known.
//
// A grid may have millions of threads that each learn of all those before, through one counter. So a clock
// is an immutable Patricia tree, a copy shares it, and a join costs only as much as the two differ.
// Clocks stay on the thread that made them.
class Clock {
 public:
  Clock() = default;
  Clock(uint64_t agent, Time time);
  Clock(const Clock& other);
  Clock(Clock&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Clock& operator=(Clock other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Clock() {
    if (node_ != nullptr) release();
  }

  explicit operator bool() const { return node_ != nullptr; }
  Time at(uint64_t agent) const;  // 0 if nothing is known

  // Takes the later time for each agent.
  Clock& operator|=(const Clock& other) {
    if (other.node_ != nullptr && other.node_ != node_) *this = join(*this, other);
    return *this;
  }
  void advance(uint64_t agent, Time time) {
    if (time > at(agent)) *this |= Clock(agent, time);
  }

  // Large joins are remembered, since the CTAs at a grid's barrier all make the same ones. This frees them.
  static void forget_joins();

 private:
  struct Node;

  Clock(uint64_t prefix, uint64_t fork, Clock low, Clock high);
  void release();
  static Clock join(const Clock& a, const Clock& b);
  static Clock join_halves(const Clock& a, const Clock& b);

  Node* node_ = nullptr;
};

}  // namespace ptxemu::race
