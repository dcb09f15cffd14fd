// Every common call of both APIs, in each state that a process can be in. Only failures and waits are
// printed.
#include <algorithm>

#include "probe.h"

__global__ void nothing() {}
__global__ void store(int* to) { *to = 1; }
__device__ int variable;

constexpr char kPtx[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 word;\n.entry empty() { ret; }\n";
constexpr size_t kGranule = 2 << 20;
constexpr cudaMemcpyKind ANY = cudaMemcpyDefault;
constexpr cudaMemLocation kGpu{cudaMemLocationTypeDevice, 0};

// What calls work on. One that destroys something has its own, in the second and third place of an array.
char *d[3], *pinned[3], *managed, *pooled[2], *registered[2], *pageable;
cudaStream_t s, other, spare_stream[2];
cudaEvent_t recorded, fresh, spare_event[2];
cudaGraph_t graph[3];
cudaGraphExec_t exec[3];
cudaGraphNode_t node;
cudaMemPool_t pool[3];
cudaArray_t array[3];
cudaTextureObject_t texture[2];
cudaSurfaceObject_t surface;
cudaLibrary_t library[3];
cudaKernel_t kernel;
cudaResourceDesc resource;
cudaTextureDesc sampling;
cudaMemPoolProps pool_properties;
cudaChannelFormatDesc format{32, 0, 0, 0, cudaChannelFormatKindFloat};
CUcontext primary;
CUmodule module[2];
CUfunction function;
CUmemAllocationProp physical;
CUmemGenericAllocationHandle handle[3];
CUdeviceptr range;
CUmemAccessDesc grant{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

// Where they put their results.
template <class T>
T* out() {
  static T values[4];
  return values;
}
template <class T>
T* in(T value) {
  return &(*out<T>() = value);
}
CUdeviceptr A(const void* pointer) { return CUdeviceptr(pointer); }
char* page() { return (char*)memset(aligned_alloc(4096, 4096), 0, 4096); }
void no_work(void*) {}

void set_up() {
  cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  cuCtxGetCurrent(&primary);
  pool_properties.allocType = cudaMemAllocationTypePinned;
  pool_properties.location = kGpu;
  physical.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  physical.location = grant.location;
  for (int i = 2; i >= 0; --i) {
    cudaMalloc(&d[i], 4096);
    cudaMallocHost(&pinned[i], 4096);
    cudaGraphCreate(&graph[i], 0);
    cudaGraphAddEmptyNode(&node, graph[i], nullptr, 0);
    cudaGraphInstantiate(&exec[i], graph[i]);
    cudaMemPoolCreate(&pool[i], &pool_properties);
    cudaMallocArray(&array[i], &format, 8, 8, cudaArraySurfaceLoadStore);
    cudaLibraryLoadData(&library[i], kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0);
    cuMemCreate(&handle[i], kGranule, &physical, 0);
  }
  resource.res.array.array = array[0];
  for (int i = 0; i < 2; ++i) {
    cudaMallocAsync(&pooled[i], 64, s);
    cudaHostRegister(registered[i] = page(), 4096, 0);
    cudaStreamCreate(&spare_stream[i]);
    cudaEventCreate(&spare_event[i]);
    cudaCreateTextureObject(&texture[i], &resource, &sampling, nullptr);
    cuModuleLoadData(&module[i], kPtx);
  }
  cudaCreateSurfaceObject(&surface, &resource);
  cudaLibraryGetKernel(&kernel, library[0], "empty");
  cuModuleGetFunction(&function, module[0], "empty");
  cuMemAddressReserve(&range, 4 * kGranule, 0, 0, 0);
  for (int i = 0; i < 2; ++i) cuMemMap(range + i * kGranule, kGranule, 0, handle[i], 0);
  cuMemSetAccess(range, 2 * kGranule, &grant, 1);
  pageable = page();
  cudaMallocManaged(&managed, 4096);
  cudaEventCreate(&recorded);
  cudaEventCreate(&fresh);
  // Loading code may wait, so all of it is used once.
  cudaMemset(d[0], 0, 4096);
  cudaMemcpyToSymbol(variable, pageable, 4);
  nothing<<<1, 1, 0, s>>>();
  store<<<1, 1, 0, s>>>((int*)d[0]);
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, s, nullptr, nullptr);
  cudaLaunchKernel((void*)kernel, 1, 1, nullptr, 0, s);
  cudaGraphLaunch(exec[0], s);
  cudaEventRecord(recorded, s);
  if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) SAY("set_up", "failed");
}

