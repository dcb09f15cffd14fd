#include "runtime/core/order/byte_set.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

void set_run(ByteMap::Page& bits, uint64_t first, uint64_t end) {
  for (; first < end; first = (first | 63) + 1) bits[first / 64] |= low_bits(end - first) << first % 64;
}

}  // namespace

ByteMap::Page ByteSet::bits() const {
  if (bits_) return *bits_;
  ByteMap::Page run{};
  set_run(run, first_, end_);
  return run;
}

void ByteSet::assign(const ByteMap::Page& bits) {
  size_t first = 0;
  size_t last = bits.size() - 1;
  while (first <= last && bits[first] == 0) ++first;
  if (first > last) return void(*this = {});
  while (bits[last] == 0) --last;
  first_ = 64 * first + std::countr_zero(bits[first]);
  end_ = 64 * (last + 1) - std::countl_zero(bits[last]);
  uint64_t inner = UINT64_MAX;
  for (size_t i = first + 1; i < last; ++i) inner &= bits[i];
  const auto is_run = [&](size_t i) {
    const uint64_t start = std::max<uint64_t>(first_, 64 * i);
    return bits[i] == low_bits(end_ - start) << start % 64;
  };
  bits_ =
      inner == UINT64_MAX && is_run(first) && is_run(last) ? nullptr : std::make_unique<ByteMap::Page>(bits);
}

void ByteSet::add(uint64_t first, uint64_t count) {
  if (count == 0) return;
  if (empty()) first_ = end_ = first;
  if (!bits_ && (first > end_ || first + count < first_)) bits_ = std::make_unique<ByteMap::Page>(bits());
  if (bits_) set_run(*bits_, first, first + count);
  first_ = std::min<uint32_t>(first_, first);
  end_ = std::max<uint32_t>(end_, first + count);
}

void ByteSet::add(const ByteMap::Page& more) {
  if (empty()) return assign(more);
  ByteMap::Page all = bits();
  for (size_t i = 0; i < all.size(); ++i) all[i] |= more[i];
  assign(all);
}

bool ByteSet::remove(const ByteSet& other) {
  if (first_ >= other.end_ || other.first_ >= end_) return !empty();
  if (!other.bits_ && other.first_ <= first_ && end_ <= other.end_) {
    *this = {};
    return false;
  }
  ByteMap::Page rest = bits();
  const ByteMap::Page gone = other.bits();
  for (size_t i = 0; i < rest.size(); ++i) rest[i] &= ~gone[i];
  assign(rest);
  return !empty();
}

std::optional<uint64_t> ByteSet::first_in_both(const ByteSet& other) const {
  const ByteMap::Page mine = bits();
  const ByteMap::Page theirs = other.bits();
  for (size_t i = 0; i < mine.size(); ++i) {
    if (const uint64_t shared = mine[i] & theirs[i]) return 64 * i + std::countr_zero(shared);
  }
  return std::nullopt;
}

void ByteSet::for_each_run(const Visit& visit) const {
  if (!bits_ && !empty()) visit(first_, end_ - first_);
  for (size_t i = 0; bits_ && i < bits_->size(); ++i) {
    for (uint64_t rest = (*bits_)[i]; rest != 0;) {
      const unsigned first = std::countr_zero(rest);
      const unsigned count = std::countr_one(rest >> first);
      visit(i * 64 + first, count);
      rest &= ~low_bits(first + count);
    }
  }
}

}  // namespace ptxemu::runtime
