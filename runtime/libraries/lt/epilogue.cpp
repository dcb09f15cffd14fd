#include "runtime/libraries/lt/epilogue.h"

#include <numbers>

#include "runtime/libraries/eigen.h"

namespace ptxemu::libraries {
namespace {

void with_reals(const Packed& matrix, auto visit) {
  matrix.view().type.is_double() ? visit(as_matrix<double>(matrix)) : visit(as_matrix<float>(matrix));
}

// cuBLASLt's GELU is the approximation by tanh.
constexpr double kCubic = 0.044715;
constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

template <class T>
void apply_mask(const Epilogue& epilogue, DenseMap<T> values, const View& mask) {
  for (int64_t j = 0; j < values.cols(); ++j) {
    auto* bytes = reinterpret_cast<uint8_t*>(mask.at(0, j));
    if (epilogue.relu()) std::fill_n(bytes, mask.rows, 0);
    for (int64_t i = 0; i < values.rows(); ++i) {
      if (epilogue.relu()) bytes[i / 8] |= (values(i, j) >= 0 ? 1 : 0) << i % 8;
      if ((bytes[i / 8] >> i % 8 & 1) == 0) values(i, j) = 0;
    }
  }
}

}  // namespace

void add_to_columns(const Packed& result, const View& column) {
  const Packed wide(column, result.view().type);
  with_reals(result, [&]<class T>(DenseMap<T> values) { values.colwise() += as_matrix<T>(wide).col(0); });
}

void activate(const Epilogue& epilogue, const Packed& result, const View& aux) {
  with_reals(result, [&]<class T>(DenseMap<T> values) {
    const auto tanh_of = [](const auto& x) { return (T(kSlope) * (x + T(kCubic) * x.cube())).tanh(); };
    if (epilogue.aux_is_mask() && epilogue.has_aux()) {
      apply_mask(epilogue, values, aux);
    } else if (epilogue.relu()) {
      values = values.unaryExpr([](T x) { return x > 0 ? x : 0; });
    } else if (epilogue.gelu()) {
      values.array() *= T(0.5) * (1 + tanh_of(values.array()));
    } else if (epilogue.gelu_gradient()) {
      const Packed inputs(aux, result.view().type);
      const auto x = as_matrix<T>(inputs).array().eval();
      const auto t = tanh_of(x).eval();
      values.array() *=
          T(0.5) * (1 + t + x * (1 - t.square()) * T(kSlope) * (1 + T(3 * kCubic) * x.square()));
    }
  });
}

void sum_rows(const View& sums, const View& matrix) {
  const Packed terms(matrix, matrix.type.widened());
  const Packed totals(sums, terms.view().type, Packed::kAnyValues);
  with_reals(terms,
             [&]<class T>(DenseMap<T> values) { as_matrix<T>(totals).col(0) = values.rowwise().sum(); });
  totals.store();
}

double largest_magnitude(const Packed& matrix) {
  double largest = 0;
  with_reals(matrix, [&](const auto& values) { largest = values.cwiseAbs().maxCoeff(); });
  return largest;
}

}  // namespace ptxemu::libraries
