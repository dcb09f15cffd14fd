#include "emulator/machine/exec/schedule.h"

#include <algorithm>
#include <bit>

namespace ptxemu {
namespace {

constexpr uint64_t kLargestGroup = 1024;
// A deadlock is known by its repeating itself, so in the end a CTA settles into the usual order.
constexpr uint32_t kMostTurns = 1 << 16;
constexpr uint64_t kGolden = 0x9e37'79b9'7f4a'7c15;

// SplitMix64's finaliser. The standard library's distributions differ from one maker to the next.
uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58'476d'1ce4'e5b9;
  x = (x ^ x >> 27) * 0x94d0'49bb'1331'11eb;
  return x ^ x >> 31;
}

// A permutation of the numbers below `count`: one of the next power of two, repeated until it lands inside.
uint64_t permute(uint64_t key, uint64_t index, uint64_t count) {
  const uint64_t mask = std::bit_ceil(count) - 1;
  const unsigned shift = (std::bit_width(mask) + 1) / 2 + (mask == 0 ? 1 : 0);
  do {
    for (uint64_t round = 1; round <= 3; ++round) {
      const uint64_t bits = mix(key + round * kGolden);
      index = (index * (bits | 1) + (bits >> 32)) & mask;
      index ^= index >> shift;
    }
  } while (index >= count);
  return index;
}

}  // namespace

Schedule::Schedule(uint64_t seed, uint64_t cta) : shuffled_(seed != 0) {
  if (!shuffled_) return;
  state_ = mix(mix(seed) + cta);
  // Fewer than one yield for each CTA, or the waiting ones would pile up.
  if (!one_in(4)) rounds_to_yield_ = 1 + pick(1U << pick(6));
}

uint64_t Schedule::next() { return mix(state_ += kGolden); }

uint32_t Schedule::pick(uint32_t count) { return (next() >> 32) * count >> 32; }

uint32_t Schedule::pick_bit(uint32_t bits) {
  for (uint32_t skipped = pick(std::popcount(bits)); skipped != 0; --skipped) bits &= bits - 1;
  return std::countr_zero(bits);
}

// Short turns come between a load and its store, and long ones let a warp run far ahead. The longest
// grow with the CTA's age, so that a long kernel is not slowed much.
uint32_t Schedule::quantum() {
  if (turns_ == kMostTurns) shuffled_ = false;
  const uint32_t scales = std::min<uint32_t>(6 + std::bit_width(++turns_ / 64), 12);
  return 1 + pick(2U << pick(scales));
}

uint64_t starting_order(uint64_t seed, uint64_t turn, uint64_t count, uint64_t room) {
  if (seed == 0) return turn;
  const uint64_t group = std::clamp<uint64_t>(room, 1, kLargestGroup);
  const uint64_t first = turn - turn % group;
  return first + permute(mix(seed) + first, turn - first, std::min(group, count - first));
}

}  // namespace ptxemu
