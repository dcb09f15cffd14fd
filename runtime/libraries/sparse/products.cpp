// cuSPARSE's products, sums and triangular solves of matrices. A vector is a matrix here.
#include "runtime/libraries/sparse/storage.h"

namespace ptxemu::libraries {
namespace {

constexpr int kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

char operation_on(Call& call, Named operation, cudaDataType type) {
  return call.letter(operation, type_of(type).is_complex() ? "NTC" : "NT");
}

void require_shape(Call& call, const char* name, const auto& matrix, char operation, int64_t rows,
                   int64_t columns) {
  call.require(matrix.rows_after(operation) == rows && matrix.columns_after(operation) == columns,
               "{} is {} by {}, and must be {} by {}", name, matrix.rows_after(operation),
               matrix.columns_after(operation), rows, columns);
}

bool is_product_of(ElementType compute, ElementType sparse, ElementType dense, ElementType result) {
  if (dense == compute && result == compute && compute.is_of_blas())
    return sparse == compute || sparse == compute.real() || (compute == kD && sparse == kS);
  if (sparse != dense) return false;
  if (dense == kChar) return result == compute && (compute == kS || compute == kInt);
  return dense.is_half() && compute == dense.widened() && (result == dense || result == compute);
}

// What a call does with its last argument. One that gives a size first applies the rules of the routine.
bool takes_buffer(Call& call, size_t* bytes, size_t needed = kSparseBufferBytes) {
  return call.give(bytes, needed), false;
}
bool takes_buffer(Call& call, const void* /*buffer*/, size_t /*needed*/ = 0) { return call.ok(); }

void multiply_dense(SparseCall& call, int op_a, int op_b, const void* alpha, const void* mat_a,
                    const void* mat_b, const void* beta, const void* mat_c, cudaDataType compute,
                    int /*algorithm*/, auto* buffer) {
  const SparseMatrix a = *described<SparseMatrix>(call, "matA", mat_a);
  const DenseMatrix b = *described<DenseMatrix>(call, "the dense input", mat_b);
  const DenseMatrix c = *described<DenseMatrix>(call, "the output", mat_c);
  const auto [input, output] = b.is_vector ? std::pair("X", "Y") : std::pair("B", "C");
  const char of_a = operation_on(call, {"opA", op_a}, a.type);
  const char of_b = operation_on(call, {"opB", op_b}, b.type);
  require_shape(call, input, b, of_b, a.columns_after(of_a), b.columns_after(of_b));
  require_shape(call, output, c, 'N', a.rows_after(of_a), b.columns_after(of_b));
  call.require((a.batch == 1 || a.batch == c.batch) && (b.batch == 1 || b.batch == c.batch),
               "the batches differ in size");
  call.support(is_product_of(type_of(compute), type_of(a.type), type_of(b.type), type_of(c.type)),
               "these types together");
  const Scalar scale = call.scalar("alpha", type_of(compute), alpha);
  const Scalar kept = call.scalar("beta", type_of(compute), beta);
  if (b.is_vector) call.given("externalBuffer", buffer);
  if (!takes_buffer(call, buffer)) return;
  call.run({c.batch, true}, [=, input = input, output = output](Step& step) {
    const Complex factor = step.value(scale);
    const Complex rest = step.value(kept);
    const Pattern pattern = read_pattern(step, a, "A");
    const View values = step.input(a.values_operand("A"))[0];
    const Views right = step.input(b.operand(input, "kj", of_b, pattern.used(of_a != 'N')));
    const Views result = step.update_unless_zero(c.operand(output, "ij"), kept, rest);
    step.scratch(sparse_buffer(buffer));
    step.compute([&](int64_t) {
      multiply(type_of(compute).widened(), factor, of_a, {pattern, values}, b.view(right, of_b), rest,
               c.view(result));
    });
  });
}

void multiply_vector(SparseCall& call, int op_a, auto... rest) {
  multiply_dense(call, op_a, kPlain, rest...);
}

void multiply_sampled(SparseCall& call, int op_a, int op_b, const void* alpha, const void* mat_a,
                      const void* mat_b, const void* beta, const void* mat_c, cudaDataType compute,
                      int /*algorithm*/, auto* buffer) {
  const DenseMatrix a = *described<DenseMatrix>(call, "matA", mat_a);
  const DenseMatrix b = *described<DenseMatrix>(call, "matB", mat_b);
  const SparseMatrix c = *described<SparseMatrix>(call, "matC", mat_c);
  const char of_a = operation_on(call, {"opA", op_a}, a.type);
  const char of_b = operation_on(call, {"opB", op_b}, b.type);
  require_shape(call, "A", a, of_a, c.rows, a.columns_after(of_a));
  require_shape(call, "B", b, of_b, a.columns_after(of_a), c.columns);
  call.support(c.format == CUSPARSE_FORMAT_CSR, "this format");
  call.support(is_product_of(type_of(compute), type_of(a.type), type_of(b.type), type_of(c.type)),
               "these types together");
  const Scalar scale = call.scalar("alpha", type_of(compute), alpha);
  const Scalar kept = call.scalar("beta", type_of(compute), beta);
  if (!takes_buffer(call, buffer)) return;
  call.run({c.batch, true}, [=](Step& step) {
    const Complex factor = step.value(scale);
    const Complex rest = step.value(kept);
    const Pattern pattern = read_pattern(step, c, "C");
    const Views left = step.input(a.operand("A", "ik", of_a, pattern.used(true)));
    const Views right = step.input(b.operand("B", "jk", of_b == 'N' ? 'T' : 'N', pattern.used(false)));
    const View values = step.update_unless_zero(c.values_operand("C"), kept, rest)[0];
    step.scratch(sparse_buffer(buffer));
    step.compute([&](int64_t) {
      multiply_at(type_of(compute).widened(), factor, a.view(left, of_a), b.view(right, of_b), rest,
                  {pattern, values});
    });
  });
}

// ---- Triangular solves ----

// As in cuSPARSE, an analysis copies the matrix's values to the caller's buffer, and solves use those.
struct Analysis {
  SparseMatrix copy;
  std::shared_ptr<Pattern> pattern;  // filled when the analysis has had its turn
};

struct SolveArguments {
  SolveArguments(SparseCall& call, int op_a, int op_b, const void* mat_a, const void* mat_b,
                 const void* mat_c, cudaDataType compute, const void* descriptor)
      : a(*described<SparseMatrix>(call, "matA", mat_a)),
        analysis(described<Analysis>(call, "the solve's descriptor", descriptor)),
        of_a(operation_on(call, {"opA", op_a}, a.type)),
        of_b(operation_on(call, {"opB", op_b}, a.type)) {
    require_shape(call, "A", a, 'N', a.rows, a.rows);
    call.support(!a.is_by_columns(), "this format");
    call.support(a.type == compute && type_of(compute).is_of_blas(), "these types together");
    if (mat_b == nullptr || mat_c == nullptr) return;  // An analysis needs none.
    b = *described<DenseMatrix>(call, "the dense input", mat_b);
    c = *described<DenseMatrix>(call, "the output", mat_c);
    require_shape(call, "the input", b, of_b, a.rows, c.columns);
    require_shape(call, "the output", c, 'N', a.rows, c.columns);
    call.support(b.type == compute && c.type == compute, "these types together");
  }

