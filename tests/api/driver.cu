// The driver API: contexts and their handles, pointer attributes, and mappings.
#include "probe.h"

__device__ int counter = 5;
__global__ void bump() { ++counter; }

constexpr char kPtx[] = R"(.version 8.0
.target sm_90
.address_size 64
.global .u32 word = 5;
.const .u32 constant = 6;
.entry store(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; st.global.u32 [a], 1; ret; }
.entry load(.param .u64 p) { .reg .b64 a; .reg .b32 v; ld.param.u64 a, [p]; ld.volatile.global.u32 v, [a]; st.global.u32 [word], v; ret; }
.entry add(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; red.global.add.u32 [a], 0; ret; }
)";
constexpr size_t kGranule = 2 << 20;
constexpr CUmemLocation kGpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemLocation kHostNode{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
constexpr CUmemLocation kHost{CU_MEM_LOCATION_TYPE_HOST, 0};
constexpr auto kNone = CU_MEM_ACCESS_FLAGS_PROT_NONE;
constexpr auto kRead = CU_MEM_ACCESS_FLAGS_PROT_READ;
constexpr auto kReadWrite = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;

CUcontext a, b, c, primary;
CUmodule module;
CUdeviceptr p, q;
unsigned u;
int n;
size_t z;

CUcontext current() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}
CUcontext create() {
  CUcontext context = nullptr;
  cuInit(0);
  cuCtxCreate(&context, nullptr, 0, 0);
  return context;
}
void start() {
  cuInit(0);
  cuDevicePrimaryCtxRetain(&primary, 0);
  cuCtxSetCurrent(primary);
  cuModuleLoadData(&module, kPtx);
}
int is_active() {
  int active = -1;
  cuDevicePrimaryCtxGetState(0, &u, &active);
  return active;
}
CUdeviceptr allocate(size_t bytes = 256) {
  CUdeviceptr at = 0;
  cuMemAlloc(&at, bytes);
  cuMemsetD8(at, 0, bytes);
  return at;
}
CUfunction find(const char* name) {
  CUfunction found = nullptr;
  cuModuleGetFunction(&found, module, name);
  return found;
}
CUresult launch(CUfunction function, CUdeviceptr at, CUstream stream = nullptr) {
  void* arguments[] = {&at};
  const CUresult result = cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
  return result != CUDA_SUCCESS ? result : cuStreamSynchronize(stream);
}
CUresult run(const char* name, CUdeviceptr at) { return launch(find(name), at); }
unsigned word_at(CUdeviceptr at) {
  unsigned word = 77;
  cuMemcpyDtoH(&word, at, 4);
  return word;
}

CUmemAllocationProp located(CUmemLocation location) {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = location;
  return properties;
}
CUresult grant(CUdeviceptr at, CUmemAccess_flags flags, CUmemLocation whom = kGpu, size_t bytes = kGranule) {
  const CUmemAccessDesc access{whom, flags};
  return cuMemSetAccess(at, bytes, &access, 1);
}
// Granules side by side, each a mapping of its own, and one more that is only reserved.
CUdeviceptr mapped(int granules, CUmemLocation location = kGpu) {
  const CUmemAllocationProp properties = located(location);
  CUdeviceptr at = 0;
  cuMemAddressReserve(&at, (granules + 1) * kGranule, 0, 0, 0);
  for (int i = 0; i < granules; ++i) {
    CUmemGenericAllocationHandle handle = 0;
    cuMemCreate(&handle, kGranule, &properties, 0);
    cuMemMap(at + i * kGranule, kGranule, 0, handle, 0);
    cuMemRelease(handle);
  }
  return at;
}
// It holds 9.
CUdeviceptr mapped_as(CUmemAccess_flags flags) {
  const CUdeviceptr at = mapped(1);
  grant(at, kReadWrite);
  cuMemsetD32(at, 9, 16);
  cuCtxSynchronize();
  grant(at, flags);
  return at;
}
CUdeviceptr registered(unsigned flags) {
  unsigned* page = (unsigned*)memset(aligned_alloc(4096, 4096), 0, 4096);
  *page = 9;
  cuMemHostRegister(page, 4096, flags);
  return CUdeviceptr(page);
}
CUmemoryPool pool_at(CUmemLocation location) {
  CUmemPoolProps properties{CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, location};
  CUmemoryPool pool = nullptr;
  cuMemPoolCreate(&pool, &properties);
  return pool;
}
CUdeviceptr from_pool(CUmemoryPool pool) {
  CUdeviceptr at = 0;
  cuMemAllocFromPoolAsync(&at, 256, pool, nullptr);
  cuCtxSynchronize();
  return at;
}
CUresult open_pool(CUmemoryPool pool, CUmemAccess_flags flags, CUmemLocation whom = kGpu) {
  const CUmemAccessDesc access{whom, flags};
  return cuMemPoolSetAccess(pool, &access, 1);
}

