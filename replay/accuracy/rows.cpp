#include "replay/accuracy/rows.h"

#include <bit>

#include "emulator/common/float_format.h"
#include "numerics/convert.h"
#include "numerics/host_half.h"

namespace ptxemu::accuracy {
namespace {

Precision describe(ptx::Type type, numerics::Format stored, int significant_bits) {
  return {type,
          static_cast<unsigned>(stored.width() / 8),
          static_cast<unsigned>(stored.fraction_bits),
          std::ldexp(1.0, -significant_bits - 1),
          numerics::to_double(stored, stored.min_normal()),
          numerics::to_double(stored, stored.max_finite())};
}

const std::array<Precision, 256> precisions = [] {
  using enum ptx::Type;
  std::array<Precision, 256> all{};
  const auto add = [&](std::initializer_list<ptx::Type> types) {
    const numerics::Format format = FloatLayout(*types.begin()).format;
    const int bits = *types.begin() == Tf32 ? numerics::kTf32.fraction_bits : format.fraction_bits;
    for (const ptx::Type type : types)
      all[static_cast<size_t>(type)] = describe(*types.begin(), format, bits);
  };
  add({F64});
  add({F32, F32x2});
  add({Tf32});
  add({F16, F16x2});
  add({Bf16, Bf16x2});
  add({E4m3, E4m3x2, E4m3x4});
  add({E5m2, E5m2x2, E5m2x4});
  return all;
}();

std::array<double, 256> values_of(numerics::Format format) {
  std::array<double, 256> values{};
  for (size_t bits = 0; bits < values.size(); ++bits) values[bits] = numerics::to_double(format, bits);
  return values;
}

}  // namespace

const Precision* precision_of(ptx::Type type) {
  const Precision& precision = precisions[static_cast<size_t>(type)];
  return precision.bytes != 0 ? &precision : nullptr;
}

PTXEMU_VECTORISED void decode(const Precision& precision, const Lanes<uint64_t>& bits, unsigned top,
                              Row& values) {
  using numerics::host::widen_half;
  const uint64_t shift = (top + 1 - precision.bytes) * 8;
  const auto word = [&](unsigned lane) { return static_cast<uint32_t>(bits[lane] >> shift); };
  if (precision.bytes == 8) {
    fill(values, [&](unsigned lane) { return std::bit_cast<double>(bits[lane]); });
  } else if (precision.bytes == 4) {
    fill(values, [&](unsigned lane) { return std::bit_cast<float>(word(lane)); });
  } else if (precision.type == ptx::Type::F16) {
    fill(values, [&](unsigned lane) { return widen_half<numerics::kF16>(word(lane)); });
  } else if (precision.type == ptx::Type::Bf16) {
    fill(values, [&](unsigned lane) { return widen_half<numerics::kBf16>(word(lane)); });
  } else {
    static const auto e4m3 = values_of(numerics::kE4m3);
    static const auto e5m2 = values_of(numerics::kE5m2);
    const auto& table = precision.type == ptx::Type::E4m3 ? e4m3 : e5m2;
    fill(values, [&](unsigned lane) { return table[word(lane) & 0xff]; });
  }
}

}  // namespace ptxemu::accuracy
