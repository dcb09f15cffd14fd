// Making, describing and freeing arrays and mipmapped arrays.
#include "runtime/cudart/images/formats.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

template <class Handle>
cudaError_t allocate_array(ApiName name, Handle* out, const cudaChannelFormatDesc* channels,
                           const cudaExtent& size, unsigned flags, unsigned levels) {
  return device_api(name, [&](ApiCall& call) -> ApiResult<> {
    if (out == nullptr || channels == nullptr) return invalid_value();
    const auto format = format_of(*channels);
    if (!format) return format.error();
    return give_result(
        out, images().make_array({*format, channels->f, {size.width, size.height, size.depth}, flags}, levels,
                                 call.record()));
  });
}

cudaError_t ask_array(ApiName name, const void* handle, const auto& answer) {
  return device_api(name, [&](ApiCall& call) -> ApiResult<> {
    const auto array = images().array(handle, call.record());
    if (!array) return array.error();
    return answer((*array)->request);
  });
}

// For what only planar, sparse or deferred arrays have. None of those can be made.
cudaError_t refuse_question(ApiName name, const void* handle) {
  return ask_array(name, handle, [](const ArrayRequest&) { return invalid_value(); });
}

}  // namespace

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width,
                            size_t height, unsigned flags) {
  return allocate_array(__func__, array, channels, {width, height, 0}, flags, 0);
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, cudaExtent size,
                              unsigned flags) {
  return allocate_array(__func__, array, channels, size, flags, 0);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* channels,
                                     cudaExtent size, unsigned levels, unsigned flags) {
  return allocate_array(__func__, mipmap, channels, size, flags, std::max(levels, 1U));
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto levels = images().mipmap(mipmap, call.record());
    if (!levels) return levels.error();
    if (level >= (*levels)->size()) return invalid_value();
    return give(array, static_cast<cudaArray_t>(Images::handle_of((**levels)[level])));
  });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return sized_api(moves_or_frees(__func__), array == nullptr, [&](ApiCall& call) {
    return array == nullptr ? ApiResult<>{} : images().free_array(array, call.record());
  });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  return sized_api(moves_or_frees(__func__), mipmap == nullptr, [&](ApiCall& call) {
    return mipmap == nullptr ? ApiResult<>{} : images().free_mipmap(mipmap, call.record());
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* size, unsigned* flags,
                             cudaArray_t array) {
  return ask_array(__func__, array, [&](const ArrayRequest& request) {
    if (channels != nullptr) *channels = channels_of(request);
    if (size != nullptr) *size = {request.size[0], request.size[1], request.size[2]};
    if (flags != nullptr) *flags = request.flags;
    return ApiResult<>{};
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  return ask_array(__func__, array,
                   [&](const ArrayRequest& request) { return give(channels, channels_of(request)); });
}

cudaError_t cudaArrayGetPlane(cudaArray_t* /*plane*/, cudaArray_t array, unsigned /*index*/) {
  return refuse_question(__func__, array);
}

cudaError_t cudaArrayGetSparseProperties(cudaArraySparseProperties* /*properties*/, cudaArray_t array) {
  return refuse_question(__func__, array);
}

cudaError_t cudaArrayGetMemoryRequirements(cudaArrayMemoryRequirements* /*needs*/, cudaArray_t array,
                                           int /*device*/) {
  return refuse_question(__func__, array);
}

cudaError_t cudaMipmappedArrayGetSparseProperties(cudaArraySparseProperties* /*properties*/,
                                                  cudaMipmappedArray_t mipmap) {
  return refuse_question(__func__, mipmap);
}

cudaError_t cudaMipmappedArrayGetMemoryRequirements(cudaArrayMemoryRequirements* /*needs*/,
                                                    cudaMipmappedArray_t mipmap, int /*device*/) {
  return refuse_question(__func__, mipmap);
}