  SparseMatrix a;
  std::shared_ptr<Analysis> analysis;
  char of_a;
  char of_b;
  DenseMatrix b;
  DenseMatrix c;
};

void copy_values(Step& step, const SparseMatrix& to, const SparseMatrix& from) {
  const auto [copied, values] = step.copy(to.values_operand("the buffer"), from.values_operand("A"));
  step.compute([&, copied = copied, values = values](int64_t) { assign(copied[0], values[0]); });
}

void analyse(SparseCall& call, int op_a, int op_b, const void* /*alpha*/, const void* mat_a,
             const void* mat_b, const void* mat_c, cudaDataType compute, int /*algorithm*/,
             const void* descriptor, auto* buffer) {
  const SolveArguments it(call, op_a, op_b, mat_a, mat_b, mat_c, compute, descriptor);
  if (!takes_buffer(call, buffer, kSparseBufferBytes + it.a.count * type_of(it.a.type).bytes())) return;
  if (!call.given("externalBuffer", buffer)) return;
  *it.analysis = {it.a, std::make_shared<Pattern>()};
  it.analysis->copy.values = buffer;
  call.run([a = it.a, analysis = *it.analysis](Step& step) {
    *analysis.pattern = read_pattern(step, a, "A");
    copy_values(step, analysis.copy, a);
  });
}

void solve_dense(SparseCall& call, int op_a, int op_b, const void* alpha, const void* mat_a,
                 const void* mat_b, const void* mat_c, cudaDataType compute, int /*algorithm*/,
                 const void* descriptor) {
  const SolveArguments it(call, op_a, op_b, mat_a, mat_b, mat_c, compute, descriptor);
  const Analysis analysis = *it.analysis;
  call.require(mat_b != nullptr && mat_c != nullptr, "the input or the output is a null pointer");
  call.require_or(CUSPARSE_STATUS_NOT_INITIALIZED, analysis.pattern != nullptr,
                  "the descriptor has had no analysis");
  call.require(analysis.copy.rows == it.a.rows && analysis.copy.type == compute,
               "the analysis was of another matrix");
  const Scalar scale = call.scalar("alpha", type_of(compute), alpha);
  call.run([=](Step& step) {
    const Complex factor = step.value(scale);
    const SparseMatrix& a = analysis.copy;
    const View values = step.input(a.values_operand("the buffer"))[0];
    const Views sides = step.input(it.b.operand(it.b.is_vector ? "X" : "B", "kj", it.of_b));
    Operand unknowns = it.c.operand(it.c.is_vector ? "Y" : "C", "ij");
    unknowns.tensor.may_be_in_place = true;
    const Views result = step.output(unknowns);
    step.compute([&](int64_t) {
      solve(it.of_a, {*analysis.pattern, values}, a.fill_mode == CUSPARSE_FILL_MODE_LOWER,
            a.diagonal == CUSPARSE_DIAG_TYPE_UNIT, factor, it.b.view(sides, it.of_b), it.c.view(result));
    });
  });
}

void analyse_for_vector(SparseCall& call, int op_a, auto... rest) { analyse(call, op_a, kPlain, rest...); }
void solve_vector(SparseCall& call, int op_a, auto... rest) { solve_dense(call, op_a, kPlain, rest...); }

void update_analysis(SparseCall& call, const void* descriptor, const void* values, int part) {
  const Analysis analysis = *described<Analysis>(call, "the solve's descriptor", descriptor);
  call.require_or(CUSPARSE_STATUS_NOT_INITIALIZED, analysis.pattern != nullptr,
                  "the descriptor has had no analysis");
  if (part != CUSPARSE_SPSV_UPDATE_GENERAL) call.lack("of only the diagonal");
  SparseMatrix newer = analysis.copy;
  newer.values = values;
  call.run([=](Step& step) { copy_values(step, analysis.copy, newer); });
}

// ---- Sparse results ----

// Of two matrices' patterns alone, unless `with_values`.
SparseResult combine(Step& step, const SparseMatrix& a, const SparseMatrix& b, bool with_values,
                     auto compute) {
  const Pattern left = read_pattern(step, a, "A");
  const Pattern right = read_pattern(step, b, "B");
  const auto values_of = [&](const SparseMatrix& it, const char* name) {
    return with_values ? step.input(it.values_operand(name).labelled("s"))[0]
                       : View{nullptr, type_of(it.type), it.count};
  };
  const SparseView first{left, values_of(a, "A")};
  const SparseView second{right, values_of(b, "B")};
  return step.stands() ? compute(first, second) : SparseResult{};
}

struct SparseProduct {};
enum class Stage : uint8_t { Size, Count, Write };

void multiply_sparse(SparseCall& call, Stage stage, int op_a, int op_b, const void* alpha, const void* mat_a,
                     const void* mat_b, const void* beta, const void* mat_c, cudaDataType compute,
                     int /*algorithm*/, const void* descriptor, size_t* bytes = nullptr,
                     const void* buffer = nullptr) {
  const SparseMatrix a = *described<SparseMatrix>(call, "matA", mat_a);
  const SparseMatrix b = *described<SparseMatrix>(call, "matB", mat_b);
  const std::shared_ptr<SparseMatrix> c = described<SparseMatrix>(call, "matC", mat_c);
  described<SparseProduct>(call, "spgemmDescr", descriptor);
  call.support(op_a == kPlain && op_b == kPlain, "transposed factors");
  for (const SparseMatrix& it : {a, b, *c})
    call.support(it.format == CUSPARSE_FORMAT_CSR && it.type == compute,
                 "this format, or these types together");
  require_shape(call, "B", b, 'N', a.columns, b.columns);
  require_shape(call, "C", *c, 'N', a.rows, b.columns);
  const Scalar scale = call.scalar("alpha", type_of(compute), alpha);
  const Scalar kept = call.scalar("beta", type_of(compute), beta);
  if (stage != Stage::Write && buffer == nullptr) return call.give(bytes, kSparseBufferBytes);
  if (stage == Stage::Size) return;
  if (stage == Stage::Count) call.wait();
  call.run([=, result = *c](Step& step) {
    const bool writes = stage == Stage::Write;
    const Complex factor = writes ? step.value(scale) : 1;
    const Complex rest = writes ? step.value(kept) : 0;
    SparseResult made = combine(step, a, b, writes, [&](const auto& left, const auto& right) {
      return product(factor, left, right);
    });
    step.scratch(sparse_buffer(buffer));
    if (!writes) return step.compute([&](int64_t) { c->count = made.pattern.count(); });
    // C must then have the product's pattern.
    const View before = step.input_unless_zero(result.values_operand("C"), rest)[0];
    for (int64_t i = 0; rest != 0. && step.stands() && i < std::min(result.count, made.pattern.count()); ++i)
      made.values[i] += rest * before.get(i);
    write_sparse(step, result, "C", made);
  });
}

void estimate_memory(SparseCall& call, int, int, const void*, const void*, const void*, const void*,
                     const void*, int, int, const void*, float, size_t* third, const void* /*buffer*/,
                     size_t* second) {
  call.give(third, kSparseBufferBytes);
  if (second != nullptr) *second = kSparseBufferBytes;
}

void count_sum(SparseCall& call, int m, int n, const void* of_a, int nnz_a, const int* offsets_a,
               const int* indices_a, const void* of_b, int nnz_b, const int* offsets_b, const int* indices_b,
               const void* of_c, int* offsets_c, int* total, void* buffer) {
  const SparseMatrix a =
      csr_of(call, CUDA_R_32F, NAMED(m), NAMED(n), {"nnzA", nnz_a}, of_a, nullptr, offsets_a, indices_a);
  const SparseMatrix b =
      csr_of(call, CUDA_R_32F, NAMED(m), NAMED(n), {"nnzB", nnz_b}, of_b, nullptr, offsets_b, indices_b);
  const SparseMatrix c =
      csr_of(call, CUDA_R_32F, NAMED(m), NAMED(n), {"nnzC", 0}, of_c, nullptr, offsets_c, nullptr);
  const Operand count = call.on_either_side(single("nnzTotalDevHostPtr", kInt, total));
  call.run([=](Step& step) {
    const SparseResult made = combine(
        step, a, b, false, [](const auto& left, const auto& right) { return sum(1, left, 1, right); });
    const View offsets = step.output(c.major_operand("C"))[0];
    const View counted = step.output(count)[0];
    step.scratch(sparse_buffer(buffer));
    step.compute([&](int64_t) {
      write_indices(offsets, made.pattern.starts, c.base);
      counted.set(static_cast<double>(made.pattern.count()));
    });
  });
}

void add_sparse(SparseCall& call, cudaDataType type, int m, int n, const void* alpha, const void* of_a,
                int nnz_a, const void* values_a, const int* offsets_a, const int* indices_a, const void* beta,
                const void* of_b, int nnz_b, const void* values_b, const int* offsets_b, const int* indices_b,
                const void* of_c, void* values_c, int* /*offsets_c*/, int* indices_c, void* buffer) {
  const SparseMatrix a =
      csr_of(call, type, NAMED(m), NAMED(n), {"nnzA", nnz_a}, of_a, values_a, offsets_a, indices_a);
  const SparseMatrix b =
      csr_of(call, type, NAMED(m), NAMED(n), {"nnzB", nnz_b}, of_b, values_b, offsets_b, indices_b);
  const SparseMatrix c =
      csr_of(call, type, NAMED(m), NAMED(n), {"nnzC", 0}, of_c, values_c, nullptr, indices_c);
  const std::array scales{call.scalar("alpha", type_of(type), alpha),
                          call.scalar("beta", type_of(type), beta)};
  call.run([=](Step& step) {
    const std::array factors{step.value(scales[0]), step.value(scales[1])};
    const SparseResult made = combine(step, a, b, true, [&](const auto& left, const auto& right) {
      return sum(factors[0], left, factors[1], right);
    });
    SparseMatrix result = c;
    result.count = made.pattern.count();
    step.scratch(sparse_buffer(buffer));
    write_sparse(step, result, "C", made);
  });
}

}  // namespace

#define PRODUCT(name, count, body)    \
  SPARSE(cusparse##name, count, body) \
  SPARSE(cusparse##name##_bufferSize, count, body) SPARSE(cusparse##name##_preprocess, count, ignore)
PRODUCT(SpMV, 10, multiply_vector)
PRODUCT(SpMM, 11, multiply_dense)
PRODUCT(SDDMM, 11, multiply_sampled)

#define SOLVE(name, count, analysis, solution)                         \
  STAND_IN(cusparse##name##_createDescr, 1, create_object<Analysis>)   \
  STAND_IN(cusparse##name##_destroyDescr, 1, destroy_object<Analysis>) \
  SPARSE(cusparse##name##_bufferSize, count, analysis)                 \
  SPARSE(cusparse##name##_analysis, count, analysis)                   \
  SPARSE(cusparse##name##_solve, BOOST_PP_DEC(count), solution)        \
  SPARSE(cusparse##name##_updateMatrix, 4, update_analysis)
SOLVE(SpSV, 10, analyse_for_vector, solve_vector)
SOLVE(SpSM, 11, analyse, solve_dense)

STAND_IN(cusparseSpGEMM_createDescr, 1, create_object<SparseProduct>)
STAND_IN(cusparseSpGEMM_destroyDescr, 1, destroy_object<SparseProduct>)
SPARSE(cusparseSpGEMM_workEstimation, 13, multiply_sparse, Stage::Size)
SPARSE(cusparseSpGEMM_estimateMemory, 15, estimate_memory)
SPARSE(cusparseSpGEMM_compute, 13, multiply_sparse, Stage::Count)
SPARSE(cusparseSpGEMM_copy, 11, multiply_sparse, Stage::Write)

SPARSE(cusparseXcsrgeam2Nnz, 15, count_sum)
SPARSE_TYPES(csrgeam2_bufferSizeExt, 20, give_buffer_size)
SPARSE_TYPES(csrgeam2, 20, add_sparse)

}  // namespace ptxemu::libraries
