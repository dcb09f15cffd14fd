// cuBLAS's routines on vectors. Each has the arguments of its Ex form, and the typed forms fill those in.
#include "runtime/libraries/blas/handle.h"
#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {
namespace {

// Halves are computed as floats.
void require_types(BlasCall& call, Named n, ElementType x, ElementType execution, bool others_fit) {
  const bool is_known = x.is_of_blas() || (x.is_half() && !x.is_complex());
  call.support(is_known && execution == x.widened() && others_fit, "these types");
  call.fits(n);
}

Operand x_of(ElementType type, const void* x, int64_t n, int64_t incx) {
  return vector("x", type, x, 'i', n, NAMED(incx));
}
Operand y_of(ElementType type, const void* y, int64_t n, int64_t incy) {
  return vector("y", type, y, 'i', n, NAMED(incy));
}

// `compute` gets the vector in BLAS's form. With a step that is not positive, the result is 0.
void reduce(BlasCall& call, int64_t n, const void* x, ElementType type, int64_t incx, void* result,
            ElementType result_type, double (*compute)(const Packed&)) {
  const Operand in = x_of(type, x, incx > 0 ? n : 0, incx);
  const Operand out = call.on_either_side(single("result", result_type, result));
  call.run([=](Step& step) {
    const Views values = step.input(in);
    const Views answer = step.output(out);
    step.compute([&](int64_t) {
      answer[0].set(values[0].rows != 0 ? compute(Packed(values[0], type.widened())) : 0);
    });
  });
}

template <const Routine<true>& kRoutine>
double real_result_of(const Packed& x) {
  const ElementType type = x.view().type;
  return type.is_double() ? kRoutine.call<double>(type, x.view().rows, x, 1)
                          : kRoutine.call<float>(type, x.view().rows, x, 1);
}

void nrm2_ex(BlasCall& call, int64_t n, const void* x, auto x_type, int64_t incx, void* result,
             auto result_type, auto execution) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type.real(), type_of(execution), type_of(result_type) == type.real());
  reduce(call, n, x, type, incx, result, type.real(), real_result_of<blas::nrm2>);
}

void asum_ex(BlasCall& call, int64_t n, const void* x, auto x_type, int64_t incx, void* result,
             auto result_type, auto execution) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type, type_of(execution), type_of(result_type) == type.widened().real());
  reduce(call, n, x, type, incx, result, type.widened().real(), real_result_of<blas::asum>);
}

template <const Routine<true>& kRoutine>
void find_extreme(BlasCall& call, int64_t n, const void* x, auto x_type, int64_t incx, auto* result) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type, type.widened(), true);
  reduce(call, n, x, type, incx, result, sizeof *result == sizeof(int) ? kInt : kLong,
         [](const Packed& values) -> double {
           return kRoutine(values.view().type, values.view().rows, values, 1);
         });
}

void dot_of(BlasCall& call, const Routine<true>& routine, int64_t n, const void* x, ElementType type,
            int64_t incx, const void* y, int64_t incy, void* result) {
  const Operand out = call.on_either_side(single("result", type, result));
  call.run([=, &routine, left = x_of(type, x, n, incx), right = y_of(type, y, n, incy)](Step& step) {
    const Views xs = step.input(left);
    const Views ys = step.input(right);
    const Views answer = step.output(out);
    step.compute([&](int64_t) {
      const ElementType wide = type.widened();
      with_type(wide, [&]<class T>(T) {
        answer[0].set(routine.call<T>(wide, xs[0].rows, Packed(xs[0], wide), 1, Packed(ys[0], wide), 1));
      });
    });
  });
}

void dot_ex(BlasCall& call, const Routine<true>& routine, int64_t n, const void* x, auto x_type, int64_t incx,
            const void* y, auto y_type, int64_t incy, void* result, auto result_type, auto execution) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type, type_of(execution),
                type_of(y_type) == type && type_of(result_type) == type);
  dot_of(call, routine, n, x, type, incx, y, incy, result);
}

// Unlike OpenBLAS's, it multiplies even by 0, so that a NaN stays one.
void scale(BlasCall& call, ElementType type, ElementType alpha_type, int64_t n, const void* alpha, void* x,
           int64_t incx) {
  if (n <= 0 || incx <= 0) return;
  call.run([=, factor = call.scalar("alpha", alpha_type, alpha), data = x_of(type, x, n, incx)](Step& step) {
    const Complex by = step.value(factor);
    const Views xs = step.update(data);
    step.compute([&](int64_t) {
      const Packed values(xs[0], type.widened());
      scale_all(values, by);
      values.store();
    });
  });
}

void scal_ex(BlasCall& call, int64_t n, const void* alpha, auto alpha_type, void* x, auto x_type,
             int64_t incx, auto execution) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type, type_of(execution), type_of(alpha_type) == type.widened());
  scale(call, type, type.widened(), n, alpha, x, incx);
}