struct Call {
  const char* name;
  std::function<const char*()> run;
};
#define C(...)                                  \
  {                                             \
#__VA_ARGS__, [] { return N(__VA_ARGS__); } \
  }

// These need nothing from set_up().
const std::vector<Call> kFirstCalls{
    C(cudaDriverGetVersion(out<int>())),
    C(cudaRuntimeGetVersion(out<int>())),
    C(cudaGetDeviceCount(out<int>())),
    C(cudaPeekAtLastError()),
    C(cudaGetDevice(out<int>())),
    C(cudaGetDeviceProperties(out<cudaDeviceProp>(), 0)),
    C(cudaDeviceGetAttribute(out<int>(), cudaDevAttrWarpSize, 0)),
    C(cudaChooseDevice(out<int>(), out<cudaDeviceProp>())),
    C(cudaDeviceGetPCIBusId(*out<char[32]>(), 32, 0)),
    C(cudaDeviceCanAccessPeer(out<int>(), 0, 0)),
    C(cudaGetDeviceFlags(out<unsigned>())),
    C(cudaThreadExchangeStreamCaptureMode(in(cudaStreamCaptureModeGlobal))),
    C(cudaDeviceGetDefaultMemPool(out<cudaMemPool_t>(), 0)),
    C(cudaDeviceGetMemPool(out<cudaMemPool_t>(), 0)),
    C(cudaPointerGetAttributes(out<cudaPointerAttributes>(), out<int>())),
    C(cudaGraphCreate(out<cudaGraph_t>(), 0)),
    C(cudaLibraryLoadData(out<cudaLibrary_t>(), kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0)),
    C(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, out<size_t>())),
    C(cudaDeviceGraphMemTrim(0)),
    C(cudaSetDeviceFlags(0)),
    C(cudaInitDevice(0, 0, 0)),
    C(cudaSetDevice(0)),
    C(cudaDeviceGetLimit(out<size_t>(), cudaLimitStackSize)),
    C(cudaDeviceGetCacheConfig(out<cudaFuncCache>())),
    C(cudaDeviceGetStreamPriorityRange(out<int>(), out<int>())),
    C(cudaCtxResetPersistingL2Cache()),
    C(cudaMemGetInfo(out<size_t>(), out<size_t>())),
    C(cudaFree(nullptr)),
    C(cudaFreeHost(nullptr)),
    C(cudaFreeArray(nullptr)),
    C(cudaMalloc(out<void*>(), 0)),
    C(cudaMemcpy(nullptr, nullptr, 0, ANY)),
    C(cudaMemset(nullptr, 0, 0)),
    C(cudaStreamIsCapturing(nullptr, out<cudaStreamCaptureStatus>())),
    C(cudaStreamQuery(nullptr)),
    C(cudaDeviceSynchronize()),
};

