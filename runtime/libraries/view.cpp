#include "runtime/libraries/view.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "numerics/convert.h"
#include "numerics/host_half.h"

namespace ptxemu::libraries {
namespace {

using numerics::Format;
using ptx::Type;

template <Format kFormat>
struct Half {
  uint16_t bits;

  Half(float value) : bits(numerics::host::narrow_to_half<kFormat>(value)) {}
  operator float() const { return numerics::host::widen_half<kFormat>(bits); }
};

template <Format kFormat>
struct Fp8 {
  uint8_t bits;

  Fp8(float value) {
    const auto most = static_cast<float>(numerics::to_double(kFormat, kFormat.max_finite()));
    bits =
        numerics::convert(kFormat, numerics::kF32, std::bit_cast<uint32_t>(std::clamp(value, -most, most)));
  }
  operator float() const { return kValues[bits]; }

  static inline const std::array<float, 256> kValues = [] {
    std::array<float, 256> values{};
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(numerics::to_double(kFormat, i));
    return values;
  }();
};

void with_part(Type part, auto visit) {
  const auto as = [&]<class T>() { visit(static_cast<T*>(nullptr)); };
  switch (part) {
    case Type::F32: return as.template operator()<float>();
    case Type::F64: return as.template operator()<double>();
    case Type::F16: return as.template operator()<Half<numerics::kF16>>();
    case Type::Bf16: return as.template operator()<Half<numerics::kBf16>>();
    case Type::E4m3: return as.template operator()<Fp8<numerics::kE4m3>>();
    case Type::E5m2: return as.template operator()<Fp8<numerics::kE5m2>>();
    case Type::S8: return as.template operator()<int8_t>();
    case Type::U8: return as.template operator()<uint8_t>();
    case Type::S32: return as.template operator()<int32_t>();
    default: return as.template operator()<int64_t>();
  }
}

template <class To, class From>
To cast(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return value > static_cast<From>(Limits::min()) ? static_cast<To>(std::nearbyint(value))
           : std::isnan(value)                      ? 0
                                                    : Limits::min();
  } else {
    return static_cast<To>(value);
  }
}

// Every real or every imaginary part of a column.
struct Line {
  std::byte* data;
  Type part;
  int64_t step;
};

template <class To, class From>
void convert(To* to, int64_t to_step, const From* from, int64_t from_step, int64_t count) {
  if (to_step == 1 && from_step == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = cast<To>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = cast<To>(from[i * from_step]);
  }
}

template <class Wide>
void convert_through(const Line& to, const Line& from, int64_t count, bool negates) {
  std::array<Wide, 256> wide;
  for (int64_t done = 0; done < count; done += wide.size()) {
    const int64_t some = std::min<int64_t>(wide.size(), count - done);
    with_part(from.part, [&]<class T>(T*) {
      convert(wide.data(), 1, reinterpret_cast<T*>(from.data) + done * from.step, from.step, some);
    });
    for (int64_t i = 0; negates && i < some; ++i) wide[i] = -wide[i];
    with_part(to.part, [&]<class T>(T*) {
      convert(reinterpret_cast<T*>(to.data) + done * to.step, to.step, wide.data(), 1, some);
    });
  }
}

void assign_column(const View& to, const View& from, int64_t row, int64_t column, int64_t count) {
  std::byte* target = to.at(row, column);
  std::byte* source = from.at(row, column);
  const bool conjugates = to.is_conjugate != from.is_conjugate;
  if (to.type == from.type && !conjugates && (count == 1 || (to.row_step == 1 && from.row_step == 1))) {
    std::memmove(target, source, count * to.type.bytes());
    return;
  }
  const auto fits_float = [](const View& view) {
    return ptx::is_float(view.type.part) && !view.type.is_double();
  };
  const auto through = fits_float(to) && fits_float(from) ? convert_through<float> : convert_through<double>;
  double zero = 0;
  for (int part = 0; part < to.type.parts; ++part) {
    const auto line_of = [&](const View& view, std::byte* first) {
      return Line{first + part * view.type.real().bytes(), view.type.part, view.row_step * view.type.parts};
    };
    through(line_of(to, target),
            part < from.type.parts ? line_of(from, source)
                                   : Line{reinterpret_cast<std::byte*>(&zero), Type::F64, 0},
            count, part == 1 && conjugates);
  }
}

}  // namespace

ElementType type_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_32F: return kS;
    case CUDA_R_64F: return kD;
    case CUDA_C_32F: return kC;
    case CUDA_C_64F: return kZ;
    case CUDA_R_16F: return kHalf;
    case CUDA_C_16F: return kHalf.complex();
    case CUDA_R_16BF: return kBrain;
    case CUDA_C_16BF: return kBrain.complex();
    case CUDA_R_8F_E4M3: return {Type::E4m3};
    case CUDA_R_8F_E5M2: return {Type::E5m2};
    case CUDA_R_8I: return kChar;
    case CUDA_C_8I: return kChar.complex();
    case CUDA_R_8U: return kByte;
    case CUDA_R_32I: return kInt;
    case CUDA_R_64I: return kLong;
    default: return {};
  }
}

Complex View::get(int64_t row, int64_t column) const {
  Complex value;
  assign(view_of(&value, 1, kZ), block(row, column, 1, 1));
  return value;
}

void View::set(Complex value, int64_t row, int64_t column) const {
  assign(block(row, column, 1, 1), view_of(&value, 1, kZ));
}

void assign(const View& to, const View& from) {
  if (to.columns > 1 && (to.rows == 1 || (to.row_step != 1 && to.column_step == 1 && from.column_step == 1)))
    return assign(to.transposed(), from.transposed());
  const int64_t above = std::min(to.band.above, from.band.above);
  const int64_t below = std::min(to.band.below, from.band.below);
  for (int64_t column = 0; column < to.columns; ++column) {
    const int64_t first = std::max<int64_t>(column - above, 0);
    const int64_t end = std::min(column + below + 1, to.rows);
    if (first < end) assign_column(to, from, first, column, end - first);
  }
}

Packed::Packed(ElementType type, int64_t rows, int64_t columns)
    : room_(std::max<int64_t>(rows * columns, 1) * type.bytes()), view_{room_.data(), type, rows, columns} {}

Packed::Packed(const View& original, ElementType type, Start start) : original_(original), view_(original) {
  if (original.columns <= 1) view_.column_step = view_.rows;
  if (original.rows <= 1) view_.row_step = 1;
  if (start != kOwnCopy && original.type == type && !original.is_conjugate && view_.row_step == 1 &&
      view_.column_step >= view_.rows)
    return;
  room_.resize(std::max<int64_t>(original.rows * original.columns, 1) * type.bytes());
  view_ = {room_.data(), type, original.rows, original.columns};
  if (start != kAnyValues) assign(view_, original);
}

void Packed::store() const {
  if (view_.data != original_.data) assign(original_, view_);
}

// An H100's cuBLAS rounds to nearest even.
void round_to_tf32(const Packed& copy) {
  const View& view = copy.view();
  for (uint32_t& bits :
       std::span(static_cast<uint32_t*>(copy.data()), view.rows * view.columns * view.type.parts))
    bits = numerics::kF32.is_nan(bits) ? bits : (bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
}

}  // namespace ptxemu::libraries
