// Sparse matrices on the host, and what Eigen computes with them.
#pragma once

#include "runtime/libraries/view.h"

namespace ptxemu::libraries {

// Where a matrix's entries are: line by line, and counted from 0. A line's indices need not be sorted.
struct Pattern {
  int64_t width = 0;
  bool lines_are_columns = false;
  std::vector<int64_t> starts{0};
  std::vector<int64_t> indices;
  std::vector<int64_t> places;  // of the entries among the values, unless they are in this order

  int64_t lines() const { return std::ssize(starts) - 1; }
  int64_t rows() const { return lines_are_columns ? width : lines(); }
  int64_t columns() const { return lines_are_columns ? lines() : width; }
  int64_t count() const { return std::ssize(indices); }
  // Calls visit(row, column, place).
  void each(auto visit) const {
    for (int64_t line = 0; line < lines(); ++line) {
      for (int64_t i = starts[line]; i < starts[line + 1]; ++i)
        visit(lines_are_columns ? indices[i] : line, lines_are_columns ? line : indices[i],
              places.empty() ? i : places[i]);
    }
  }
  std::vector<uint64_t> used(bool of_rows) const;  // those that have an entry
};

// Without the values' data, only its pattern counts.
struct SparseView {
  const Pattern& pattern;
  View values;
};

// A matrix that has been computed. Its indices are sorted.
struct SparseResult {
  Pattern pattern;
  std::vector<Complex> values;
};

// C = alpha * op(A) * B + beta * C, computed in `type`.
void multiply(ElementType type, Complex alpha, char operation, const SparseView& a, const View& b,
              Complex beta, const View& c);
// C = alpha * A * B + beta * C, only where C has entries.
void multiply_at(ElementType type, Complex alpha, const View& a, const View& b, Complex beta,
                 const SparseView& c);
// op(A) * C = alpha * B, with one triangle of A.
void solve(char operation, const SparseView& a, bool is_lower, bool has_unit_diagonal, Complex alpha,
           const View& b, const View& c);

SparseResult product(Complex alpha, const SparseView& a, const SparseView& b);
SparseResult sum(Complex alpha, const SparseView& a, Complex beta, const SparseView& b);
SparseResult by_columns(const SparseView& a);  // keeps entries that repeat
SparseResult without_zeros(const View& dense, bool lines_are_columns);

}  // namespace ptxemu::libraries
