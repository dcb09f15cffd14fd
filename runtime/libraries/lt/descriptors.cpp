#include "runtime/libraries/lt/descriptors.h"

#include <boost/preprocessor/arithmetic/inc.hpp>

namespace ptxemu::libraries {

#define ATTRIBUTES(Opaque, ...)                                      \
  std::span<const Attribute> attributes_of(const Opaque* /*kind*/) { \
    static constexpr Attribute kAll[] = {__VA_ARGS__};               \
    return kAll;                                                     \
  }

// By the numbers in cublasLt.h, with the sizes and first values that the library gives.
// clang-format off
ATTRIBUTES(cublasLtMatmulDescOpaque_t,
    {0, 4}, {1, 4}, {2, 4}, {3, 4}, {4, 4}, {5, 4}, {6, 4, CUBLAS_FILL_MODE_FULL}, {7, 4, CUBLASLT_EPILOGUE_DEFAULT},
    {8, 8}, {10, 8}, {11, 8}, {12, 8}, {13, 8}, {14, 8}, {15, 4}, {16, 4}, {17, 8}, {18, 8}, {19, 8}, {20, 8}, {21, 8},
    {22, 4, -1}, {23, 8}, {24, 8}, {25, 1}, {26, 4, -1}, {31, 4}, {32, 4}, {33, 4}, {34, 4}, {35, 4}, {36, 8}, {37, 4},
    {38, 8})
ATTRIBUTES(cublasLtMatrixLayoutOpaque_t, {0, 4}, {1, 4}, {2, 8}, {3, 8}, {4, 8}, {5, 4, 1}, {6, 8}, {7, 8}, {8, 4})
ATTRIBUTES(cublasLtMatmulPreferenceOpaque_t,
    {0, 4}, {1, 8}, {3, 4, CUBLASLT_REDUCTION_SCHEME_MASK}, {5, 4, 256}, {6, 4, 256}, {7, 4, 256}, {8, 4, 256}, {9, 4},
    {12, 8, -1})
ATTRIBUTES(cublasLtMatrixTransformDescOpaque_t, {0, 4}, {1, 4}, {2, 4}, {3, 4})
ATTRIBUTES(cublasLtMatmulAlgo_t, {0, 4}, {1, 4}, {2, 4, 1}, {3, 4}, {4, 4}, {5, 4}, {6, 4}, {7, 2}, {8, 2})
// clang-format on

Layout::Layout(Call& call, const char* matrix_name, cublasLtMatrixLayout_t given) : name(matrix_name) {
  auto it = Descriptor<cublasLtMatrixLayoutOpaque_t>::open(call, "a layout", given);
  const int order = it.get(CUBLASLT_MATRIX_LAYOUT_ORDER);
  type = type_of(it.get<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE));
  rows = it.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_ROWS);
  columns = it.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_COLS);
  ld = it.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_LD);
  batch = it.get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
  stride = it.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
  by_rows = order == CUBLASLT_ORDER_ROW;
  by_table = it.get(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE) == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
  if (order > CUBLASLT_ORDER_ROW) call.lack("with a matrix in tiles");
  if (it.get<int64_t>(CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET) != 0) call.lack("with a matrix in planes");
  call.support(type.part != ptx::Type::None, "this type");
  for (const Named size : {NAMED(rows), NAMED(columns), NAMED(batch)}) call.size(size);
  call.require(ld >= (by_rows ? columns : rows), "the ld of {} is {}, and must be at least {}", name, ld,
               by_rows ? columns : rows);
  call.fits(NAMED(ld));
}

Operand Layout::operand(const void* pointer, std::string_view labels, char operation) const {
  const auto [height, width] = shape(operation);
  const Batched place = by_table ? Batched::by_table(pointer) : Batched(pointer, batch > 1 ? stride : 0);
  return matrix_for((operation != 'N') != by_rows ? 'T' : 'N', name, type, place, labels, height, width,
                    NAMED(ld));
}

