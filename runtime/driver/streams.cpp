// The calls for streams and events that differ from the runtime's.
#include "runtime/driver/core_call.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

CUresult cuStreamDestroy(CUstream stream) {
  return forward_handle(__func__, [&] { return cudaStreamDestroy(stream); });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return on_stream(__func__, handle, [&](ApiCall&, Stream& stream) {
    return give(context, reinterpret_cast<CUcontext>(stream.context));
  });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* handle, CUgreenCtx* green) {
  if (green != nullptr) *green = nullptr;
  CUcontext unwanted = nullptr;
  return cuStreamGetCtx(stream, handle != nullptr ? handle : &unwanted);
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  return cuStreamGetCtx_v2(stream, nullptr, green);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data, unsigned flags) {
  return forward(__func__, stream, [&] {
    return cudaStreamAddCallback(stream, reinterpret_cast<cudaStreamCallback_t>(callback), data, flags);
  });
}
