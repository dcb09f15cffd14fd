// nvcc: -lcusparse
// cuSPARSE's products, solves and conversions, in each format.
#include <cusparse.h>

#include <algorithm>

#include "probe.h"

namespace {

cusparseHandle_t h;
void* work;

enum Format { kCsr, kCsc, kCoo };

// A square matrix has a heavy diagonal. One row of any other is empty.
struct Sparse {
  Sparse(cudaDataType type, Format format, int rows, int columns, int base = 0,
         cudaDataType index = CUDA_R_32I, int seed = 1)
      : lists(lists_of(format, rows, columns, base, seed)),
        major(index, lists[0]),
        minor(index, lists[1]),
        values(type, lists[2]),
        count(lists[1].size()) {
    const cusparseIndexType_t kind = index == CUDA_R_32I ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    const auto from = cusparseIndexBase_t(base);
    if (format == kCoo)
      OK(cusparseCreateCoo(&handle, rows, columns, count, major, minor, values, kind, from, type));
    if (format != kCoo)
      OK((format == kCsr ? cusparseCreateCsr : cusparseCreateCsc)(&handle, rows, columns, count, major, minor,
                                                                  values, kind, kind, from, type));
  }
  ~Sparse() { cusparseDestroySpMat(handle); }

  static std::vector<std::vector<Number>> lists_of(Format format, int rows, int columns, int base, int seed) {
    std::vector<std::vector<Number>> lists(3);
    const std::vector<Number> values = numbers(rows * columns, seed);
    if (format != kCoo) lists[0].emplace_back(base);
    for (int i = 0; i < (format == kCsc ? columns : rows); ++i) {
      for (int j = 0; j < (format == kCsc ? rows : columns); ++j) {
        const int row = format == kCsc ? j : i, column = format == kCsc ? i : j;
        const bool is_heavy = rows == columns && row == column;
        if (!is_heavy &&
            ((row * 5 + column * 3 + row * column + seed) % 7 > 2 || (rows != columns && row == 2)))
          continue;
        if (format == kCoo) lists[0].emplace_back(i + base);
        lists[1].emplace_back(j + base);
        lists[2].push_back(is_heavy ? Number(9 + row) : values[row * columns + column]);
      }
      if (format != kCoo) lists[0].emplace_back(double(lists[1].size() + base));
    }
    return lists;
  }
  operator cusparseSpMatDescr_t() const { return handle; }

  std::vector<std::vector<Number>> lists;
  Array major, minor, values;
  int count;
  cusparseSpMatDescr_t handle;
};

struct Vector {
  Vector(const Array& array, int size) { OK(cusparseCreateDnVec(&handle, size, array, array.type)); }
  ~Vector() { cusparseDestroyDnVec(handle); }
  operator cusparseDnVecDescr_t() const { return handle; }
  cusparseDnVecDescr_t handle;
};

struct Matrix {
  Matrix(const Array& array, int op, int rows, int columns, int order, int batch = 1) {
    OK(cusparseCreateDnMat(&handle, op != 0 ? columns : rows, op != 0 ? rows : columns, 12, array, array.type,
                           cusparseOrder_t(order)));
    if (batch > 1) OK(cusparseDnMatSetStridedBatch(handle, batch, 144));
  }
  ~Matrix() { cusparseDestroyDnMat(handle); }
  operator cusparseDnMatDescr_t() const { return handle; }
  cusparseDnMatDescr_t handle;
};

void set_triangle(const Sparse& matrix, int fill, int diagonal) {
  OK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill));
  OK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal));
}

using Op = cusparseOperation_t;
constexpr Op kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

