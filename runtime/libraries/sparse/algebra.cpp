#include "runtime/libraries/sparse/algebra.h"

#include <Eigen/SparseCore>
#include <numeric>

#include "runtime/libraries/eigen.h"
#include "runtime/libraries/product.h"

namespace ptxemu::libraries {
namespace {

template <class T>
using ByRows = Eigen::SparseMatrix<T, Eigen::RowMajor, int64_t>;
template <class T>
using Triplets = std::vector<Eigen::Triplet<T, int64_t>>;

// Complex arithmetic would make a NaN of a real infinity.
decltype(auto) with_wide_type(ElementType type, auto visit) {
  return type.is_complex() ? visit(Complex()) : visit(double());
}

template <class T>
ByRows<T> from_triplets(int64_t rows, int64_t columns, const Triplets<T>& entries) {
  ByRows<T> matrix(rows, columns);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

template <class T>
Triplets<T> triplets_of(const SparseView& a) {
  std::vector<T> values(a.values.rows);
  if (a.values.data != nullptr)
    assign(view_of(values.data(), a.values.rows, std::is_same_v<T, double> ? kD : kZ), a.values);
  Triplets<T> entries;
  a.pattern.each(
      [&](int64_t row, int64_t column, int64_t place) { entries.emplace_back(row, column, values[place]); });
  return entries;
}

template <class T>
ByRows<T> sorted(const SparseView& a) {
  return from_triplets(a.pattern.rows(), a.pattern.columns(), triplets_of<T>(a));
}

template <class T>
SparseResult result_of(ByRows<T> matrix) {
  matrix.makeCompressed();
  const int64_t count = matrix.nonZeros();
  return {{.width = matrix.cols(),
           .starts = {matrix.outerIndexPtr(), matrix.outerIndexPtr() + matrix.rows() + 1},
           .indices = {matrix.innerIndexPtr(), matrix.innerIndexPtr() + count}},
          {matrix.valuePtr(), matrix.valuePtr() + count}};
}

// A dense factor. Rows outside those that a pattern's rows or columns name may not exist.
class UsedRows {
 public:
  UsedRows(const View& whole, ElementType type, const Pattern& pattern, bool by_rows)
      : rows_(whole.rows), first_(whole.rows), packed_(trim(whole, pattern, by_rows), type) {}

  template <class T>
  DenseMap<T> as() const {
    return {static_cast<T*>(packed_.data()) - first_, rows_, packed_.view().columns,
            Eigen::OuterStride<>(packed_.ld())};
  }

 private:
  View trim(const View& whole, const Pattern& pattern, bool by_rows) {
    int64_t end = 0;
    pattern.each([&](int64_t row, int64_t column, int64_t) {
      first_ = std::min(first_, by_rows ? row : column);
      end = std::max(end, (by_rows ? row : column) + 1);
    });
    return whole.block(first_, 0, std::max<int64_t>(end - first_, 0), whole.columns);
  }

  int64_t rows_;
  int64_t first_;
  Packed packed_;
};

}  // namespace

std::vector<uint64_t> Pattern::used(bool of_rows) const {
  std::vector<uint8_t> is_used(of_rows ? rows() : columns());
  each([&](int64_t row, int64_t column, int64_t) { is_used[of_rows ? row : column] = 1; });
  std::vector<uint64_t> all;
  for (size_t i = 0; i < is_used.size(); ++i) {
    if (is_used[i] != 0) all.push_back(i);
  }
  return all;
}

void multiply(ElementType type, Complex alpha, char operation, const SparseView& a, const View& b,
              Complex beta, const View& c) {
  const Pattern& pattern = a.pattern;
  const Packed stored(a.values.conjugated(operation == 'C'), type);
  const UsedRows right(b, type, pattern, operation != 'N');
  const Packed result(type, c.rows, c.columns);
  with_type(type, [&]<class T>(T) {
    const T* values = static_cast<T*>(stored.data());
    std::vector<T> ordered;
    for (const int64_t place : pattern.places) ordered.push_back(values[place]);
    const Eigen::Map<const ByRows<T>> lines(pattern.lines(), pattern.width, pattern.count(),
                                            pattern.starts.data(), pattern.indices.data(),
                                            ordered.empty() ? values : ordered.data());
    if (pattern.lines_are_columns == (operation == 'N')) {
      as_matrix<T>(result).noalias() += lines.transpose() * right.as<T>();
    } else {
      as_matrix<T>(result).noalias() += lines * right.as<T>();
    }
  });
  add(type, alpha, result.view(), beta, c, c);
}

void multiply_at(ElementType type, Complex alpha, const View& a, const View& b, Complex beta,
                 const SparseView& c) {
  const UsedRows left(a, type, c.pattern, true);
  const UsedRows right(b.transposed(), type, c.pattern, false);
  const Packed result(type, c.values.rows);
  with_type(type, [&]<class T>(T) {
    c.pattern.each([&](int64_t row, int64_t column, int64_t place) {
      as_matrix<T>(result)(place, 0) = left.as<T>().row(row).cwiseProduct(right.as<T>().row(column)).sum();
    });
  });
  add(type, alpha, result.view(), beta, c.values, c.values);
}

void solve(char operation, const SparseView& a, bool is_lower, bool has_unit_diagonal, Complex alpha,
           const View& b, const View& c) {
  const Packed sides(b, c.type.is_complex() ? kZ : kD, Packed::kOwnCopy);
  scale_all(sides, alpha);
  with_wide_type(c.type, [&]<class T>(T) {
    Triplets<T> entries = triplets_of<T>({a.pattern, a.values.conjugated(operation == 'C')});
    std::erase_if(entries, [&](const auto& it) {
      return it.row() == it.col() ? has_unit_diagonal : is_lower != (it.row() > it.col());
    });
    // Eigen takes it for granted that the diagonal is stored.
    for (int64_t i = 0; i < c.rows; ++i) entries.emplace_back(i, i, has_unit_diagonal ? 1 : 0);
    ByRows<T> triangle = from_triplets(c.rows, c.rows, entries);
    if (operation != 'N') triangle = ByRows<T>(triangle.transpose());
    DenseMap<T> unknowns = as_matrix<T>(sides);
    if (is_lower == (operation == 'N')) {
      triangle.template triangularView<Eigen::Lower>().solveInPlace(unknowns);
    } else {
      triangle.template triangularView<Eigen::Upper>().solveInPlace(unknowns);
    }
  });
  assign(c, sides.view());
}

SparseResult product(Complex alpha, const SparseView& a, const SparseView& b) {
  return with_wide_type(a.values.type, [&]<class T>(T) {
    ByRows<T> both = sorted<T>(a) * sorted<T>(b);
    return result_of<T>(both *= as_scalar<T>(alpha));
  });
}

SparseResult sum(Complex alpha, const SparseView& a, Complex beta, const SparseView& b) {
  return with_wide_type(a.values.type, [&]<class T>(T) {
    return result_of<T>(as_scalar<T>(alpha) * sorted<T>(a) + as_scalar<T>(beta) * sorted<T>(b));
  });
}

SparseResult by_columns(const SparseView& a) {
  Triplets<Complex> entries = triplets_of<Complex>(a);
  std::ranges::stable_sort(entries, {}, [](const auto& it) { return it.col(); });
  SparseResult result{{a.pattern.rows(), true, std::vector<int64_t>(a.pattern.columns() + 1)}};
  std::vector<int64_t>& starts = result.pattern.starts;
  for (const auto& entry : entries) {
    ++starts[entry.col() + 1];
    result.pattern.indices.push_back(entry.row());
    result.values.push_back(entry.value());
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return result;
}

SparseResult without_zeros(const View& dense, bool lines_are_columns) {
  const View lines = lines_are_columns ? dense : dense.transposed();
  SparseResult result{{lines.rows, lines_are_columns}};
  std::vector<Complex> line(lines.rows);
  for (int64_t j = 0; j < lines.columns; ++j) {
    assign(view_of(line.data(), lines.rows, kZ), lines.block(0, j, lines.rows, 1));
    for (int64_t i = 0; i < lines.rows; ++i) {
      if (line[i] == 0.) continue;
      result.pattern.indices.push_back(i);
      result.values.push_back(line[i]);
    }
    result.pattern.starts.push_back(result.pattern.count());
  }
  return result;
}

}  // namespace ptxemu::libraries
