// What cuSPARSE's handles and descriptors hold.
#pragma once

#include <cusparse.h>

#include "runtime/libraries/call.h"

namespace ptxemu::libraries {

struct SparseHandle : Queue {
  static constexpr int kIfUnknown = CUSPARSE_STATUS_INVALID_VALUE;
};
using SparseCall = CallWith<SparseHandle>;

// A sparse vector is a matrix of one row, without `major`.
struct SparseMatrix {
  cusparseFormat_t format = CUSPARSE_FORMAT_CSR;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t count = 0;
  const void* major = nullptr;  // offsets, or COO's rows
  const void* minor = nullptr;
  const void* values = nullptr;
  cusparseIndexType_t major_type = CUSPARSE_INDEX_32I;
  cusparseIndexType_t minor_type = CUSPARSE_INDEX_32I;
  int base = 0;
  cudaDataType type = CUDA_R_32F;
  int batch = 1;
  int64_t major_stride = 0;
  int64_t minor_stride = 0;  // of the values too
  int fill_mode = CUSPARSE_FILL_MODE_LOWER;
  int diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
  bool is_vector = false;

  bool is_by_columns() const { return format == CUSPARSE_FORMAT_CSC; }
  int64_t rows_after(char operation) const { return operation == 'N' ? rows : columns; }
  int64_t columns_after(char operation) const { return operation == 'N' ? columns : rows; }

  Operand major_operand(std::string_view name) const;
  Operand minor_operand(std::string_view name) const;
  Operand values_operand(std::string_view name) const;
};

// A dense vector is a matrix of one column.
struct DenseMatrix {
  int64_t rows = 0;
  int64_t columns = 1;
  int64_t ld = 0;
  const void* values = nullptr;
  cudaDataType type = CUDA_R_32F;
  cusparseOrder_t order = CUSPARSE_ORDER_COL;
  int batch = 1;
  int64_t stride = 0;
  bool is_vector = false;

  int64_t rows_after(char operation) const { return operation == 'N' ? rows : columns; }
  int64_t columns_after(char operation) const { return operation == 'N' ? columns : rows; }

  // `labels`, and the rows that are `used`, are those after the operation.
  Operand operand(std::string name, std::string_view labels, char operation = 'N',
                  std::optional<std::vector<uint64_t>> used = {}) const;
  View view(const Views& declared, char operation = 'N') const {
    return (order == CUSPARSE_ORDER_ROW ? declared[0].transposed() : declared[0]).after(operation);
  }
};

// For the routines that take a matrix's arrays one by one.
struct MatrixProperties {
  int type = CUSPARSE_MATRIX_TYPE_GENERAL;
  int fill_mode = CUSPARSE_FILL_MODE_LOWER;
  int diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
  int base = 0;
};

template <class T>
std::shared_ptr<T> described(Call& call, const char* name, const void* descriptor) {
  return call.find<T>(name, descriptor, CUSPARSE_STATUS_INVALID_VALUE);
}
SparseMatrix csr_of(Call& call, cudaDataType type, Named rows, Named columns, Named count,
                    const void* properties, const void* values, const int* offsets, const int* indices);

// The workspace that we ask for. We only check it.
constexpr size_t kSparseBufferBytes = 256;
inline Operand sparse_buffer(const void* buffer) {
  return array("the buffer", kByte, buffer, 'w', kSparseBufferBytes);
}
void give_buffer_size(Call& call, const auto&... arguments) {
  call.give(std::get<sizeof...(arguments) - 1>(std::tie(arguments...)), kSparseBufferBytes);
}

}  // namespace ptxemu::libraries

#define SPARSE(function, count, ...) STAND_IN_WITH(SparseCall, function, count, __VA_ARGS__)
// `body` gets the type first.
#define SPARSE_TYPES(name, count, body)            \
  SPARSE(cusparseS##name, count, body, CUDA_R_32F) \
  SPARSE(cusparseD##name, count, body, CUDA_R_64F) \
  SPARSE(cusparseC##name, count, body, CUDA_C_32F) SPARSE(cusparseZ##name, count, body, CUDA_C_64F)