const std::vector<Call> kRuntimeCalls{
    C(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone)),
    C(cudaDeviceSetLimit(cudaLimitStackSize, 2048)),
    C(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 20)),
    C(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20)),
    C(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096)),
    C(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32)),
    C(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0)),
    C(cudaDeviceEnablePeerAccess(0, 0)),
    C(cudaDeviceDisablePeerAccess(0)),
    C(cudaMalloc(out<void*>(), 64)),
    C(cudaMallocPitch(out<void*>(), out<size_t>(), 8, 8)),
    C(cudaMallocHost(out<void*>(), 64)),
    C(cudaMallocManaged(out<void*>(), 64)),
    C(cudaHostRegister(page(), 4096, 0)),
    C(cudaFree(d[1])),
    C(cudaFreeHost(pinned[1])),
    C(cudaHostUnregister(registered[0])),
    C(cudaHostGetDevicePointer(out<void*>(), pinned[0], 0)),
    C(cudaHostGetFlags(out<unsigned>(), pinned[0])),
    C(cudaPointerGetAttributes(out<cudaPointerAttributes>(), d[0])),
    C(cudaMallocAsync(out<void*>(), 64, s)),
    C(cudaMallocFromPoolAsync(out<void*>(), 64, pool[0], s)),
    C(cudaFreeAsync(pooled[0], s)),
    C(cudaFreeAsync(nullptr, s)),
    C(cudaMemPoolCreate(out<cudaMemPool_t>(), &pool_properties)),
    C(cudaMemPoolDestroy(pool[1])),
    C(cudaMemPoolTrimTo(pool[0], 0)),
    C(cudaMemPoolGetAttribute(pool[0], cudaMemPoolAttrReleaseThreshold, out<uint64_t>())),
    C(cudaMemPoolSetAttribute(pool[0], cudaMemPoolAttrReleaseThreshold, in(uint64_t{0}))),
    C(cudaMemPoolGetAccess(out<cudaMemAccessFlags>(), pool[0], in(kGpu))),
    C(cudaMemPoolSetAccess(pool[0], in(cudaMemAccessDesc{kGpu, cudaMemAccessFlagsProtReadWrite}), 1)),
    C(cudaDeviceSetMemPool(0, pool[0])),
    C(cudaMemAdvise(managed, 64, cudaMemAdviseSetReadMostly, kGpu)),
    C(cudaMemPrefetchAsync(managed, 64, kGpu, 0, s)),
    C(cudaMemRangeGetAttribute(out<int>(), 4, cudaMemRangeAttributeReadMostly, managed, 64)),
    C(cudaStreamAttachMemAsync(s, managed, 0, cudaMemAttachGlobal)),
    C(cudaMemcpy(pinned[0], d[0], 4, ANY)),
    C(cudaMemcpy(pageable, pageable + 8, 4, ANY)),
    C(cudaMemcpyAsync(d[0], pinned[0], 4, ANY, s)),
    C(cudaMemcpyAsync(pageable, d[0], 4, ANY, s)),
    C(cudaMemcpyAsync(d[0], pinned[0], 0, ANY, s)),
    C(cudaMemcpy2DAsync(d[0], 8, pinned[0], 8, 0, 2, ANY, s)),
    C(cudaMemcpyPeer(d[0], 0, d[0] + 8, 0, 4)),
    C(cudaMemcpyPeerAsync(d[0], 0, d[0] + 8, 0, 4, s)),
    C(cudaMemset(d[0], 0, 4)),
    C(cudaMemsetAsync(d[0], 0, 4, s)),
    C(cudaMemcpyToSymbol(variable, pageable, 4)),
    C(cudaMemcpyToSymbol(variable, pageable, 0)),
    C(cudaGetSymbolAddress(out<void*>(), variable)),
    C(cudaGetSymbolSize(out<size_t>(), variable)),
    C(cudaMallocArray(out<cudaArray_t>(), &format, 4, 4)),
    C(cudaFreeArray(array[1])),
    C(cudaGetChannelDesc(out<cudaChannelFormatDesc>(), array[0])),
    C(cudaMemcpy2DToArrayAsync(array[0], 0, 0, pinned[0], 32, 32, 8, ANY, s)),
    C(cudaCreateTextureObject(out<cudaTextureObject_t>(), &resource, &sampling, nullptr)),
    C(cudaDestroyTextureObject(texture[1])),
    C(cudaGetTextureObjectResourceDesc(out<cudaResourceDesc>(), texture[0])),
    C(cudaCreateSurfaceObject(out<cudaSurfaceObject_t>(), &resource)),
    C(cudaDestroySurfaceObject(surface)),
    C(cudaStreamCreate(out<cudaStream_t>())),
    C(cudaStreamDestroy(spare_stream[0])),
    C(cudaStreamGetFlags(s, out<unsigned>())),
    C(cudaStreamGetPriority(s, out<int>())),
    C(cudaStreamGetId(s, out<unsigned long long>())),
    C(cudaStreamGetDevice(s, out<int>())),
    C(cudaStreamGetAttribute(s, cudaStreamAttributePriority, out<cudaStreamAttrValue>())),
    C(cudaStreamSetAttribute(s, cudaStreamAttributePriority, in(cudaStreamAttrValue{}))),
    C(cudaStreamCopyAttributes(s, s)),
    C(cudaStreamIsCapturing(s, out<cudaStreamCaptureStatus>())),
    C(cudaStreamGetCaptureInfo(s, out<cudaStreamCaptureStatus>())),
    C(cudaStreamSynchronize(s)),
    C(cudaStreamWaitEvent(s, recorded)),
    C(cudaLaunchHostFunc(s, no_work, nullptr)),
    C(cudaStreamAddCallback(
        s, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0)),
    C(cudaEventCreate(out<cudaEvent_t>())),
    C(cudaEventDestroy(spare_event[0])),
    C(cudaEventRecord(fresh, s)),
    C(cudaEventQuery(recorded)),
    C(cudaEventSynchronize(recorded)),
    C(cudaEventElapsedTime(out<float>(), recorded, recorded)),
    C(cudaLaunchKernel((void*)nothing, 1, 1, nullptr, 0, s)),
    C(cudaLaunchKernel((void*)kernel, 1, 1, nullptr, 0, s)),
    C(cudaFuncGetAttributes(out<cudaFuncAttributes>(), nothing)),
    C(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 64)),
    C(cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferNone)),
    C(cudaFuncGetName(out<const char*>(), nothing)),
    C(cudaOccupancyMaxActiveBlocksPerMultiprocessor(out<int>(), nothing, 32, 0)),
    C(cudaLibraryGetKernel(out<cudaKernel_t>(), library[0], "empty")),
    C(cudaLibraryUnload(library[1])),
    C(cudaGraphAddEmptyNode(out<cudaGraphNode_t>(), graph[1], nullptr, 0)),
    C(cudaGraphAddMemsetNode(out<cudaGraphNode_t>(), graph[1], nullptr, 0,
                             in(cudaMemsetParams{d[0], 0, 0, 1, 4, 1}))),
    C(cudaGraphAddMemcpyNode1D(out<cudaGraphNode_t>(), graph[1], nullptr, 0, d[0], pinned[0], 4, ANY)),
    C(cudaGraphAddKernelNode(out<cudaGraphNode_t>(), graph[1], nullptr, 0,
                             in(cudaKernelNodeParams{(void*)nothing, 1, 1}))),
    C(cudaGraphGetNodes(graph[0], nullptr, out<size_t>())),
    C(cudaGraphNodeGetType(node, out<cudaGraphNodeType>())),
    C(cudaGraphClone(out<cudaGraph_t>(), graph[0])),
    C(cudaGraphDestroy(graph[1])),
    C(cudaGraphInstantiate(out<cudaGraphExec_t>(), graph[0])),
    C(cudaGraphExecUpdate(exec[0], graph[0], out<cudaGraphExecUpdateResultInfo>())),
    C(cudaGraphExecGetFlags(exec[0], out<unsigned long long>())),
    C(cudaGraphUpload(exec[0], s)),
    C(cudaGraphLaunch(exec[0], s)),
    C(cudaGraphExecDestroy(exec[1])),
};