void ask_generic(cudaDataType type, Format format, int base, cudaDataType index) {
  tolerance = tolerance_of(type);
  const std::string suffix = "-" + std::to_string(type) + "-" + std::to_string(format);
  const Sparse a(type, format, 9, 7, base, index), square(type, format, 9, 9, base, index);
  const Array x = filled(type, 300, 2), y = filled(type, 300, 3), z = filled(type, 300, 4);
  const Array alpha = on_host(type, {{1.5, 0.5}}), beta = on_host(type, {{-0.5, 0.25}});
  const Knob op{{0, 1, 2}}, plain{{0, 1}}, order{{1, 2}};
  size_t bytes = 0;
  ask(
      "SpMV" + suffix,
      [&](Op op, void*) {
        const Vector in(x, op == kPlain ? 7 : 9), out(y, op == kPlain ? 9 : 7);
        const int status =
            cusparseSpMV_bufferSize(h, op, alpha, a, in, beta, out, type, CUSPARSE_SPMV_ALG_DEFAULT, &bytes);
        return status != 0
                   ? status
                   : cusparseSpMV(h, op, alpha, a, in, beta, out, type, CUSPARSE_SPMV_ALG_DEFAULT, work);
      },
      op, y);
  ask(
      "SpMM" + suffix,
      [&](Op op, Op of_b, int order, int batch, void*) {
        const Matrix in(x, of_b, op == kPlain ? 7 : 9, 4, order, batch),
            out(y, 0, op == kPlain ? 9 : 7, 4, order, batch);
        if (format == kCsr) OK(cusparseCsrSetStridedBatch(a, batch, 0, 0));
        if (format == kCoo) OK(cusparseCooSetStridedBatch(a, batch, 0));
        const int status = cusparseSpMM_bufferSize(h, op, of_b, alpha, a, in, beta, out, type,
                                                   CUSPARSE_SPMM_ALG_DEFAULT, &bytes);
        return status != 0 ? status
                           : cusparseSpMM(h, op, of_b, alpha, a, in, beta, out, type,
                                          CUSPARSE_SPMM_ALG_DEFAULT, work);
      },
      op, op, order, format == kCsc ? Knob{{1}} : Knob{{2, 1}}, y);
  ask(
      "SDDMM" + suffix,
      [&](Op op, Op of_b, int order, void*) {
        const Matrix left(x, op, 9, 4, order), right(y, of_b, 4, 7, 1);
        const int status = cusparseSDDMM_bufferSize(h, op, of_b, alpha, left, right, beta, a, type,
                                                    CUSPARSE_SDDMM_ALG_DEFAULT, &bytes);
        return status != 0 ? status
                           : cusparseSDDMM(h, op, of_b, alpha, left, right, beta, a, type,
                                           CUSPARSE_SDDMM_ALG_DEFAULT, work);
      },
      plain, plain, order, a.values);
  ask(
      "SpSV" + suffix,
      [&](Op op, int fill, int diagonal, void*) {
        const Vector in(x, 9), out(y, 9);
        cusparseSpSVDescr_t solve;
        OK(cusparseSpSV_createDescr(&solve));
        set_triangle(square, fill, diagonal);
        int status = cusparseSpSV_bufferSize(h, op, alpha, square, in, out, type, CUSPARSE_SPSV_ALG_DEFAULT,
                                             solve, &bytes);
        if (status == 0)
          status = cusparseSpSV_analysis(h, op, alpha, square, in, out, type, CUSPARSE_SPSV_ALG_DEFAULT,
                                         solve, work);
        if (status == 0)
          status = cusparseSpSV_solve(h, op, alpha, square, in, out, type, CUSPARSE_SPSV_ALG_DEFAULT, solve);
        OK(cudaDeviceSynchronize() | cusparseSpSV_destroyDescr(solve));
        return status;
      },
      op, plain, plain, y);
  ask(
      "SpSM" + suffix,
      [&](Op op, Op of_b, int fill, int order, void*) {
        const Matrix in(x, of_b, 9, 3, order), out(y, 0, 9, 3, order);
        cusparseSpSMDescr_t solve;
        OK(cusparseSpSM_createDescr(&solve));
        set_triangle(square, fill, 0);
        int status = cusparseSpSM_bufferSize(h, op, of_b, alpha, square, in, out, type,
                                             CUSPARSE_SPSM_ALG_DEFAULT, solve, &bytes);
        if (status == 0)
          status = cusparseSpSM_analysis(h, op, of_b, alpha, square, in, out, type, CUSPARSE_SPSM_ALG_DEFAULT,
                                         solve, work);
        if (status == 0)
          status =
              cusparseSpSM_solve(h, op, of_b, alpha, square, in, out, type, CUSPARSE_SPSM_ALG_DEFAULT, solve);
        OK(cudaDeviceSynchronize() | cusparseSpSM_destroyDescr(solve));
        return status;
      },
      op, plain, plain, order, y);
  ask(
      "SparseToDense" + suffix,
      [&](int order, void*) {
        return cusparseSparseToDense(h, a, Matrix(y, 0, 9, 7, order), CUSPARSE_SPARSETODENSE_ALG_DEFAULT,
                                     work);
      },
      order, y);

  const Array major = filled(index, 200, 5), minor = filled(index, 200, 6);
  const auto make_result = [&](int rows, int columns) {
    cusparseSpMatDescr_t result;
    const cusparseIndexType_t kind = index == CUDA_R_32I ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    if (format == kCoo)
      OK(cusparseCreateCoo(&result, rows, columns, 0, nullptr, nullptr, nullptr, kind,
                           cusparseIndexBase_t(base), type));
    if (format != kCoo)
      OK((format == kCsr ? cusparseCreateCsr : cusparseCreateCsc)(
          &result, rows, columns, 0, major, nullptr, nullptr, kind, kind, cusparseIndexBase_t(base), type));
    return result;
  };
  const auto give_room = [&](cusparseSpMatDescr_t result, int64_t* size) {
    OK(cusparseSpMatGetSize(result, size, size + 1, size + 2));
    OK((format == kCsr   ? cusparseCsrSetPointers
        : format == kCsc ? cusparseCscSetPointers
                         : cusparseCooSetPointers)(result, major, minor, z));
  };
  const Array sizes = on_host(CUDA_R_64I, {0, 0, 0});
  ask(
      "DenseToSparse" + suffix,
      [&](int order, void*, void*, void*, int64_t* size) {
        y.reset();
        const Matrix dense(y, 0, 9, 7, order);
        OK(cusparseSparseToDense(h, a, dense, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, work));
        const cusparseSpMatDescr_t result = make_result(9, 7);
        OK(cusparseDenseToSparse_bufferSize(h, dense, result, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, &bytes));
        OK(cusparseDenseToSparse_analysis(h, dense, result, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, work));
        give_room(result, size);
        return cusparseDenseToSparse_convert(h, dense, result, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, work) |
               cusparseDestroySpMat(result);
      },
      order, major, minor, z, sizes);
  ask(
      "SpGEMM" + suffix,
      [&](Op op, void*, void*, void*, int64_t* size) {
        const cusparseSpMatDescr_t result = make_result(9, 7);
        const Array zero = on_host(type, {0});
        const Sparse left(type, format, 9, 9, base, index), right(type, format, 9, 7, base, index);
        cusparseSpGEMMDescr_t product;
        OK(cusparseSpGEMM_createDescr(&product));
        const auto call = [&](auto routine, auto... rest) {
          return int(routine(h, op, kPlain, alpha, left, right, zero, result, type, CUSPARSE_SPGEMM_DEFAULT,
                             product, rest...));
        };
        void* second = static_cast<char*>(work) + (1 << 20);
        int status = call(cusparseSpGEMM_workEstimation, &bytes, nullptr);
        if (status == 0) {
          OK(call(cusparseSpGEMM_workEstimation, &bytes, work));
          OK(call(cusparseSpGEMM_compute, &bytes, nullptr));
          OK(call(cusparseSpGEMM_compute, &bytes, second));
          give_room(result, size);
          status = call(cusparseSpGEMM_copy);
        }
        OK(cudaDeviceSynchronize() | cusparseSpGEMM_destroyDescr(product) | cusparseDestroySpMat(result));
        return status;
      },
      plain, major, minor, z, sizes);
  if (format != kCsr) return;

  const Array places(index, {1.0 + base, 4.0 + base, 5.0 + base, 8.0 + base}), real = on_host(type, {0.6});
  cusparseSpVecDescr_t sparse;
  OK(cusparseCreateSpVec(&sparse, 9, 4, places, x,
                         index == CUDA_R_32I ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I,
                         cusparseIndexBase_t(base), type));
  const Vector dense(y, 9);
  ask(
      "Axpby" + suffix, [&](void*) { return cusparseAxpby(h, alpha, sparse, beta, dense); }, y);
  ask(
      "Gather" + suffix, [&](void*) { return cusparseGather(h, dense, sparse); }, x);
  x.reset();
  ask(
      "Scatter" + suffix, [&](void*) { return cusparseScatter(h, sparse, dense); }, y);
  ask(
      "Rot" + suffix, [&](void*, void*) { return cusparseRot(h, real, real, sparse, dense); }, x, y);
  ask(
      "SpVV" + suffix,
      [&](Op op, void* result) { return cusparseSpVV(h, op, sparse, dense, result, type, work); },
      Knob{{0, 2}}, on_host(type, {0}));
  OK(cusparseDestroySpVec(sparse));
}

