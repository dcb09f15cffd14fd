// The driver API, alone and mixed with the runtime.
// nvcc: -lcuda
// refusals: deliberate
#include <cudaTypedefs.h>

#include <cstring>
#include <thread>

#include "show.h"

__global__ void add_one(unsigned* word) { ++*word; }

CUcontext current() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

void contexts() {
  CUdevice device;
  CUdeviceptr address;
  CUcontext first, second, popped, primary;
  unsigned flags;
  int number;
  SHOW(cuDeviceGet(&device, 0));
  SHOW(cuDriverGetVersion(&number));
  SHOW(cuInit(1));
  SHOW(cuInit(0));
  SHOW(cuDeviceGet(&device, 99));
  SHOW(cuMemAlloc(&address, 4));
  SHOW(cuStreamSynchronize(nullptr));
  SHOW(cuCtxPopCurrent(&popped));
  SHOW(cuCtxPushCurrent(nullptr));
  SHOW(cuCtxDestroy(nullptr));
  SHOW(cuCtxCreate(&first, nullptr, 3, 0));
  SHOW(cuCtxCreate(&first, nullptr, CU_CTX_SCHED_YIELD, 0));
  SHOW(cuCtxGetFlags(&flags));
  VALUE(flags);
  SHOW(cuCtxGetApiVersion(first, &flags));
  VALUE(flags);
  SHOW(cuCtxCreate(&second, nullptr, 0, 0));
  SHOW(cuMemAlloc(&address, 4));
  SHOW(cuPointerGetAttribute(&popped, CU_POINTER_ATTRIBUTE_CONTEXT, address));
  VALUE(popped == second);
  SHOW(cuCtxEnablePeerAccess(first, 0));
  std::thread([] { VALUE(current() == nullptr); }).join();
  SHOW(cuCtxDestroy(second));
  VALUE(current() == first);
  SHOW(cuMemGetAddressRange(nullptr, nullptr, address));
  SHOW(cuMemGetAddressRange(&address, nullptr, address));
  SHOW(cuCtxDestroy(first));

  SHOW(cuDevicePrimaryCtxRelease(0));
  cuDevicePrimaryCtxGetState(0, &flags, &number);
  VALUE(number);
  VALUE(cudaFree(nullptr));
  cuDevicePrimaryCtxGetState(0, &flags, &number);
  VALUE(number);
  SHOW(cuDevicePrimaryCtxRetain(&primary, 0));
  VALUE(current() == primary);
  SHOW(cuCtxDestroy(primary));
  SHOW(cuDevicePrimaryCtxRelease(0));
  for (const int attribute : {1, 44, 75, 92, 93, 94, 96, 102, 103, 104, 105, 107, 110, 122, 123, 127, 129}) {
    cuDeviceGetAttribute(&number, CUdevice_attribute(attribute), 0);
    std::printf("attribute %d = %d\n", attribute, number);
  }
  SHOW(cuDeviceGetAttribute(&number, CUdevice_attribute(999), 0));
}

void memory() {
  CUdeviceptr box, start;
  size_t pitch, bytes;
  unsigned host[2][3] = {{1, 2, 3}, {4, 5, 6}}, type = 9;
  SHOW(cuMemAlloc(&box, 0));
  VALUE(cudaGetLastError());
  SHOW(cuMemAllocPitch(&box, &pitch, 100, 4, 3));
  SHOW(cuMemAllocPitch(&box, &pitch, 100, 4, 4));
  VALUE(pitch);
  SHOW(cuMemGetAddressRange(&start, &bytes, box + 7));
  VALUE(start == box ? bytes : 0);
  SHOW(cuMemsetD32(box, 0x01020304, bytes / 4));
  SHOW(cuMemsetD32(box + 2, 0, 1));
  SHOW(cuMemsetD2D16(box + 2, pitch, 0xAABB, 1, 3));
  SHOW(cuMemsetD2D8(box, 4, 0, 8, 2));
  VALUE(word_at(box + 2 * pitch));
  VALUE(word_at(box + 3 * pitch));

  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = host;
  copy.srcXInBytes = 4;
  copy.srcPitch = sizeof host[0];
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = box;
  copy.dstY = 1;
  copy.dstPitch = pitch;
  copy.WidthInBytes = 8;
  copy.Height = 2;
  SHOW(cuMemcpy2D(&copy));
  VALUE(word_at(box + 2 * pitch + 4));
  copy.srcPitch = 4;
  SHOW(cuMemcpy2D(&copy));

  SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, box));
  VALUE(type);
  SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(host)));
  SHOW(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_HOST_POINTER, box));
  for (const int attribute : {2, 6, 8, 9, 10, 12, 13, 14, 16}) {
    for (const CUdeviceptr address : {box, CUdeviceptr(host)}) {
      unsigned long long value = 0x7777777777777777;  // shows how many bytes are written
      void* out = &value;
      cuPointerGetAttributes(1, (CUpointer_attribute*)&attribute, &out, address);
      std::printf("pointer attribute %d = %llx\n", attribute, value);
    }
  }
  add_one<<<1, 1>>>((unsigned*)(box + pitch));
  VALUE(word_at(box + pitch));
  SHOW(cuMemFree(box + 4));
  SHOW(cuMemFree(0));
  VALUE(cudaFree((void*)box));
}