void describe_pointer(const char* kind, CUdeviceptr start) {
  constexpr uint64_t kUnset = 0x7777777777777777;
  const CUdeviceptr address = start + 16;
  for (int attribute = 1; attribute <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE; ++attribute) {
    if (attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS) continue;
    const auto text = [&](uint64_t value) -> std::string {
      if (value == kUnset) return "unset";
      if (value == 0) return "0";
      if (value == address) return "the address";
      if (value == start) return "the start";
      if (value == uint64_t(current())) return "the context";
      for (const int unique : {1, 3, 4, 7, 11, 17, 18, 19, 20}) {
        if (attribute == unique) return "something";
      }
      char digits[20];
      snprintf(digits, sizeof digits, "%lx", value);
      return digits;
    };
    uint64_t one = kUnset, many = kUnset;
    void* place = &many;
    const char* alone = N(cuPointerGetAttribute(&one, CUpointer_attribute(attribute), address));
    const char* together = N(cuPointerGetAttributes(1, (CUpointer_attribute*)&attribute, &place, address));
    // A small block lies inside a larger mapping of the driver's choosing.
    if (attribute == CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR && many != kUnset && many != 0) one = many = 1;
    SAY(kind + (" " + std::to_string(attribute)), "%s %s, %s %s", alone, text(one).c_str(), together,
        text(many).c_str());
  }
  CUdeviceptr base = 0;
  size_t bytes = 0;
  const char* result = N(cuMemGetAddressRange(&base, &bytes, address));
  SAY(kind + std::string(" range"), "%s, %s, %zu", result,
      base == start ? "the start"
      : base == 0   ? "0"
                    : "elsewhere",
      bytes);
  cudaPointerAttributes seen{};
  result = N(cudaPointerGetAttributes(&seen, (void*)address));
  SAY(kind + std::string(" by the runtime"), "%s, type %d, device %d, on it %d, on the host %d", result,
      seen.type, seen.device, seen.devicePointer != nullptr, seen.hostPointer != nullptr);
}

// A fault is sticky, so each use of memory that may be closed to it has a section of its own.
std::vector<Section> uses(const std::string& name, const std::function<CUdeviceptr()>& make) {
  const auto with = [=](const char* use, std::function<void()> body) {
    return Section{name + "_" + use, [=] {
                     start();
                     q = allocate();
                     p = make();
                     body();
                     D(cuCtxSynchronize());
                   }};
  };
  return {with("read",
               [] {
                 D(cuMemcpyDtoD(q, p, 4));
                 D(cuMemcpyDtoH(&u, p, 4));
                 D(run("load", p));
               }),
          with("store", [] { D(run("store", p)); }),
          with("atomic", [] { D(run("add", p)); }),
          with("copy", [] { D(cuMemcpyDtoD(p, q, 4)); }),
          with("upload", [] { D(cuMemcpyHtoD(p, &u, 4)); }),
          with("memset", [] { D(cuMemsetD32(p, 1, 1)); }),
          with("write_value", [] { D(cuStreamWriteValue32(nullptr, p, 1, 0)); })};
}

