#include "emulator/common/tensor.h"

#include <fmt/core.h>

namespace ptxemu {

uint64_t Tensor::ranks() const {
  uint64_t count = 1;
  for (const Axis& axis : axes) {
    if (__builtin_mul_overflow(count, axis.count, &count)) count = UINT64_MAX;
  }
  return count;
}

uint64_t Tensor::bytes() const {
  uint64_t elements = 0;
  each_run([&](uint64_t, uint64_t, uint64_t count) { elements += count; });
  return elements * element_bytes();
}

Tensor::Span Tensor::span() const {
  constexpr __int128_t kTooLong = __int128_t{1} << 62;
  if (ranks() == 0) return {address, 0};
  const auto size = static_cast<int64_t>(element_bytes());
  __int128_t low = 0;
  __int128_t high = size;
  for (const Axis& axis : axes) {
    const __int128_t reach = std::clamp(__int128_t{axis.count - 1} * axis.stride, -kTooLong, kTooLong) * size;
    (reach < 0 ? low : high) += reach;
  }
  if (high - low >= kTooLong) return {address, static_cast<uint64_t>(kTooLong)};
  if (band || std::ranges::any_of(axes, [](const Axis& axis) { return axis.chosen.has_value(); })) {
    std::swap(low, high);
    each_run([&](uint64_t, uint64_t at, uint64_t count) {
      const __int128_t offset = static_cast<int64_t>(at - address);
      low = std::min(low, offset);
      high = std::max(high, offset + __int128_t{count} * size);
    });
    if (low >= high) return {address, 0};
  }
  return {address + static_cast<uint64_t>(low), static_cast<uint64_t>(high - low)};
}

bool Tensor::reaches(uint64_t start, uint64_t bytes) const {
  const Span whole = span();
  bool does = false;
  if (on_host || whole.start >= start + bytes || start >= whole.start + whole.bytes) return does;
  each_run([&](uint64_t, uint64_t at, uint64_t count) {
    does |= at < start + bytes && start < at + count * element_bytes();
  });
  return does;
}

uint64_t Tensor::address_of(uint64_t rank) const {
  uint64_t offset = 0;
  for (const Axis& axis : axes) {
    offset += rank % axis.count * axis.stride;
    rank /= axis.count;
  }
  return address + offset * element_bytes();
}

std::string Tensor::element_name(uint64_t rank) const {
  if (as_in_script) return as_in_script->element_text(name, address_of(rank));
  std::string terms;
  for (const Axis& axis : axes) {
    terms += fmt::format("{}{}", terms.empty() ? "" : " + ", rank % axis.count);
    if (axis.stride != 1) terms += fmt::format(" * {}", axis.stride);
    rank /= axis.count;
  }
  return terms.empty() ? name : fmt::format("{}[{}]", name, terms);
}

const NonFiniteRun* Tensor::non_finite_at(uint64_t rank) const {
  const auto after = std::ranges::upper_bound(non_finite, rank, {}, &NonFiniteRun::rank);
  return after != non_finite.begin() && rank - after[-1].rank < after[-1].count ? &after[-1] : nullptr;
}

SharedLabels::SharedLabels(const Tensor& from, const Tensor& to) {
  if (!from.axes.empty()) input.row_ = from.axes[0].count;
  if (!to.axes.empty()) output.row_ = to.axes[0].count;
  uint64_t in_input = 1;
  for (const Axis& mine : from.axes) {
    uint64_t in_output = 1;
    for (const Axis& theirs : to.axes) {
      if (mine.label == theirs.label && mine.count == theirs.count) {
        input.digits_.push_back({in_input, mine.count, keys});
        output.digits_.push_back({in_output, mine.count, keys});
        if (&mine == from.axes.data()) input.step_ += keys;
        if (&theirs == to.axes.data()) output.step_ += keys;
        keys *= mine.count;
        break;
      }
      in_output *= theirs.count;
    }
    in_input *= mine.count;
  }
}

uint64_t SharedLabels::Keys::of(uint64_t rank) const {
  uint64_t key = 0;
  for (const auto& [divisor, count, weight] : digits_) key += rank / divisor % count * weight;
  return key;
}

}  // namespace ptxemu
