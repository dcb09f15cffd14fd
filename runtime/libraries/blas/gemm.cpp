// cuBLAS's general products, of a matrix with a matrix or a vector, in all their forms.
#include <cublasXt.h>

#include <boost/preprocessor/tuple/enum.hpp>

#include "runtime/libraries/blas/handle.h"

namespace ptxemu::libraries {
namespace {

struct Matrix {
  Batched place;
  ElementType type;
  int64_t ld;
};

struct Gemm {
  int transa, transb;
  int64_t m, n, k;
  const void* alpha;
  Matrix a, b;
  const void* beta;
  Matrix c;
  cublasComputeType_t compute;
  int64_t batch = 1;
  bool may_be_on_host = false;
};

cublasComputeType_t compute_type_of(ElementType type) {
  return type == kHalf ? CUBLAS_COMPUTE_16F : type.is_double() ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

void run_product(BlasCall& call, const ProductTypes& types, const void* alpha, char of_a, const Operand& a,
                 char of_b, const Operand& b, const void* beta, const Operand& c, int64_t batch) {
  const Scalar of_product = call.scalar("alpha", types.scale, alpha);
  const Scalar of_c = call.scalar("beta", types.scale, beta);
  if (c.tensor.ranks() == 0) return;
  call.run({batch, c.place.is_table}, [=](Step& step) {
    const Complex times = step.value(of_product);
    const Complex kept = step.value(of_c);
    const Views as = step.input_unless_zero(a, times);
    const Views bs = step.input_unless_zero(b, times);
    const Views cs = step.update_unless_zero(c, of_c, kept);
    step.compute([&](int64_t z) {
      multiply(step, types.arithmetic, times, as[z].after(of_a), bs[z].after(of_b), kept, cs[z]);
    });
  });
}

void run_gemm(BlasCall& call, const Gemm& it) {
  const auto& [transa, transb, m, n, k, alpha, a, b, beta, c, compute, batch, may_be_on_host] = it;
  const char of_a = call.letter(NAMED(transa), "NTC");
  const char of_b = call.letter(NAMED(transb), "NTC");
  for (const Named size : {NAMED(m), NAMED(n), NAMED(k), Named{"batchCount", batch}}) call.size(size);
  call.leading({"lda", a.ld}, of_a == 'N' ? m : k);
  call.leading({"ldb", b.ld}, of_b == 'N' ? k : n);
  call.leading({"ldc", c.ld}, m);
  call.require(!a.type.is_fp8() && !c.type.is_fp8(), "fp8 is for cuBLASLt");
  const std::optional<ProductTypes> types =
      product_types(compute, a.type, c.type, call.handle->allows_tf32());
  if (!call.support(types && a.type == b.type, "these types")) return;
  call.support(types->scale != kInt || (a.ld % 4 == 0 && b.ld % 4 == 0),
               "integers with a leading dimension that is no multiple of 4");

  std::array operands{matrix_for(of_a, "A", a.type, a.place, "ik", m, k, {"lda", a.ld}),
                      matrix_for(of_b, "B", b.type, b.place, "kj", k, n, {"ldb", b.ld}),
                      matrix("C", c.type, c.place, "ij", m, n, {"ldc", c.ld})};
  for (Operand& operand : operands) {
    if (may_be_on_host)
      operand.tensor.on_host = host().memory_at(operand.place.pointer) == LibraryHost::Memory::Pageable;
  }
  if (may_be_on_host) call.wait();
  run_product(call, *types, alpha, of_a, operands[0], of_b, operands[1], beta, operands[2], batch);
}

// cuBLAS checks little here.
void run_gemv(BlasCall& call, ElementType type, ElementType result, int trans, int64_t m, int64_t n,
              const void* alpha, Batched a, int64_t lda, Batched x, int64_t incx, const void* beta, Batched y,
              int64_t incy, int64_t batch = 1) {
  const char op = call.letter(NAMED(trans), "NTC");
  if (m <= 0 || n <= 0) return;
  for (const Named size : {NAMED(m), NAMED(n)}) call.fits(size);
  call.leading(NAMED(lda), m);
  call.require_or(CUBLAS_STATUS_EXECUTION_FAILED, batch >= 0, "batchCount is {}", batch);
  if (op != 'N') std::swap(m, n);
  run_product(call, {type.widened(), {type.widened()}}, alpha, op,
              matrix_for(op, "A", type, a, "ik", m, n, NAMED(lda)), 'N',
              vector("x", type, x, 'k', n, NAMED(incx)), beta, vector("y", result, y, 'i', m, NAMED(incy)),
              batch);
}

void check_algorithm(BlasCall& call, int algo) {
  call.require((algo >= CUBLAS_GEMM_DEFAULT && algo <= CUBLAS_GEMM_ALGO23) ||
                   (algo >= CUBLAS_GEMM_DEFAULT_TENSOR_OP && algo <= CUBLAS_GEMM_ALGO15_TENSOR_OP) ||
                   algo == CUBLAS_GEMM_AUTOTUNE,
               "{} is no algorithm", algo);
}

// ---- Each routine's order of arguments ----

using Data = const void*;
using Size = int64_t;
constexpr auto kTable = Batched::by_table;

void gemm(BlasCall& call, ElementType type, int transa, int transb, Size m, Size n, Size k, Data alpha,
          Data a, Size lda, Data b, Size ldb, Data beta, Data c, Size ldc, bool may_be_on_host = false) {
  run_gemm(call, {transa,
                  transb,
                  m,
                  n,
                  k,
                  alpha,
                  {a, type, lda},
                  {b, type, ldb},
                  beta,
                  {c, type, ldc},
                  compute_type_of(type),
                  1,
                  may_be_on_host});
}
void gemm_batched(BlasCall& call, ElementType type, int transa, int transb, Size m, Size n, Size k,
                  Data alpha, Data a, Size lda, Data b, Size ldb, Data beta, Data c, Size ldc, Size batch) {
  run_gemm(call, {transa,
                  transb,
                  m,
                  n,
                  k,
                  alpha,
                  {kTable(a), type, lda},
                  {kTable(b), type, ldb},
                  beta,
                  {kTable(c), type, ldc},
                  compute_type_of(type),
                  batch});
}
void gemm_strided(BlasCall& call, ElementType type, int transa, int transb, Size m, Size n, Size k,
                  Data alpha, Data a, Size lda, Size stride_a, Data b, Size ldb, Size stride_b, Data beta,
                  Data c, Size ldc, Size stride_c, Size batch) {
  run_gemm(call, {transa,
                  transb,
                  m,
                  n,
                  k,
                  alpha,
                  {{a, stride_a}, type, lda},
                  {{b, stride_b}, type, ldb},
                  beta,
                  {{c, stride_c}, type, ldc},
                  compute_type_of(type),
                  batch});
}
void gemm_ex(BlasCall& call, int transa, int transb, Size m, Size n, Size k, Data alpha, Data a,
             cudaDataType a_type, Size lda, Data b, cudaDataType b_type, Size ldb, Data beta, Data c,
             cudaDataType c_type, Size ldc, cublasComputeType_t compute = CUBLAS_COMPUTE_32F,
             int algo = CUBLAS_GEMM_DEFAULT) {
  check_algorithm(call, algo);
  run_gemm(call, {transa,
                  transb,
                  m,
                  n,
                  k,
                  alpha,
                  {a, type_of(a_type), lda},
                  {b, type_of(b_type), ldb},
                  beta,
                  {c, type_of(c_type), ldc},
                  compute});
}
void gemm_batched_ex(BlasCall& call, int transa, int transb, Size m, Size n, Size k, Data alpha, Data a,
                     cudaDataType a_type, Size lda, Data b, cudaDataType b_type, Size ldb, Data beta, Data c,
                     cudaDataType c_type, Size ldc, Size batch, cublasComputeType_t compute, int algo) {
  check_algorithm(call, algo);
  call.require_or(CUBLAS_STATUS_EXECUTION_FAILED, batch >= 0, "batchCount is {}", batch);
  run_gemm(call, {transa,
                  transb,
                  m,
                  n,
                  k,
                  alpha,
                  {kTable(a), type_of(a_type), lda},
                  {kTable(b), type_of(b_type), ldb},
                  beta,
                  {kTable(c), type_of(c_type), ldc},
                  compute,
                  batch});
}
void gemm_strided_ex(BlasCall& call, int transa, int transb, Size m, Size n, Size k, Data alpha, Data a,
                     cudaDataType a_type, Size lda, Size stride_a, Data b, cudaDataType b_type, Size ldb,
                     Size stride_b, Data beta, Data c, cudaDataType c_type, Size ldc, Size stride_c,
                     Size batch, cublasComputeType_t compute, int algo) {
  check_algorithm(call, algo);
  call.require_or(CUBLAS_STATUS_EXECUTION_FAILED, batch >= 0, "batchCount is {}", batch);
  run_gemm(call, {transa,
                  transb,
                  m,
                  n,
                  k,
                  alpha,
                  {{a, stride_a}, type_of(a_type), lda},
                  {{b, stride_b}, type_of(b_type), ldb},
                  beta,
                  {{c, stride_c}, type_of(c_type), ldc},
                  compute,
                  batch});
}

template <class Int>
void gemm_grouped_ex(BlasCall& call, const cublasOperation_t* transa, const cublasOperation_t* transb,
                     const Int* m, const Int* n, const Int* k, Data alpha, Data a, auto a_type,
                     const Int* lda, Data b, auto b_type, const Int* ldb, Data beta, Data c, auto c_type,
                     const Int* ldc, Size group_count, const Int* sizes, cublasComputeType_t compute) {
  call.size(NAMED(group_count));
  call.support(!call.queue.scalars_are_on_device, "scalars on the device here");
  const std::optional<ProductTypes> types = product_types(compute, type_of(a_type), type_of(c_type), false);
  call.support(types.has_value(), "these types");
  const auto at = [](Data start, Size bytes) { return static_cast<const std::byte*>(start) + bytes; };
  for (Size i = 0, done = 0; i < group_count && call.ok(); done += sizes[i++]) {
    const auto table = [&](Data all) { return kTable(at(all, done * Size{sizeof all})); };
    const Size scalar = i * types->scale.bytes();
    run_gemm(call, {transa[i],
                    transb[i],
                    m[i],
                    n[i],
                    k[i],
                    at(alpha, scalar),
                    {table(a), type_of(a_type), lda[i]},
                    {table(b), type_of(b_type), ldb[i]},
                    at(beta, scalar),
                    {table(c), type_of(c_type), ldc[i]},
                    compute,
                    sizes[i]});
  }
}
void gemm_grouped(BlasCall& call, ElementType type, auto transa, auto transb, auto m, auto n, auto k,
                  Data alpha, Data a, auto lda, Data b, auto ldb, Data beta, Data c, auto ldc, Size groups,
                  auto sizes) {
  gemm_grouped_ex(call, transa, transb, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c, type, ldc,
                  groups, sizes, compute_type_of(type));
}

void gemv(BlasCall& call, ElementType type, int trans, Size m, Size n, Data alpha, Data a, Size lda, Data x,
          Size incx, Data beta, Data y, Size incy) {
  run_gemv(call, type, type, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
}
void gemv_batched(BlasCall& call, ElementType type, ElementType result, int trans, Size m, Size n, Data alpha,
                  Data a, Size lda, Data x, Size incx, Data beta, Data y, Size incy, Size batch) {
  run_gemv(call, type, result, trans, m, n, alpha, kTable(a), lda, kTable(x), incx, beta, kTable(y), incy,
           batch);
}
void gemv_strided(BlasCall& call, ElementType type, ElementType result, int trans, Size m, Size n, Data alpha,
                  Data a, Size lda, Size stride_a, Data x, Size incx, Size stride_x, Data beta, Data y,
                  Size incy, Size stride_y, Size batch) {
  run_gemv(call, type, result, trans, m, n, alpha, {a, stride_a}, lda, {x, stride_x}, incx, beta,
           {y, stride_y}, incy, batch);
}

// cublasXt's matrices may be anywhere.
void gemm_anywhere(BlasCall& call, auto... arguments) { gemm(call, arguments..., true); }
void select_devices(BlasCall& call, int count, const int* devices) {
  call.require(count == 1 && devices != nullptr && devices[0] == 0, "there is only device 0");
}

}  // namespace

ALL(gemm_v2, 14, gemm)
ALL(gemmBatched, 15, gemm_batched)
ALL(gemmStridedBatched, 18, gemm_strided)
REAL(gemmGroupedBatched, 16, gemm_grouped)
COMPLEX(gemm3m, 14, gemm)
BLAS_64(cublasCgemm3mBatched, 15, gemm_batched, kC)
BLAS_64(cublasCgemm3mStridedBatched, 18, gemm_strided, kC)
BLAS_64(cublasHgemm, 14, gemm, kHalf)
BLAS_64(cublasHgemmBatched, 15, gemm_batched, kHalf)
BLAS_64(cublasHgemmStridedBatched, 18, gemm_strided, kHalf)
BLAS_64(cublasSgemmEx, 17, gemm_ex)
BLAS_64(cublasCgemmEx, 17, gemm_ex)
BLAS_64(cublasCgemm3mEx, 17, gemm_ex)
BLAS_64(cublasGemmGroupedBatchedEx, 20, gemm_grouped_ex)
BLAS(cublasGemmEx_64, 19, gemm_ex)
BLAS(cublasGemmBatchedEx_64, 20, gemm_batched_ex)
BLAS(cublasGemmStridedBatchedEx_64, 23, gemm_strided_ex)

// The header overloads these three, so it cannot be asked for their parameters.
#define OVERLOADED(function, body, parameters, ...)                                                    \
  extern "C" cublasStatus_t function(cublasHandle_t handle, cublasOperation_t transa,                  \
                                     cublasOperation_t transb, int m, int n, int k, const void* alpha, \
                                     BOOST_PP_TUPLE_ENUM(parameters), cublasComputeType_t compute,     \
                                     cublasGemmAlgo_t algo) {                                          \
    BlasCall call(#function, handle);                                                                  \
    body(call, transa, transb, m, n, k, alpha, __VA_ARGS__, compute, algo);                            \
    return static_cast<cublasStatus_t>(call.status());                                                 \
  }
OVERLOADED(cublasGemmEx, gemm_ex,
           (Data a, cudaDataType at, int lda, Data b, cudaDataType bt, int ldb, Data beta, void* c,
            cudaDataType ct, int ldc),
           a, at, lda, b, bt, ldb, beta, c, ct, ldc)
OVERLOADED(cublasGemmBatchedEx, gemm_batched_ex,
           (const Data* a, cudaDataType at, int lda, const Data* b, cudaDataType bt, int ldb, Data beta,
            void* const* c, cudaDataType ct, int ldc, int batch),
           a, at, lda, b, bt, ldb, beta, c, ct, ldc, batch)
OVERLOADED(cublasGemmStridedBatchedEx, gemm_strided_ex,
           (Data a, cudaDataType at, int lda, long long sa, Data b, cudaDataType bt, int ldb, long long sb,
            Data beta, void* c, cudaDataType ct, int ldc, long long sc, int batch),
           a, at, lda, sa, b, bt, ldb, sb, beta, c, ct, ldc, sc, batch)

#define GEMV_BATCHES(letters, type, result)                             \
  BLAS_64(cublas##letters##gemvBatched, 13, gemv_batched, type, result) \
  BLAS_64(cublas##letters##gemvStridedBatched, 16, gemv_strided, type, result)
ALL(gemv_v2, 12, gemv)
GEMV_BATCHES(S, kS, kS)
GEMV_BATCHES(D, kD, kD)
GEMV_BATCHES(C, kC, kC)
GEMV_BATCHES(Z, kZ, kZ)
GEMV_BATCHES(HSH, kHalf, kHalf)
GEMV_BATCHES(HSS, kHalf, kS)
GEMV_BATCHES(TST, kBrain, kBrain)
GEMV_BATCHES(TSS, kBrain, kS)

STAND_IN(cublasXtCreate, 1, create_object<BlasHandle>)
STAND_IN(cublasXtDestroy, 1, destroy_object<BlasHandle>)
BLAS(cublasXtDeviceSelect, 3, select_devices)
BLAS(cublasXtSetBlockDim, 2, ignore)
BLAS(cublasXtSetPinningMemMode, 2, ignore)
BLAS(cublasXtSgemm, 14, gemm_anywhere, kS)
BLAS(cublasXtDgemm, 14, gemm_anywhere, kD)
BLAS(cublasXtCgemm, 14, gemm_anywhere, kC)
BLAS(cublasXtZgemm, 14, gemm_anywhere, kZ)

}  // namespace ptxemu::libraries
