#include "runtime/libraries/sparse/descriptors.h"

namespace ptxemu::libraries {
namespace {

ElementType index_type(cusparseIndexType_t type) { return type == CUSPARSE_INDEX_64I ? kLong : kInt; }

void create_sparse(Call& call, auto* handle, const SparseMatrix& it) {
  for (const Named size : {Named{"rows", it.rows}, Named{"cols", it.columns}, Named{"nnz", it.count}})
    call.require(size >= 0, "{} is {}", size.name, size.value);
  call.require(
      static_cast<double>(it.count) <= static_cast<double>(it.rows) * static_cast<double>(it.columns),
      "nnz is {}, and the matrix is only {} by {}", it.count, it.rows, it.columns);
  call.letter({"idxBase", it.base}, "01");
  call.support(it.minor_type == CUSPARSE_INDEX_32I || it.minor_type == CUSPARSE_INDEX_64I,
               "this type of index");
  call.support(it.major_type == it.minor_type, "offsets and indices of different types");
  if (type_of(it.type).part == ptx::Type::None) call.lack("with this type");
  call.create(handle, it);
}

void create_compressed(Call& call, cusparseFormat_t format, auto* handle, auto... fields) {
  create_sparse(call, handle, {format, fields...});
}
void create_coo(Call& call, auto* handle, int64_t rows, int64_t columns, int64_t count, const void* major,
                const void* minor, const void* values, cusparseIndexType_t indices, int base,
                cudaDataType type) {
  create_sparse(
      call, handle,
      {CUSPARSE_FORMAT_COO, rows, columns, count, major, minor, values, indices, indices, base, type});
}
void create_sparse_vector(Call& call, auto* handle, int64_t size, int64_t count, const void* minor,
                          const void* values, cusparseIndexType_t indices, int base, cudaDataType type) {
  SparseMatrix vector{
      CUSPARSE_FORMAT_COO, 1, size, count, nullptr, minor, values, indices, indices, base, type};
  vector.is_vector = true;
  create_sparse(call, handle, vector);
}

void create_dense(Call& call, auto* handle, const DenseMatrix& it) {
  call.require(it.rows >= 0 && it.columns >= 0, "the size is {} by {}", it.rows, it.columns);
  call.require(it.order == CUSPARSE_ORDER_COL || it.order == CUSPARSE_ORDER_ROW, "{} is no order",
               int{it.order});
  call.at_least({"ld", it.ld}, it.order == CUSPARSE_ORDER_COL ? it.rows : it.columns);
  if (type_of(it.type).part == ptx::Type::None) call.lack("with this type");
  call.create(handle, it);
}
void create_dense_matrix(Call& call, auto* handle, auto... fields) {
  create_dense(call, handle, {fields...});
}
void create_dense_vector(Call& call, auto* handle, int64_t size, const void* values, cudaDataType type) {
  create_dense(call, handle, {.rows = size, .ld = size, .values = values, .type = type, .is_vector = true});
}

template <class Owner, class T>
Owner owner_of(T Owner::*);

// A function whose arguments are some fields of its descriptor, in this order.
template <auto kFirst, auto... kRest>
struct Fields {
  using Owner = decltype(owner_of(kFirst));

