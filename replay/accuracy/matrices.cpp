// Matrix products, and moves from one layout of a matrix to another.
#include "emulator/ir/matrix.h"
#include "replay/accuracy/blame.h"

namespace ptxemu::accuracy {
namespace {

using matrix::Fragment;
using matrix::Place;

// A fragment's values, and each plane that any element has, by row and column.
struct Dense {
  size_t columns = 0;
  std::vector<double> values;
  std::map<Plane, std::vector<double>> planes;
};

Dense read_dense(const Step& step, const Fragment& fragment) {
  const Precision& precision = *precision_of(fragment.type);
  const unsigned first = fragment.first_operand();
  const unsigned packed = std::max(1U, 4 / precision.bytes);
  std::vector<Operand> registers(fragment.operands() * packed);
  std::vector<std::vector<double*>> targets(registers.size());
  Dense dense{fragment.columns.size(), std::vector<double>(fragment.rows.size() * fragment.columns.size())};
  for (size_t i = 0; i < registers.size(); ++i) {
    step.read(first + i / packed, precision, (i % packed + 1) * precision.bytes - 1, registers[i]);
    for (unsigned index = kError; registers[i].shadow && index < registers[i].shadow->planes(); ++index)
      targets[i].push_back(
          dense.planes.try_emplace(registers[i].shadow->id(index), dense.values.size()).first->second.data());
  }
  for (size_t row = 0, at = 0; row < fragment.rows.size(); ++row) {
    for (const Place& column : fragment.columns) {
      const Place place = fragment.rows[row] + column;
      const size_t i = (place.operand - first) * packed + place.bit / 8 / precision.bytes;
      dense.values[at] = registers[i].value[place.lane];
      for (size_t index = 0; index < targets[i].size(); ++index)
        targets[i][index][at] = registers[i].shadow->row(kError + index)[place.lane];
      ++at;
    }
  }
  return dense;
}

// The row of B for each element of A.
std::vector<uint32_t> rows_of_b(const Step& step, const matrix::Product& product) {
  std::vector<uint32_t> rows;
  for (unsigned row = 0; row < product.a.rows.size(); ++row) {
    for (unsigned term = 0; term < product.a.columns.size(); ++term) {
      const Place place = product.metadata ? product.metadata->at(row, term) : Place{};
      rows.push_back(
          product.row_of_b(row, term, step.event.sources[place.operand][place.lane] >> place.bit & 3));
    }
  }
  return rows;
}

// sums += a * b, in eights of columns, which every shape has.
PTXEMU_VECTORISED void multiply(const std::vector<double>& a, const std::vector<double>& b,
                                std::span<const uint32_t> rows, size_t columns, std::vector<double>& sums) {
  constexpr size_t kRun = 8;
  const size_t terms = a.size() * columns / sums.size();
  for (size_t at = 0; at < sums.size(); at += kRun) {
    std::array<double, kRun> run{};
    for (size_t term = at / columns * terms, end = term + terms; term < end; ++term) {
      const double* factors = &b[rows[term] * columns + at % columns];
      for (size_t i = 0; i < kRun; ++i) run[i] += a[term] * factors[i];
    }
    for (size_t i = 0; i < kRun; ++i) sums[at + i] += run[i];
  }
}

std::vector<double> midpoints(const Dense& dense, double sign) {
  std::vector<double> values = dense.values;
  const auto errors = dense.planes.find(kError);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = sign * finite_part(values[i] + (errors != dense.planes.end() ? errors->second[i] / 2 : 0));
  return values;
}

// A * B, and what it inherits. It keeps no magnifiers.
Dense product_of(const Dense& a, const Dense& b, std::span<const uint32_t> rows, size_t size, double sign) {
  Dense product{b.columns, std::vector<double>(size)};
  multiply(a.values, b.values, rows, b.columns, product.values);
  for (double& value : product.values) value *= sign;
  for (const Dense* side : {&a, &b}) {
    if (side->planes.empty()) continue;
    const std::vector<double> other = midpoints(side == &a ? b : a, sign);
    for (const auto& [plane, values] : side->planes) {
      if (plane != kError && plane < kFirstShare) continue;
      multiply(side == &a ? values : other, side == &a ? other : values, rows, b.columns,
               product.planes.try_emplace(plane, size).first->second);
    }
  }
  return product;
}

// What the sum of each element's terms loses in a double. Only a product of doubles can tell.
std::vector<double> lost_in_doubles(const Dense& a, const Dense& b, std::span<const uint32_t> rows,
                                    const Dense& product) {
  std::vector<double> lost(product.values.size());
  for (size_t at = 0; at < lost.size(); ++at) {
    __float128 sum = -product.values[at];
    for (size_t term = at / b.columns * a.columns, end = term + a.columns; term < end; ++term)
      sum += static_cast<__float128>(a.values[term]) * b.values[rows[term] * b.columns + at % b.columns];
    lost[at] = static_cast<double>(sum);
  }
  return lost;
}

void pick(const Dense& dense, const Lanes<uint32_t>& elements, const Precision& precision, Operand& operand) {
  operand.precision = &precision;
  fill(operand.value, [&](unsigned lane) { return dense.values[elements[lane]]; });
  operand.shadow = dense.planes.empty() ? nullptr : FloatShadow::make(precision);
  for (const auto& [plane, values] : dense.planes)
    fill((*operand.shadow)[plane], [&, data = values.data()](unsigned lane) { return data[elements[lane]]; });
}

// Each element is taken for a sum of two: A * B, and C.
void follow_product(const Step& step, const matrix::Product& product) {
  for (const Fragment* fragment : {&product.a, &product.b, &product.c, &product.d}) {
    if (precision_of(fragment->type) != nullptr && !product.a_scales) continue;
    if (ptx::is_float(product.d.type)) step.lose_track();
    return step.give_nothing();
  }
  const Precision& precision = *precision_of(product.d.type);
  const Dense a = read_dense(step, product.a);
  const Dense b = read_dense(step, product.b);
  const size_t size = product.d.rows.size() * product.d.columns.size();
  const bool uses_c = !product.use_c || step.event.sources[*product.use_c][0] != 0;
  const Dense c = uses_c ? read_dense(step, product.c) : Dense{b.columns, std::vector<double>(size)};
  const std::vector<uint32_t> rows = rows_of_b(step, product);
  const Dense terms = product_of(a, b, rows, size, product.negated ? -1 : 1);
  const std::vector<double> lost =
      precision.bytes == 8 ? lost_in_doubles(a, b, rows, terms) : std::vector<double>();

  const unsigned packed = std::max(1U, 4 / precision.bytes);
  std::vector<Lanes<uint32_t>> elements(step.info.results.size() * packed);
  for (size_t at = 0; at < size; ++at) {
    const Place place = product.d.at(at / b.columns, at % b.columns);
    elements[place.operand * packed + place.bit / 8 / precision.bytes][place.lane] = at;
  }
  for (size_t result = 0; result < step.info.results.size(); ++result) {
    RegisterShadow shadows;
    for (unsigned i = 0; i < packed; ++i) {
      const Lanes<uint32_t>& these = elements[result * packed + i];
      const unsigned top = (i + 1) * precision.bytes - 1;
      std::array<Operand, 2> operands;
      pick(terms, these, *precision_of(product.a.type), operands[0]);
      pick(c, these, precision, operands[1]);
      Row sums;
      decode(precision, step.event.results[result], top, sums);
      Slopes slopes;
      find_slopes({Opcode::Add}, operands, precision, sums, step.lanes, slopes);
      for (const unsigned lane : lost.empty() ? LaneMask{} : step.lanes)
        slopes.own[lane] += finite_part(lost[these[lane]]);
      shadows.set(top, blame(step, step.info, operands, slopes, precision, sums));
    }
    step.give(result, shadows);
  }
}

void rearrange(const Step& step, const matrix::Rearrangement& move) {
  constexpr unsigned kWord = 4;
  struct Route {
    LaneMask lanes;
    Lanes<uint32_t> from;
  };
  const size_t source_bytes = step.info.sources.size() * kWord;
  std::map<size_t, Route> routes;  // by byte of the results, and then of the sources
  for (unsigned row = 0; row < move.to.rows.size(); ++row) {
    for (unsigned column = 0; column < move.to.columns.size(); ++column) {
      const Place from = move.from.at(row, column);
      const Place to = move.to.at(row, column);
      for (unsigned byte = 0; byte < move.to.bits() / 8; ++byte) {
        if (!step.source(from.operand).at(from.bit / 8 + byte)) continue;
        Route& route = routes[(to.operand * kWord + to.bit / 8 + byte) * source_bytes + from.operand * kWord +
                              from.bit / 8 + byte];
        route.lanes |= LaneMask::only(to.lane);
        route.from[to.lane] = from.lane;
      }
    }
  }
  std::vector<ShadowRef> bytes(step.info.results.size() * kWord);
  for (const auto& [key, route] : routes) {
    gather(bytes[key / source_bytes], *step.source(key % source_bytes / kWord).at(key % kWord), route.lanes,
           &route.from);
  }
  for (size_t result = 0; result < step.info.results.size(); ++result) {
    RegisterShadow shadows;
    for (unsigned top = 0; top < kWord; ++top) shadows.set(top, bytes[result * kWord + top]);
    step.give(result, shadows);
  }
}

}  // namespace

void follow_matrix(const Step& step) {
  const matrix::Operation& operation = *step.info.matrix;
  if (operation.product() != nullptr) return follow_product(step, *operation.product());
  step.has_shadows() ? rearrange(step, *operation.rearrangement()) : step.give_nothing();
}

}  // namespace ptxemu::accuracy
