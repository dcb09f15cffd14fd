// cuBLAS's handles, modes and copies.
#include "runtime/libraries/blas/handle.h"

#include <map>

namespace ptxemu::libraries {
namespace {

void get_version(Call& call, cublasHandle_t /*may be null*/, int* version) {
  call.give(version, CUBLAS_VERSION);
}
void get_blas_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH});
}

void set_mode(BlasCall& call, int BlasHandle::*field, int most, int mode) {
  if (call.require(mode >= 0 && mode <= most, "{} is no valid setting", mode)) (*call.handle).*field = mode;
}
void get_mode(BlasCall& call, int BlasHandle::*field, auto* mode) { call.give(mode, (*call.handle).*field); }

// Pitches count elements.
void copy_rows(Call& call, bool to_device, int64_t row, int64_t rows, int64_t element_bytes, const void* from,
               Named from_pitch, void* to, Named to_pitch, std::optional<cudaStream_t> stream) {
  if (row == 0 || rows == 0) return;
  call.require(row > 0 && rows > 0 && element_bytes > 0, "a size is not positive");
  for (const Named pitch : {from_pitch, to_pitch}) call.at_least(pitch, 1);
  const auto side = [&](const void* pointer, int64_t pitch) {
    return Strided{reinterpret_cast<uint64_t>(pointer), static_cast<uint64_t>(pitch * element_bytes),
                   static_cast<uint64_t>(pitch * element_bytes * rows)};
  };
  const bool is_contiguous = rows == 1 || (from_pitch == row && to_pitch == row);
  const Extent extent{static_cast<uint64_t>(row * element_bytes * (is_contiguous ? rows : 1)),
                      static_cast<uint64_t>(is_contiguous ? 1 : rows)};
  const auto pitch_of = [&](Named pitch) { return is_contiguous ? row * rows : pitch; };
  if (call.ok() && host().copy(call.name(), side(to, pitch_of(to_pitch)), side(from, pitch_of(from_pitch)),
                               extent, to_device, stream) != 0)
    call.answer(CUBLAS_STATUS_MAPPING_ERROR);
}

void copy_vector(Call& call, bool to_device, int64_t n, int64_t bytes, const void* x, int64_t incx, void* y,
                 int64_t incy, std::optional<cudaStream_t> stream = {}) {
  copy_rows(call, to_device, 1, n, bytes, x, NAMED(incx), y, NAMED(incy), stream);
}

void copy_matrix(Call& call, bool to_device, int64_t rows, int64_t columns, int64_t bytes, const void* a,
                 int64_t lda, void* b, int64_t ldb, std::optional<cudaStream_t> stream = {}) {
  copy_rows(call, to_device, rows, columns, bytes, a, NAMED(lda), b, NAMED(ldb), stream);
}

const std::pair<const char*, const char*>& words_for(cublasStatus_t status) {
  static const std::map<int, std::pair<const char*, const char*>> words{
      {0, {"CUBLAS_STATUS_SUCCESS", "success"}},
      {1, {"CUBLAS_STATUS_NOT_INITIALIZED", "the library is not initialised"}},
      {3, {"CUBLAS_STATUS_ALLOC_FAILED", "an allocation failed"}},
      {7, {"CUBLAS_STATUS_INVALID_VALUE", "an argument is not valid"}},
      {8, {"CUBLAS_STATUS_ARCH_MISMATCH", "the device lacks a feature"}},
      {11, {"CUBLAS_STATUS_MAPPING_ERROR", "an access to device memory failed"}},
      {13, {"CUBLAS_STATUS_EXECUTION_FAILED", "the work could not be run"}},
      {14, {"CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed"}},
      {15, {"CUBLAS_STATUS_NOT_SUPPORTED", "it is not supported"}},
      {16, {"CUBLAS_STATUS_LICENSE_ERROR", "a licence is needed"}},
      {-1, {"unrecognized status", "unrecognized status"}}};
  return words.at(words.contains(status) ? status : -1);
}

}  // namespace

std::optional<ProductTypes> product_types(cublasComputeType_t compute, ElementType factors,
                                          ElementType result, bool allows_tf32) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      if (factors == kHalf && result == kHalf) return ProductTypes{kHalf, {kS}};
      break;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      if (factors == kChar && result == kInt) return ProductTypes{kInt, {kD}};
      break;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
      if (factors.is_double() && result == factors) return ProductTypes{result, {result}};
      break;
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32: allows_tf32 = true; [[fallthrough]];
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
      if (result.real() == kS && factors == result)
        return ProductTypes{result, {result, allows_tf32 && compute != CUBLAS_COMPUTE_32F_PEDANTIC}};
      if (result.real() == kS && factors == ElementType{kChar.part, result.parts})
        return ProductTypes{result, {result}};
      if (factors.is_half() && !factors.is_complex() && (result == factors || result == kS))
        return ProductTypes{kS, {kS}};
  }
  return std::nullopt;
}

STAND_IN(cublasCreate_v2, 1, create_object<BlasHandle>)
STAND_IN(cublasDestroy_v2, 1, destroy_object<BlasHandle>)
STAND_IN(cublasGetVersion_v2, 2, get_version)
STAND_IN(cublasGetProperty, 2, get_blas_property)
BLAS(cublasSetStream_v2, 2, set_stream)
BLAS(cublasGetStream_v2, 2, get_stream)
BLAS(cublasSetPointerMode_v2, 2, set_pointer_mode)
BLAS(cublasGetPointerMode_v2, 2, get_pointer_mode)
BLAS(cublasSetMathMode, 2, set_mode, &BlasHandle::math_mode, INT32_MAX)
BLAS(cublasGetMathMode, 2, get_mode, &BlasHandle::math_mode)
BLAS(cublasSetAtomicsMode, 2, set_mode, &BlasHandle::atomics_mode, CUBLAS_ATOMICS_ALLOWED)
BLAS(cublasGetAtomicsMode, 2, get_mode, &BlasHandle::atomics_mode)
BLAS(cublasSetSmCountTarget, 2, set_mode, &BlasHandle::sm_count_target, INT32_MAX)
BLAS(cublasGetSmCountTarget, 2, get_mode, &BlasHandle::sm_count_target)
BLAS(cublasSetWorkspace_v2, 3, ignore)
STAND_IN(cublasLoggerConfigure, 4, ignore)
STAND_IN(cublasSetLoggerCallback, 1, ignore)

#define COPY(function, count, body, to_device) \
  STAND_IN(function, count, body, to_device) STAND_IN(function##_64, count, body, to_device)
COPY(cublasSetVector, 6, copy_vector, true)
COPY(cublasGetVector, 6, copy_vector, false)
COPY(cublasSetVectorAsync, 7, copy_vector, true)
COPY(cublasGetVectorAsync, 7, copy_vector, false)
COPY(cublasSetMatrix, 7, copy_matrix, true)
COPY(cublasGetMatrix, 7, copy_matrix, false)
COPY(cublasSetMatrixAsync, 8, copy_matrix, true)
COPY(cublasGetMatrixAsync, 8, copy_matrix, false)

extern "C" size_t cublasGetCudartVersion() { return kRuntimeVersion; }
extern "C" const char* cublasGetStatusName(cublasStatus_t status) { return words_for(status).first; }
extern "C" const char* cublasGetStatusString(cublasStatus_t status) { return words_for(status).second; }

}  // namespace ptxemu::libraries
