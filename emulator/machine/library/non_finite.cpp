#include "emulator/machine/library/non_finite.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "emulator/common/float_format.h"

namespace ptxemu {
namespace {

constexpr uint64_t kScannedAtOnce = 1024;

// Of magnitudes. Clang 22 does not emit the constructor of a pair that only a cloned function uses.
struct Extremes {
  uint64_t least;
  uint64_t most;
};

template <class Bits>
[[gnu::always_inline]] inline Extremes extremes_as(const std::byte* data, uint64_t count) {
  using Signed = std::make_signed_t<Bits>;
  const auto* values = reinterpret_cast<const Signed*>(data);
  Signed least = std::numeric_limits<Signed>::max();
  Signed most = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const Signed magnitude = values[i] & std::numeric_limits<Signed>::max();
    least = std::min(least, magnitude);
    most = std::max(most, magnitude);
  }
  return {static_cast<uint64_t>(least), static_cast<uint64_t>(most)};
}

__attribute__((target_clones("avx2", "default"))) Extremes extremes(const std::byte* data, uint64_t count,
                                                                    size_t bytes) {
  switch (bytes) {
    case 1: return extremes_as<uint8_t>(data, count);
    case 2: return extremes_as<uint16_t>(data, count);
    case 4: return extremes_as<uint32_t>(data, count);
    default: return extremes_as<uint64_t>(data, count);
  }
}

template <class Bits>
void find_non_finite(const Tensor& tensor, const std::byte* data, std::vector<NonFiniteRun>& runs) {
  const numerics::Format format = FloatLayout(tensor.type).format;
  const uint64_t most_finite = format.max_finite();
  const uint64_t least_nan = format.is_nan(most_finite + 1) ? most_finite + 1 : most_finite + 2;
  const auto class_of = [=](uint64_t magnitude) {
    return (magnitude > most_finite ? 1 : 0) + (magnitude >= least_nan ? 1 : 0);
  };
  const auto add = [&](uint64_t rank, uint64_t count, int kind) {
    if (kind == 0) return;
    if (runs.empty() || runs.back().rank + runs.back().count != rank || runs.back().is_nan != (kind == 2))
      runs.push_back({rank, 0, kind == 2});
    runs.back().count += count;
  };
  const uint64_t mask = format.sign_bit() - 1;
  const uint64_t parts = tensor.parts;
  tensor.each_run([&](uint64_t rank, uint64_t at, uint64_t all) {
    for (uint64_t first = 0; first < all; first += kScannedAtOnce) {
      const uint64_t count = std::min(all - first, kScannedAtOnce);
      const std::byte* start =
          data + static_cast<int64_t>(at - tensor.address) + first * parts * sizeof(Bits);
      const auto [least, most] = extremes(start, count * parts, sizeof(Bits));
      if (class_of(least) == class_of(most)) {
        add(rank + first, count, class_of(most));
        continue;
      }
      const auto class_at = [&, values = reinterpret_cast<const Bits*>(start)](uint64_t i) {
        return class_of(std::max(values[i * parts] & mask, values[i * parts + parts - 1] & mask));
      };
      for (uint64_t i = 0, end = 0; i < count; i = end) {
        const int kind = class_at(i);
        while (end < count && class_at(end) == kind) ++end;
        add(rank + first + i, end - i, kind);
      }
    }
  });
}

}  // namespace

std::vector<NonFiniteRun> non_finite_in(const Tensor& tensor, const std::byte* data) {
  std::vector<NonFiniteRun> runs;
  switch (ptx::bits_of(tensor.type)) {
    case 8: find_non_finite<uint8_t>(tensor, data, runs); break;
    case 16: find_non_finite<uint16_t>(tensor, data, runs); break;
    case 32: find_non_finite<uint32_t>(tensor, data, runs); break;
    default: find_non_finite<uint64_t>(tensor, data, runs);
  }
  return runs;
}

uint64_t find_nan(std::span<const std::byte> bytes, uint64_t from, ptx::Type type) {
  const numerics::Format format = FloatLayout(type).format;
  const uint64_t size = format.width() / 8;
  const auto is_nan = [&](uint64_t at) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], size);
    return format.is_nan(bits);
  };
  for (uint64_t at = align_up(from, size); at + size <= bytes.size();) {
    if (is_nan(at)) return at;
    const uint64_t count = std::min((bytes.size() - at) / size, kScannedAtOnce);
    const uint64_t end = at + count * size;
    if (!format.is_nan(extremes(&bytes[at], count, size).most)) at = end;
    for (; at < end; at += size) {
      if (is_nan(at)) return at;
    }
  }
  return bytes.size();
}

}  // namespace ptxemu
