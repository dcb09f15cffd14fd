#include "emulator/common/vector_clock.h"

#include <atomic>
#include <bit>
#include <functional>
#include <vector>

namespace ptxemu {

// A leaf, or the agents that share the bits above `fork`, split by that bit.
struct VectorClock::Node {
  uint64_t prefix;  // a leaf's agent
  uint64_t fork;    // 0 in a leaf
  uint64_t time = 0;
  VectorClock low;
  VectorClock high;
  std::atomic<uint32_t> owners = 1;
  uint32_t leaves = 1;

  bool spans(uint64_t agent) const { return (agent ^ prefix) / 2 < fork; }
};

namespace {

constexpr uint32_t kLeavesWorthRemembering = 16;
constexpr unsigned kRememberedJoinBits = 13;

struct Join {
  VectorClock a, b, result;
};
thread_local std::vector<Join> remembered_joins;

}  // namespace

VectorClock::VectorClock(uint64_t agent, uint64_t time) : node_(new Node{agent, 0, time}) {}

VectorClock::VectorClock(uint64_t prefix, uint64_t fork, VectorClock low, VectorClock high)
    : node_(new Node{prefix & ~(2 * fork - 1), fork, 0, std::move(low), std::move(high)}) {
  node_->leaves = node_->low.node_->leaves + node_->high.node_->leaves;
}

VectorClock::VectorClock(const VectorClock& other) : node_(other.node_) {
  if (node_ != nullptr) node_->owners.fetch_add(1, std::memory_order_relaxed);
}

void VectorClock::release() {
  if (--node_->owners == 0) delete node_;
}

void VectorClock::forget_joins() { remembered_joins = {}; }

uint64_t VectorClock::at(uint64_t agent) const {
  const Node* node = node_;
  if (node == nullptr) return 0;
  while (node->spans(agent)) node = ((agent & node->fork) != 0 ? node->high : node->low).node_;
  return node->prefix == agent ? node->time : 0;
}

VectorClock VectorClock::join(const VectorClock& a, const VectorClock& b) {
  if (a.node_ == nullptr) return b;
  if (a.node_ == b.node_) return a;
  // Of two equal trees the same one always wins, so that clocks come to share their nodes.
  const Node& x = *a.node_;
  const Node& y = *b.node_;
  if (x.fork < y.fork || (x.fork == y.fork && std::less<>()(&y, &x))) return join(b, a);

  if (x.fork == y.fork && x.prefix == y.prefix) {
    if (x.fork == 0) return x.time >= y.time ? a : b;
    if (std::min(x.leaves, y.leaves) < kLeavesWorthRemembering) return join_halves(a, b);
    remembered_joins.resize(size_t{1} << kRememberedJoinBits);
    const uint64_t mixed =
        (std::bit_cast<uintptr_t>(&x) * 31 + std::bit_cast<uintptr_t>(&y)) * 0x9e37'79b9'7f4a'7c15;
    Join& known = remembered_joins[mixed >> (64 - kRememberedJoinBits)];
    if (known.a.node_ != &x || known.b.node_ != &y) known = {a, b, join_halves(a, b)};
    return known.result;
  }
  if (x.spans(y.prefix)) {
    const bool high = (y.prefix & x.fork) != 0;
    VectorClock half = join(high ? x.high : x.low, b);
    if (half.node_ == (high ? x.high : x.low).node_) return a;
    return high ? VectorClock(x.prefix, x.fork, x.low, std::move(half))
                : VectorClock(x.prefix, x.fork, std::move(half), x.high);
  }
  const uint64_t fork = std::bit_floor(x.prefix ^ y.prefix);
  return x.prefix < y.prefix ? VectorClock(x.prefix, fork, a, b) : VectorClock(x.prefix, fork, b, a);
}

VectorClock VectorClock::join_halves(const VectorClock& a, const VectorClock& b) {
  VectorClock low = join(a.node_->low, b.node_->low);
  VectorClock high = join(a.node_->high, b.node_->high);
  for (const VectorClock* side : {&a, &b}) {
    if (low.node_ == side->node_->low.node_ && high.node_ == side->node_->high.node_) return *side;
  }
  return {a.node_->prefix, a.node_->fork, std::move(low), std::move(high)};
}

}  // namespace ptxemu
