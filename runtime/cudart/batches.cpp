// Calls that stand for many copies or prefetches.
#include <algorithm>

#include "runtime/core/host_call.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// Whether `firsts` are where the parts of a batch begin.
bool is_partition(const size_t* firsts, size_t parts, size_t count) {
  return firsts != nullptr && parts != 0 && firsts[0] == 0 && firsts[parts - 1] < count &&
         std::adjacent_find(firsts, firsts + parts, std::greater_equal<>()) == firsts + parts;
}

}  // namespace

cudaError_t cudaMemPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count,
                                      cudaMemLocation* locations, size_t* firsts, size_t location_count,
                                      unsigned long long flags, cudaStream_t stream) {
  if (pointers == nullptr || sizes == nullptr || locations == nullptr || flags != 0 ||
      !is_partition(firsts, location_count, count)) {
    return api(__func__, [](ApiCall&) { return invalid_value(); });
  }
  cudaError_t error = cudaSuccess;
  for (size_t i = 0, part = 0; i < count && error == cudaSuccess; ++i) {
    if (part + 1 < location_count && firsts[part + 1] == i) ++part;
    error = cudaMemPrefetchAsync(pointers[i], sizes[i], locations[part], 0, stream);
  }
  return error;
}

cudaError_t cudaMemcpyBatchAsync(void* const* targets, const void* const* sources, const size_t* sizes,
                                 size_t count, cudaMemcpyAttributes* attributes, size_t* firsts,
                                 size_t attribute_count, cudaStream_t stream) {
  const OuterCall outer(__func__);
  cudaError_t error =
      stream_api(moves_or_frees(__func__), stream, [&](ApiCall& call, Stream& found) -> ApiResult<> {
        if (targets == nullptr || sources == nullptr || sizes == nullptr || attributes == nullptr ||
            !is_partition(firsts, attribute_count, count) || found.kind == Stream::Kind::Legacy) {
          return invalid_value();
        }
        return call.device().captures().check_not_capturing(found);
      });
  for (size_t i = 0, part = 0; i < count && error == cudaSuccess; ++i) {
    if (part + 1 < attribute_count && firsts[part + 1] == i) ++part;
    error = cudaMemcpyAsync(targets[i], sources[i], sizes[i], cudaMemcpyDefault, stream);
    // Pageable memory has been read by now, but no other.
    cudaPointerAttributes source{};
    if (error == cudaSuccess && attributes[part].srcAccessOrder == cudaMemcpySrcAccessOrderDuringApiCall &&
        cudaPointerGetAttributes(&source, sources[i]) == cudaSuccess &&
        source.type != cudaMemoryTypeUnregistered) {
      error = cudaStreamSynchronize(stream);
    }
  }
  return error;
}
