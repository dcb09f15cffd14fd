#include "runtime/libraries/product.h"

#include "runtime/libraries/eigen.h"
#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {
namespace {

// The pieces depend on the sizes alone, so the result is the same at any count of threads.
constexpr int64_t kPieceWidth = 256;
constexpr double kLeastWorkToDivide = 1 << 24;

// A matrix as gemm takes it, which may be transposed in memory.
struct Factor {
  Factor(const View& view, ElementType type, bool rounds)
      : operation(view.row_step == 1 || view.column_step != 1 ? 'N'
                  : view.is_conjugate                         ? 'C'
                                                              : 'T'),
        packed(view.after(operation), type, rounds ? Packed::kOwnCopy : Packed::kLoaded) {
    if (rounds) round_to_tf32(packed);
  }

  void* from(int64_t row, int64_t column) const { return packed.view().after(operation).at(row, column); }

  char operation;
  Packed packed;
};

void multiply_vector(ElementType type, Complex alpha, const View& matrix, const View& x, Complex beta,
                     const View& y) {
  const Factor a(matrix, type, false);
  const Packed result(y, type, beta != 0. ? Packed::kLoaded : Packed::kAnyValues);
  blas::gemv(type, a.operation, a.packed.view().rows, a.packed.view().columns, Typed(type, alpha), a.packed,
             a.packed.ld(), Packed(x, type), 1, Typed(type, beta), result, 1);
  result.store();
}

}  // namespace

void multiply(const Step& step, const Arithmetic& arithmetic, Complex alpha, const View& a, const View& b,
              Complex beta, const View& c) {
  const ElementType type = arithmetic.type;
  const int64_t depth = alpha != 0. ? a.columns : 0;
  // cuBLAS uses no tensor cores for these either.
  if (depth != 0 && c.columns == 1) return multiply_vector(type, alpha, a, b, beta, c);
  if (depth != 0 && c.rows == 1)
    return multiply_vector(type, alpha, b.transposed(), a.transposed(), beta, c.transposed());

  const Packed result(c, type, beta != 0. ? Packed::kLoaded : Packed::kAnyValues);
  const View nothing{c.data, type, 1, 1};
  const Factor left(depth != 0 ? a : nothing, type, arithmetic.rounds_to_tf32 && depth != 0);
  const Factor right(depth != 0 ? b : nothing, type, arithmetic.rounds_to_tf32 && depth != 0);
  const bool by_rows = c.rows > c.columns;
  const int64_t length = by_rows ? c.rows : c.columns;
  const bool divides =
      static_cast<double>(c.rows * c.columns) * static_cast<double>(depth) >= kLeastWorkToDivide;
  const int64_t width = divides ? kPieceWidth : std::max<int64_t>(length, 1);
  step.in_parallel((length + width - 1) / width, [&](int64_t piece) {
    const int64_t some = std::min(width, length - piece * width);
    const int64_t row = by_rows ? piece * width : 0;
    const int64_t column = by_rows ? 0 : piece * width;
    blas::gemm(type, left.operation, right.operation, by_rows ? some : c.rows, by_rows ? c.columns : some,
               depth, Typed(type, alpha), left.from(row, 0), depth != 0 ? left.packed.ld() : c.rows,
               right.from(0, column), right.packed.ld(), Typed(type, beta),
               static_cast<void*>(result.view().at(row, column)), result.ld());
  });
  result.store();
}

void add(ElementType type, Complex alpha, const View& a, Complex beta, const View& b, const View& c) {
  const Packed result(c, type, Packed::kAnyValues);
  const Packed first(alpha != 0. ? a : result.view(), type);
  const Packed second(beta != 0. ? b : result.view(), type);
  with_type(type, [&]<class T>(T) {
    const auto term = [](Complex factor, const Packed& matrix) {
      return as_scalar<T>(factor) * as_matrix<T>(matrix);
    };
    DenseMap<T> sum = as_matrix<T>(result);
    if (alpha == 0. && beta == 0.) return void(sum.setZero());
    if (alpha == 0. || beta == 0.) return void(sum = term(alpha + beta, alpha != 0. ? first : second));
    sum = term(alpha, first) + term(beta, second);
  });
  result.store();
}

void scale_all(const Packed& matrix, Complex factor) {
  with_type(matrix.view().type, [&]<class T>(T) { as_matrix<T>(matrix) *= as_scalar<T>(factor); });
}

void scale_lines(const Packed& matrix, const Packed& factors, bool of_rows) {
  with_type(matrix.view().type, [&]<class T>(T) {
    DenseMap<T> all = as_matrix<T>(matrix);
    const DenseMap<T> by = as_matrix<T>(factors);
    for (int64_t j = 0; j < all.cols(); ++j)
      of_rows ? void(all.col(j).array() *= by.col(0).array()) : void(all.col(j) *= by(j, 0));
  });
}

}  // namespace ptxemu::libraries