void axpy(BlasCall& call, ElementType type, int64_t n, const void* alpha, const void* x, int64_t incx,
          void* y, int64_t incy) {
  if (n <= 0 || !call.fits(NAMED(n))) return;
  const ElementType wide = type.widened();
  call.run([=, factor = call.scalar("alpha", wide, alpha), from = x_of(type, x, n, incx),
            to = y_of(type, y, n, incy)](Step& step) {
    const Complex by = step.value(factor);
    if (by == 0.) return;
    const Views xs = step.input(from);
    const Views ys = step.update(to);
    step.compute([&](int64_t) {
      const Packed sums(ys[0], wide);
      blas::axpy(wide, n, Typed(wide, by), Packed(xs[0], wide), 1, sums, 1);
      sums.store();
    });
  });
}

void axpy_ex(BlasCall& call, int64_t n, const void* alpha, cudaDataType alpha_type, const void* x,
             cudaDataType x_type, int64_t incx, void* y, cudaDataType y_type, int64_t incy,
             cudaDataType execution) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type, type_of(execution),
                type_of(alpha_type) == type.widened() && y_type == x_type);
  axpy(call, type, n, alpha, x, incx, y, incy);
}

void move_vector(BlasCall& call, bool swaps, ElementType type, int64_t n, const void* x, int64_t incx,
                 const void* y, int64_t incy) {
  if (n <= 0) return;
  call.run([=, one = x_of(type, x, n, incx), other = y_of(type, y, n, incy)](Step& step) {
    const auto there = step.copy(other, one);
    const auto back = swaps ? step.copy(one, other) : there;
    step.compute([&](int64_t) {
      if (!swaps) return assign(there.first[0], there.second[0]);
      const Packed kept(back.second[0], type, Packed::kOwnCopy);
      assign(there.first[0], there.second[0]);
      assign(back.first[0], kept.view());
    });
  });
}

void move_ex(BlasCall& call, bool swaps, int64_t n, const void* x, cudaDataType x_type, int64_t incx,
             const void* y, cudaDataType y_type, int64_t incy) {
  require_types(call, NAMED(n), type_of(x_type), type_of(x_type).widened(), y_type == x_type);
  move_vector(call, swaps, type_of(x_type), n, x, incx, y, incy);
}

// `turn` gets the step, to read its scalars, and returns what to do with the vectors.
void rotate(BlasCall& call, ElementType type, int64_t n, void* x, int64_t incx, void* y, int64_t incy,
            const auto& turn) {
  if (n <= 0 || !call.fits(NAMED(n))) return;
  call.run([=, one = x_of(type, x, n, incx), other = y_of(type, y, n, incy)](Step& step) {
    const auto apply = turn(step);
    const Views xs = step.update(one);
    const Views ys = step.update(other);
    step.compute([&](int64_t) {
      const Packed first(xs[0], type.widened());
      const Packed second(ys[0], type.widened());
      apply(first, second);
      first.store();
      second.store();
    });
  });
}

void rot(BlasCall& call, ElementType type, ElementType s_type, int64_t n, void* x, int64_t incx, void* y,
         int64_t incy, const void* c, const void* s) {
  const ElementType wide = type.widened();
  rotate(call, type, n, x, incx, y, incy,
         [=, cosine = call.scalar("c", type.real(), c), sine = call.scalar("s", s_type, s)](Step& step) {
           return [=, by_c = Typed(wide.real(), step.value(cosine)), by_s = Typed(wide, step.value(sine))](
                      const Packed& xs, const Packed& ys) { blas::rot(wide, n, xs, 1, ys, 1, by_c, by_s); };
         });
}

void rot_ex(BlasCall& call, int64_t n, void* x, cudaDataType x_type, int64_t incx, void* y,
            cudaDataType y_type, int64_t incy, const void* c, const void* s, cudaDataType cs_type,
            cudaDataType execution) {
  const ElementType type = type_of(x_type);
  require_types(call, NAMED(n), type, type_of(execution),
                y_type == x_type && (cs_type == x_type || type_of(cs_type) == type.real()));
  rot(call, type, type_of(cs_type), n, x, incx, y, incy, c, s);
}

// The flag that comes first says which of the other four are used.
void rotm(BlasCall& call, ElementType type, int64_t n, void* x, int64_t incx, void* y, int64_t incy,
          const void* param) {
  std::vector<Scalar> given;
  for (int i = 0; i < 5; ++i)
    given.push_back(call.scalar("param", type, static_cast<const std::byte*>(param) + i * type.bytes()));
  rotate(call, type, n, x, incx, y, incy, [=](Step& step) {
    std::array<Complex, 5> values{step.value(given[0])};
    const double flag = values[0].real();
    for (int i = 1; i < 5; ++i) {
      if (flag == -1 || flag == (i == 1 || i == 4 ? 1 : 0)) values[i] = step.value(given[i]);
    }
    return [=](const Packed& xs, const Packed& ys) {
      blas::rotm(type, n, xs, 1, ys, 1, Packed(view_of(values.data(), 5, kZ), type));
    };
  });
}

