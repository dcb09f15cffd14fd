// PyTorch's tensors, through DLPack's C exchange API: the one way to them that no release of PyTorch changes.
#pragma once

#include <memory>

#include "emulator/common/tensor.h"
#include "python/native/object.h"

struct CUstream_st;

namespace ptxemu::python {

// DLPack's DLTensor. Its lists last as long as the tensor stays as it is.
struct TensorView {
  static constexpr int32_t kHost = 1;
  static constexpr int32_t kCuda = 2;

  static TensorView of(const Object& tensor);

  std::byte* start() const { return data + byte_offset; }
  uint64_t element_bytes() const { return bits * lanes / 8; }
  // The dimensions along which it has more than one element, those with the least stride first.
  std::vector<int> order() const;
  // Labels go with the last dimensions. Those that have none get `unshared`.
  Tensor described(const std::vector<int>& dimensions, std::string_view labels = {},
                   uint8_t unshared = 0) const;
  // A tensor of the same shape and type over other bytes, which it keeps alive.
  Object over(const std::shared_ptr<std::byte>& bytes, int32_t on_device) const;

  std::byte* data;
  int32_t device;
  int32_t ordinal;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

Object use_tensors(const Arguments& arguments);  // before any of the rest
Object borrow(const Arguments& arguments);
CUstream_st* current_stream();

}  // namespace ptxemu::python
