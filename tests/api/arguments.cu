// Wrong and odd arguments to the driver's launches, copies, streams, graphs and arrays.
#include "probe.h"

constexpr char kPtx[] = R"(.version 8.0
.target sm_90
.address_size 64
.entry store(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; st.global.u32 [a], 1; ret; }
.entry empty() { ret; }
)";

CUcontext context;
CUfunction store, empty;
CUstream s;
CUevent e;
CUdeviceptr p, managed;
void* pinned;
char pageable[4096];
unsigned u;
int n;
size_t z;

void start() {
  CUmodule module;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuModuleLoadData(&module, kPtx);
  cuModuleGetFunction(&store, module, "store");
  cuModuleGetFunction(&empty, module, "empty");
  cuStreamCreate(&s, 0);
  cuEventCreate(&e, 0);
  cuMemAlloc(&p, 4096);
  cuMemsetD8(p, 0, 4096);
  cuMemAllocHost(&pinned, 4096);
  cuMemAllocManaged(&managed, 8192, CU_MEM_ATTACH_GLOBAL);
}

CUresult launch(unsigned grid_y, unsigned block_x, unsigned block_z, unsigned shared) {
  return cuLaunchKernel(empty, 1, grid_y, 1, block_x, 1, block_z, shared, s, nullptr, nullptr);
}