const std::vector<Call> kDriverCalls{
    C(cuDriverGetVersion(out<int>())),
    C(cuDeviceGetCount(out<int>())),
    C(cuDeviceGet(out<CUdevice>(), 0)),
    C(cuDeviceGetName(*out<char[64]>(), 64, 0)),
    C(cuDeviceTotalMem(out<size_t>(), 0)),
    C(cuDeviceGetAttribute(out<int>(), CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0)),
    C(cuDeviceGetDefaultMemPool(out<CUmemoryPool>(), 0)),
    C(cuDevicePrimaryCtxGetState(0, out<unsigned>(), out<int>())),
    C(cuDevicePrimaryCtxRetain(out<CUcontext>(), 0)),
    C(cuDevicePrimaryCtxSetFlags(0, 0)),
    C(cuModuleGetLoadingMode(out<CUmoduleLoadingMode>())),
    C(cuCtxGetCurrent(out<CUcontext>())),
    C(cuCtxGetDevice(out<CUdevice>())),
    C(cuCtxGetFlags(out<unsigned>())),
    C(cuCtxGetId(nullptr, out<unsigned long long>())),
    C(cuCtxGetApiVersion(primary, out<unsigned>())),
    C(cuCtxGetLimit(out<size_t>(), CU_LIMIT_STACK_SIZE)),
    C(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096)),
    C(cuCtxGetCacheConfig(out<CUfunc_cache>())),
    C(cuCtxGetStreamPriorityRange(out<int>(), out<int>())),
    C(cuCtxSynchronize()),
    C(cuCtxRecordEvent(primary, fresh)),
    C(cuCtxWaitEvent(primary, recorded)),
    C(cuMemGetInfo(out<size_t>(), out<size_t>())),
    C(cuMemAlloc(out<CUdeviceptr>(), 64)),
    C(cuMemAllocHost(out<void*>(), 64)),
    C(cuMemAllocManaged(out<CUdeviceptr>(), 64, CU_MEM_ATTACH_GLOBAL)),
    C(cuMemHostRegister(page(), 4096, 0)),
    C(cuMemFree(A(d[2]))),
    C(cuMemFree(0)),
    C(cuMemFreeHost(pinned[2])),
    C(cuMemHostUnregister(registered[1])),
    C(cuMemHostGetDevicePointer(out<CUdeviceptr>(), pinned[0], 0)),
    C(cuMemHostGetFlags(out<unsigned>(), pinned[0])),
    C(cuMemGetAddressRange(out<CUdeviceptr>(), out<size_t>(), A(d[0]))),
    C(cuPointerGetAttribute(out<unsigned>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, A(d[0]))),
    C(cuPointerGetAttribute(out<CUdeviceptr>(), CU_POINTER_ATTRIBUTE_DEVICE_POINTER, A(d[0]))),
    C(cuPointerGetAttributes(1, in(CU_POINTER_ATTRIBUTE_MEMORY_TYPE), in<void*>(out<unsigned>()), A(d[0]))),
    C(cuPointerSetAttribute(in(0u), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, A(d[0]))),
    C(cuMemAllocAsync(out<CUdeviceptr>(), 64, s)),
    C(cuMemFreeAsync(A(pooled[1]), s)),
    C(cuMemPoolTrimTo(pool[0], 0)),
    C(cuMemPoolDestroy(pool[2])),
    C(cuMemAdvise(A(managed), 64, CU_MEM_ADVISE_SET_READ_MOSTLY, grant.location)),
    C(cuMemPrefetchAsync(A(managed), 64, grant.location, 0, s)),
    C(cuMemcpyDtoH(pinned[0], A(d[0]), 4)),
    C(cuMemcpyHtoD(A(d[0]), pageable, 0)),
    C(cuMemcpyHtoDAsync(A(d[0]), pinned[0], 4, s)),
    C(cuMemcpyPeer(A(d[0]), primary, A(d[0] + 8), primary, 4)),
    C(cuMemcpyPeerAsync(A(d[0]), primary, A(d[0] + 8), primary, 4, s)),
    C(cuMemsetD32(A(d[0]), 0, 1)),
    C(cuMemsetD32Async(A(d[0]), 0, 1, s)),
    C(cuStreamWriteValue32(s, A(d[0]), 0, 0)),
    C(cuMemGetAllocationGranularity(out<size_t>(), &physical, CU_MEM_ALLOC_GRANULARITY_MINIMUM)),
    C(cuMemAddressReserve(out<CUdeviceptr>(), kGranule, 0, 0, 0)),
    C(cuMemCreate(out<CUmemGenericAllocationHandle>(), kGranule, &physical, 0)),
    C(cuMemMap(range + 2 * kGranule, kGranule, 0, handle[2], 0)),
    C(cuMemSetAccess(range, kGranule, &grant, 1)),
    C(cuMemGetAccess(out<unsigned long long>(), &grant.location, range)),
    C(cuMemUnmap(range + kGranule, kGranule)),
    C(cuMemRelease(handle[1])),
    C(cuArrayCreate(out<CUarray>(), in(CUDA_ARRAY_DESCRIPTOR{4, 4, CU_AD_FORMAT_FLOAT, 1}))),
    C(cuArrayGetDescriptor(out<CUDA_ARRAY_DESCRIPTOR>(), CUarray(array[0]))),
    C(cuArrayDestroy(CUarray(array[2]))),
    C(cuStreamCreate(out<CUstream>(), 0)),
    C(cuStreamDestroy(spare_stream[1])),
    C(cuStreamGetFlags(s, out<unsigned>())),
    C(cuStreamGetCtx(s, out<CUcontext>())),
    C(cuStreamGetPriority(s, out<int>())),
    C(cuStreamIsCapturing(s, out<CUstreamCaptureStatus>())),
    C(cuStreamSynchronize(s)),
    C(cuStreamQuery(nullptr)),
    C(cuStreamWaitEvent(s, recorded, 0)),
    C(cuStreamWaitEvent(nullptr, recorded, 0)),
    C(cuLaunchHostFunc(s, no_work, nullptr)),
    C(cuEventCreate(out<CUevent>(), 0)),
    C(cuEventDestroy(spare_event[1])),
    C(cuEventRecord(fresh, s)),
    C(cuEventRecord(fresh, nullptr)),
    C(cuEventQuery(recorded)),
    C(cuEventSynchronize(recorded)),
    C(cuEventElapsedTime(out<float>(), recorded, recorded)),
    C(cuModuleLoadData(out<CUmodule>(), kPtx)),
    C(cuModuleGetFunction(out<CUfunction>(), module[0], "empty")),
    C(cuModuleGetGlobal(out<CUdeviceptr>(), out<size_t>(), module[0], "word")),
    C(cuModuleUnload(module[1])),
    C(cuLibraryLoadData(out<CUlibrary>(), kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0)),
    C(cuKernelGetFunction(out<CUfunction>(), kernel)),
    C(cuFuncGetAttribute(out<int>(), CU_FUNC_ATTRIBUTE_NUM_REGS, function)),
    C(cuKernelGetAttribute(out<int>(), CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 0)),
    C(cuOccupancyMaxActiveBlocksPerMultiprocessor(out<int>(), function, 32, 0)),
    C(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, s, nullptr, nullptr)),
    C(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr)),
    C(cuLaunchKernel(CUfunction(kernel), 1, 1, 1, 1, 1, 1, 0, s, nullptr, nullptr)),
    C(cuLaunchKernel(CUfunction(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr)),
    C(cuGraphCreate(out<CUgraph>(), 0)),
    C(cuGraphInstantiate(out<CUgraphExec>(), graph[0], 0)),
    C(cuGraphLaunch(exec[0], s)),
    C(cuGraphExecDestroy(exec[2])),
    C(cuGraphDestroy(graph[2])),
};