void launches() {
  CUmodule module, owner;
  CUfunction fill, from_runtime;
  CUdeviceptr out, factor;
  size_t bytes;
  unsigned value = 3;
  int grid, block;
  SHOW(cuModuleLoadData(&module, "no code"));
  SHOW(cuModuleLoad(&module, "/absent.ptx"));
  SHOW(cuModuleLoadData(&module, kFillPtx));
  SHOW(cuModuleGetFunction(&fill, module, "scale"));
  SHOW(cuModuleGetFunction(&fill, module, "fill"));
  SHOW(cuFuncGetModule(&owner, fill));
  VALUE(owner == module);
  SHOW(cuModuleGetGlobal(&factor, &bytes, module, "absent"));
  SHOW(cuModuleGetGlobal(&factor, &bytes, module, "factor"));
  VALUE(word_at(factor));
  SHOW(cuOccupancyMaxPotentialBlockSize(&grid, &block, fill, nullptr, 0, 0));
  VALUE(grid * 10000 + block);
  SHOW(cuOccupancyMaxPotentialBlockSize(
      &grid, &block, fill, [](int threads) { return size_t(threads) * 200; }, 0, 200));
  VALUE(grid * 10000 + block);

  cuMemAlloc(&out, 16);
  void* each[] = {&value, &out};
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, nullptr, each, nullptr));
  VALUE(word_at(out + 12));
  SHOW(cuLaunchKernel(fill, 0, 1, 1, 4, 1, 1, 0, nullptr, each, nullptr));
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 1025, 1, 1, 0, nullptr, each, nullptr));
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 50000, nullptr, each, nullptr));
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, nullptr, nullptr, nullptr));
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 4, 1, 1, 0, nullptr, each, nullptr));
  CUdeviceptr packed[] = {4, out, 0};
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  bytes = 24;
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, nullptr, nullptr, extra));
  bytes = 16;
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, nullptr, each, extra));
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, nullptr, nullptr, extra));
  VALUE(word_at(out + 12));

  cuFuncSetBlockShape(fill, 4, 1, 1);
  cuParamSeti(fill, 0, 5);
  cuParamSetv(fill, 8, &out, sizeof out);
  cuParamSetSize(fill, 16);
  SHOW(cuLaunchGrid(fill, 1, 1));
  VALUE(word_at(out + 12));

  cudaGetFuncBySymbol(&from_runtime, (void*)add_one);
  SHOW(cuLaunchKernel(from_runtime, 1, 1, 1, 1, 1, 1, 0, nullptr, each + 1, nullptr));
  VALUE(word_at(out));

  // A graph of a memset, the kernel and a copy, and then its kernel's new arguments.
  CUgraph graph;
  CUgraphExec executable;
  CUgraphNode nodes[3];
  CUstream stream;
  cuStreamCreate(&stream, 0);
  cuGraphCreate(&graph, 0);
  const CUDA_MEMSET_NODE_PARAMS set{factor, 0, 100, 4, 1, 1};
  SHOW(cuGraphAddMemsetNode(nodes, graph, nullptr, 0, &set, current()));
  CUDA_KERNEL_NODE_PARAMS kernel{fill, 1, 1, 1, 4, 1, 1, 0, nullptr, extra};
  SHOW(cuGraphAddKernelNode(nodes + 1, graph, nodes, 1, &kernel));
  CUgraphNodeParams copy{CU_GRAPH_NODE_TYPE_MEMCPY};
  copy.memcpy.copyCtx = current();
  CUDA_MEMCPY3D& box = copy.memcpy.copyParams;
  box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  box.srcDevice = out + 12;
  box.dstDevice = out;
  box.WidthInBytes = 4;
  box.Height = box.Depth = 1;
  SHOW(cuGraphAddNode(nodes + 2, graph, nodes + 1, nullptr, 1, &copy));
  SHOW(cuGraphInstantiate(&executable, graph, 0));
  SHOW(cuGraphLaunch(executable, stream));
  VALUE(word_at(out));
  SHOW(cuGraphKernelNodeGetParams(nodes[1], &kernel));
  VALUE(kernel.func == fill ? kernel.blockDimX : 0);
  kernel = {fill, 1, 1, 1, 4, 1, 1, 0, each};
  SHOW(cuGraphExecKernelNodeSetParams(executable, nodes[1], &kernel));
  SHOW(cuGraphLaunch(executable, stream));
  VALUE(word_at(out));
  cuGraphExecDestroy(executable);
  cuGraphDestroy(graph);

  // One stream waits for a word that another writes later.
  CUstream other;
  CUdeviceptr pooled;
  cuStreamCreate(&other, CU_STREAM_NON_BLOCKING);
  SHOW(cuStreamWaitValue32(stream, out, 777, CU_STREAM_WAIT_VALUE_EQ));
  SHOW(cuStreamWriteValue32(stream, out + 4, 888, 0));
  SHOW(cuStreamQuery(stream));
  SHOW(cuStreamWriteValue32(other, out, 777, 0));
  SHOW(cuStreamSynchronize(stream));
  SHOW(cuStreamSynchronize(other));
  VALUE(word_at(out + 4));
  SHOW(cuStreamWriteValue32(stream, out + 1, 0, 0));
  SHOW(cuMemAllocAsync(&pooled, 64, stream));
  SHOW(cuMemFreeAsync(pooled, stream));
  SHOW(cuStreamDestroy(stream));
  SHOW(cuModuleUnload(module));
  cuMemFree(out);
}