void ask_types() {
  const std::vector<cudaDataType> types{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I,
                                        CUDA_C_32F, CUDA_R_32I, CUDA_R_16BF};
  for (const cudaDataType compute : {CUDA_R_32F, CUDA_R_64F, CUDA_R_32I, CUDA_C_32F}) {
    for (const cudaDataType of_a : types) {
      const Sparse a(of_a, kCsr, 9, 7);
      std::string statuses;
      for (const cudaDataType of_x : types) {
        statuses += ' ';
        for (const cudaDataType of_y : types) {
          const Array x = filled(of_x, 9, 2), y = filled(of_y, 9, 3), two = on_host(compute, {2});
          const auto product = [&](void*) {
            return cusparseSpMV(h, kPlain, two, a, Vector(x, 7), two, Vector(y, 9), compute,
                                CUSPARSE_SPMV_ALG_DEFAULT, work);
          };
          const int status = product(nullptr);
          statuses += status == CUSPARSE_STATUS_NOT_SUPPORTED ? "-" : std::to_string(status);
          tolerance = tolerance_of(of_y);
          if (status == 0)
            ask("SpMV-" + std::to_string(compute) + "-" + std::to_string(of_a) + "-" + std::to_string(of_x) +
                    "-" + std::to_string(of_y),
                product, y);
        }
      }
      if (statuses.find_first_not_of(" -") != std::string::npos)
        std::printf("SpMV-%d-%d takes%s\n", compute, of_a, statuses.c_str());
    }
  }
}

