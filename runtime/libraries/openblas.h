// OpenBLAS and LAPACK, with the type of the elements as an argument.
//
// A routine's four forms differ only in what their pointers point to. So each is declared once, with no
// parameters, and its caller needs no template.
#pragma once

#include <array>
#include <semaphore>
#include <tuple>

#include "runtime/libraries/operand.h"

namespace ptxemu::libraries {

// OpenBLAS has only so many buffers.
class BufferLease {
 public:
  BufferLease() { buffers().acquire(); }
  BufferLease(const BufferLease&) = delete;
  ~BufferLease() { buffers().release(); }

 private:
  static std::counting_semaphore<>& buffers();
};

// A scalar in the type that a routine wants.
class Typed {
 public:
  Typed(ElementType type, Complex value) { view_of(&room_, 1, type).set(value); }
  void* data() const { return const_cast<Complex*>(&room_); }

 private:
  Complex room_;
};

template <bool kByReference>
class Routine {
 public:
  using Function = void (*)();

  constexpr Routine(Function s, Function d, Function c, Function z) : by_type_{s, d, c, z} {}

  template <class Result = int, class... Arguments>
  Result call(ElementType type, const Arguments&... arguments) const {
    const Function function = by_type_[(type.is_double() ? 1 : 0) + (type.is_complex() ? 2 : 0)];
    const BufferLease lease;
    if constexpr (kByReference) {
      // Fortran takes the length of each string after all else.
      return pass<Result>(function, address_of(plain(arguments))..., size_t{1}, size_t{1}, size_t{1},
                          size_t{1});
    } else {
      constexpr int kColumnMajor = 102;
      return pass<Result>(function, kColumnMajor, plain(arguments)...);
    }
  }
  int operator()(ElementType type, const auto&... arguments) const { return call(type, arguments...); }

 private:
  template <class Result, class... Arguments>
  static Result pass(Function function, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

  template <class T>
  static auto plain(const T& argument) {
    if constexpr (requires { argument.data(); }) {
      return static_cast<const void*>(argument.data());
    } else if constexpr (std::is_pointer_v<T> || std::is_same_v<T, char>) {
      return argument;
    } else {
      return static_cast<int32_t>(argument);
    }
  }
  static const void* address_of(const void* pointer) { return pointer; }
  static const void* address_of(const int32_t& number) { return &number; }
  static const void* address_of(const char& letter) { return &letter; }

  std::array<Function, 4> by_type_;
};

}  // namespace ptxemu::libraries

// NOLINTBEGIN(bugprone-macro-parentheses): they are declarators
#define PTXEMU_ROUTINE(name, by_reference, s, d, c, z) \
  extern "C" void s(), d(), c(), z();                  \
  inline constexpr Routine<by_reference> name { s, d, c, z }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration): the names are BLAS's
namespace ptxemu::libraries::blas {

#define OF_REAL_AND_COMPLEX(name, real, complex) \
  PTXEMU_ROUTINE(name, true, s##real##_, d##real##_, c##complex##_, z##complex##_)
#define OF_ALL(name) OF_REAL_AND_COMPLEX(name, name, name)
OF_ALL(axpy);
OF_ALL(rot);
OF_ALL(rotg);
OF_ALL(gemv);
OF_ALL(gbmv);
OF_ALL(trmv);
OF_ALL(tbmv);
OF_ALL(tpmv);
OF_ALL(trsv);
OF_ALL(tbsv);
OF_ALL(tpsv);
OF_ALL(symv);
OF_ALL(syr);
OF_ALL(gemm);
OF_ALL(symm);
OF_ALL(syrk);
OF_ALL(syr2k);
OF_ALL(trmm);
OF_ALL(trsm);
OF_REAL_AND_COMPLEX(dotu, dot, dotu);
OF_REAL_AND_COMPLEX(dotc, dot, dotc);
OF_REAL_AND_COMPLEX(geru, ger, geru);
OF_REAL_AND_COMPLEX(gerc, ger, gerc);
OF_REAL_AND_COMPLEX(hemv, symv, hemv);
OF_REAL_AND_COMPLEX(hbmv, sbmv, hbmv);
OF_REAL_AND_COMPLEX(hpmv, spmv, hpmv);
OF_REAL_AND_COMPLEX(her, syr, her);
OF_REAL_AND_COMPLEX(hpr, spr, hpr);
OF_REAL_AND_COMPLEX(her2, syr2, her2);
OF_REAL_AND_COMPLEX(hpr2, spr2, hpr2);
OF_REAL_AND_COMPLEX(hemm, symm, hemm);
OF_REAL_AND_COMPLEX(herk, syrk, herk);
OF_REAL_AND_COMPLEX(her2k, syr2k, her2k);
PTXEMU_ROUTINE(nrm2, true, snrm2_, dnrm2_, scnrm2_, dznrm2_);
PTXEMU_ROUTINE(asum, true, sasum_, dasum_, scasum_, dzasum_);
PTXEMU_ROUTINE(iamax, true, isamax_, idamax_, icamax_, izamax_);
PTXEMU_ROUTINE(iamin, true, isamin_, idamin_, icamin_, izamin_);
PTXEMU_ROUTINE(rotm, true, srotm_, drotm_, srotm_, drotm_);
PTXEMU_ROUTINE(rotmg, true, srotmg_, drotmg_, srotmg_, drotmg_);
#undef OF_REAL_AND_COMPLEX

}  // namespace ptxemu::libraries::blas

// These return LAPACK's `info`, and find their own workspace.
namespace ptxemu::libraries::lapack {

#define OF_REAL_AND_COMPLEX(name, real, complex) \
  PTXEMU_ROUTINE(name, false, LAPACKE_s##real, LAPACKE_d##real, LAPACKE_c##complex, LAPACKE_z##complex)
OF_ALL(potrf);
OF_ALL(potrs);
OF_ALL(potri);
OF_ALL(lauum);
OF_ALL(trtri);
OF_ALL(getrf);
OF_ALL(getrs);
OF_ALL(getri);
OF_ALL(gesv);
OF_ALL(laswp);
OF_ALL(sytrf);
OF_ALL(sytrs);
OF_ALL(sytri);
OF_ALL(geqrf);
OF_ALL(gels);
OF_ALL(gebrd);
OF_ALL(gesvd);
OF_ALL(geev);
OF_ALL(tpttr);
OF_ALL(trttp);
OF_REAL_AND_COMPLEX(ungqr, orgqr, ungqr);
OF_REAL_AND_COMPLEX(unmqr, ormqr, unmqr);
OF_REAL_AND_COMPLEX(ungbr, orgbr, ungbr);
OF_REAL_AND_COMPLEX(hetrd, sytrd, hetrd);
OF_REAL_AND_COMPLEX(ungtr, orgtr, ungtr);
OF_REAL_AND_COMPLEX(unmtr, ormtr, unmtr);
OF_REAL_AND_COMPLEX(heevd, syevd, heevd);
OF_REAL_AND_COMPLEX(hegvd, sygvd, hegvd);
#undef OF_ALL
#undef OF_REAL_AND_COMPLEX

}  // namespace ptxemu::libraries::lapack
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)
