// What cuBLAS's routines share.
#pragma once

#include <cublas_api.h>

#include "runtime/libraries/call.h"
#include "runtime/libraries/product.h"

namespace ptxemu::libraries {

struct BlasHandle : Queue {
  int math_mode = CUBLAS_DEFAULT_MATH;
  int atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  int sm_count_target = 0;

  bool allows_tf32() const {
    const int mode = math_mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    return mode == CUBLAS_TF32_TENSOR_OP_MATH || mode == CUBLAS_TENSOR_OP_MATH;
  }
};

using BlasCall = CallWith<BlasHandle>;

struct ProductTypes {
  ElementType scale;  // of alpha and beta
  Arithmetic arithmetic;
};
// Nothing if cuBLAS has no such product.
std::optional<ProductTypes> product_types(cublasComputeType_t compute, ElementType factors,
                                          ElementType result, bool allows_tf32);

}  // namespace ptxemu::libraries

#define BLAS(function, count, ...) STAND_IN_WITH(BlasCall, function, count, __VA_ARGS__)
// With sizes of 32 bits, and of 64.
#define BLAS_64(function, count, ...) \
  BLAS(function, count, __VA_ARGS__) BLAS(function##_64, count, __VA_ARGS__)

// `body` gets the type first.
#define IN_REAL_TYPES(define, name, count, body, ...)               \
  define(cublasS##name, count, body, kS __VA_OPT__(, ) __VA_ARGS__) \
      define(cublasD##name, count, body, kD __VA_OPT__(, ) __VA_ARGS__)
#define IN_COMPLEX_TYPES(define, name, count, body, ...)            \
  define(cublasC##name, count, body, kC __VA_OPT__(, ) __VA_ARGS__) \
      define(cublasZ##name, count, body, kZ __VA_OPT__(, ) __VA_ARGS__)
#define REAL(...) IN_REAL_TYPES(BLAS_64, __VA_ARGS__)
#define COMPLEX(...) IN_COMPLEX_TYPES(BLAS_64, __VA_ARGS__)
#define ALL(...) REAL(__VA_ARGS__) COMPLEX(__VA_ARGS__)
#define ALL_32(...) IN_REAL_TYPES(BLAS, __VA_ARGS__) IN_COMPLEX_TYPES(BLAS, __VA_ARGS__)
