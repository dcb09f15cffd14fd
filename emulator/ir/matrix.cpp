#include "emulator/ir/matrix.h"

#include <algorithm>

namespace ptxemu::matrix {
namespace {

Element element_of(char matrix, const Fragment& fragment, unsigned row, unsigned column) {
  return {matrix, row, column, fragment.type, fragment.at(row, column)};
}

}  // namespace

unsigned Fragment::bits() const { return ptx::bits_of(type); }

unsigned Fragment::operands() const {
  const auto last = [](const std::vector<Place>& places) {
    return std::ranges::max(places, {}, &Place::operand).operand;
  };
  return last(rows) + last(columns) + 1 - first_operand();
}

// PTX ISA, "mma": six bits lie at the bottom of their byte, and four in its middle.
bool Fragment::is_padded() const { return bits() == 6 || (type == ptx::Type::E2m1 && at(0, 0).bit == 2); }

// PTX ISA, "Sparse matrix storage": of each four units, two are stored. A unit is an element, but half a
// tf32, and a pair of 4-bit integers.
unsigned sparse_row_of_b(ptx::Type type, unsigned term, unsigned index) {
  switch (type) {
    case ptx::Type::Tf32: return term * 2 + index / 2;
    case ptx::Type::E2m1:
    case ptx::Type::U4:
    case ptx::Type::S4: return term / 4 * 8 + index * 2 + term % 2;
    default: return term / 2 * 4 + index;
  }
}

unsigned Product::row_of_b(unsigned row, unsigned term, unsigned index) const {
  if (summation == Summation::Quads) return row / 8 * 4 + term;
  return metadata ? sparse_row_of_b(a.is_padded() ? ptx::Type::U8 : a.type, term, index) : term;
}

std::optional<Element> element_at(const Operation& operation, unsigned result, unsigned lane, unsigned byte) {
  const Fragment& fragment = operation.result();
  const Place wanted{result, lane, byte * 8 / fragment.bits() * fragment.bits()};
  for (unsigned row = 0; row < fragment.rows.size(); ++row) {
    for (unsigned column = 0; column < fragment.columns.size(); ++column) {
      if (fragment.at(row, column) == wanted)
        return element_of(operation.product() != nullptr ? 'D' : 'M', fragment, row, column);
    }
  }
  return std::nullopt;
}

std::vector<Element> origins(const Operation& operation, const Element& result, const ReadSource& read) {
  const Product* product = operation.product();
  if (product == nullptr)
    return {element_of('M', operation.rearrangement()->from, result.row, result.column)};

  std::vector<Element> elements;
  if (!product->use_c || read(*product->use_c, result.place.lane) != 0)
    elements.push_back(element_of('C', product->c, result.row, result.column));
  for (unsigned term = 0; term < product->a.columns.size(); ++term) {
    unsigned index = 0;
    if (product->metadata) {
      const Place place = product->metadata->at(result.row, term);
      index = read(place.operand, place.lane) >> place.bit & 3;
    }
    elements.push_back(element_of('A', product->a, result.row, term));
    elements.push_back(
        element_of('B', product->b, product->row_of_b(result.row, term, index), result.column));
  }
  for (unsigned part = 0; product->a_scales && part < product->a_scales->columns.size(); ++part) {
    elements.push_back(element_of('a', *product->a_scales, result.row, part));
    elements.push_back(element_of('b', *product->b_scales, part, result.column));
  }
  return elements;
}

}  // namespace ptxemu::matrix
