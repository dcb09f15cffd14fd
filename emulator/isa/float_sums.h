// Which atomic sums of floats need no care, and how those are made or put off.
#pragma once

#include <cstring>
#include <numeric>

#include "emulator/isa/direct_access.h"
#include "emulator/isa/updates.h"
#include "emulator/machine/memory/ordered_sums.h"

namespace ptxemu::isa {

// A float sum may be the birth of poison, and by the time that shows, the old value is gone. But no sum of 33
// numbers overflows if all are 64 times smaller than that.
template <class T, VectorIsa kIsa>
bool stays_finite(const Op& op, const Lanes<CellOf<T>>& olds, const Lanes<CellOf<T>>& operands,
                  LaneMask lanes) {
  using C = CellOf<T>;
  const C exponents = C{op.watch & ~Op::kWatchZeros} << (8 * sizeof(C) - 32) & low_bits(8 * sizeof(T));
  const C ones = exponents & ~(exponents << 1);
  const auto is_huge = [&](C value) { return ((value & exponents) + 7 * ones) & (exponents + ones); };
  return !any_lane_has<kIsa>([&](unsigned lane) {
    return (is_huge(olds[lane]) | is_huge(operands[lane])) & spread<C>(lanes, lane);
  });
}

// An f16 has so few exponents that ordinary sums would fail that test.
template <class T>
bool sum_stays_finite(const Op& op, const Lanes<CellOf<T>>& olds, const Lanes<CellOf<T>>& operands,
                      LaneMask lanes) {
  constexpr float kLargest = 65504;
  constexpr float kWorstRounding = 1.02F;  // of 32 sums
  const auto size = [&](uint32_t halves) {
    const auto of = numerics::host::widen_half<numerics::kF16>;
    return std::abs(of(halves)) + (op.info->type == ptx::Type::F16 ? 0 : std::abs(of(halves >> 16)));
  };
  Lanes<float> starts;
  Lanes<float> steps;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    starts[lane] = size(olds[lane] & spread<uint32_t>(lanes, lane));
    steps[lane] = size(operands[lane] & spread<uint32_t>(lanes, lane));
  }
  const float room = kLargest / kWorstRounding - std::reduce(steps.begin(), steps.end());
  return std::ranges::all_of(starts, [&](float start) { return start < room; });
}

template <class T, VectorIsa kIsa>
bool may_skip_care(const Op& op, const Window& window, const Lanes<uint32_t>& offsets,
                   const Lanes<CellOf<T>>& terms, LaneMask lanes) {
  Lanes<CellOf<T>> olds;
  gather<T>(window.host, offsets, olds);
  return stays_finite<T, kIsa>(op, olds, terms, lanes) ||
         (ptx::element_of(op.info->type) == ptx::Type::F16 && sum_stays_finite<T>(op, olds, terms, lanes));
}

// Such terms are lost in the rounding of any sum that could overflow, so they give birth to nothing. Nor are
// they so small that a subnormal beside them would matter.
template <class T, VectorIsa kIsa>
bool are_ordinary(const Lanes<T>& terms, LaneMask lanes) {
  using Float = decltype(numerics::host::value(T{}));
  constexpr T kLeast = std::bit_cast<T>(Float{0x1p-100});
  constexpr T kMost = std::bit_cast<T>(Float{0x1p100});
  return !any_lane_has<kIsa>([&](unsigned lane) {
    const T size = terms[lane] & ~numerics::host::kSignOf<T>;
    const bool is_odd = (size != 0) & (size - kLeast > kMost - kLeast);
    return T{is_odd} & spread<T>(lanes, lane);
  });
}

// Of a global sum, and an ordinary term.
template <class T>
T add_ordinary(updates::Update<T> u) {
  if constexpr (sizeof(T) == 8) {
    return updates::add_f64(u);
  } else {
    const uint32_t sum =
        numerics::host::bits(numerics::host::value(u.old) + numerics::host::value(u.operand));
    const uint32_t size = sum << 1;
    const bool is_odd = size - 1 < (numerics::kF32.min_normal() << 1) - 1 || size > numerics::kF32.infinity()
                                                                                        << 1;
    return __builtin_expect(is_odd, 0) ? updates::add_f32(u) : sum;
  }
}

template <class T>
void add_logged(std::byte* host, std::span<const uint32_t> words) {
  for (size_t at = 0; at < words.size(); at += 1 + sizeof(T) / 4) {
    T term = 0;
    std::memcpy(&term, &words[at + 1], sizeof term);
    write_at<T>(host + words[at], 0, add_ordinary<T>({read_at<T>(host + words[at], 0), term, 0, true}));
  }
}

template <class T>
void log_sums(SumLog& log, std::byte* host, const Lanes<uint32_t>& offsets, const Lanes<T>& terms,
              LaneMask lanes) {
  constexpr uint32_t kWords = 1 + sizeof(T) / 4;
  std::array<uint32_t, kWords * kWarpSize> words;
  uint32_t count = 0;
  const auto add = [&](unsigned lane) {
    words[count++] = offsets[lane];
    for (unsigned bit = 0; bit < 8 * sizeof(T); bit += 32)
      words[count++] = static_cast<uint32_t>(terms[lane] >> bit);
  };
  if (lanes == LaneMask::all()) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) add(lane);
  } else {
    for (const unsigned lane : lanes) add(lane);
  }
  log.words.insert(log.words.end(), words.begin(), words.begin() + count);
  if (log.entries.empty() || log.entries.back().host != host || log.entries.back().add != add_logged<T>)
    log.entries.push_back({add_logged<T>, host, 0});
  log.entries.back().words += count;
}

}  // namespace ptxemu::isa
