#include "runtime/libraries/lu.h"

#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {
namespace {

// LAPACK has no such routine, so this halves the matrix until BLAS can do the rest.
int factor_without_pivots(const View& a) {
  const ElementType type = a.type;
  const int64_t order = std::min(a.rows, a.columns);
  if (order == 0) return 0;
  const int64_t half = std::max<int64_t>(order / 2, 1);
  const int first =
      half == 1 ? static_cast<int>(a.get() == 0.) : factor_without_pivots(a.block(0, 0, half, half));
  const View right = a.block(0, half, half, a.columns - half);
  const View below = a.block(half, 0, a.rows - half, half);
  const View rest = a.block(half, half, below.rows, right.columns);
  const Typed one(type, 1);
  const int64_t ld = a.column_step;
  blas::trsm(type, 'L', 'L', 'N', 'U', half, right.columns, one, a.data, ld, right.data, ld);
  blas::trsm(type, 'R', 'U', 'N', 'N', below.rows, half, one, a.data, ld, below.data, ld);
  blas::gemm(type, 'N', 'N', rest.rows, rest.columns, half, Typed(type, -1), below.data, ld, right.data, ld,
             one, rest.data, ld);
  const int later = factor_without_pivots(rest);
  return first != 0 || later == 0 ? first : later + static_cast<int>(half);
}

}  // namespace

std::vector<int32_t> read_pivots(Step& step, const Operand& pivots, int64_t rows, bool may_be_negated) {
  if (pivots.place.pointer == nullptr) return {};
  const View stored = step.input(pivots)[0];
  std::vector<int32_t> all(stored.rows);
  if (stored.data != nullptr) assign(view_of(all.data(), stored.rows, kInt), stored);
  for (size_t i = 0; i < all.size() && stored.data != nullptr; ++i) {
    const int64_t row = may_be_negated ? std::abs(int64_t{all[i]}) : all[i];
    if (row >= 1 && row <= rows) continue;
    step.refuse(
        {true,
         fmt::format("finds {} in {}[{}], but the rows are 1 to {}", all[i], pivots.tensor.name, i, rows),
         "pass the pivots as the factorisation left them"});
  }
  return all;
}

int factor_lu(const View& a, const std::optional<View>& pivots) {
  if (!pivots) return factor_without_pivots(a);
  const Packed rows(*pivots, kInt, Packed::kAnyValues);
  const int info = lapack::getrf(a.type, a.rows, a.columns, a.data, a.column_step, rows);
  rows.store();
  return info;
}

void solve_with_lu(char operation, const View& a, const std::vector<int32_t>& pivots, const View& b) {
  std::vector<int32_t> rows = pivots;
  while (std::ssize(rows) < a.rows) rows.push_back(static_cast<int32_t>(rows.size()) + 1);
  lapack::getrs(a.type, operation, a.rows, b.columns, a.data, a.column_step, rows, b.data, b.column_step);
}

}  // namespace ptxemu::libraries