void ask_arrays(int base) {
  tolerance = 1e-10;
  const std::string suffix = "-" + std::to_string(base);
  const auto from = cusparseIndexBase_t(base);
  const Sparse a(CUDA_R_64F, kCsr, 9, 7, base), b(CUDA_R_64F, kCsr, 9, 7, base, CUDA_R_32I, 3),
      coo(CUDA_R_64F, kCoo, 9, 7, base), square(CUDA_C_64F, kCsr, 9, 9, base);
  const Array first = filled(CUDA_R_32I, 100, 1), second = filled(CUDA_R_32I, 100, 2),
              values = filled(CUDA_R_64F, 100, 3), total = on_host(CUDA_R_32I, {77}),
              two = on_host(CUDA_R_64F, {2});
  cusparseMatDescr_t general;
  OK(cusparseCreateMatDescr(&general));
  OK(cusparseSetMatIndexBase(general, from));
  ask("Xcoo2csr" + suffix, cusparseXcoo2csr, h, coo.major, Knob{{coo.count}, {-1}}, Knob{{9}, {-1}}, first,
      from);
  ask("Xcsr2coo" + suffix, cusparseXcsr2coo, h, a.major, Knob{{a.count}, {-1}}, Knob{{9}, {-1}}, first, from);
  ask("Csr2cscEx2" + suffix, cusparseCsr2cscEx2, h, Knob{{9}, {-1}}, 7, a.count, a.values, a.major, a.minor,
      values, first, second, CUDA_R_64F, Knob{{1, 0}}, from, CUSPARSE_CSR2CSC_ALG1, work);
  ask("IdentityPermutation" + suffix, cusparseCreateIdentityPermutation, h, size(9), first);
  const Array rows(CUDA_R_32I, {3, 1, 3, 2, 1, 1}), columns(CUDA_R_32I, {2, 4, 1, 2, 3, 1}),
      starts(CUDA_R_32I, {0.0 + base, 3.0 + base, 6.0 + base});
  ask("XcoosortByRow" + suffix, cusparseXcoosortByRow, h, 5, 5, 6, rows, columns, first, work);
  ask("XcoosortByColumn" + suffix, cusparseXcoosortByColumn, h, 5, 5, 6, rows, columns, first, work);
  ask("Xcsrsort" + suffix, cusparseXcsrsort, h, 2, 5, 6, general, starts, columns, first, work);
  ask("Xcscsort" + suffix, cusparseXcscsort, h, 5, 2, 6, general, starts, columns, first, work);
  ask("Dnnz" + suffix, cusparseDnnz, h, Knob{{0, 1}}, 2, 3, general, Array(CUDA_R_64F, {1, 0, 0, 0, 2, 3}), 2,
      first, total);
  ask(
      "Dcsrgeam2" + suffix,
      [&](int* offsets, int* indices, double* sums, int* count) {
        OK(cusparseXcsrgeam2Nnz(h, 9, 7, general, a.count, a.major, a.minor, general, b.count, b.major,
                                b.minor, general, offsets, count, work));
        return cusparseDcsrgeam2(h, 9, 7, two, general, a.count, a.values, a.major, a.minor, two, general,
                                 b.count, b.values, b.major, b.minor, general, sums, offsets, indices, work);
      },
      first, second, values, total);
  constexpr cusparseSolvePolicy_t kPolicy = CUSPARSE_SOLVE_POLICY_USE_LEVEL;
  const Sparse singular(CUDA_C_64F, kCsr, 9, 9, base);
  OK(cudaMemset(singular.values, 0, 16));
  for (const Sparse* each : {&square, &singular}) {
    const Array factors = each == &square ? square.values : filled(CUDA_R_32I, 1, 1);
    const std::string name = (each == &square ? "02" : "02-singular") + suffix;
    ask(
        "Zcsrilu" + name,
        [&](void*, int* place) {
          csrilu02Info_t info;
          OK(cusparseCreateCsrilu02Info(&info));
          OK(cusparseZcsrilu02_analysis(h, 9, each->count, general, each->values, each->major, each->minor,
                                        info, kPolicy, work));
          OK(cusparseZcsrilu02(h, 9, each->count, general, each->values, each->major, each->minor, info,
                               kPolicy, work));
          SAY(cusparseXcsrilu02_zeroPivot(h, info, place));
          return cusparseDestroyCsrilu02Info(info);
        },
        factors, total);
    if (each == &singular) break;
    ask(
        "Zcsric" + name,
        [&](void*, int* place) {
          csric02Info_t info;
          OK(cusparseCreateCsric02Info(&info));
          OK(cusparseZcsric02_analysis(h, 9, each->count, general, each->values, each->major, each->minor,
                                       info, kPolicy, work));
          OK(cusparseZcsric02(h, 9, each->count, general, each->values, each->major, each->minor, info,
                              kPolicy, work));
          SAY(cusparseXcsric02_zeroPivot(h, info, place));
          return cusparseDestroyCsric02Info(info);
        },
        factors, total);
  }
  OK(cusparseDestroyMatDescr(general));
}