void linking() {
  char caller[] = PTX_HEADER ".extern " SCALE ";\n.global .u32 factor = 1;\n" FILL;
  char callee[] = PTX_HEADER ".global .u32 factor = 7;\n.visible " SCALE SCALE_BODY;
  for (const int callees : {0, 1, 2}) {
    char log[200];
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log, (void*)sizeof log};
    CUlinkState link;
    void* image = nullptr;
    size_t bytes;
    cuLinkCreate(2, names, values, &link);
    CUresult result =
        cuLinkAddData(link, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, nullptr, nullptr);
    for (int i = 0; i < callees && result == CUDA_SUCCESS; ++i)
      result = cuLinkAddData(link, CU_JIT_INPUT_PTX, callee, sizeof callee, "callee", 0, nullptr, nullptr);
    SHOW(result != CUDA_SUCCESS ? result : cuLinkComplete(link, &image, &bytes));
    if (image == nullptr) {
      VALUE(std::strstr(log, "scale") != nullptr);
    } else {
      CUlibrary library;
      CUkernel fill;
      CUdeviceptr out;
      unsigned value = 6;
      void* each[] = {&value, &out};
      cuMemAlloc(&out, 4);
      SHOW(cuLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0));
      SHOW(cuLibraryGetKernel(&fill, library, "fill"));
      SHOW(cuLaunchKernel((CUfunction)fill, 1, 1, 1, 1, 1, 1, 0, nullptr, each, nullptr));
      VALUE(word_at(out));
      cuMemFree(out);
      cuLibraryUnload(library);
    }
    cuLinkDestroy(link);
  }
}

