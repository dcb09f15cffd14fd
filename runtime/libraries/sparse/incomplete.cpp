// Incomplete LU and Cholesky factorisations without fill. Eigen has only those that drop by size.
#include <span>
#include "runtime/libraries/eigen.h"
#include "runtime/libraries/sparse/storage.h"

namespace ptxemu::libraries {
namespace {

struct Factorisation {
  int zero_pivot = -1;  // its row, from the matrix's base
};

// Returns the first row whose pivot is missing or zero, or -1.
template <class T>
int64_t factor_incompletely(const Pattern& pattern, T* values, bool is_cholesky) {
  const std::vector<int64_t>& columns = pattern.indices;
  std::vector<int64_t> in_row(pattern.lines(), -1);  // the entries of the row at hand, by column
  std::vector<T> pivots(pattern.lines());
  int64_t zero_pivot = -1;
  for (int64_t row = 0; row < pattern.lines(); ++row) {
    const int64_t end = pattern.starts[row + 1];
    for (int64_t i = pattern.starts[row]; i < end; ++i) in_row[columns[i]] = i;
    for (int64_t i = pattern.starts[row]; i < end && columns[i] <= row; ++i) {
      const int64_t other = columns[i];
      const auto each_shared = [&](bool before_diagonal, auto visit) {
        for (int64_t k = pattern.starts[other]; k < pattern.starts[other + 1]; ++k) {
          if (columns[k] != other && (columns[k] < other) == before_diagonal && in_row[columns[k]] >= 0)
            visit(values[in_row[columns[k]]], values[k]);
        }
      };
      if (is_cholesky)
        each_shared(true, [&](T own, T theirs) { values[i] -= own * Eigen::numext::conj(theirs); });
      if (other == row) {
        pivots[row] = values[i] = is_cholesky ? T(std::sqrt(std::real(values[i]))) : values[i];
        continue;
      }
      values[i] /= pivots[other];
      if (!is_cholesky) each_shared(false, [&](T& own, T theirs) { own -= values[i] * theirs; });
    }
    if (zero_pivot < 0 && !(std::abs(pivots[row]) > 0)) zero_pivot = row;
    for (int64_t i = pattern.starts[row]; i < end; ++i) in_row[columns[i]] = -1;
  }
  return zero_pivot;
}

template <bool kIsCholesky, bool kIsAnalysis>
void factor(SparseCall& call, cudaDataType type, int m, int nnz, const void* properties, const void* values,
            const int* offsets, const int* indices, const void* info, int /*policy*/, void* buffer) {
  const SparseMatrix a =
      csr_of(call, type, NAMED(m), NAMED(m), NAMED(nnz), properties, values, offsets, indices);
  const std::shared_ptr<Factorisation> outcome = described<Factorisation>(call, "info", info);
  call.run([=](Step& step) {
    const Pattern pattern = read_pattern(step, a, "A");
    int64_t zero_pivot = -1;
    for (int64_t row = pattern.lines(); row-- > 0;) {
      const std::span<const int64_t> line(pattern.indices.data() + pattern.starts[row],
                                          pattern.starts[row + 1] - pattern.starts[row]);
      if (!std::ranges::is_sorted(line))
        step.refuse({false, fmt::format("finds the indices of row {} out of order", row),
                     "sort them first, with cusparseXcsrsort"});
      if (!std::ranges::binary_search(line, row)) zero_pivot = row;
    }
    if (!kIsAnalysis) step.input(a.values_operand("A").labelled("s"));
    const Views factors = kIsAnalysis ? Views{} : step.output(a.values_operand("A"));
    step.scratch(sparse_buffer(buffer));
    step.compute([&](int64_t) {
      if (!kIsAnalysis)
        zero_pivot = with_type(type_of(type), [&]<class T>(T) {
          return factor_incompletely(pattern, factors.as<T>(), kIsCholesky);
        });
      outcome->zero_pivot = static_cast<int>(zero_pivot < 0 ? -1 : zero_pivot + a.base);
    });
  });
}

void give_zero_pivot(SparseCall& call, const void* info, int* position) {
  const std::shared_ptr<Factorisation> outcome = described<Factorisation>(call, "info", info);
  const Operand place = call.on_either_side(single("position", kInt, position));
  call.wait();
  call.run([=](Step& step) {
    const View row = step.output(place)[0];
    step.compute([&](int64_t) { row.set(outcome->zero_pivot); });
  });
  if (outcome->zero_pivot >= 0) call.answer(CUSPARSE_STATUS_ZERO_PIVOT);
}

}  // namespace

#define INCOMPLETE(Name, name, is_cholesky)                               \
  STAND_IN(cusparseCreate##Name##Info, 1, create_object<Factorisation>)   \
  STAND_IN(cusparseDestroy##Name##Info, 1, destroy_object<Factorisation>) \
  SPARSE(cusparseX##name##_zeroPivot, 3, give_zero_pivot)                 \
  SPARSE_TYPES(name##_bufferSize, 9, give_buffer_size)                    \
  SPARSE_TYPES(name##_bufferSizeExt, 9, give_buffer_size)                 \
  SPARSE_TYPES(name##_analysis, 10, (factor<is_cholesky, true>))          \
  SPARSE_TYPES(name, 10, (factor<is_cholesky, false>))
INCOMPLETE(Csrilu02, csrilu02, false)
INCOMPLETE(Csric02, csric02, true)

}  // namespace ptxemu::libraries