CUDA_MEMCPY2D upload() {
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = pageable;
  copy.srcPitch = 64;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = p;
  copy.dstPitch = 64;
  copy.WidthInBytes = 32;
  copy.Height = 4;
  return copy;
}
#define COPY(...)                       \
  do {                                  \
    CUDA_MEMCPY2D it = upload();        \
    __VA_ARGS__;                        \
    DAS(#__VA_ARGS__, cuMemcpy2D(&it)); \
  } while (0)
#define BOX(...)                          \
  do {                                    \
    cudaMemcpy3DParms it{};               \
    it.srcPtr = {pageable, 64, 64, 8};    \
    it.dstPtr = {(void*)p, 64, 64, 8};    \
    it.extent = {32, 4, 2};               \
    it.kind = cudaMemcpyDefault;          \
    __VA_ARGS__;                          \
    DAS(#__VA_ARGS__, cudaMemcpy3D(&it)); \
  } while (0)
#define ARRAY(...)                                  \
  do {                                              \
    CUDA_ARRAY3D_DESCRIPTOR it{__VA_ARGS__};        \
    CUarray made;                                   \
    DAS(#__VA_ARGS__, cuArray3DCreate(&made, &it)); \
  } while (0)

int main(int argc, char** argv) {
  return run_sections(
      {
          {"uninitialized",
           [] {
             CUcontext c;
             const char* text;
             void* f;
             D(cuCtxGetCurrent(&c));
             D(cuDeviceGetCount(&n));
             D(cuMemFree(0));
             D(cuStreamDestroy(nullptr));
             D(cuEventQuery(nullptr));
             D(cuGetErrorString(CUDA_ERROR_NOT_READY, &text));
             D(cuGetErrorName(CUresult(12345), &text));
             D(cuGetProcAddress("cuInit", &f, 12000, 0, nullptr));
             D(cuDriverGetVersion(nullptr));
             D(cuPointerGetAttribute(&u, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0));
             D(cuCtxSetCurrent(nullptr));
           }},
          {"devices",
           [] {
             cuInit(0);
             char name[8];
             CUdevice device;
             CUuuid id;
             D(cuDeviceGet(&device, -1));
             D(cuDeviceGet(&device, 1));
             D(cuDeviceGet(nullptr, 0));
             D(cuDeviceGetCount(nullptr));
             DV(strlen(name), cuDeviceGetName(name, 8, 0));
             D(cuDeviceGetName(name, 8, 1));
             D(cuDeviceTotalMem(nullptr, 0));
             D(cuDeviceGetUuid(&id, 1));
             D(cuDeviceGetAttribute(nullptr, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
             D(cuDeviceGetAttribute(&n, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 1));
             D(cuDeviceGetAttribute(&n, CUdevice_attribute(0), 0));
             D(cuDeviceCanAccessPeer(&n, 0, 1));
             D(cuDeviceGetByPCIBusId(&device, "nonsense"));
             D(cuDeviceGetP2PAttribute(&n, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, 0));
             const CUatomicOperation sum = CU_ATOMIC_OPERATION_INTEGER_ADD;
             D(cuDeviceGetP2PAtomicCapabilities(&u, &sum, 1, 0, 0));
             D(cuDeviceGetP2PAtomicCapabilities(&u, &sum, 1, 0, 1));
             CUmemoryPool pool;
             D(cuDeviceGetDefaultMemPool(&pool, 1));
             D(cuDeviceGetMemPool(&pool, 1));
             D(cuDevicePrimaryCtxReset(1));
           }},
          {"launches",
           [] {
             start();
             void* arguments[] = {&p};
             void* none[] = {nullptr};
             D(launch(0, 1, 1, 0));
             D(launch(65536, 1, 1, 0));
             D(launch(1, 0, 1, 0));
             D(launch(1, 1025, 1, 0));
             D(launch(1, 1, 65, 0));
             D(launch(1, 64, 32, 0));
             D(launch(1, 1, 1, 49153));
             D(launch(1, 1, 1, 49152));
             D(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, s, nullptr, nullptr));
             D(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, s, nullptr, nullptr));
             D(cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, s, arguments, nullptr));
             D(cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 0, s, nullptr, none));
             for (z = 8; z <= 16; z += 4) {
               CUdeviceptr packed[2] = {p};
               void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &z,
                                CU_LAUNCH_PARAM_END};
               DAS("packed " + std::to_string(z),
                   cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, s, nullptr, extra));
             }
             D(cuLaunchKernelEx(nullptr, empty, nullptr, nullptr));
             D(cuLaunchCooperativeKernel(empty, 100000, 1, 1, 32, 1, 1, 0, s, nullptr));
             D(cuLaunchHostFunc(s, nullptr, nullptr));
             D(cuStreamAddCallback(s, nullptr, nullptr, 0));
             D(cuCtxSynchronize());
           }},
          {"copies",
           [] {
             start();
             D(cuMemcpy2D(nullptr));
             COPY(it.Height = 0);
             COPY(it.WidthInBytes = 0);
             COPY(it.srcPitch = 0);
             COPY(it.srcPitch = 16);
             COPY(it.dstPitch = 33);
             COPY(it.srcXInBytes = 40);
             COPY(it.dstXInBytes = 40);
             COPY(it.dstY = 61);
             COPY(it.dstY = 60);
             COPY(it.srcHost = nullptr);
             COPY(it.srcMemoryType = CU_MEMORYTYPE_UNIFIED);
             COPY(it.srcMemoryType = CU_MEMORYTYPE_DEVICE, it.srcDevice = CUdeviceptr(pinned));
             COPY(it.srcMemoryType = CU_MEMORYTYPE_UNIFIED, it.srcDevice = CUdeviceptr(pageable));
             COPY(it.srcHost = (void*)(p + 2048));
             COPY(it.dstMemoryType = CU_MEMORYTYPE_ARRAY);
             COPY(it.dstMemoryType = CUmemorytype(9));
             COPY(it.Height = 1, it.dstPitch = 8);
             COPY(it.dstPitch = 1ull << 32);
             COPY(it.dstMemoryType = CU_MEMORYTYPE_UNIFIED, it.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                  it.srcDevice = CUdeviceptr(pageable));
             D(cuMemsetD2D8(p, 0, 0, 8, 1));
             D(cuMemsetD2D8(p, 64, 0, 8, 65));
             D(cuMemsetD2D16(p, 63, 0, 8, 1));
             D(cuMemsetD32(0, 0, 1));
             D(cuMemsetD32(0, 0, 0));
             D(cuMemsetD8(CUdeviceptr(pinned), 0, 4097));
             D(cuMemcpyDtoD(p, p + 4, 64));
             D(cuMemcpyDtoH(pinned, p, 4097));
             D(cuMemcpyAsync(p, 0, 4, s));
             D(cuMemAllocPitch(&p, nullptr, 8, 8, 4));
             D(cuMemAllocManaged(&p, 8, 0));
             D(cuMemAllocManaged(&p, 8, CU_MEM_ATTACH_SINGLE));
             D(cuMemGetInfo(nullptr, nullptr));
             D(cuMemHostRegister(pageable, 0, 0));
             D(cuMemHostRegister(pageable, 64, 0x100));
             D(cuMemHostGetDevicePointer(&p, pinned, 1));
             D(cuCtxSynchronize());
           }},
          {"boxes",
           [] {
             start();
             BOX(it.dstPos.x = 32);
             BOX(it.dstPos.x = 40);
             BOX(it.srcPos.x = 40);
             BOX(it.dstPos.y = 4);
             BOX(it.dstPos.y = 5);
             BOX(it.srcPos.y = 5);
             BOX(it.dstPos.y = 5, it.extent.depth = 1);
             BOX(it.dstPos.x = 40, it.extent.height = 1, it.extent.depth = 1);
             BOX(it.dstPos.y = 9, it.extent.depth = 1);
             BOX(it.dstPtr.xsize = 8);
             BOX(it.dstPtr.ysize = 0, it.extent.depth = 1);
             BOX(it.dstPtr.ysize = 2, it.extent.depth = 1);
           }},
          {"streams",
           [] {
             start();
             CUstream t;
             CUevent f;
             float ms;
             unsigned long long id;
             CUstreamCaptureStatus status;
             CUgraph graph;
             D(cuStreamCreate(&t, 2));
             D(cuStreamCreate(nullptr, 0));
             DV(n, (cuStreamCreateWithPriority(&t, 0, -99), cuStreamGetPriority(t, &n)));
             D(cuStreamGetPriority(s, nullptr));
             D(cuStreamGetFlags(s, nullptr));
             D(cuStreamGetCtx(s, nullptr));
             D(cuStreamGetId(s, nullptr));
             D(cuStreamGetId(CU_STREAM_PER_THREAD, &id));
             D(cuStreamDestroy(CU_STREAM_PER_THREAD));
             D(cuStreamWaitEvent(s, e, 0));
             D(cuStreamWaitEvent(s, e, 1));
             D(cuStreamWaitEvent(s, e, 4));
             D(cuEventCreate(&f, 8));
             D(cuEventCreate(&f, CU_EVENT_INTERPROCESS));
             D(cuEventQuery(e));
             D(cuEventSynchronize(e));
             D(cuEventElapsedTime(&ms, e, e));
             D(cuEventRecordWithFlags(e, s, 1));
             cuEventCreate(&f, CU_EVENT_DISABLE_TIMING);
             cuEventRecord(f, s);
             cuEventRecord(e, s);
             cuStreamSynchronize(s);
             D(cuEventElapsedTime(&ms, e, f));
             D(cuEventElapsedTime(&ms, e, nullptr));
             D(cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
             D(cuStreamBeginCapture(s, CUstreamCaptureMode(7)));
             D(cuStreamEndCapture(s, &graph));
             D(cuStreamIsCapturing(s, nullptr));
             D(cuStreamBeginCapture(s, CU_STREAM_CAPTURE_MODE_RELAXED));
             DAS("again", cuStreamBeginCapture(s, CU_STREAM_CAPTURE_MODE_RELAXED));
             D(cuStreamIsCapturing(nullptr, &status));
             D(cuMemsetD8(p, 0, 4));
             DV(status, cuStreamIsCapturing(s, &status));
             DAS("the end", cuStreamEndCapture(s, &graph));
             D(cuStreamWaitValue32(s, p, 0, 9));
             D(cuStreamWriteValue64(s, p + 4, 0, 0));
             D(cuStreamWriteValue32(s, p, 0, 2));
             D(cuStreamWriteValue32(s, managed, 0, 0));
             D(cuStreamWriteValue32(s, CUdeviceptr(pinned), 0, 0));
             D(cuStreamBatchMemOp(s, 0, nullptr, 0));
             D(cuStreamAttachMemAsync(s, p, 0, CU_MEM_ATTACH_GLOBAL));
             D(cuStreamAttachMemAsync(nullptr, managed, 0, CU_MEM_ATTACH_SINGLE));
             D(cuCtxSynchronize());
           }},
          {"managed",
           [] {
             start();
             constexpr CUmemLocation kGpu{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                 kOther{CU_MEM_LOCATION_TYPE_DEVICE, 1};
             D(cuMemAdvise(p, 64, CU_MEM_ADVISE_SET_READ_MOSTLY, kGpu));
             D(cuMemAdvise(managed, 64, CUmem_advise(99), kGpu));
             D(cuMemAdvise(managed, 64, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, kOther));
             D(cuMemPrefetchAsync(p, 64, kGpu, 0, s));
             D(cuMemPrefetchAsync(managed, 64, kOther, 0, s));
             D(cuMemPrefetchAsync(managed, 64, kGpu, 1, s));
             D(cuMemPrefetchAsync(CUdeviceptr(pageable), 64, kGpu, 0, s));
             D(cuMemRangeGetAttribute(&n, 8, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, 64));
             D(cuMemRangeGetAttribute(&n, 4, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, p, 64));
             CUmemoryPool pool;
             cuDeviceGetDefaultMemPool(&pool, 0);
             D(cuMemPoolDestroy(pool));
             D(cuMemPoolTrimTo(nullptr, 0));
             D(cuMemPoolGetAttribute(pool, CUmemPool_attribute(99), &z));
             D(cuMemPoolCreate(&pool, nullptr));
             D(cuMemAllocFromPoolAsync(&p, 4, nullptr, s));
             D(cuMemAllocAsync(nullptr, 4, s));
             D(cuMemFreeAsync(0, s));
             D(cuMemFreeAsync(CUdeviceptr(pinned), s));
           }},
          {"graphs",
           [] {
             start();
             CUgraph graph;
             CUgraphNode node, other;
             CUgraphExec exec;
             D(cuGraphCreate(&graph, 1));
             D(cuGraphCreate(&graph, 0));
             D(cuGraphDestroy(nullptr));
             D(cuGraphLaunch(nullptr, s));
             D(cuGraphExecDestroy(nullptr));
             CUDA_KERNEL_NODE_PARAMS kernel{empty, 1, 1, 1, 1, 1, 1};
             D(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
             D(cuGraphAddKernelNode(&other, graph, nullptr, 1, &kernel));
             kernel.blockDimX = 2048;
             DAS("a block too large", cuGraphAddKernelNode(&other, graph, nullptr, 0, &kernel));
             kernel = {nullptr, 1, 1, 1, 1, 1, 1};
             DAS("no function", cuGraphAddKernelNode(&other, graph, nullptr, 0, &kernel));
             kernel = {store, 1, 1, 1, 1, 1, 1};
             DAS("no arguments", cuGraphAddKernelNode(&other, graph, nullptr, 0, &kernel));
             CUDA_MEMSET_NODE_PARAMS fill{p, 0, 0, 3, 4, 1};
             D(cuGraphAddMemsetNode(&other, graph, nullptr, 0, &fill, context));
             fill.elementSize = 4;
             D(cuGraphAddMemsetNode(&other, graph, &node, 1, &fill, nullptr));
             fill.width = 2048;
             DAS("a memset too long", cuGraphAddMemsetNode(&other, graph, nullptr, 0, &fill, context));
             D(cuGraphAddDependencies(graph, &node, &node, nullptr, 1));
             D(cuGraphMemsetNodeGetParams(node, &fill));
             D(cuGraphInstantiate(&exec, graph, 0x100));
             D(cuGraphInstantiate(&exec, graph, 0));
             D(cuGraphLaunch(exec, s));
             D(cuGraphLaunch(exec, nullptr));
             D(cuCtxSynchronize());
           }},
          {"arrays",
           [] {
             start();
             ARRAY(0, 0, 0, CU_AD_FORMAT_FLOAT, 1);
             ARRAY(4, 0, 4, CU_AD_FORMAT_FLOAT, 1);
             ARRAY(4, 4, 0, CU_AD_FORMAT_FLOAT, 3);
             ARRAY(4, 4, 0, CU_AD_FORMAT_FLOAT, 0);
             ARRAY(4, 4, 0, CUarray_format(77), 1);
             ARRAY(131073, 0, 0, CU_AD_FORMAT_FLOAT, 1);
             ARRAY(4, 4, 5, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP);
             ARRAY(4, 0, 4, CU_AD_FORMAT_HALF, 2, CUDA_ARRAY3D_LAYERED);
             ARRAY(4, 4, 4, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_TEXTURE_GATHER);
             ARRAY(4, 4, 0, CU_AD_FORMAT_FLOAT, 1, 0x8000);
             D(cuArrayDestroy(nullptr));
             D(cuTexObjectDestroy(0));
             D(cuSurfObjectDestroy(0));
           }},
          {"logs",
           [] {
             const CUlogsCallback ignore = [](void*, CUlogLevel, char*, size_t) {};
             CUlogsCallbackHandle first = nullptr, second = nullptr;
             DAS("before cuInit", cuLogsRegisterCallback(ignore, nullptr, &first));
             start();
             D(cuLogsRegisterCallback(nullptr, nullptr, &first));
             D(cuLogsRegisterCallback(ignore, nullptr, nullptr));
             D(cuLogsRegisterCallback(ignore, nullptr, &first));
             D(cuLogsRegisterCallback(ignore, nullptr, &second));
             D(cuLogsUnregisterCallback(nullptr));
             D(cuLogsUnregisterCallback(first));
             D(cuLogsUnregisterCallback(second));
           }},
      },
      argc, argv);
}