  static void get(Call& call, const void* descriptor, auto* first, auto*... rest) {
    const std::shared_ptr<Owner> it = described<Owner>(call, "the descriptor", descriptor);
    const auto give = [&]<class T>(auto* result, T field) {
      if constexpr (std::is_pointer_v<T>) {
        call.give(result, const_cast<void*>(field));
      } else {
        call.give(result, field);
      }
    };
    (give(first, *it.*kFirst), ..., give(rest, *it.*kRest));
  }
  static void set(Call& call, const void* descriptor, auto first, auto... rest) {
    const std::shared_ptr<Owner> it = described<Owner>(call, "the descriptor", descriptor);
    ((*it.*kFirst = first), ..., (*it.*kRest = rest));
  }
};

using Sp = SparseMatrix;
using Dn = DenseMatrix;
using Compressed = Fields<&Sp::rows, &Sp::columns, &Sp::count, &Sp::major, &Sp::minor, &Sp::values,
                          &Sp::major_type, &Sp::minor_type, &Sp::base, &Sp::type>;
using Coordinates = Fields<&Sp::rows, &Sp::columns, &Sp::count, &Sp::major, &Sp::minor, &Sp::values,
                           &Sp::minor_type, &Sp::base, &Sp::type>;
using OfSparseVector =
    Fields<&Sp::columns, &Sp::count, &Sp::minor, &Sp::values, &Sp::minor_type, &Sp::base, &Sp::type>;
using Arrays = Fields<&Sp::major, &Sp::minor, &Sp::values>;
using Sizes = Fields<&Sp::rows, &Sp::columns, &Sp::count>;
using CsrBatch = Fields<&Sp::batch, &Sp::major_stride, &Sp::minor_stride>;
using OfDenseMatrix = Fields<&Dn::rows, &Dn::columns, &Dn::ld, &Dn::values, &Dn::type, &Dn::order>;
using OfDenseVector = Fields<&Dn::rows, &Dn::values, &Dn::type>;
using DenseBatch = Fields<&Dn::batch, &Dn::stride>;

void set_coo_batch(Call& call, const void* descriptor, int batch, int64_t stride) {
  CsrBatch::set(call, descriptor, batch, stride, stride);
}

void use_attribute(Call& call, bool sets, const void* descriptor, int attribute, void* data, size_t bytes) {
  const std::shared_ptr<Sp> it = described<Sp>(call, "the descriptor", descriptor);
  int& field = call.letter(NAMED(attribute), "FD") == 'F' ? it->fill_mode : it->diagonal;
  if (!call.given("data", data) || !call.require(bytes == sizeof field, "dataSize is {}", bytes)) return;
  int& outside = *static_cast<int*>(data);
  sets ? field = outside : outside = field;
}

template <class Result>
Result property_of(const void* descriptor, int MatrixProperties::*field) {
  const std::shared_ptr<MatrixProperties> it = objects<MatrixProperties>().find(descriptor);
  return static_cast<Result>(it ? *it.*field : 0);
}

void give_sparse_version(Call& call, int* version) { call.give(version, CUSPARSE_VERSION); }
void give_sparse_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, {CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR, CUSPARSE_VER_PATCH});
}

}  // namespace

Operand SparseMatrix::major_operand(std::string_view name) const {
  const bool has_offsets = format != CUSPARSE_FORMAT_COO;
  return array(fmt::format("{}'s {}", name, has_offsets ? "offsets" : "rows"), index_type(major_type),
               {major, major_stride}, 'o', has_offsets ? (is_by_columns() ? columns : rows) + 1 : count);
}
Operand SparseMatrix::minor_operand(std::string_view name) const {
  return array(fmt::format("{}'s indices", name), index_type(minor_type), {minor, minor_stride}, 'e', count);
}
Operand SparseMatrix::values_operand(std::string_view name) const {
  Operand operand =
      array(fmt::format("{}'s values", name), type_of(type), {values, minor_stride}, 'e', count);
  operand.tensor.sizing = fmt::format("nnz = {}", count);
  return operand;
}

Operand DenseMatrix::operand(std::string name, std::string_view labels, char operation,
                             std::optional<std::vector<uint64_t>> used) const {
  const bool is_turned = (operation != 'N') != (order == CUSPARSE_ORDER_ROW);
  Operand operand = is_vector
                        ? array(std::move(name), type_of(type), values, labels[0], rows)
                        : matrix_for(is_turned ? 'T' : 'N', std::move(name), type_of(type), {values, stride},
                                     labels, rows_after(operation), columns_after(operation), NAMED(ld));
  if (used && std::ssize(*used) != rows_after(operation))
    operand.tensor.axes[is_turned ? 1 : 0].chosen = std::move(used);
  return operand;
}

SparseMatrix csr_of(Call& call, cudaDataType type, Named rows, Named columns, Named count,
                    const void* properties, const void* values, const int* offsets, const int* indices) {
  for (const Named size : {rows, columns, count}) call.size(size);
  const MatrixProperties it = *described<MatrixProperties>(call, "the matrix's descriptor", properties);
  call.require_or(CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED, it.type == CUSPARSE_MATRIX_TYPE_GENERAL,
                  "the matrix's type must be general");
  return {.rows = rows,
          .columns = columns,
          .count = count,
          .major = offsets,
          .minor = indices,
          .values = values,
          .base = it.base,
          .type = type};
}

STAND_IN(cusparseCreate, 1, create_object<SparseHandle>)
STAND_IN(cusparseDestroy, 1, destroy_object<SparseHandle>)
STAND_IN(cusparseGetProperty, 2, give_sparse_property)
SPARSE(cusparseGetVersion, 2, give_sparse_version)
SPARSE(cusparseSetStream, 2, set_stream)
SPARSE(cusparseGetStream, 2, get_stream)
SPARSE(cusparseSetPointerMode, 2, set_pointer_mode)
SPARSE(cusparseGetPointerMode, 2, get_pointer_mode)
STAND_IN(cusparseLoggerSetLevel, 1, ignore)
STAND_IN(cusparseLoggerSetMask, 1, ignore)