namespace {

// `values` are those of its first attributes, but for a layout's order.
template <class Opaque>
void initialise(Call& call, Opaque* opaque, size_t bytes, auto... values) {
  if (!call.given("the descriptor", opaque) ||
      !call.require(bytes >= sizeof *opaque, "there is too little room"))
    return;
  Descriptor<Opaque> descriptor;
  int id = 0;
  for (const int64_t value : std::initializer_list<int64_t>{static_cast<int64_t>(values)...}) {
    descriptor.set(id++, value);
    if (std::is_same_v<Opaque, cublasLtMatrixLayoutOpaque_t> && id == CUBLASLT_MATRIX_LAYOUT_ORDER) ++id;
  }
  descriptor.save(opaque);
}

template <class Opaque>
void create_descriptor(Call& call, Opaque** handle, auto... values) {
  if (!call.given("the descriptor", handle)) return;
  call.create<Opaque>(handle);
  initialise(call, *handle, sizeof(Opaque), values...);
}

template <class Opaque>
void destroy_descriptor(Call& call, Opaque* handle) {
  call.destroy<Opaque>(handle);
}

template <class Opaque>
void set_attribute(Call& call, Opaque* opaque, int id, const void* value, size_t bytes) {
  auto descriptor = Descriptor<Opaque>::open(call, "the descriptor", opaque);
  const std::span<std::byte> field = descriptor.field(id);
  if (!call.given("buf", value) ||
      !call.require(!field.empty() && bytes == field.size(), "attribute {} has {} bytes, not {}", id,
                    field.size(), bytes))
    return;
  std::memcpy(field.data(), value, bytes);
  descriptor.save(opaque);
}

template <class Opaque>
void get_attribute(Call& call, const Opaque* opaque, int id, void* value, size_t bytes, size_t* written) {
  auto descriptor = Descriptor<Opaque>::open(call, "the descriptor", opaque);
  const std::span<std::byte> field = descriptor.field(id);
  call.warns = bytes != 0;
  if (!call.require(!field.empty(), "there is no attribute {}", id)) return;
  if (bytes == 0 || written != nullptr) call.give(written, field.size());
  if (bytes != 0 && call.given("buf", value) &&
      call.require(bytes == field.size(), "attribute {} has {} bytes, not {}", id, field.size(), bytes))
    std::memcpy(value, field.data(), bytes);
}

// There is one algorithm, whose settings change nothing.
void get_algorithm_ids(LtCall& call, int, int, int, int, int, int, int wanted, int* ids, int* count) {
  if (call.at_least(NAMED(wanted), 1)) call.give(ids, 0);
  call.give(count, 1);
}
void initialise_algorithm(LtCall& call, int, int, int, int, int, int, int id,
                          cublasLtMatmulAlgo_t* algorithm) {
  initialise(call, algorithm, sizeof *algorithm, id);
}

void get_lt_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH});
}

}  // namespace

#define DESCRIPTOR(name, values)                                                          \
  STAND_IN(cublasLt##name##Create, BOOST_PP_INC(values), create_descriptor)               \
  STAND_IN(cublasLt##name##Init_internal, BOOST_PP_INC(BOOST_PP_INC(values)), initialise) \
  STAND_IN(cublasLt##name##Destroy, 1, destroy_descriptor)                                \
  STAND_IN(cublasLt##name##SetAttribute, 4, set_attribute)                                \
  STAND_IN(cublasLt##name##GetAttribute, 5, get_attribute)
DESCRIPTOR(MatmulDesc, 2)
DESCRIPTOR(MatrixLayout, 4)
DESCRIPTOR(MatmulPreference, 0)
DESCRIPTOR(MatrixTransformDesc, 1)
STAND_IN(cublasLtMatmulAlgoConfigSetAttribute, 4, set_attribute)
STAND_IN(cublasLtMatmulAlgoConfigGetAttribute, 5, get_attribute)
STAND_IN(cublasLtCreate, 1, create_object<BlasHandle>)
STAND_IN(cublasLtDestroy, 1, destroy_object<BlasHandle>)
STAND_IN_WITH(LtCall, cublasLtMatmulAlgoGetIds, 10, get_algorithm_ids)
STAND_IN_WITH(LtCall, cublasLtMatmulAlgoInit, 9, initialise_algorithm)
STAND_IN(cublasLtGetProperty, 2, get_lt_property)
STAND_IN(cublasLtHeuristicsCacheSetCapacity, 1, ignore)
STAND_IN(cublasLtLoggerSetLevel, 1, ignore)
STAND_IN(cublasLtLoggerSetMask, 1, ignore)

extern "C" size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
extern "C" size_t cublasLtGetCudartVersion() { return kRuntimeVersion; }
extern "C" const char* cublasLtGetStatusName(cublasStatus_t status) { return cublasGetStatusName(status); }
extern "C" const char* cublasLtGetStatusString(cublasStatus_t status) {
  return cublasGetStatusString(status);
}

}  // namespace ptxemu::libraries