void ask_mistakes() {
  const Sparse a(CUDA_R_32F, kCsr, 9, 7), square(CUDA_R_32F, kCsr, 9, 9);
  const Array x = filled(CUDA_R_32F, 200, 1), y = filled(CUDA_R_32F, 200, 2), one = on_host(CUDA_R_32F, {1});
  cusparseSpMatDescr_t made;
  cusparseDnMatDescr_t dense;
  cusparseDnVecDescr_t vector;
  cusparseSpSVDescr_t solve;
  constexpr auto k32 = CUSPARSE_INDEX_32I;
  constexpr auto kZero = CUSPARSE_INDEX_BASE_ZERO;
  SAY(cusparseCreateCsr(&made, -1, 7, 3, a.major, a.minor, x, k32, k32, kZero, CUDA_R_32F));
  SAY(cusparseCreateCsr(&made, 2, 2, 5, a.major, a.minor, x, k32, k32, kZero, CUDA_R_32F));
  SAY(cusparseCreateCsr(&made, 9, 7, 3, a.major, nullptr, x, k32, k32, kZero, CUDA_R_32F));
  SAY(cusparseCreateCsr(&made, 9, 7, 3, a.major, a.minor, x, k32, CUSPARSE_INDEX_64I, kZero, CUDA_R_32F));
  SAY(cusparseCreateCsr(&made, 9, 7, 3, a.major, a.minor, x, k32, k32, cusparseIndexBase_t(2), CUDA_R_32F));
  SAY(cusparseCreateDnMat(&dense, 9, 7, 8, x, CUDA_R_32F, CUSPARSE_ORDER_COL));
  SAY(cusparseCreateDnVec(&vector, -1, x, CUDA_R_32F));
  SAY(cusparseCreateDnVec(&vector, 4, nullptr, CUDA_R_32F));
  SAY(cusparseSpMV(h, kPlain, one, a, Vector(x, 9), one, Vector(y, 9), CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT,
                   work));
  SAY(cusparseSpMV(nullptr, kPlain, one, a, Vector(x, 7), one, Vector(y, 9), CUDA_R_32F,
                   CUSPARSE_SPMV_ALG_DEFAULT, work));
  SAY(cusparseSpMV(h, kPlain, nullptr, a, Vector(x, 7), one, Vector(y, 9), CUDA_R_32F,
                   CUSPARSE_SPMV_ALG_DEFAULT, work));
  SAY(cusparseSpMV(h, kPlain, one, nullptr, Vector(x, 7), one, Vector(y, 9), CUDA_R_32F,
                   CUSPARSE_SPMV_ALG_DEFAULT, work));
  SAY(cusparseSpMV(h, kPlain, one, a, Vector(x, 7), one, Vector(y, 9), CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT,
                   nullptr));
  SAY(cusparseSpMM(h, kPlain, kPlain, one, a, Matrix(x, 0, 7, 3, 1), one, Matrix(y, 0, 9, 4, 1), CUDA_R_32F,
                   CUSPARSE_SPMM_ALG_DEFAULT, work));
  OK(cusparseSpSV_createDescr(&solve));
  SAY(cusparseSpSV_solve(h, kPlain, one, square, Vector(x, 9), Vector(y, 9), CUDA_R_32F,
                         CUSPARSE_SPSV_ALG_DEFAULT, solve));
  OK(cusparseSpSV_destroyDescr(solve));
  for (int status = 0; status < 12; ++status) std::puts(cusparseGetErrorName(cusparseStatus_t(status)));
  OK(cudaDeviceSynchronize());
}

}  // namespace

int main() {
  OK(cusparseCreate(&h));
  OK(cudaMalloc(&work, 64 << 20));
  tries_odd = false;
  for (const Format format : {kCsr, kCsc, kCoo}) {
    ask_generic(CUDA_R_32F, format, 0, CUDA_R_32I);
    ask_generic(CUDA_R_64F, format, 1, CUDA_R_32I);
    ask_generic(CUDA_C_64F, format, 0, CUDA_R_64I);
    if (format == kCsr) ask_generic(CUDA_C_32F, format, 0, CUDA_R_32I);
  }
  ask_types();
  tries_odd = true;
  for (const int base : {0, 1}) ask_arrays(base);
  ask_mistakes();
  OK(cudaFree(work));
  OK(cusparseDestroy(h));
}
