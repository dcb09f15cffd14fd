#include "emulator/checks/race/clock.h"

#include <bit>
#include <functional>
#include <vector>

namespace ptxemu::race {

// A leaf, or the agents that share the bits above `fork`, split by that bit.
struct Clock::Node {
  uint64_t prefix;  // a leaf's agent
  uint64_t fork;    // 0 in a leaf
  Time time = 0;
  Clock low;
  Clock high;
  uint32_t owners = 1;
  uint32_t leaves = 1;

  bool spans(uint64_t agent) const { return (agent ^ prefix) / 2 < fork; }
};

namespace {

constexpr uint32_t kLeavesWorthRemembering = 16;
constexpr unsigned kRememberedJoinBits = 13;

struct Join {
  Clock a, b, result;
};
thread_local std::vector<Join> remembered_joins;

}  // namespace

Clock::Clock(uint64_t agent, Time time) : node_(new Node{agent, 0, time}) {}

Clock::Clock(uint64_t prefix, uint64_t fork, Clock low, Clock high)
    : node_(new Node{prefix & ~(2 * fork - 1), fork, 0, std::move(low), std::move(high)}) {
  node_->leaves = node_->low.node_->leaves + node_->high.node_->leaves;
}

Clock::Clock(const Clock& other) : node_(other.node_) {
  if (node_ != nullptr) ++node_->owners;
}

void Clock::release() {
  if (--node_->owners == 0) delete node_;
}

void Clock::forget_joins() { remembered_joins = {}; }

Time Clock::at(uint64_t agent) const {
  const Node* node = node_;
  if (node == nullptr) return 0;
  while (node->spans(agent)) node = ((agent & node->fork) != 0 ? node->high : node->low).node_;
  return node->prefix == agent ? node->time : 0;
}

Clock Clock::join(const Clock& a, const Clock& b) {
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
    Clock half = join(high ? x.high : x.low, b);
    if (half.node_ == (high ? x.high : x.low).node_) return a;
    return high ? Clock(x.prefix, x.fork, x.low, std::move(half))
                : Clock(x.prefix, x.fork, std::move(half), x.high);
  }
  const uint64_t fork = std::bit_floor(x.prefix ^ y.prefix);
  return x.prefix < y.prefix ? Clock(x.prefix, fork, a, b) : Clock(x.prefix, fork, b, a);
}

Clock Clock::join_halves(const Clock& a, const Clock& b) {
  Clock low = join(a.node_->low, b.node_->low);
  Clock high = join(a.node_->high, b.node_->high);
  for (const Clock* side : {&a, &b}) {
    if (low.node_ == side->node_->low.node_ && high.node_ == side->node_->high.node_) return *side;
  }
  return {a.node_->prefix, a.node_->fork, std::move(low), std::move(high)};
}

}  // namespace ptxemu::race
