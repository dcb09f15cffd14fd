#include "runtime/core/order/byte_set.h"

#include <bit>

namespace ptxemu::runtime {
namespace {

void add_bits(auto& bits, const auto& others) {
  for (size_t i = 0; i < bits.size(); ++i) bits[i] |= others[i];
}

void remove_bits(auto& bits, const auto& others) {
  for (size_t i = 0; i < bits.size(); ++i) bits[i] &= ~others[i];
}

// For these two, a bit stands for `unit` bytes.
std::optional<uint64_t> first_in_both(const auto& bits, const auto& others, uint64_t unit) {
  for (size_t i = 0; i < bits.size(); ++i) {
    if (const uint64_t shared = bits[i] & others[i]; shared != 0)
      return (i * 64 + std::countr_zero(shared)) * unit;
  }
  return std::nullopt;
}

void visit_runs(const auto& bits, uint64_t unit, const auto& visit) {
  for (size_t i = 0; i < bits.size(); ++i) {
    for (uint64_t rest = bits[i]; rest != 0;) {
      const unsigned first = std::countr_zero(rest);
      const unsigned count = std::countr_one(rest >> first);
      visit((i * 64 + first) * unit, count * unit);
      rest &= ~low_bits(first + count);
    }
  }
}

}  // namespace

ByteSet::ByteBits ByteSet::byte_bits() const {
  if (bytes_) return *bytes_;
  ByteBits bits{};
  visit_runs(words_, kWordBytes, [&](uint64_t first, uint64_t count) { set(bits, first, count); });
  return bits;
}

ByteSet::ByteBits& ByteSet::refine() {
  if (!bytes_) bytes_ = std::make_unique<ByteBits>(byte_bits());
  return *bytes_;
}

void ByteSet::add(const ByteSet& other) {
  bytes_ || other.bytes_ ? add_bits(refine(), other.byte_bits()) : add_bits(words_, other.words_);
}

bool ByteSet::remove(const ByteSet& other) {
  bytes_ || other.bytes_ ? remove_bits(refine(), other.byte_bits()) : remove_bits(words_, other.words_);
  return !empty();
}

bool ByteSet::empty() const { return bytes_ ? *bytes_ == ByteBits{} : words_ == WordBits{}; }

std::optional<uint64_t> ByteSet::first_shared_with(const ByteSet& other) const {
  return bytes_ || other.bytes_ ? first_in_both(byte_bits(), other.byte_bits(), 1)
                                : first_in_both(words_, other.words_, kWordBytes);
}

void ByteSet::for_each_run(const Visit& visit) const {
  bytes_ ? visit_runs(*bytes_, 1, visit) : visit_runs(words_, kWordBytes, visit);
}

}  // namespace ptxemu::runtime
