// Earlier revisions of functions, which programs built with CUDA 11 and 12 call. The revisions from before
// addresses had 64 bits are left out.
#define __CUDA_API_VERSION_INTERNAL  // NOLINT(bugprone-reserved-identifier): makes cuda.h declare them
#include <boost/preprocessor/repetition/enum_params.hpp>

#include "runtime/driver/twins.h"

using namespace ptxemu::runtime::driver;

namespace {

CUmemLocation location_of(CUdevice device) {
  if (device == CU_DEVICE_CPU) return {CU_MEM_LOCATION_TYPE_HOST, 0};
  return {CU_MEM_LOCATION_TYPE_DEVICE, device};
}

}  // namespace

#define SAME(function, current, count)                                     \
  CUresult function(BOOST_PP_ENUM(count, FORWARDED_PARAMETER, function)) { \
    return current(BOOST_PP_ENUM_PARAMS(count, argument));                 \
  }

SAME(cuCtxDestroy, cuCtxDestroy_v2, 1)
SAME(cuCtxPopCurrent, cuCtxPopCurrent_v2, 1)
SAME(cuCtxPushCurrent, cuCtxPushCurrent_v2, 1)
SAME(cuDeviceGetUuid, cuDeviceGetUuid_v2, 2)
SAME(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, 1)
SAME(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, 1)
SAME(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2, 2)
SAME(cuEventDestroy, cuEventDestroy_v2, 1)
SAME(cuEventElapsedTime, cuEventElapsedTime_v2, 3)
SAME(cuLinkAddData, cuLinkAddData_v2, 8)
SAME(cuLinkAddFile, cuLinkAddFile_v2, 6)
SAME(cuLinkCreate, cuLinkCreate_v2, 4)
SAME(cuMemHostRegister, cuMemHostRegister_v2, 3)
SAME(cuStreamBatchMemOp, cuStreamBatchMemOp_v2, 4)
SAME(cuStreamDestroy, cuStreamDestroy_v2, 1)
SAME(cuStreamWaitValue32, cuStreamWaitValue32_v2, 4)
SAME(cuStreamWaitValue64, cuStreamWaitValue64_v2, 4)
SAME(cuStreamWriteValue32, cuStreamWriteValue32_v2, 4)
SAME(cuStreamWriteValue64, cuStreamWriteValue64_v2, 4)

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* affinities, int count, unsigned flags,
                        CUdevice device) {
  CUctxCreateParams parameters{affinities, count, nullptr};
  return cuCtxCreate_v4(context, &parameters, flags, device);
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  return cuCtxCreate_v4(context, nullptr, flags, device);
}

SAME(cuCtxCreate, cuCtxCreate_v2, 3)

CUresult cuMemAdvise(CUdeviceptr start, size_t bytes, CUmem_advise advice, CUdevice device) {
  return cuMemAdvise_v2(start, bytes, advice, location_of(device));
}

CUresult cuMemPrefetchAsync(CUdeviceptr start, size_t bytes, CUdevice device, CUstream stream) {
  return cuMemPrefetchAsync_v2(start, bytes, location_of(device), 0, stream);
}

CUresult cuStreamBeginCapture(CUstream stream) {
  return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** last, size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, last, nullptr, count);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  return cuStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes, size_t count,
                                           unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, nodes, nullptr, count, flags);
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                        CUgraphNodeParams* parameters) {
  return cuGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* before, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, before, nullptr, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* after, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, after, nullptr, count);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* bad_node, char* log,
                               size_t log_bytes) {
  if (bad_node != nullptr) *bad_node = nullptr;
  if (log != nullptr && log_bytes != 0) log[0] = '\0';
  return cuGraphInstantiateWithFlags(executable, graph, 0);
}

SAME(cuGraphInstantiate, cuGraphInstantiate_v2, 5)

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* bad_node,
                           CUgraphExecUpdateResult* how) {
  CUgraphExecUpdateResultInfo info{};
  const CUresult result = cuGraphExecUpdate_v2(executable, graph, &info);
  if (bad_node != nullptr) *bad_node = info.errorNode;
  if (how != nullptr) *how = info.result;
  return result;
}
