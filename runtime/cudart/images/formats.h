// The runtime API's names for texel formats.
#pragma once

#include "runtime/core/images/images.h"
#include "runtime/cudart/api.h"

namespace ptxemu::runtime {

inline Failure failure_of(cudaError_t error, std::string reason = "") {
  return {static_cast<Status>(error), std::move(reason)};
}

Images& images();  // for use inside a device_api call

ApiResult<texture::Format> format_of(const cudaChannelFormatDesc& channels);
ApiResult<texture::Format> format_of(cudaResourceViewFormat view);
cudaChannelFormatDesc channels_of(const ArrayRequest& array);

}  // namespace ptxemu::runtime