void virtual_memory() {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle first, second, retained;
  CUdeviceptr base;
  size_t page;
  unsigned long long flags;
  SHOW(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  VALUE(page);
  SHOW(cuMemCreate(&first, page / 2, &properties, 0));
  SHOW(cuMemCreate(&first, page, &properties, 0));
  SHOW(cuMemCreate(&second, 2 * page, &properties, 0));
  SHOW(cuMemAddressReserve(&base, 8 * page, 3, 0, 0));
  SHOW(cuMemAddressReserve(&base, 8 * page, 0, 0, 0));
  SHOW(cuMemMap(base, page, page, second, 0));
  SHOW(cuMemMap(base, page, 0, second, 0));
  SHOW(cuMemMap(base, page, 0, first, 0));
  SHOW(cuMemMap(base, page, 0, first, 0));
  SHOW(cuMemGetAccess(&flags, &access.location, base));
  VALUE(flags);
  SHOW(cuMemSetAccess(base, 2 * page, &access, 1));
  SHOW(cuMemSetAccess(base, page, &access, 1));
  SHOW(cuMemsetD32(base, 11, 1));

  // It grows, and a kernel walks from one part into the next.
  SHOW(cuMemMap(base + page, 2 * page, 0, second, 0));
  SHOW(cuMemSetAccess(base + page, 2 * page, &access, 1));
  CUmodule module;
  CUfunction fill;
  CUdeviceptr seam = base + page - 8;
  unsigned value = 2;
  void* each[] = {&value, &seam};
  cuModuleLoadData(&module, kFillPtx);
  cuModuleGetFunction(&fill, module, "fill");
  SHOW(cuLaunchKernel(fill, 1, 1, 1, 4, 1, 1, 0, nullptr, each, nullptr));
  VALUE(word_at(base));
  VALUE(word_at(base + page + 4));

  // Data moves with its handle, and two mappings of it are aliases.
  SHOW(cuMemUnmap(base + page, page));
  SHOW(cuMemUnmap(base + page, 2 * page));
  cuMemMap(base + 4 * page, 2 * page, 0, second, 0);
  cuMemMap(base + 6 * page, page, 0, first, 0);
  SHOW(cuMemSetAccess(base + 4 * page, 3 * page, &access, 1));
  VALUE(word_at(base + 4 * page + 4));
  cuMemsetD32(base + 6 * page + 4, 33, 1);
  VALUE(word_at(base + 4));
  SHOW(cuMemRetainAllocationHandle(&retained, (void*)(base + 5 * page)));
  VALUE(retained == second);
  for (const auto handle : {first, second, retained}) SHOW(cuMemRelease(handle));
  VALUE(word_at(base));
  SHOW(cuMemFree(base));
  SHOW(cuMemAddressFree(base, 8 * page));
  SHOW(cuMemUnmap(base, page));
  SHOW(cuMemUnmap(base + 4 * page, 3 * page));
  SHOW(cuMemAddressFree(base, 8 * page));
}

void entry_points() {
  struct Wanted {
    const char* name;
    int version;
  };
  void* function;
  for (const Wanted& wanted : {Wanted{"cuMemAlloc", 13000},
                               {"cuMemAllocAsync", 11000},
                               {"cuAbsent", 13000},
                               {"cuMemAlloc_v2", 13000},
                               {"cuMemAlloc", 99000}}) {
    CUdriverProcAddressQueryResult status{};
    function = nullptr;
    show(wanted.name, cuGetProcAddress(wanted.name, &function, wanted.version, 0, &status));
    VALUE(status * 10 + (function != nullptr));
  }
  CUcontext context;
  cuGetProcAddress("cuCtxCreate", &function, 11000, 0, nullptr);
  SHOW(((CUresult(*)(CUcontext*, unsigned, CUdevice))function)(&context, 0, 0));
  cuCtxDestroy(context);

  unsigned long long legacy, own, seen;
  cuStreamGetId(CU_STREAM_LEGACY, &legacy);
  cuStreamGetId(CU_STREAM_PER_THREAD, &own);
  for (const auto flags : {cudaEnableLegacyStream, cudaEnablePerThreadDefaultStream}) {
    VALUE(cudaGetDriverEntryPointByVersion("cuStreamGetId", &function, 12000, flags));
    SHOW(PFN_cuStreamGetId_v12000(function)(nullptr, &seen));
    VALUE((seen == legacy) * 10 + (seen == own));
  }
  for (const int error :
       {0, 1, 2, 3, 200, 201, 209, 218, 301, 400, 500, 600, 700, 701, 709, 719, 801, 12345}) {
    const char* text = nullptr;
    cuGetErrorString(CUresult(error), &text);
    std::printf("%d: %s\n", error, text != nullptr ? text : "none");
  }
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  contexts();
  memory();
  launches();
  linking();
  virtual_memory();
  entry_points();
}
