// Matrices of any type and layout in the host's memory, and the way between them.
#pragma once

#include <library_types.h>

#include <complex>
#include <cstddef>
#include <optional>
#include <vector>

#include "emulator/common/tensor.h"

namespace ptxemu::libraries {

using Complex = std::complex<double>;

struct ElementType {
  ptx::Type part = ptx::Type::None;
  uint8_t parts = 1;

  bool operator==(const ElementType&) const = default;
  int64_t bytes() const { return int64_t{parts} * ptx::bits_of(part) / 8; }
  bool is_complex() const { return parts == 2; }
  bool is_double() const { return part == ptx::Type::F64; }
  bool is_fp8() const { return part == ptx::Type::E4m3 || part == ptx::Type::E5m2; }
  bool is_half() const { return part == ptx::Type::F16 || part == ptx::Type::Bf16; }
  bool is_of_blas() const { return is_double() || part == ptx::Type::F32; }
  ElementType real() const { return {part}; }
  ElementType complex() const { return {part, 2}; }
  // The nearest of BLAS's four that holds its sums of products.
  ElementType widened() const {
    return {is_double() || !ptx::is_float(part) ? ptx::Type::F64 : ptx::Type::F32, parts};
  }
};

// BLAS's letters.
constexpr ElementType kS{ptx::Type::F32}, kD{ptx::Type::F64}, kC{ptx::Type::F32, 2}, kZ{ptx::Type::F64, 2};
constexpr ElementType kHalf{ptx::Type::F16}, kBrain{ptx::Type::Bf16};
constexpr ElementType kByte{ptx::Type::U8}, kChar{ptx::Type::S8}, kInt{ptx::Type::S32}, kLong{ptx::Type::S64};

ElementType type_of(cudaDataType type);  // with a `part` of None if we do not know it
inline ElementType type_of(ElementType type) { return type; }

// Calls `visit` with a zero of one of BLAS's four types.
decltype(auto) with_type(ElementType type, auto visit) {
  if (type.is_complex())
    return type.is_double() ? visit(std::complex<double>()) : visit(std::complex<float>());
  return type.is_double() ? visit(double()) : visit(float());
}

struct View {
  std::byte* data = nullptr;
  ElementType type;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t row_step = 1;  // in elements
  int64_t column_step = rows;
  Band band;  // nothing outside it is touched
  bool is_conjugate = false;

  View transposed() const {
    return {data, type, columns, rows, column_step, row_step, {band.above, band.below}, is_conjugate};
  }
  View conjugated(bool really = true) const {
    View other = *this;
    other.is_conjugate ^= really && type.is_complex();
    return other;
  }
  View after(char operation) const {
    return operation == 'N' ? *this : transposed().conjugated(operation == 'C');
  }
  View block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {at(row, column), type, height, width, row_step, column_step, {}, is_conjugate};
  }
  View within(const Band& part) const {
    View other = *this;
    other.band = part;
    return other;
  }

  std::byte* at(int64_t row, int64_t column = 0) const {
    return data + (row * row_step + column * column_step) * type.bytes();
  }
  Complex get(int64_t row = 0, int64_t column = 0) const;
  void set(Complex value, int64_t row = 0, int64_t column = 0) const;
};

template <class T>
View view_of(const T* values, int64_t count, ElementType type) {
  return {reinterpret_cast<std::byte*>(const_cast<T*>(values)), type, count};
}

// Rounds to nearest. fp8 and integers saturate, as the libraries' results do.
void assign(const View& to, const View& from);

// A view as BLAS wants it: of one type, with its columns contiguous. It is a copy only if it must be.
class Packed {
 public:
  enum Start : uint8_t { kLoaded, kAnyValues, kOwnCopy };

  Packed(const View& original, ElementType type, Start start = kLoaded);
  Packed(ElementType type, int64_t rows, int64_t columns = 1);  // of zeros
  Packed(const Packed&) = delete;
  Packed(Packed&&) = default;

  const View& view() const { return view_; }
  void* data() const { return view_.data; }
  int64_t ld() const { return std::max({view_.column_step, view_.rows, int64_t{1}}); }
  void store() const;  // to the original

 private:
  View original_;
  std::vector<std::byte> room_;
  View view_;
};

void round_to_tf32(const Packed& copy);  // of floats

}  // namespace ptxemu::libraries
