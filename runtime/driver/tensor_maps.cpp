// Tensor maps. One is only its 128 bytes: the driver keeps no record of it.
#include <algorithm>
#include <cstring>

#include "emulator/tma/tensor_map.h"
#include "runtime/core/environment.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

static_assert(sizeof(CUtensorMap) == sizeof(tma::EncodedMap));

// The arguments that all kinds of map take.
struct Tensor {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* stride_bytes;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion l2_promotion;
  CUtensorMapFloatOOBfill fill;
};

// Takes as many as a map of any rank could need. A wrong rank is refused later.
template <class From, class To, size_t kMost>
bool take(const From* from, int64_t count, std::array<To, kMost>& to) {
  if (from != nullptr && count > 0 && count <= int64_t{kMost}) std::copy_n(from, count, to.begin());
  return from != nullptr;
}

ApiResult<> encode(CUtensorMap* out, const Tensor& tensor, tma::TensorMap map) {
  const int64_t rank = tensor.rank;
  // Even a tensor of one dimension needs an array of strides.
  if (out == nullptr || !take(tensor.sizes, rank, map.sizes) || !take(tensor.steps, rank, map.steps) ||
      !take(tensor.stride_bytes, rank - 1, map.stride_bytes)) {
    return invalid_value("a pointer is null");
  }
  map.address = reinterpret_cast<uint64_t>(tensor.address);
  map.type = static_cast<tma::ElementType>(tensor.type);
  map.rank = tensor.rank;
  map.interleave = static_cast<tma::Interleave>(tensor.interleave);
  map.swizzle = static_cast<tma::Swizzle>(tensor.swizzle);
  map.l2_promotion = tensor.l2_promotion;
  map.fills_with_nan = tensor.fill;
  if (std::string problem = tma::problem_with(map, visible_gpu()); !problem.empty())
    return invalid_value(std::move(problem));
  std::memcpy(static_cast<void*>(out), tma::encode(map).data(), sizeof *out);
  return {};
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* out, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sizes, const cuuint64_t* stride_bytes,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  return driver_api(__func__, [&](ApiCall&) -> ApiResult<> {
    tma::TensorMap map;
    if (!take(box, rank, map.box)) return invalid_value("a pointer is null");
    return encode(
        out, {type, rank, address, sizes, stride_bytes, steps, interleave, swizzle, l2_promotion, fill}, map);
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* out, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                 const cuuint64_t* sizes, const cuuint64_t* stride_bytes,
                                 const int* lower_corner, const int* upper_corner, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2_promotion,
                                 CUtensorMapFloatOOBfill fill) {
  return driver_api(__func__, [&](ApiCall&) -> ApiResult<> {
    tma::TensorMap map{.box = {channels}, .im2col = true, .pixels = pixels};
    const int64_t corners = int64_t{rank} - 2;
    if (!take(lower_corner, corners, map.lower_corner) || !take(upper_corner, corners, map.upper_corner))
      return invalid_value("a pointer is null");
    return encode(
        out, {type, rank, address, sizes, stride_bytes, steps, interleave, swizzle, l2_promotion, fill}, map);
  });
}

CUresult cuTensorMapEncodeIm2colWide(CUtensorMap* out, CUtensorMapDataType type, cuuint32_t rank,
                                     void* address, const cuuint64_t* sizes, const cuuint64_t* stride_bytes,
                                     int lower_corner, int upper_corner, cuuint32_t channels,
                                     cuuint32_t pixels, const cuuint32_t* steps,
                                     CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
                                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2_promotion,
                                     CUtensorMapFloatOOBfill fill) {
  return driver_api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (mode > CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128) return invalid_value("there is no such mode");
    return encode(out,
                  {type, rank, address, sizes, stride_bytes, steps, interleave, swizzle, l2_promotion, fill},
                  {.box = {channels},
                   .im2col = true,
                   .lower_corner = {lower_corner},
                   .upper_corner = {upper_corner},
                   .pixels = mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? 128 : pixels,
                   .is_wide = true});
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  return driver_api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (map == nullptr) return invalid_value("a pointer is null");
    tma::EncodedMap words;
    std::memcpy(words.data(), static_cast<const void*>(map), sizeof words);
    tma::replace(words, tma::Field::Address, 0, reinterpret_cast<uint64_t>(address));
    if (std::string problem = tma::problem_with(tma::decode(words), visible_gpu()); !problem.empty())
      return invalid_value(std::move(problem));
    std::memcpy(static_cast<void*>(map), words.data(), sizeof words);
    return {};
  });
}
