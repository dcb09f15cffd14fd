// The entry points that `nvcc --default-stream per-thread` calls in place of the plain ones.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <tuple>

#include "runtime/cudart/api.h"

PTXEMU_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);

namespace {

template <size_t Index, class... Parameters>
std::tuple_element_t<Index, std::tuple<Parameters...>> parameter_of(cudaError_t (*)(Parameters...));

cudaError_t with_per_thread_stream(auto* function, auto... arguments) {
  bool& is_per_thread = ptxemu::runtime::ThreadState::get().default_stream_is_per_thread;
  is_per_thread = true;
  const cudaError_t error = function(arguments...);
  is_per_thread = false;
  return error;
}

}  // namespace

#define PARAMETER(unused, index, function) decltype(parameter_of<index>(function)) argument##index
#define PER_THREAD(function, suffix, count)                                               \
  PTXEMU_EXPORT cudaError_t function##suffix(BOOST_PP_ENUM(count, PARAMETER, function)) { \
    return with_per_thread_stream(function, BOOST_PP_ENUM_PARAMS(count, argument));       \
  }

PER_THREAD(__cudaLaunchKernel, _ptsz, 6)
PER_THREAD(cudaEventRecordWithFlags, _ptsz, 3)
PER_THREAD(cudaEventRecord, _ptsz, 2)
PER_THREAD(cudaFreeAsync, _ptsz, 2)
PER_THREAD(cudaLaunchHostFunc, _ptsz, 3)
PER_THREAD(cudaLaunchKernelExC, _ptsz, 3)
PER_THREAD(cudaLaunchKernel, _ptsz, 6)
PER_THREAD(cudaMallocAsync, _ptsz, 3)
PER_THREAD(cudaMemPrefetchAsync, _ptsz, 5)
PER_THREAD(cudaMemcpy2DAsync, _ptsz, 8)
PER_THREAD(cudaMemcpy2D, _ptds, 7)
PER_THREAD(cudaMemcpy3DAsync, _ptsz, 2)
PER_THREAD(cudaMemcpy3D, _ptds, 1)
PER_THREAD(cudaMemcpyAsync, _ptsz, 5)
PER_THREAD(cudaMemcpyFromSymbolAsync, _ptsz, 6)
PER_THREAD(cudaMemcpyFromSymbol, _ptds, 5)
PER_THREAD(cudaMemcpyToSymbolAsync, _ptsz, 6)
PER_THREAD(cudaMemcpyToSymbol, _ptds, 5)
PER_THREAD(cudaMemcpy, _ptds, 4)
PER_THREAD(cudaMemset2DAsync, _ptsz, 6)
PER_THREAD(cudaMemset2D, _ptds, 5)
PER_THREAD(cudaMemset3DAsync, _ptsz, 4)
PER_THREAD(cudaMemset3D, _ptds, 3)
PER_THREAD(cudaMemsetAsync, _ptsz, 4)
PER_THREAD(cudaMemset, _ptds, 3)
PER_THREAD(cudaStreamAddCallback, _ptsz, 4)
PER_THREAD(cudaStreamAttachMemAsync, _ptsz, 4)
PER_THREAD(cudaStreamGetDevice, _ptsz, 2)
PER_THREAD(cudaStreamGetFlags, _ptsz, 2)
PER_THREAD(cudaStreamGetId, _ptsz, 2)
PER_THREAD(cudaStreamGetPriority, _ptsz, 2)
PER_THREAD(cudaStreamIsCapturing, _ptsz, 2)
PER_THREAD(cudaStreamQuery, _ptsz, 1)
PER_THREAD(cudaStreamSynchronize, _ptsz, 1)
PER_THREAD(cudaStreamWaitEvent, _ptsz, 3)
// NOLINTEND(bugprone-reserved-identifier)