int main(int argc, char** argv) {
  std::vector<Section> sections{
      {"stack",
       [] {
         a = create();
         b = create();
         V(current() == b);
         D(cuCtxPushCurrent(a));
         D(cuCtxPushCurrent(a));
         D(cuCtxDestroy(a));
         V(current() == a);
         V(current() == b);
         D(cuMemAlloc(&p, 4));
         D(cuCtxPopCurrent(&c));
         V(c == a);
         V(current() == b);
         D(cuCtxSetCurrent(nullptr));
         V(current() == a);
         D(cuCtxSetCurrent(nullptr));
         D(cuCtxSetCurrent(nullptr));
         V(current() == nullptr);
         D(cuCtxPopCurrent(nullptr));
         D(cuCtxGetCurrent(nullptr));
         D(cuCtxSetCurrent(b));
         D(cuCtxPopCurrent(nullptr));
         D(cuCtxCreate(&c, nullptr, CU_CTX_MAP_HOST | CU_CTX_LMEM_RESIZE_TO_MAX, 0));
         DV(u, cuCtxGetFlags(&u));
         D(cuCtxSetFlags(CU_CTX_SCHED_SPIN));
         DV(u, cuCtxGetFlags(&u));
         D(cuCtxSetFlags(CU_CTX_MAP_HOST));
         DV(u, cuCtxGetFlags(&u));
         D(cuCtxSetFlags(3));
         D(cuCtxSetFlags(0x1000));
         D(cuCtxCreate(&c, nullptr, 0, 1));
         D(cuCtxCreate(nullptr, nullptr, 0, 0));
         V(is_active());
         D(cudaFree(nullptr));
         V(current() == c);
         V(is_active());
         DV(u, cudaGetDeviceFlags(&u));
         D(cudaSetDevice(0));
         V(current() == c);
         V(is_active());
         D(cuCtxPopCurrent(nullptr));
         V(current() == nullptr);
       }},
      {"primary",
       [] {
         cuInit(0);
         DV(u, cuDevicePrimaryCtxGetState(0, &u, &n));
         D(cuDevicePrimaryCtxGetState(0, nullptr, &n));
         D(cuDevicePrimaryCtxReset(0));
         D(cuDevicePrimaryCtxRetain(nullptr, 0));
         D(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
         D(cuDevicePrimaryCtxSetFlags(0, CU_CTX_MAP_HOST));
         DV(u, cuDevicePrimaryCtxGetState(0, &u, &n));
         D(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_SPIN));
         D(cuDevicePrimaryCtxRetain(&a, 0));
         V(current() == nullptr);
         D(cuDevicePrimaryCtxRetain(&b, 0));
         V(a == b);
         cuCtxSetCurrent(a);
         DV(u, cuCtxGetFlags(&u));
         DV(u, cudaGetDeviceFlags(&u));
         unsigned long long before = 0, after = 0;
         cuCtxGetId(a, &before);
         p = allocate();
         D(cuDevicePrimaryCtxReset(0));
         V(is_active());
         V(u);
         V(current() == a);
         DAS("cuMemAlloc after the reset", cuMemAlloc(&q, 4));
         D(cuCtxSetCurrent(a));
         D(cuCtxPushCurrent(a));
         D(cuCtxPopCurrent(nullptr));
         DAS("first release after the reset", cuDevicePrimaryCtxRelease(0));
         DAS("a retain after that", cuDevicePrimaryCtxRetain(&b, 0));
         V(a == b);
         V(is_active());
         DAS("cuMemAlloc after the retain", cuMemAlloc(&q, 4));
         cuCtxGetId(a, &after);
         V(before == after);
         for (int i = 1; i <= 3; ++i)
           DVAS("release " + std::to_string(i), is_active(), cuDevicePrimaryCtxRelease(0));
         DAS("cuMemAlloc after the releases", cuMemAlloc(&q, 4));
         D(cudaFree(nullptr));
         V(is_active());
       }},
      {"runtime_and_primary",
       [] {
         start();
         void* block;
         cudaMalloc(&block, 64);
         DV(is_active(), cuDevicePrimaryCtxRelease(0));
         D(cudaMemset(block, 0, 64));
         DVAS("one release too many", is_active(), cuDevicePrimaryCtxRelease(0));
         DAS("cudaMalloc after it", cudaMalloc(&block, 64));
         V(is_active());
         cuDevicePrimaryCtxRetain(&a, 0);
         DV(is_active(), cudaDeviceReset());
         DAS("cuMemAlloc after the reset", cuMemAlloc(&p, 4));
         DAS("cudaMalloc after the reset", cudaMalloc(&block, 64));
         DVAS("release after the reset", is_active(), cuDevicePrimaryCtxRelease(0));
         DV(is_active(), cuDevicePrimaryCtxReset(0));
         DAS("cudaMalloc after the driver's reset", cudaMalloc(&block, 64));
         V(is_active());
       }},
      {"reset_spares_others",
       [] {
         cudaFree(nullptr);
         primary = current();
         p = allocate();
         a = create();
         q = allocate();
         CUstream stream;
         cuStreamCreate(&stream, 0);
         cuCtxPopCurrent(nullptr);
         D(cudaDeviceReset());
         cuCtxPushCurrent(a);
         D(cuMemsetD8(q, 1, 4));
         D(cuStreamSynchronize(stream));
         D(cuMemsetD8(p, 1, 4));
         cuDevicePrimaryCtxRetain(&primary, 0);
         DAS("cudaDeviceReset with another context current", cudaDeviceReset());
         V(is_active());
         V(current() == a);
         DAS("its memory after that", cuMemsetD8(q, 1, 4));
       }},
      {"destroy_frees_all",
       [] {
         start();
         CUdeviceptr kept = allocate();
         a = create();
         void *by_runtime, *host, *managed, *pooled;
         cudaMalloc(&by_runtime, 64);
         cudaMallocHost(&host, 64);
         cudaMallocManaged(&managed, 64);
         cudaMallocAsync(&pooled, 64, 0);
         p = mapped_as(kReadWrite);
         q = registered(0);
         cuCtxDestroy(a);
         V(current() == primary);
         const auto is_known = [](auto at) {
           return cuPointerGetAttribute(&u, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUdeviceptr(at)) ==
                  CUDA_SUCCESS;
         };
         V(is_known(kept));
         V(is_known(by_runtime));
         V(is_known(host));
         V(is_known(managed));
         V(is_known(pooled));
         V(is_known(p));
         V(is_known(q));
         cudaMallocAsync(&pooled, 64, 0);
         cudaDeviceSynchronize();
         cudaDeviceReset();
         cudaFree(nullptr);
         SAY("after a reset", "kept %d, pooled %d, mapped %d", is_known(kept), is_known(pooled), is_known(p));
         V(word_at(p));
       }},
      {"settings_of_each",
       [] {
         a = create();
         cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096);
         cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 16 << 20);
         cuCtxSetLimit(CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 32);
         cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1);
         b = create();
         CUfunc_cache cache;
         DV(z, cuCtxGetLimit(&z, CU_LIMIT_STACK_SIZE));
         DV(z, cuCtxGetLimit(&z, CU_LIMIT_MALLOC_HEAP_SIZE));
         DV(z, cuCtxGetLimit(&z, CU_LIMIT_MAX_L2_FETCH_GRANULARITY));
         DV(cache, cuCtxGetCacheConfig(&cache));
         for (int limit = 7; limit < 12; ++limit) {
           z = 7;
           DVAS("limit " + std::to_string(limit), z, cuCtxGetLimit(&z, CUlimit(limit)));
         }
       }},
      {"streams_of_each",
       [] {
         CUstream blocking;
         CUevent early, late;
         float ms;
         unsigned long long first, second;
         a = create();
         cuStreamCreate(&blocking, 0);
         cuEventCreate(&early, 0);
         cuEventRecord(early, nullptr);
         cuCtxSynchronize();
         cuStreamGetId(nullptr, &first);
         p = allocate();
         b = create();
         cuEventCreate(&late, 0);
         cuEventRecord(late, nullptr);
         cuCtxSynchronize();
         cuStreamGetId(nullptr, &second);
         V(first == second);
         q = allocate();
         D(cuEventElapsedTime(&ms, early, late));
         D(cuEventRecord(late, blocking));
         D(cuStreamWaitEvent(blocking, late, 0));
         D(cuCtxRecordEvent(a, late));
         B(blocking, cuStreamSynchronize(nullptr));
         B(blocking, cuCtxSynchronize());
         B(blocking, cuMemcpyDtoH(&u, p, 4));
         B(blocking, cuCtxSynchronize_v2(a));
         B1(blocking, cuMemFree(q));
         B1(blocking, cuMemFree(p));
         B1(blocking, cuCtxDestroy(b));
       }},
      {"context_events",
       [] {
         start();
         CUstream held, idle, later;
         CUevent event;
         cuStreamCreate(&held, CU_STREAM_NON_BLOCKING);
         cuStreamCreate(&idle, CU_STREAM_NON_BLOCKING);
         cuEventCreate(&event, 0);
         p = allocate();
         B1(held, (cuCtxRecordEvent(primary, event), cuEventSynchronize(event)));
         B1(held, (cuEventRecord(event, held), cuCtxWaitEvent(primary, event), cuMemsetD8Async(p, 0, 4, idle),
                   cuStreamSynchronize(idle)));
         B1(held, (cuEventRecord(event, held), cuCtxWaitEvent(primary, event),
                   cuStreamCreate(&later, CU_STREAM_NON_BLOCKING), cuMemsetD8Async(p, 0, 4, later),
                   cuStreamSynchronize(later)));
       }},
      {"variables_of_each",
       [] {
         CUlibrary library;
         CUkernel kernel;
         CUfunction first, second;
         a = create();
         cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0);
         cuLibraryGetKernel(&kernel, library, "store");
         cuLibraryGetGlobal(&p, &z, library, "word");
         cuKernelGetFunction(&first, kernel);
         D(launch(first, p));
         V(word_at(p));
         b = create();
         cuLibraryGetGlobal(&q, &z, library, "word");
         cuKernelGetFunction(&second, kernel);
         V(p == q);
         V(word_at(q));
         V(first == second);
         D(launch(first, q));
         D(launch(second, q));
         D(cuCtxDestroy(a));
         D(launch(CUfunction(kernel), q));
       }},
      {"runtime_variables_of_each",
       [] {
         const auto read = [] {
           int value = -1;
           cudaMemcpyFromSymbol(&value, counter, 4);
           return value;
         };
         bump<<<1, 1>>>();
         SAY("in the primary context", "%d", read());
         a = create();
         SAY("in another", "%d", read());
         bump<<<1, 1>>>();
         bump<<<1, 1>>>();
         SAY("after two launches there", "%d", read());
         cuCtxDestroy(a);
         SAY("in the primary one again", "%d", read());
       }},
      {"runtime_in_destroyed_context",
       [] {
         std::thread(cuCtxDestroy, create()).join();
         void* block;
         R(cudaMalloc(&block, 4));
         R(cudaDeviceSynchronize());
         R(cudaFree(nullptr));
         L(bump<<<1, 1>>>());
         R(cudaDeviceReset());
       }},
      {"reset_spares_graphs_and_pools",
       [] {
         start();
         cudaGraph_t graph;
         cudaGraphCreate(&graph, 0);
         CUmemoryPool pool = pool_at(kGpu);
         cudaDeviceReset();
         R(cudaGraphGetNodes(graph, nullptr, &z));
         void* block;
         R(cudaMallocFromPoolAsync(&block, 4, pool, 0));
         R(cudaMemPoolDestroy(pool));
         R(cudaGraphDestroy(graph));
       }},
      {"memory_of_others",
       [] {
         start();
         a = create();
         p = allocate();
         cuCtxSynchronize();
         cuCtxPopCurrent(nullptr);
         D(cuMemsetD32(p, 3, 1));
         V(word_at(p));
         D(run("store", p));
         V(word_at(p));
         D(cuCtxEnablePeerAccess(a, 0));
         D(cuCtxEnablePeerAccess(primary, 0));
         D(cuCtxDisablePeerAccess(a));
         D(cuMemcpyPeer(p, nullptr, p + 8, nullptr, 4));
       }},
      {"primary_after_fault",
       [] {
         start();
         D(run("store", 0));
         D(cuDevicePrimaryCtxReset(0));
         D(cuDevicePrimaryCtxRetain(&a, 0));
         V(is_active());
         D(cuMemAlloc(&p, 4));
         D(cuCtxCreate(&b, nullptr, 0, 0));
         D(cuInit(0));
         D(cudaFree(nullptr));
       }},
      {"pointers",
       [] {
         start();
         void* host;
         CUmemoryPool pool = pool_at(kGpu);
         describe_pointer("device", allocate(kGranule));
         cuMemAllocHost(&host, kGranule);
         describe_pointer("pinned", CUdeviceptr(host));
         cuMemAllocManaged(&p, kGranule, CU_MEM_ATTACH_GLOBAL);
         describe_pointer("managed", p);
         describe_pointer("registered", registered(0));
         describe_pointer("read-only", registered(CU_MEMHOSTREGISTER_READ_ONLY));
         p = from_pool(pool);
         describe_pointer("pooled", p);
         CUmemoryPool seen = nullptr;
         DV(seen == pool, cuPointerGetAttribute(&seen, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, p));
         describe_pointer("pooled on the host", from_pool(pool_at(kHostNode)));
         p = mapped(2);
         describe_pointer("closed mapping", p);
         grant(p, kReadWrite, kGpu, 2 * kGranule);
         describe_pointer("second mapping", p + kGranule);
         describe_pointer("reserved", p + 2 * kGranule);
         describe_pointer("read-only mapping", mapped_as(kRead));
         cuModuleGetGlobal(&p, &z, module, "word");
         describe_pointer("variable", p - 16);
         describe_pointer("unknown", CUdeviceptr(malloc(64)));
         p = allocate(64 << 20);
         cuMemFree(p);
         describe_pointer("freed", p);
         p = allocate();
         q = allocate();
         u = 1;
         D(cuPointerSetAttribute(&u, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p));
         u = 0;
         DV(u, cuPointerGetAttribute(&u, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p));
         CUstream held;
         cuStreamCreate(&held, 0);
         B(held, cuMemsetD8(p, 0, 4));
         B(held, cuMemcpyDtoD(q, p, 4));
         B(held, cuMemsetD8(q, 0, 4));
         B(held, cuMemsetD8Async(p, 0, 4, held));
         uint64_t first = 0, second = 0;
         cuPointerGetAttribute(&first, CU_POINTER_ATTRIBUTE_BUFFER_ID, p);
         cuPointerGetAttribute(&second, CU_POINTER_ATTRIBUTE_BUFFER_ID, q);
         V(first != second);
         D(cuPointerGetAttribute(&u, CUpointer_attribute(99), p));
         D(cuPointerGetAttribute(nullptr, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, p));
         D(cuPointerGetAttribute(&u, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0));
       }},
      {"memory",
       [] {
         start();
         void* host = &u;
         char pageable[64] = {};
         p = allocate();
         CUdeviceptr managed;
         cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL);
         DV(host == nullptr, cuMemAllocHost(&host, 0));
         D(cuMemAllocAsync(&q, 0, nullptr));
         D(cuMemAlloc(&q, 1ull << 46));
         D(cuMemAlloc(nullptr, 4));
         D(cuMemHostAlloc(&host, 64, 8));
         cuMemHostAlloc(&host, 64, 0);
         DV(u, cuMemHostGetFlags(&u, host));
         q = CUdeviceptr(host);
         D(cuMemFree(q));
         cuMemHostAlloc(&host, 64, 0);
         q = CUdeviceptr(host);
         D(cuMemFreeHost((void*)allocate()));
         D(cuMemFreeHost(nullptr));
         D(cuMemFreeHost(pageable));
         D(cuMemHostUnregister(host));
         D(cuMemHostUnregister(pageable));
         D(cuMemHostUnregister(nullptr));
         D(cuMemHostRegister(host, 64, 0));
         D(cuMemHostGetDevicePointer(&q, pageable, 0));
         D(cuMemHostGetFlags(&u, pageable));
         D(cuMemcpyHtoD(p, (void*)(p + 8), 4));
         D(cuMemcpyDtoH((void*)(p + 8), p, 4));
         D(cuMemcpyHtoD(CUdeviceptr(host), pageable, 4));
         D(cuMemcpyHtoD(CUdeviceptr(pageable), host, 4));
         D(cuMemcpyDtoD(p, CUdeviceptr(pageable), 4));
         D(cuMemcpyDtoD(p, CUdeviceptr(host), 4));
         D(cuMemcpy(CUdeviceptr(pageable), CUdeviceptr(pageable + 8), 4));
         D(cuMemcpyHtoD(p, nullptr, 4));
         D(cuMemcpyHtoD(0, nullptr, 0));
         D(cuMemcpyHtoD(p + 250, pageable, 8));
         D(cuMemsetD8(CUdeviceptr(pageable), 0, 4));
         D(cuMemsetD8(p, 0, 257));
         D(cuMemsetD16(p + 1, 0, 0));
         D(cuMemsetD2D32(p, 6, 0, 1, 2));
         D(cuMemFreeAsync(managed, nullptr));
         D(cuMemFreeAsync(allocate(), nullptr));
         D(cuMemFree(mapped_as(kReadWrite)));
         cuModuleGetGlobal(&q, &z, module, "constant");
         D(cuMemFree(q));
         D(cuMemsetD32(q, 1, 1));
         V(word_at(q));
         D(cuStreamDestroy(nullptr));
         D(cuStreamDestroy(CU_STREAM_LEGACY));
         D(cuEventDestroy(nullptr));
         D(cuEventRecord(nullptr, nullptr));
         D(cuStreamWriteValue32(nullptr, CUdeviceptr(pageable), 0, 0));
         D(cuStreamWaitValue32(nullptr, p, 0, CU_STREAM_WAIT_VALUE_FLUSH));
         D(cuStreamWriteValue32(nullptr, p + 2, 0, 0));
         D(cuCtxSynchronize());
       }},
      {"mappings",
       [] {
         start();
         unsigned long long flags = 7;
         CUmemAllocationProp properties = located(kGpu);
         CUmemGenericAllocationHandle handle, other;
         size_t before, total;
         cuMemGetInfo(&before, &total);
         D(cuMemCreate(&handle, 512 * kGranule, &properties, 0));
         cuMemGetInfo(&z, &total);
         V(before - z >= 512 * kGranule);
         cuMemRelease(handle);
         D(cuMemCreate(&handle, 100, &properties, 0));
         D(cuMemCreate(&handle, 1ull << 40, &properties, 0));
         D(cuMemCreate(&handle, 2 * kGranule, &properties, 0));
         D(cuMemAddressReserve(&p, 4096, 0, 0, 0));
         D(cuMemAddressReserve(&p, 0, 0, 0, 0));
         D(cuMemAddressReserve(&p, 4 * kGranule, 0, 0, 0));
         D(cuMemMap(p, kGranule, 0, handle, 0));
         D(cuMemMap(p, 4 * kGranule, 0, handle, 0));
         cuMemUnmap(p, kGranule);
         D(cuMemMap(p, 2 * kGranule, 0, handle, 0));
         D(cuMemMap(p, 2 * kGranule, 0, handle, 0));
         DV(flags, cuMemGetAccess(&flags, &kGpu, p));
         D(grant(p, kRead));
         D(grant(p, kRead, kGpu, 3 * kGranule));
         D(grant(p, CUmemAccess_flags(2), kGpu, 2 * kGranule));
         D(grant(p, kReadWrite, kHost, 2 * kGranule));
         D(grant(p, kRead, {CU_MEM_LOCATION_TYPE_DEVICE, 1}, 2 * kGranule));
         D(grant(p, kRead, kGpu, 2 * kGranule));
         DV(flags, cuMemGetAccess(&flags, &kGpu, p + 5));
         DV(flags, cuMemGetAccess(&flags, &kGpu, p + 3 * kGranule));
         D(cuMemGetAccess(&flags, &kGpu, allocate()));
         D(cuMemRetainAllocationHandle(&other, (void*)allocate()));
         D(cuMemAddressFree(p, 4 * kGranule));
         D(cuMemUnmap(p, kGranule));
         D(cuMemUnmap(p + 2 * kGranule, kGranule));
         D(cuMemUnmap(p, 4 * kGranule));
         cuMemUnmap(p, 2 * kGranule);
         D(cuMemAddressFree(p, kGranule));
         D(cuMemAddressFree(p, 4 * kGranule));
         p = mapped(2);
         grant(p, kReadWrite);
         grant(p + kGranule, kRead);
         D(run("store", p + kGranule - 4));
         D(run("load", p + kGranule));
         D(cuMemcpyDtoD(allocate(), p + kGranule - 8, 16));
         D(cuCtxSynchronize());
         D(cuMemsetD8(p + kGranule - 8, 0, 16));
         DAS("after the memset", cuCtxSynchronize());
       }},
      {"pool_access",
       [] {
         start();
         CUmemAccess_flags flags;
         CUmemLocation gpu = kGpu;
         CUmemoryPool pool = pool_at(kGpu);
         D(open_pool(pool, kRead));
         D(open_pool(pool, kNone));
         D(open_pool(pool, kReadWrite, kHost));
         pool = pool_at(kHostNode);
         p = from_pool(pool);
         *(unsigned*)p = 4;
         DAS("host pool, read", open_pool(pool, kRead));
         DV(flags, cuMemPoolGetAccess(&flags, pool, &gpu));
         DAS("host pool, read and write", open_pool(pool, kReadWrite));
         D(run("store", p));
         V(*(unsigned*)p);
         DAS("host pool, none", open_pool(pool, kNone));
         D(run("load", p));
       }},
  };
  for (const auto& more : {uses("read_only_mapping", [] { return mapped_as(kRead); }),
                           uses("closed_mapping", [] { return mapped_as(kNone); }),
                           uses("read_only_host", [] { return registered(CU_MEMHOSTREGISTER_READ_ONLY); }),
                           uses("closed_pool", [] { return from_pool(pool_at(kHostNode)); })})
    sections.insert(sections.end(), more.begin(), more.end());
  return run_sections(sections, argc, argv);
}