std::vector<Call> all_calls() {
  std::vector<Call> all = kFirstCalls;
  all.insert(all.end(), kRuntimeCalls.begin(), kRuntimeCalls.end());
  all.insert(all.end(), kDriverCalls.begin(), kDriverCalls.end());
  return all;
}

// In a host function or a child of fork, the rest go ahead unchecked, and may hang or crash.
std::vector<Call> guarded_calls() {
  std::vector<Call> calls = all_calls();
  const auto has = [](const Call& call, const char* part) { return strstr(call.name, part) != nullptr; };
  calls.erase(
      std::find_if(calls.begin(), calls.end(), [&](auto& call) { return has(call, "cuMemAllocAsync"); }),
      calls.end());
  for (const char* part : {"MallocAsync", "FromPoolAsync", "FreeAsync", "StreamGetDevice", "EventQuery",
                           "EventSynchronize", "EventElapsedTime", "FuncGetName"})
    calls.erase(std::remove_if(calls.begin(), calls.end(), [&](auto& call) { return has(call, part); }),
                calls.end());
  return calls;
}

bool is_success(std::string_view result) { return result == "cudaSuccess" || result == "CUDA_SUCCESS"; }

void ask(const std::vector<Call>& calls, bool clears_error = true) {
  for (const Call& call : calls) {
    if (const char* result = call.run(); !is_success(result)) SAY(call.name, "%s", result);
    if (clears_error) cudaGetLastError();
  }
  SAY("calls", "%zu", calls.size());
}