#define CREATE(kind, ...) \
  STAND_IN(cusparseCreate##kind, __VA_ARGS__) STAND_IN(cusparseCreateConst##kind, __VA_ARGS__)
CREATE(Csr, 11, create_compressed, CUSPARSE_FORMAT_CSR)
CREATE(Csc, 11, create_compressed, CUSPARSE_FORMAT_CSC)
CREATE(Coo, 10, create_coo)
CREATE(SpVec, 8, create_sparse_vector)
CREATE(DnMat, 7, create_dense_matrix)
CREATE(DnVec, 4, create_dense_vector)
STAND_IN(cusparseDestroySpMat, 1, destroy_object<Sp>)
STAND_IN(cusparseDestroySpVec, 1, destroy_object<Sp>)
STAND_IN(cusparseDestroyDnMat, 1, destroy_object<Dn>)
STAND_IN(cusparseDestroyDnVec, 1, destroy_object<Dn>)

#define GET(name, count, fields) \
  STAND_IN(cusparse##name, count, fields::get) STAND_IN(cusparseConst##name, count, fields::get)
GET(CsrGet, 11, Compressed)
GET(CscGet, 11, Compressed)
GET(CooGet, 10, Coordinates)
GET(SpVecGet, 8, OfSparseVector)
GET(DnMatGet, 7, OfDenseMatrix)
GET(DnVecGet, 4, OfDenseVector)
#define VALUES(kind, Owner)                       \
  GET(kind##GetValues, 2, Fields<&Owner::values>) \
  STAND_IN(cusparse##kind##SetValues, 2, Fields<&Owner::values>::set)
VALUES(SpMat, Sp)
VALUES(SpVec, Sp)
VALUES(DnMat, Dn)
VALUES(DnVec, Dn)
STAND_IN(cusparseCsrSetPointers, 4, Arrays::set)
STAND_IN(cusparseCscSetPointers, 4, Arrays::set)
STAND_IN(cusparseCooSetPointers, 4, Arrays::set)
STAND_IN(cusparseSpMatGetSize, 4, Sizes::get)
STAND_IN(cusparseSpMatGetFormat, 2, Fields<&Sp::format>::get)
STAND_IN(cusparseSpMatGetIndexBase, 2, Fields<&Sp::base>::get)
STAND_IN(cusparseSpVecGetIndexBase, 2, Fields<&Sp::base>::get)
STAND_IN(cusparseSpMatGetStridedBatch, 2, Fields<&Sp::batch>::get)
STAND_IN(cusparseCsrSetStridedBatch, 4, CsrBatch::set)
STAND_IN(cusparseCooSetStridedBatch, 3, set_coo_batch)
STAND_IN(cusparseDnMatSetStridedBatch, 3, DenseBatch::set)
STAND_IN(cusparseDnMatGetStridedBatch, 3, DenseBatch::get)
STAND_IN(cusparseSpMatGetAttribute, 4, use_attribute, false)
STAND_IN(cusparseSpMatSetAttribute, 4, use_attribute, true)

STAND_IN(cusparseCreateMatDescr, 1, create_object<MatrixProperties>)
STAND_IN(cusparseDestroyMatDescr, 1, destroy_object<MatrixProperties>)
#define PROPERTY(name, field)                                                                 \
  STAND_IN(cusparseSetMat##name, 2, Fields<&MatrixProperties::field>::set)                    \
  extern "C" StatusOf<cusparseGetMat##name> cusparseGetMat##name(cusparseMatDescr_t descrA) { \
    return property_of<StatusOf<cusparseGetMat##name>>(descrA, &MatrixProperties::field);     \
  }
PROPERTY(Type, type)
PROPERTY(FillMode, fill_mode)
PROPERTY(DiagType, diagonal)
PROPERTY(IndexBase, base)

extern "C" const char* cusparseGetErrorName(cusparseStatus_t status) {
  static constexpr std::array kNames{"CUSPARSE_STATUS_SUCCESS",
                                     "CUSPARSE_STATUS_NOT_INITIALIZED",
                                     "CUSPARSE_STATUS_ALLOC_FAILED",
                                     "CUSPARSE_STATUS_INVALID_VALUE",
                                     "CUSPARSE_STATUS_ARCH_MISMATCH",
                                     "CUSPARSE_STATUS_MAPPING_ERROR",
                                     "CUSPARSE_STATUS_EXECUTION_FAILED",
                                     "CUSPARSE_STATUS_INTERNAL_ERROR",
                                     "CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED",
                                     "CUSPARSE_STATUS_ZERO_PIVOT",
                                     "CUSPARSE_STATUS_NOT_SUPPORTED",
                                     "CUSPARSE_STATUS_INSUFFICIENT_RESOURCES"};
  return status < kNames.size() ? kNames[status] : "unrecognized error code";
}
extern "C" const char* cusparseGetErrorString(cusparseStatus_t status) {
  return cusparseGetErrorName(status);
}

}  // namespace ptxemu::libraries
