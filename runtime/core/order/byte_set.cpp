#include "runtime/core/order/byte_set.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

void set_run(ByteMap::Page& bits, uint64_t first, uint64_t end) {
  for (; first < end; first = (first | 63) + 1) bits[first / 64] |= low_bits(end - first) << first % 64;
}

uint64_t words_of_run(uint64_t first, uint64_t end) {
  return low_bits((end + 63) / 64) & ~low_bits(first / 64);
}

}  // namespace

uint64_t ByteSet::word(unsigned index) const {
  if (bits_) return (*bits_)[index];
  const uint64_t start = std::max(first_, 64 * index);
  return low_bits(end_ - start) << start % 64;
}

void ByteSet::need_bits() {
  if (bits_) return;
  bits_ = std::make_unique<ByteMap::Page>();
  set_run(*bits_, first_, end_);
}

bool ByteSet::take_as_run(const ByteMap::Page& bits) {
  const unsigned first = std::countr_zero(words_);
  const unsigned last = std::bit_width(words_) - 1;
  first_ = 64 * first + std::countr_zero(bits[first]);
  end_ = 64 * last + std::bit_width(bits[last]);
  if (words_ != words_of_run(first_, end_)) return false;
  uint64_t inner = UINT64_MAX;
  for (size_t i = first + 1; i < last; ++i) inner &= bits[i];
  return inner == UINT64_MAX && bits[first] == word(first) && bits[last] == word(last);
}

void ByteSet::add(uint64_t first, uint64_t count) {
  if (count == 0) return;
  if (empty()) first_ = end_ = first;
  if (first > end_ || first + count < first_) need_bits();
  if (bits_) set_run(*bits_, first, first + count);
  first_ = std::min<uint32_t>(first_, first);
  end_ = std::max<uint32_t>(end_, first + count);
  words_ |= words_of_run(first, first + count);
}

void ByteSet::add(const ByteMap::Page& more) {
  const bool was_empty = empty();
  for (size_t i = 0; i < more.size(); ++i) words_ |= uint64_t{more[i] != 0} << i;
  if (was_empty) {
    if (!empty() && !take_as_run(more)) bits_ = std::make_unique<ByteMap::Page>(more);
    return;
  }
  need_bits();
  for (size_t i = 0; i < more.size(); ++i) (*bits_)[i] |= more[i];
}

bool ByteSet::remove(const ByteSet& other) {
  if (!bits_ && !other.bits_ && first_ < other.end_ && other.first_ < end_ &&
      (other.first_ <= first_ || end_ <= other.end_)) {
    const auto [first, end] =
        other.first_ <= first_ ? std::pair(other.end_, end_) : std::pair(first_, other.first_);
    *this = {};
    if (first < end) add(first, end - first);
    return !empty();
  }
  for (uint64_t rest = words_ & other.words_; rest != 0; rest &= rest - 1) {
    const unsigned index = std::countr_zero(rest);
    if ((word(index) & other.word(index)) == 0) continue;
    need_bits();
    if (((*bits_)[index] &= ~other.word(index)) == 0) words_ &= ~(uint64_t{1} << index);
  }
  if (empty()) *this = {};
  return !empty();
}

std::optional<uint64_t> ByteSet::first_shared_with(const ByteSet& other) const {
  for (uint64_t rest = words_ & other.words_; rest != 0; rest &= rest - 1) {
    const unsigned index = std::countr_zero(rest);
    if (const uint64_t shared = word(index) & other.word(index)) return 64 * index + std::countr_zero(shared);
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