void ask_while_held(cudaStream_t* held) {
  set_up();
  for (const Call& call : all_calls()) {
    {
      const Hold hold(*held);
      const char* result = call.run();
      if (hold.was_waited_for() || !is_success(result)) SAY(call.name, "%s, %s", result, hold.verdict());
    }
    cudaDeviceSynchronize();
    cudaGetLastError();
  }
}

void ask_while_capturing(cudaStream_t* captured, cudaStreamCaptureMode mode) {
  set_up();
  for (const Call& call : all_calls()) {
    cudaStreamBeginCapture(*captured, mode);
    const char* result = call.run();
    const char* end = N(cudaStreamEndCapture(*captured, out<cudaGraph_t>() + 1));
    if (!is_success(result) || !is_success(end)) SAY(call.name, "%s, ends with %s", result, end);
    cudaDeviceSynchronize();
    cudaGetLastError();
  }
}

CUcontext new_context() {
  cuCtxCreate(out<CUcontext>(), nullptr, 0, 0);
  return *out<CUcontext>();
}

int main(int argc, char** argv) {
  return run_sections(
      {
          {"first_call",
           [] {
             for (const Call& call : kFirstCalls) {
               cuInit(0);
               cuCtxSetCurrent(nullptr);
               const char* result = call.run();
               cuDevicePrimaryCtxGetState(0, out<unsigned>(), out<int>());
               cuCtxGetCurrent(out<CUcontext>());
               SAY(call.name, "%s, active %d, current %d", result, *out<int>(), *out<CUcontext>() != nullptr);
               if (*out<int>()) cudaDeviceReset();
             }
           }},
          {"held", [] { ask_while_held(&other); }},
          {"sticky",
           [] {
             set_up();
             store<<<1, 1>>>(nullptr);
             cudaDeviceSynchronize();
             cudaGetLastError();
             ask(all_calls());
           }},
          {"host_function",
           [] {
             set_up();
             cudaLaunchHostFunc(
                 other, [](void*) { ask(guarded_calls()); }, nullptr);
             cudaStreamSynchronize(other);
           }},
          {"other_stream_captured", [] { ask_while_capturing(&other, cudaStreamCaptureModeGlobal); }},
          {"own_stream_captured", [] { ask_while_capturing(&s, cudaStreamCaptureModeRelaxed); }},
          {"forked",
           [] {
             set_up();
             if (fork() != 0) return void(wait(nullptr));
             ask(guarded_calls());
           }},
          {"no_device",
           [] {
             setenv("CUDA_VISIBLE_DEVICES", "", 1);
             ask(kFirstCalls);
             ask({kDriverCalls.begin(), kDriverCalls.begin() + 15});
           }},
          {"reset_after_fault",
           [] {
             store<<<1, 1>>>(nullptr);
             cudaDeviceSynchronize();
             cudaDeviceReset();
             cudaGetLastError();
             ask(kFirstCalls);
             ask({kDriverCalls.begin(), kDriverCalls.begin() + 15});
           }},
          {"no_context",
           [] {
             set_up();
             cuCtxSetCurrent(nullptr);
             ask(kDriverCalls, false);
           }},
          {"other_context",
           [] {
             set_up();
             new_context();
             ask(kDriverCalls, false);
           }},
          {"runtime_in_other_context",
           [] {
             set_up();
             new_context();
             ask(kRuntimeCalls);
           }},
          {"destroyed_context",
           [] {
             set_up();
             std::thread(cuCtxDestroy, new_context()).join();
             ask(kDriverCalls, false);
             ask(kFirstCalls);
           }},
      },
      argc, argv);
}
