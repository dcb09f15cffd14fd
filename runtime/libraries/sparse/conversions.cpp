// cuSPARSE's changes of format and of order.
#include <numeric>

#include "runtime/libraries/sparse/storage.h"

namespace ptxemu::libraries {
namespace {

void require_alike(Call& call, const SparseMatrix& sparse, const DenseMatrix& dense) {
  call.require(sparse.rows == dense.rows && sparse.columns == dense.columns,
               "the sparse matrix is {} by {}, and the dense one {} by {}", sparse.rows, sparse.columns,
               dense.rows, dense.columns);
  call.support(sparse.type == dense.type, "matrices of different types");
}

void to_dense(SparseCall& call, const void* mat_a, const void* mat_b, int /*algorithm*/, void* buffer) {
  const SparseMatrix a = *described<SparseMatrix>(call, "matA", mat_a);
  const DenseMatrix b = *described<DenseMatrix>(call, "matB", mat_b);
  require_alike(call, a, b);
  call.run([=](Step& step) {
    const Pattern pattern = read_pattern(step, a, "A");
    const View values = step.input(a.values_operand("A"))[0];
    const View dense = b.view(step.output(b.operand("B", "ij")));
    step.scratch(sparse_buffer(buffer));
    step.compute([&](int64_t) {
      Complex zero;
      assign(dense, {reinterpret_cast<std::byte*>(&zero), dense.type, dense.rows, dense.columns, 0, 0});
      pattern.each([&](int64_t row, int64_t column, int64_t place) {
        std::copy_n(values.at(place), values.type.bytes(), dense.at(row, column));
      });
    });
  });
}

// The analysis counts the entries, and writes the offsets.
void to_sparse(SparseCall& call, bool is_analysis, const void* mat_a, const void* mat_b, int /*algorithm*/,
               void* buffer) {
  const DenseMatrix a = *described<DenseMatrix>(call, "matA", mat_a);
  const std::shared_ptr<SparseMatrix> b = described<SparseMatrix>(call, "matB", mat_b);
  require_alike(call, *b, a);
  if (is_analysis) call.wait();
  call.run([=, given = *b](Step& step) {
    const View dense = a.view(step.input(a.operand("A", "ij")));
    const SparseResult made = step.stands() ? without_zeros(dense, given.is_by_columns()) : SparseResult{};
    SparseMatrix written = given;
    if (is_analysis) {
      written.count = b->count = made.pattern.count();
      written.minor = written.values = nullptr;
      if (given.format == CUSPARSE_FORMAT_COO) written.major = nullptr;
    }
    step.scratch(sparse_buffer(buffer));
    write_sparse(step, written, "B", made);
  });
}

void count_entries(SparseCall& call, cudaDataType type, int direction, int m, int n,
                   const void* /*properties*/, const void* a, int lda, int* counts, int* total) {
  const bool of_columns = call.letter({"dirA", direction}, "RC") == 'C';
  for (const Named size : {NAMED(m), NAMED(n)}) call.size(size);
  call.leading(NAMED(lda), m);
  const Operand count = call.on_either_side(single("nnzTotalDevHostPtr", kInt, total));
  call.run([=](Step& step) {
    const View dense = step.input(matrix("A", type_of(type), a, "ij", m, n, NAMED(lda)))[0];
    const View each =
        step.output(array("nnzPerRowCol", kInt, counts, of_columns ? 'j' : 'i', of_columns ? n : m))[0];
    const View all = step.output(count)[0];
    step.compute([&](int64_t) {
      std::vector<int64_t> starts = without_zeros(dense, of_columns).pattern.starts;
      all.set(static_cast<double>(starts.back()));
      std::adjacent_difference(starts.begin(), starts.end(), starts.begin());
      write_indices(each, {starts.begin() + 1, starts.end()}, 0);
    });
  });
}

void to_columns(SparseCall& call, int m, int n, int nnz, const void* values, const int* offsets,
                const int* indices, void* new_values, int* new_offsets, int* new_indices, cudaDataType type,
                int action, int base, int /*algorithm*/, void* buffer) {
  for (const Named size : {NAMED(m), NAMED(n), NAMED(nnz)}) call.size(size);
  const bool with_values = call.letter({"copyValues", action}, "SN") == 'N';
  call.letter({"idxBase", base}, "01");
  const SparseMatrix from{.rows = m,
                          .columns = n,
                          .count = nnz,
                          .major = offsets,
                          .minor = indices,
                          .values = values,
                          .base = base,
                          .type = type};
  const SparseMatrix to{.format = CUSPARSE_FORMAT_CSC,
                        .rows = m,
                        .columns = n,
                        .count = nnz,
                        .major = new_offsets,
                        .minor = new_indices,
                        .values = with_values ? new_values : nullptr,
                        .base = base,
                        .type = type};
  call.run([=](Step& step) {
    const Pattern pattern = read_pattern(step, from, "CSR");
    const View stored =
        step.input_unless_zero(from.values_operand("CSR").labelled("s"), with_values ? 1 : 0)[0];
    step.scratch(sparse_buffer(buffer));
    write_sparse(step, to, "CSC", step.stands() ? by_columns({pattern, stored}) : SparseResult{});
  });
}

void convert_rows(SparseCall& call, bool compresses, const int* from, int nnz, int m, int* to, int base) {
  for (const Named size : {NAMED(nnz), NAMED(m)}) call.size(size);
  call.letter({"idxBase", base}, "01");
  if (m == 0 || (nnz == 0 && !compresses)) return;
  const Operand rows = array("cooRowInd", kInt, compresses ? from : to, 'e', nnz);
  const Operand offsets = array("csrRowPtr", kInt, compresses ? to : from, 'o', m + int64_t{1});
  call.run([=](Step& step) {
    const std::vector<int64_t> given =
        compresses ? read_indices(step, rows, base, m) : read_offsets(step, offsets, base, nnz);
    if (!std::ranges::is_sorted(given))
      step.refuse(
          {false, "finds cooRowInd out of order", "sort the entries first, with cusparseXcoosortByRow"});
    const View converted = step.output(compresses ? offsets : rows)[0];
    step.compute([&](int64_t) {
      write_indices(converted, compresses ? offsets_of(given, m) : lines_of(given), base);
    });
  });
}

void make_identity(SparseCall& call, int n, int* p) {
  call.size(NAMED(n));
  call.run([=](Step& step) {
    const Views permutation = step.output(array("p", kInt, p, 'e', n));
    step.compute([&](int64_t) { std::iota(permutation.as<int>(), permutation.as<int>() + n, 0); });
  });
}

// Puts all of `arrays` in the order of their entries' keys, and ends the step.
void sort_entries(Step& step, int64_t count, std::initializer_list<std::pair<const char*, int*>> arrays,
                  void* buffer, auto key) {
  std::vector<int*> all;
  for (const auto& [name, pointer] : arrays) {
    if (pointer == nullptr) continue;
    step.input(array(name, kInt, pointer, 's', count));
    all.push_back(static_cast<int*>(step.output(array(name, kInt, pointer, 'e', count)).pointer()));
  }
  step.scratch(sparse_buffer(buffer));
  step.compute([&](int64_t) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t entry) { return key(all, entry); });
    for (int* const values : all) {
      const std::vector<int> before(values, values + count);
      std::ranges::transform(order, values, [&](int64_t entry) { return before[entry]; });
    }
  });
}

