// For the driver's calls that the runtime has no twin of, and that go to the core themselves.
#pragma once

#include "runtime/cudart/api.h"
#include "runtime/driver/api.h"

namespace ptxemu::runtime::driver {

// `body` takes an ApiCall and returns an ApiResult.
CUresult driver_api(ApiName name, Needs needs, const auto& body) {
  return forward(name, needs, [&] { return device_api(name, body); });
}

CUresult driver_api(ApiName name, const auto& body) { return driver_api(name, Needs::Context, body); }

// For those that a sticky error does not fail.
CUresult device_wide_api(ApiName name, const auto& body) {
  return forward_handle(name, [&] { return api(name, body); });
}

inline Failure failure(CUresult result, std::string reason = "") {
  return {static_cast<Status>(result), std::move(reason)};
}

// `body` takes the Stream too.
CUresult on_stream(ApiName name, CUstream handle, const auto& body) {
  return forward(name, handle, [&] { return stream_api(name, handle, body); });
}

}  // namespace ptxemu::runtime::driver