void rotg(BlasCall& call, ElementType type, void* a, void* b, void* c, void* s) {
  const auto scalar = [&](const char* name, ElementType of, void* pointer) {
    return call.on_either_side(single(name, of, pointer));
  };
  const std::array operands{scalar("a", type, a), scalar("b", type, b), scalar("c", type.real(), c),
                            scalar("s", type, s)};
  call.run([=](Step& step) {
    const std::array views{step.update(operands[0]),
                           type.is_complex() ? step.input(operands[1]) : step.update(operands[1]),
                           step.output(operands[2]), step.output(operands[3])};
    step.compute([&](int64_t) {
      blas::rotg(type, views[0].pointer(), views[1].pointer(), views[2].pointer(), views[3].pointer());
    });
  });
}

void rotmg(BlasCall& call, ElementType type, void* d1, void* d2, void* x1, const void* y1, void* param) {
  const auto scalar = [&](const char* name, const void* pointer) {
    return call.on_either_side(single(name, type, pointer));
  };
  const std::array operands{scalar("d1", d1), scalar("d2", d2), scalar("x1", x1), scalar("y1", y1),
                            call.on_either_side(array("param", type, param, 'p', 5))};
  call.run([=](Step& step) {
    const std::array views{step.update(operands[0]), step.update(operands[1]), step.update(operands[2]),
                           step.input(operands[3]), step.output(operands[4])};
    step.compute([&](int64_t) {
      blas::rotmg(type, views[0].pointer(), views[1].pointer(), views[2].pointer(), views[3].pointer(),
                  views[4].pointer());
    });
  });
}

void nrm2(BlasCall& call, ElementType type, int64_t n, const void* x, int64_t incx, void* result) {
  nrm2_ex(call, n, x, type, incx, result, type.real(), type.real());
}
void asum(BlasCall& call, ElementType type, int64_t n, const void* x, int64_t incx, void* result) {
  asum_ex(call, n, x, type, incx, result, type.real(), type);
}
template <const Routine<true>& kRoutine>
void extreme(BlasCall& call, ElementType type, int64_t n, const void* x, int64_t incx, auto* result) {
  find_extreme<kRoutine>(call, n, x, type, incx, result);
}
void dot(BlasCall& call, ElementType type, const Routine<true>& routine, int64_t n, const void* x,
         int64_t incx, const void* y, int64_t incy, void* result) {
  dot_ex(call, routine, n, x, type, incx, y, type, incy, result, type, type);
}

}  // namespace

#define IN_TYPE(T, t, name_of_norm)                           \
  BLAS_64(cublas##name_of_norm##nrm2_v2, 5, nrm2, k##T)       \
  BLAS_64(cublas##name_of_norm##asum_v2, 5, asum, k##T)       \
  BLAS_64(cublasI##t##amax_v2, 5, extreme<blas::iamax>, k##T) \
  BLAS_64(cublasI##t##amin_v2, 5, extreme<blas::iamin>, k##T) \
  BLAS_64(cublas##T##scal_v2, 5, scale, k##T, k##T)           \
  BLAS_64(cublas##T##copy_v2, 6, move_vector, false, k##T)    \
  BLAS_64(cublas##T##swap_v2, 6, move_vector, true, k##T)     \
  BLAS_64(cublas##T##rot_v2, 8, rot, k##T, k##T)
IN_TYPE(S, s, S)
IN_TYPE(D, d, D)
IN_TYPE(C, c, Sc)
IN_TYPE(Z, z, Dz)
BLAS_64(cublasCsscal_v2, 5, scale, kC, kS)
BLAS_64(cublasZdscal_v2, 5, scale, kZ, kD)
BLAS_64(cublasCsrot_v2, 8, rot, kC, kS)
BLAS_64(cublasZdrot_v2, 8, rot, kZ, kD)
ALL(axpy_v2, 7, axpy)
REAL(dot_v2, 7, dot, blas::dotu)
COMPLEX(dotu_v2, 7, dot, blas::dotu)
COMPLEX(dotc_v2, 7, dot, blas::dotc)
REAL(rotm_v2, 7, rotm)
ALL_32(rotg_v2, 5, rotg)
IN_REAL_TYPES(BLAS, rotmg_v2, 6, rotmg)

BLAS_64(cublasNrm2Ex, 8, nrm2_ex)
BLAS_64(cublasAsumEx, 8, asum_ex)
BLAS_64(cublasIamaxEx, 6, find_extreme<blas::iamax>)
BLAS_64(cublasIaminEx, 6, find_extreme<blas::iamin>)
BLAS_64(cublasDotEx, 11, dot_ex, blas::dotu)
BLAS_64(cublasDotcEx, 11, dot_ex, blas::dotc)
BLAS_64(cublasScalEx, 8, scal_ex)
BLAS_64(cublasAxpyEx, 11, axpy_ex)
BLAS_64(cublasCopyEx, 8, move_ex, false)
BLAS_64(cublasSwapEx, 8, move_ex, true)
BLAS_64(cublasRotEx, 12, rot_ex)

}  // namespace ptxemu::libraries