void sort_coo(SparseCall& call, int first, int m, int n, int nnz, int* rows, int* columns, int* p,
              void* buffer) {
  for (const Named size : {NAMED(m), NAMED(n), NAMED(nnz)}) call.size(size);
  if (nnz == 0 || !call.given("cooRows", rows) || !call.given("cooCols", columns)) return;
  call.run([=](Step& step) {
    sort_entries(step, nnz, {{"cooRows", rows}, {"cooCols", columns}, {"P", p}}, buffer,
                 [&](const std::vector<int*>& all, int64_t entry) {
                   return std::pair(all[first][entry], all[1 - first][entry]);
                 });
  });
}

void sort_lines(SparseCall& call, bool are_columns, int m, int n, int nnz, const void* properties,
                const int* offsets, int* indices, int* p, void* buffer) {
  SparseMatrix a =
      csr_of(call, CUDA_R_32F, NAMED(m), NAMED(n), NAMED(nnz), properties, nullptr, offsets, indices);
  if (are_columns) a.format = CUSPARSE_FORMAT_CSC;
  if (nnz == 0 || !call.given("the array of indices", indices)) return;
  call.run([=](Step& step) {
    const std::vector<int64_t> lines = lines_of(read_offsets(step, a.major_operand("A"), a.base, nnz));
    sort_entries(
        step, std::ssize(lines), {{"A's indices", indices}, {"P", p}}, buffer,
        [&](const std::vector<int*>& all, int64_t entry) { return std::pair(lines[entry], all[0][entry]); });
  });
}

}  // namespace

SPARSE(cusparseSparseToDense_bufferSize, 5, give_buffer_size)
SPARSE(cusparseSparseToDense, 5, to_dense)
SPARSE(cusparseDenseToSparse_bufferSize, 5, give_buffer_size)
SPARSE(cusparseDenseToSparse_analysis, 5, to_sparse, true)
SPARSE(cusparseDenseToSparse_convert, 5, to_sparse, false)
SPARSE_TYPES(nnz, 9, count_entries)
SPARSE(cusparseCsr2cscEx2_bufferSize, 15, give_buffer_size)
SPARSE(cusparseCsr2cscEx2, 15, to_columns)
SPARSE(cusparseXcoo2csr, 6, convert_rows, true)
SPARSE(cusparseXcsr2coo, 6, convert_rows, false)
SPARSE(cusparseCreateIdentityPermutation, 3, make_identity)
SPARSE(cusparseXcoosort_bufferSizeExt, 7, give_buffer_size)
SPARSE(cusparseXcoosortByRow, 8, sort_coo, 0)
SPARSE(cusparseXcoosortByColumn, 8, sort_coo, 1)
SPARSE(cusparseXcsrsort_bufferSizeExt, 7, give_buffer_size)
SPARSE(cusparseXcsrsort, 9, sort_lines, false)
SPARSE(cusparseXcscsort_bufferSizeExt, 7, give_buffer_size)
SPARSE(cusparseXcscsort, 9, sort_lines, true)

}  // namespace ptxemu::libraries
