// What compilers cannot be led to make of a plain loop over the lanes. Each instruction set gives the same
// bits, and the baseline's code says which.
#pragma once

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#include "emulator/common/lanes.h"

#define PTXEMU_AVX2 "avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt"
#define PTXEMU_AVX512 PTXEMU_AVX2 ",avx512f,avx512vl,avx512bw,avx512dq,avx512cd"

namespace ptxemu {

enum class VectorIsa : uint8_t { Baseline, Avx2, Avx512 };
VectorIsa best_vector_isa();

template <VectorIsa>
struct Vectors {
  // The lanes that are all ones. The others must be zero.
  template <class C>
  static LaneMask mask_of(const Lanes<C>& truths) {
    C mask = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) mask |= truths[lane] & kLaneBit<C>[lane];
    return {static_cast<uint32_t>(mask)};
  }

  // Whether any bit is set. There are 32 bytes, or a multiple of 64.
  template <class C, size_t kCount>
  static bool any(const std::array<C, kCount>& values) {
    C all = 0;
    for (const C value : values) all |= value;
    return all != 0;
  }

  static void permute(const Lanes<uint32_t>& values, const Lanes<uint32_t>& from, Lanes<uint32_t>& result) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) result[lane] = values[from[lane]];
  }
};

template <>
struct Vectors<VectorIsa::Avx2> {
  [[gnu::target(PTXEMU_AVX2)]] static LaneMask mask_of(const Lanes<uint32_t>& truths) {
    LaneMask mask;
    for (unsigned i = 0; i < 4; ++i)
      mask.bits |= uint32_t(_mm256_movemask_ps(_mm256_castsi256_ps(part(truths, i)))) << 8 * i;
    return mask;
  }

  [[gnu::target(PTXEMU_AVX2)]] static LaneMask mask_of(const Lanes<uint64_t>& truths) {
    LaneMask mask;
    for (unsigned i = 0; i < 8; ++i)
      mask.bits |= uint32_t(_mm256_movemask_pd(_mm256_castsi256_pd(part(truths, i)))) << 4 * i;
    return mask;
  }

  template <class C, size_t kCount>
  [[gnu::target(PTXEMU_AVX2)]] static bool any(const std::array<C, kCount>& values) {
    __m256i all = part(values, 0);
    for (unsigned i = 1; i < sizeof values / sizeof all; ++i) all |= part(values, i);
    return _mm256_testz_si256(all, all) == 0;
  }

  [[gnu::target(PTXEMU_AVX2)]] static void permute(const Lanes<uint32_t>& values, const Lanes<uint32_t>& from,
                                                   Lanes<uint32_t>& result) {
    for (unsigned i = 0; i < 4; ++i) {
      const __m256i lanes = part(from, i);
      const __m256 odd_part = _mm256_castsi256_ps(_mm256_slli_epi32(lanes, 28));
      const __m256 upper_half = _mm256_castsi256_ps(_mm256_slli_epi32(lanes, 27));
      const __m256 lower = _mm256_blendv_ps(pick(values, 0, lanes), pick(values, 1, lanes), odd_part);
      const __m256 upper = _mm256_blendv_ps(pick(values, 2, lanes), pick(values, 3, lanes), odd_part);
      _mm256_store_si256(reinterpret_cast<__m256i*>(result.data()) + i,
                         _mm256_castps_si256(_mm256_blendv_ps(lower, upper, upper_half)));
    }
  }

 private:
  template <class Array>
  [[gnu::target(PTXEMU_AVX2)]] static __m256i part(const Array& values, unsigned index) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(values.data()) + index);
  }

  [[gnu::target(PTXEMU_AVX2)]] static __m256 pick(const Lanes<uint32_t>& values, unsigned index,
                                                  __m256i lanes) {
    return _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(part(values, index), lanes));
  }
};

template <>
struct Vectors<VectorIsa::Avx512> {
  [[gnu::target(PTXEMU_AVX512)]] static LaneMask mask_of(const Lanes<uint32_t>& truths) {
    return {_mm512_movepi32_mask(part(truths, 0)) | uint32_t{_mm512_movepi32_mask(part(truths, 1))} << 16};
  }

  [[gnu::target(PTXEMU_AVX512)]] static LaneMask mask_of(const Lanes<uint64_t>& truths) {
    LaneMask mask;
    for (unsigned i = 0; i < 4; ++i) mask.bits |= uint32_t{_mm512_movepi64_mask(part(truths, i))} << 8 * i;
    return mask;
  }

  template <class C, size_t kCount>
  [[gnu::target(PTXEMU_AVX512)]] static bool any(const std::array<C, kCount>& values) {
    if constexpr (sizeof values < sizeof(__m512i)) {
      return Vectors<VectorIsa::Avx2>::any(values);
    } else {
      __m512i all = part(values, 0);
      for (unsigned i = 1; i < sizeof values / sizeof all; ++i) all |= part(values, i);
      return _mm512_test_epi32_mask(all, all) != 0;
    }
  }

  [[gnu::target(PTXEMU_AVX512)]] static void permute(const Lanes<uint32_t>& values,
                                                     const Lanes<uint32_t>& from, Lanes<uint32_t>& result) {
    for (unsigned i = 0; i < 2; ++i)
      _mm512_store_si512(&result[16 * i],
                         _mm512_permutex2var_epi32(part(values, 0), part(from, i), part(values, 1)));
  }

 private:
  template <class Array>
  [[gnu::target(PTXEMU_AVX512)]] static __m512i part(const Array& values, unsigned index) {
    return _mm512_loadu_si512(reinterpret_cast<const __m512i*>(values.data()) + index);
  }
};

// A `T` from each offset. The host's own gather instructions are slower.
template <class T, class C>
void gather(const std::byte* base, const Lanes<uint32_t>& offsets, Lanes<C>& result) {
  using Aliasing [[gnu::may_alias]] = T;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): as ld.s8 does
    result[lane] = static_cast<C>(*reinterpret_cast<const Aliasing*>(base + offsets[lane]));
}

// The lanes for which `test` holds. `C` is as wide as what it compares.
template <VectorIsa kIsa, class C, class Test>
LaneMask lanes_where(Test test) {
  Lanes<C> truths;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) truths[lane] = test(lane) ? ~C{0} : 0;
  return Vectors<kIsa>::mask_of(truths);
}

// Whether `bits` is other than zero for some lane.
template <VectorIsa kIsa, class Bits>
bool any_lane_has(Bits bits) {
  Lanes<decltype(bits(0U))> all;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) all[lane] = bits(lane);
  return Vectors<kIsa>::any(all);
}

}  // namespace ptxemu
