#include "python/native/tensors.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace ptxemu::python {
namespace {

// DLManagedTensorVersioned, and then what is ours.
struct ManagedTensor {
  std::array<uint32_t, 2> version{1, 0};
  void* context = nullptr;
  void (*deleter)(ManagedTensor*) = [](ManagedTensor* it) { delete it; };
  uint64_t flags = 0;
  TensorView view{};

  std::vector<int64_t> sizes;  // and then the strides
  std::shared_ptr<std::byte> bytes;
};

struct ExchangeApi {
  std::array<uint32_t, 2> version;
  void* older;
  void* allocate;
  void* from_object;
  int (*to_object)(ManagedTensor*, void** object);
  int (*view_object)(void* object, TensorView*);
  int (*current_stream)(int32_t device, int32_t ordinal, void** stream);
};

const ExchangeApi* exchange = nullptr;

void check_status(int status) {
  if (status != 0) throw ErrorIsSet();
}

std::string dtype_of(const TensorView& view) {
  // By DLPack's codes. The first six go on with their widths.
  static constexpr auto kNames =
      std::to_array<const char*>({"int", "uint", "float", "bits", "bfloat", "complex", "bool", "float8_e3m4",
                                  "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn", "float8_e4m3fnuz",
                                  "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"});
  constexpr size_t kWithWidths = 6;
  const size_t code = view.code < kNames.size() ? view.code : 3;
  return code < kWithWidths ? kNames[code] + std::to_string(view.bits * view.lanes) : kNames[code];
}

}  // namespace

TensorView TensorView::of(const Object& tensor) {
  TensorView view{};
  check_status(exchange->view_object(tensor.get(), &view));
  return view;
}

std::vector<int> TensorView::order() const {
  std::vector<int> dimensions;
  dimensions.reserve(rank);
  for (int i = rank; i-- > 0;) {
    if (shape[i] == 0 || (shape[i] != 1 && strides[i] != 0)) dimensions.push_back(i);
  }
  std::ranges::sort(dimensions, {}, [&](int i) { return std::pair(strides[i], -i); });
  return dimensions;
}

Tensor TensorView::described(const std::vector<int>& dimensions, std::string_view labels,
                             uint8_t unshared) const {
  ScriptArray array{reinterpret_cast<uintptr_t>(start()),
                    dtype_of(*this),
                    element_bytes(),
                    {shape, shape + rank},
                    {strides, strides + rank}};
  for (int64_t& stride : array.strides) stride *= static_cast<int64_t>(array.element_bytes);
  Tensor tensor{.type = array.element_type(), .address = array.address, .on_host = device != kCuda};
  tensor.parts = array.element_bytes * 8 / ptx::bits_of(tensor.type);
  tensor.as_in_script = std::move(array);
  tensor.axes.reserve(dimensions.size());
  for (const int i : dimensions) {
    const auto from_end = static_cast<size_t>(rank - i);
    const uint8_t label = from_end <= labels.size() && labels[labels.size() - from_end] != '_'
                              ? labels[labels.size() - from_end]
                              : unshared;
    tensor.axes.push_back({label, static_cast<uint64_t>(shape[i]), strides[i]});
  }
  return tensor;
}

Object TensorView::over(const std::shared_ptr<std::byte>& bytes, int32_t on_device) const {
  auto* managed = new ManagedTensor{.view = *this, .sizes = {shape, shape + rank}, .bytes = bytes};
  managed->sizes.insert(managed->sizes.end(), strides, strides + rank);
  managed->view.data = bytes.get();
  managed->view.byte_offset = 0;
  managed->view.device = on_device;
  managed->view.shape = managed->sizes.data();
  managed->view.strides = managed->sizes.data() + rank;
  void* tensor = nullptr;
  check_status(exchange->to_object(managed, &tensor));
  return Object(static_cast<PyObject*>(tensor));
}

Object use_tensors(const Arguments& arguments) {
  exchange = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(arguments[0].get(), "dlpack_exchange_api"));
  if (exchange == nullptr) throw ErrorIsSet();
  if (exchange->version[0] != 1) throw std::runtime_error("ptxemu knows only version 1 of DLPack");
  return none();
}

Object borrow(const Arguments& arguments) {
  const TensorView view = TensorView::of(arguments[0]);
  return view.over({std::shared_ptr<std::byte>(), view.start()}, view.device);
}

CUstream_st* current_stream() {
  void* stream = nullptr;
  check_status(exchange->current_stream(TensorView::kCuda, 0, &stream));
  return static_cast<CUstream_st*>(stream);
}

}  // namespace ptxemu::python
