#pragma once

#include <cstdint>
#include <utility>

namespace ptxemu {

// A vector clock: for some agents, a time before which all that they did is known.
//
// A grid may have millions of threads that each learn of all those before, through one counter. So a clock
// is an immutable Patricia tree, a copy shares it, and a join costs only as much as the two differ.
class VectorClock {
 public:
  VectorClock() = default;
  VectorClock(uint64_t agent, uint64_t time);
  VectorClock(const VectorClock& other);
  VectorClock(VectorClock&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  VectorClock& operator=(VectorClock other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~VectorClock() {
    if (node_ != nullptr) release();
  }

  explicit operator bool() const { return node_ != nullptr; }
  uint64_t at(uint64_t agent) const;  // 0 if nothing is known

  // Takes the later time for each agent.
  VectorClock& operator|=(const VectorClock& other) {
    if (other.node_ != nullptr && other.node_ != node_) *this = join(*this, other);
    return *this;
  }
  void advance(uint64_t agent, uint64_t time) {
    if (time > at(agent)) *this |= VectorClock(agent, time);
  }

  // Large joins are remembered, since the CTAs at a grid's barrier all make the same ones. This frees them.
  static void forget_joins();

 private:
  struct Node;

  VectorClock(uint64_t prefix, uint64_t fork, VectorClock low, VectorClock high);
  void release();
  static VectorClock join(const VectorClock& a, const VectorClock& b);
  static VectorClock join_halves(const VectorClock& a, const VectorClock& b);

  Node* node_ = nullptr;
};

}  // namespace ptxemu
