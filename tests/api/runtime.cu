// The runtime API: what blocks the host, limits, attributes, launches, capture, reset, printf.
#include "probe.h"

__global__ void store(int* p, int v) { *p = v; }
__global__ void nothing() {}
__global__ void hungry(float* p, int n) {  // needs well over 64 registers
  float a[120];
#pragma unroll
  for (int i = 0; i < 120; ++i) a[i] = p[i];
#pragma unroll 1
  for (int k = 0; k < n; ++k) {
#pragma unroll
    for (int i = 0; i < 120; ++i) a[i] = a[i] * a[(i + 7) % 120] + 1;
  }
  if (threadIdx.x + blockIdx.x == 0 && n == 12345) {
#pragma unroll
    for (int i = 0; i < 120; ++i) p[i] = a[i];
  }
}
__global__ void with_local(int i, int* out) {
  volatile int a[100];
  a[i] = 1;
  *out = a[i];
}
__global__ void huge_local(int i, int* out) {
  volatile char a[500000];
  a[i] = 1;
  *out = a[i];
}
__global__ void with_shared(int* out) {
  __shared__ volatile char a[3];
  __shared__ volatile double b[5];
  a[threadIdx.x] = 1;
  b[threadIdx.x] = 2;
  *out = a[0] + b[0];
}
__constant__ int table[100];
__device__ int counter = 5;
__managed__ int managed_counter = 7;
__global__ void read_table(int i, int* out) { *out = table[i]; }
__global__ void bump() {
  ++counter;
  ++managed_counter;
}
__global__ void __launch_bounds__(96, 2) bounded() {}
__global__ void __cluster_dims__(2, 1, 1) clustered() {}
__global__ void __maxnreg__(24) thrifty(int* p) { *p = 1; }
__global__ void __block_size__((32, 1, 1), (2, 1, 1)) grouped(int* out) {
  if (threadIdx.x == 0) atomicAdd(out, 1);
}
__global__ void __block_size__((32, 1, 1)) sized(int* out) { atomicAdd(out, 1); }
__global__ void hello() { printf("%s", ""); }
__global__ void heap(size_t bytes, int* out) {
  void* p = malloc(bytes);
  out[0] = p != nullptr;
  out[1] = (uintptr_t)p % 16;
  free(p);
}
constexpr int kFormats = 30;
__global__ void formats(int which, int* out, const char* null_text) {
  if (which == 0) {
    printf("printf/zu: %zu %d\n", (size_t)1 << 40, 7);
  }
  if (which == 1) {
    printf("printf/td jd: %td %jd %d\n", (ptrdiff_t)-5, (intmax_t)-6, 7);
  }
  if (which == 2) {
    printf("printf/hhd: %hhd %hhu %hhx %d\n", 300, 300, -1, 7);
  }
  if (which == 3) {
    printf("printf/hd: %hd %hu %d\n", 70000, -1, 7);
  }
  if (which == 4) {
    printf("printf/ld: %ld %lu %lx %lld %d\n", -1l << 40, 1ul << 40, 1ul << 40, -1ll << 41, 7);
  }
  if (which == 5) {
    printf("printf/F: %F %F %d\n", 1.5, __longlong_as_double(0x7ff0000000000000ll), 7);
  }
  if (which == 6) {
    printf("printf/a: %a %A %.2a\n", 1.5, 0.1, 3.0);
  }
  if (which == 7) {
    printf("printf/lf: %lf %le %lg %d\n", 1.5, 1.5, 1.5, 7);
  }
  if (which == 8) {
    printf("printf/flags: [%+d] [% d] [%05d] [%#x] [%#o] [%-5c] [%5s] [%#g]\n", 1, 1, 1, 255, 8, 'x', "ab",
           1.0);
  }
  if (which == 9) {
    printf("printf/percent: %% %5%| %d\n", 7);
  }
  if (which == 10) {
    printf("printf/null p: %p %d\n", (void*)nullptr, 7);
  }
  if (which == 11) {
    printf("printf/p: %p [%10p]\n", (void*)0x1234, (void*)0x1234);
  }
  if (which == 12) {
    printf("printf/nan: %f %f %f\n", (double)__int_as_float(0x7fffffff), (double)__int_as_float(0xffc00000),
           -0.0);
  }
  if (which == 13) {
    printf("printf/int for d of 64: %d %d\n", (1ll << 32) + 3, 7);
  }
  if (which == 14) {
    printf("printf/f for d: %d %d\n", 1.5, 7);
  }
  if (which == 15) {
    printf(
        "printf/thirty-two: %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d "
        "%d %d %d %d %d\n",
        1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
        29, 30, 31, 32);
  }
  if (which == 16) {
    out[0] = printf("printf/none: text\n");
  }
  if (which == 17) {
    out[1] = printf("printf/three: %d %s %f\n", 1, "a", 2.0);
  }
  if (which == 18) {
    out[2] = printf(null_text);
  }
  if (which == 19) {
    printf("printf/star: [%*d] [%-*d] [%.*f] [%*.*f] %d\n", 5, 1, 5, 2, 2, 3.14159, 8, 3, 2.5, 7);
  }
  if (which == 20) {
    printf("printf/Lf: %Lf %d\n", 1.5, 7);
  }
  if (which == 21) {
    printf("printf/apostrophe: %'d %d\n", 1234567, 7);
  }
  if (which == 22) {
    printf("printf/positional: %2$d %1$d\n", 1, 2);
  }
  if (which == 23) {
    printf("printf/unknown: %y %d\n", 7);
  }
  if (which == 24) {
    printf("printf/b: %b %d\n", 5, 7);
  }
  if (which == 25) {
    printf("printf/null s: %s %d\n", null_text, 7);
  }
  if (which == 26) {
    printf("printf/lc: %lc %d\n", 65, 7);
  }
  if (which == 27) {
    out[3] = printf("printf/starred: %*d\n", 3, 1);
  }
  if (which == 28) {
    printf("printf/trailing: 100%");
    printf("\n");
  }
  if (which == 29) {
    printf("printf/star s: [%.*s] %d\n", 2, "abcdef", 7);
  }
}
__global__ void many_arguments() {
  printf(
      "printf/thirty-four:"
      " %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d %d "
      "%d\n",
      1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
      29, 30, 31, 32, 33, 34);
}
__global__ void marker(int n) { printf("flush/kernel text %d\n", n); }
__global__ void specials(unsigned* out) {
  __shared__ volatile char s[100];
  s[0] = 1;
#define SPECIAL(i, name) asm volatile("mov.u32 %0, %%" name ";" : "=r"(out[i]))
  SPECIAL(0, "nwarpid");
  SPECIAL(1, "nsmid");
  SPECIAL(2, "total_smem_size");
  SPECIAL(3, "dynamic_smem_size");
  SPECIAL(4, "aggr_smem_size");
  SPECIAL(5, "reserved_smem_offset_begin");
  SPECIAL(6, "reserved_smem_offset_end");
  SPECIAL(7, "reserved_smem_offset_cap");
  SPECIAL(8, "cluster_nctarank");
  SPECIAL(9, "nclusterid.x");
  SPECIAL(10, "ntid.w");
  SPECIAL(11, "nctaid.w");
  extern __shared__ __align__(16) char dynamic[];
  out[12] = __cvta_generic_to_shared((void*)s);
  out[13] = __cvta_generic_to_shared(dynamic);
}

static int* d;
static int* d2;
static int* pinned;
static int* pinned2;
static int* managed;
static int* pageable;
static int* pageable2;
static cudaStream_t s, nb;
static cudaEvent_t ev;
constexpr size_t kBig = 8 << 20;
static void set_up() {
  cudaMalloc(&d, kBig);
  cudaMalloc(&d2, kBig);
  cudaMallocHost(&pinned, kBig);
  cudaMallocHost(&pinned2, kBig);
  cudaMallocManaged(&managed, 4096);
  pageable = (int*)calloc(kBig, 1);
  pageable2 = (int*)calloc(kBig, 1);
  cudaStreamCreate(&s);
  cudaStreamCreateWithFlags(&nb, cudaStreamNonBlocking);
  cudaEventCreate(&ev);
  cudaMemset(d, 0, kBig);
  cudaMemset(d2, 0, kBig);
  store<<<1, 1>>>(d, 0);
  nothing<<<1, 1>>>();
  cudaDeviceSynchronize();
}
static int get(int* p) {
  int v = -1;
  cudaMemcpy(&v, p, 4, cudaMemcpyDeviceToHost);
  return v;
}

constexpr cudaMemcpyKind ANY = cudaMemcpyDefault;

template <class K>
void attributes(const char* name, K kernel) {
  cudaFuncAttributes a{};
  int blocks = -1, grid = -1, block = -1;
  cudaFuncGetAttributes(&a, kernel);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 64, 0);
  cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel);
  auto say = [&](const char* field, long v) { SAY((std::string(name) + "." + field).c_str(), "%ld", v); };
  say("numRegs", a.numRegs);
  say("maxThreadsPerBlock", a.maxThreadsPerBlock);
  say("localSizeBytes", a.localSizeBytes);
  say("sharedSizeBytes", a.sharedSizeBytes);
  say("constSizeBytes", a.constSizeBytes);
  say("maxDynamicSharedSizeBytes", a.maxDynamicSharedSizeBytes);
  say("clusterDimMustBeSet", a.clusterDimMustBeSet);
  say("blocks of 64 for each SM", blocks);
  say("potential block size", block);
  cudaGetLastError();
}
static void limit(const char* name, cudaLimit which, size_t value) {
  size_t now = 0;
  const char* r = N(cudaDeviceSetLimit(which, value));
  cudaDeviceGetLimit(&now, which);
  cudaGetLastError();
  SAY((std::string("set ") + name + " to " + std::to_string(value)).c_str(), "%s, now %zu", r, now);
}
#define LIMIT(which, value) limit(#which, which, value)
template <class F>
void captured(const char* name, F call) {
  cudaGraph_t g = nullptr;
  size_t n = 0;
  cudaStreamBeginCapture(nb, cudaStreamCaptureModeGlobal);
  nothing<<<1, 1, 0, nb>>>();
  const char* r = N(call());
  const char* e = N(cudaStreamEndCapture(nb, &g));
  if (g) {
    cudaGraphGetNodes(g, nullptr, &n);
    cudaGraphDestroy(g);
  }
  cudaDeviceSynchronize();
  cudaGetLastError();
  SAY(name, "%s, ends with %s and %zu nodes", r, e, n);
}
#define C(...) captured(#__VA_ARGS__, [&] { return __VA_ARGS__; })

int main(int argc, char** argv) {
  return run_sections(
      {
          {"async_copies",
           [] {
             set_up();
             B(s, cudaMemcpyAsync(d, pinned, 64, ANY, s));
             B(s, cudaMemcpyAsync(pinned, d, 64, ANY, s));
             B(s, cudaMemcpyAsync(d, pageable, 64, ANY, s));
             B(s, cudaMemcpyAsync(d, pageable, kBig, ANY, s));
             B(s, cudaMemcpyAsync(pageable, d, 64, ANY, s));
             B(s, cudaMemcpyAsync(pinned2, pinned, 64, cudaMemcpyHostToHost, s));
             B(s, cudaMemcpyAsync(pinned2, pinned, 64, ANY, s));
             B(s, cudaMemcpyAsync(pinned, pageable, 64, ANY, s));
             B(s, cudaMemcpyAsync(pageable, pinned, 64, ANY, s));
             B(s, cudaMemcpyAsync(pageable2, pageable, 64, ANY, s));
             B(s, cudaMemcpyAsync(managed, pageable, 64, ANY, s));
             B(s, cudaMemcpyAsync(pageable, managed, 64, ANY, s));
             B(s, cudaMemcpyAsync(managed, pinned, 64, ANY, s));
             B(s, cudaMemcpyAsync(managed, d, 64, ANY, s));
             B(s, cudaMemcpy2DAsync(d, 64, pageable, 64, 32, 4, ANY, s));
             B(s, cudaMemcpyToSymbolAsync(table, pageable, 64, 0, ANY, s));
             B(s, cudaMemsetAsync(pinned, 0, 64, s));
             B(s, cudaMemsetAsync(managed, 0, 64, s));
             B(s, cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeDevice, 0}, 0, s));
           }},
          {"sync_copies",
           [] {
             set_up();
             B(s, cudaMemcpy(d, pageable, 64, ANY));
             B(s, cudaMemcpy(d, pageable, kBig, ANY));
             B(s, cudaMemcpy(d, pinned, 64, ANY));
             B(s, cudaMemcpy(pinned, d, 64, ANY));
             B(s, cudaMemcpy(d2, d, 64, ANY));
             B(s, cudaMemcpy(managed, d, 64, ANY));
             B(s, cudaMemcpy(d, managed, 64, ANY));
             B(s, cudaMemcpy(pageable2, pageable, 64, ANY));
             B(s, cudaMemcpy(pinned2, pinned, 64, ANY));
             B(s, cudaMemcpy(d, pinned, 64, cudaMemcpyDeviceToDevice));
             B(s, cudaMemcpy(d, pageable, 0, ANY));
             B(s, cudaMemcpyPeer(d2, 0, d, 0, 64));
             B(s, cudaMemcpyToSymbol(table, pageable, 64));
             B(s, cudaMemcpyToSymbol(table, d, 64, 0, cudaMemcpyDeviceToDevice));
             B(s, cudaMemset(d, 0, 64));
             B(s, cudaMemset(pinned, 0, 64));
             B(s, cudaMemset(managed, 0, 64));
             B(nb, cudaMemcpy(pinned, d, 64, ANY));
             B(nb, cudaStreamSynchronize(0));
             B(s, cudaStreamSynchronize(0));
             B(s, cudaStreamSynchronize(cudaStreamPerThread));
             B(cudaStreamLegacy, cudaStreamSynchronize(s));
             B(cudaStreamLegacy, cudaStreamQuery(s));
             B(s, cudaStreamQuery(0));
             B(cudaStreamPerThread, cudaStreamSynchronize(0));
           }},
          {"implicit_syncs",
           [] {
             set_up();
             void* p;
             void* q;
             cudaStream_t t;
             cudaArray_t array;
             auto format = cudaCreateChannelDesc<float>();
             B(nb, cudaMalloc(&p, 4096));
             B1(nb, cudaFree(p));
             B(nb, cudaFree(nullptr));
             B(nb, cudaMallocHost(&p, 4096));
             B1(nb, cudaFreeHost(p));
             B(nb, cudaMallocManaged(&p, 4096));
             B1(nb, cudaFree(p));
             B(nb, cudaMallocAsync(&q, 4096, s));
             B1(nb, cudaFree(q));
             p = aligned_alloc(4096, 4096);
             B1(nb, cudaHostRegister(p, 4096, 0));
             B1(nb, cudaHostUnregister(p));
             B1(nb, cudaFree(pageable));
             B(nb, cudaMallocArray(&array, &format, 16, 16));
             B1(nb, cudaFreeArray(array));
             B1(nb, cudaDeviceSetLimit(cudaLimitStackSize, 2048));
             B1(nb, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
             B1(nb, cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20));
             B1(nb, cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
             cudaStreamCreate(&t);
             B1(t, cudaStreamDestroy(t));
             B1(nb, (cudaEventRecord(ev, nb), cuCtxWaitEvent(nullptr, ev)));
             B1(nb, cuCtxRecordEvent(nullptr, ev));
             CUcontext c;
             cuCtxGetCurrent(&c);
             B1(nb, (cudaEventRecord(ev, nb), cuCtxWaitEvent(c, ev)));
             B1(nb, cuCtxRecordEvent(c, ev));
             B1(nb, (cudaEventRecord(ev, nb), cudaEventDestroy(ev)));
           }},
          {"limits",
           [] {
             set_up();
             size_t z;
             unsigned u;
             LIMIT(cudaLimitStackSize, 0);
             LIMIT(cudaLimitStackSize, 1001);
             LIMIT(cudaLimitStackSize, 1 << 20);
             LIMIT(cudaLimitStackSize, 1ull << 40);
             LIMIT(cudaLimitStackSize, 1024);
             LIMIT(cudaLimitPrintfFifoSize, 1);
             LIMIT(cudaLimitPrintfFifoSize, 1000001);
             LIMIT(cudaLimitPrintfFifoSize, 16 << 20);
             LIMIT(cudaLimitMallocHeapSize, 0);
             LIMIT(cudaLimitMallocHeapSize, 1000);
             LIMIT(cudaLimitMallocHeapSize, 9000001);
             LIMIT(cudaLimitMallocHeapSize, 8 << 20);
             LIMIT(cudaLimitDevRuntimeSyncDepth, 4);
             LIMIT(cudaLimitDevRuntimePendingLaunchCount, 1);
             LIMIT(cudaLimitDevRuntimePendingLaunchCount, 4096);
             LIMIT(cudaLimitMaxL2FetchGranularity, 32);
             LIMIT(cudaLimitMaxL2FetchGranularity, 100);
             LIMIT(cudaLimitMaxL2FetchGranularity, 256);
             RV(z, cudaDeviceGetLimit(&z, cudaLimitPersistingL2CacheSize));
             LIMIT(cudaLimitPersistingL2CacheSize, 1000);
             LIMIT(cudaLimitPersistingL2CacheSize, 1 << 30);
             LIMIT(cudaLimitPersistingL2CacheSize, 0);
             R(cudaDeviceSetLimit(cudaLimit(7), 1));
             R(cudaDeviceSetLimit(cudaLimit(99), 1));
             L(hello<<<1, 1>>>());
             LIMIT(cudaLimitPrintfFifoSize, 32 << 20);
             for (size_t bytes : {size_t(0), size_t(1), size_t(4) << 20, size_t(9) << 20}) {
               heap<<<1, 1>>>(bytes, d);
               SAY(("device malloc of " + std::to_string(bytes)).c_str(), "non-null %d, misaligned by %d",
                   get(d), get(d + 1));
             }
             LIMIT(cudaLimitMallocHeapSize, 32 << 20);
             R(cudaSetDeviceFlags(3));
             R(cudaSetDeviceFlags(7));
             R(cudaSetDeviceFlags(cudaDeviceSyncMemops));
             RV(u, cudaGetDeviceFlags(&u));
             B(s, cudaMemcpy(d2, d, 64, ANY));
             B(s, cudaMemset(d, 0, 64));
             R(cudaSetDeviceFlags(cudaDeviceScheduleYield));
             RV(u, cuCtxGetFlags(&u));
             R(cudaInitDevice(0, 0, 2));
             R(cudaInitDevice(0, 0x1000, 1));
           }},
          {"kernels",
           [] {
             set_up();
             float* f = (float*)d;
             int n = 1;
             void* args[] = {&f, &n};
             attributes("nothing", nothing);
             attributes("hungry", hungry);
             attributes("with_local", with_local);
             attributes("with_shared", with_shared);
             attributes("read_table", read_table);
             attributes("bounded", bounded);
             attributes("clustered", clustered);
             attributes("thrifty", thrifty);
             attributes("hello", hello);
             L(hungry<<<1, 256>>>(f, 1));
             L(hungry<<<1, 1024>>>(f, 1));
             R(cudaLaunchCooperativeKernel((void*)hungry, 132 * 4, 256, args, 0, 0));
             R(cudaDeviceSynchronize());
             cudaMemset(d2, 0, 16);
             L(grouped<<<4, 32>>>(d2));
             SAY("blocks that ran", "%d", get(d2));
             L(grouped<<<3>>>(d2 + 1));
             SAY("blocks that ran with no block size", "%d", get(d2 + 1));
             L(sized<<<2>>>(d2 + 2));
             SAY("threads that ran with no block size", "%d", get(d2 + 2));
             L(clustered<<<3, 1>>>());
             L(clustered<<<4, 1>>>());
             L(nothing<<<1, 1, (1ull << 32) + 16>>>());
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
             L(nothing<<<1, 1, 101>>>());
             L(nothing<<<1, 1, 4096>>>());
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 49152));
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributeClusterDimMustBeSet, 1));
             R(cudaFuncSetAttribute(clustered, cudaFuncAttributeRequiredClusterWidth, 2));
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 0));
             RV(n, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, nothing, 32, 20000));
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
             RV(n, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, nothing, 32, 20000));
             R(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, -1));
             R(cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferL1));
             RV(n, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, nothing, 32, 20000));
             RV(n, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, clustered, 32, 0));
             cudaLaunchAttribute at[2]{};
             cudaLaunchConfig_t c{dim3(4), dim3(32), 0, s, at, 1};
             at[0].id = cudaLaunchAttributeSynchronizationPolicy;
             at[0].val.syncPolicy = cudaSyncPolicySpin;
             AS("launch with a sync policy", cudaLaunchKernelEx(&c, nothing));
             at[0] = {};
             at[0].id = cudaLaunchAttributePreferredSharedMemoryCarveout;
             at[0].val.sharedMemCarveout = 200;
             AS("launch with a carveout of 200", cudaLaunchKernelEx(&c, nothing));
             at[0] = {};
             at[0].id = cudaLaunchAttributeClusterSchedulingPolicyPreference;
             at[0].val.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicy(9);
             AS("launch with cluster policy 9", cudaLaunchKernelEx(&c, nothing));
             at[0] = {};
             at[0].id = cudaLaunchAttributeMemSyncDomainMap;
             at[0].val.memSyncDomainMap = {9, 9};
             AS("launch with domains 9", cudaLaunchKernelEx(&c, nothing));
             at[0] = {};
             at[0].id = cudaLaunchAttributeProgrammaticEvent;
             at[0].val.programmaticEvent.event = ev;
             AS("launch with a timed programmatic event", cudaLaunchKernelEx(&c, nothing));
             at[0] = {};
             at[0].id = cudaLaunchAttributeLaunchCompletionEvent;
             at[0].val.launchCompletionEvent.event = ev;
             AS("launch with a timed completion event", cudaLaunchKernelEx(&c, nothing));
             at[0] = {};
             at[0].id = cudaLaunchAttributeClusterDimension;
             at[0].val.clusterDim = {2, 1, 1};
             at[1].id = cudaLaunchAttributePreferredClusterDimension;
             at[1].val.preferredClusterDim = {4, 1, 1};
             c.numAttrs = 2;
             AS("launch with a preferred cluster", cudaLaunchKernelEx(&c, nothing));
             at[1] = {};
             at[1].id = cudaLaunchAttributeCooperative;
             at[1].val.cooperative = 1;
             AS("launch cooperative with clusters", cudaLaunchKernelEx(&c, nothing));
             R(cudaDeviceSynchronize());
             specials<<<3, 1, 1000>>>((unsigned*)d);
             const char* names[] = {"nwarpid",
                                    "nsmid",
                                    "total_smem_size",
                                    "dynamic_smem_size",
                                    "aggr_smem_size",
                                    "reserved begin",
                                    "reserved end",
                                    "reserved cap",
                                    "cluster_nctarank",
                                    "nclusterid.x",
                                    "ntid.w",
                                    "nctaid.w",
                                    "static shared offset",
                                    "dynamic shared offset"};
             for (int i = 0; i < 14; ++i) SAY(names[i], "%d", get(d + i));
             size_t z;
             L(with_local<<<1, 1>>>(0, d));
             RV(z, cudaDeviceGetLimit(&z, cudaLimitStackSize));
             size_t total;
             cudaMemGetInfo(&z, &total);
             if (total < 100e9)
               L(huge_local<<<1, 1>>>(0, d));  // 500 kB for each of 270,336 threads does not fit
           }},
          {"memory",
           [] {
             set_up();
             void* p;
             void* q;
             size_t z, before, total;
             unsigned u;
             int n;
             cudaPointerAttributes a;
             char* bytes = (char*)d;
             unsigned bits = 0;
             for (int i = 0; i < 20; ++i) {
               cudaMalloc(&p, 1 + i * 37);
               bits |= (uintptr_t)p & 511;
             }
             SAY("cudaMalloc is aligned to 512", "%d", bits == 0);
             bits = 0;
             for (int i = 0; i < 20; ++i) {
               cudaMallocAsync(&p, 1 + i * 37, 0);
               bits |= (uintptr_t)p & 511;
             }
             SAY("cudaMallocAsync is aligned to 512", "%d", bits == 0);
             bits = 0;
             for (int i = 0; i < 20; ++i) {
               cudaMallocHost(&p, 1 + i * 37);
               bits |= (uintptr_t)p & 511;
             }
             SAY("cudaMallocHost is aligned to 512", "%d", bits == 0);
             bits = 0;
             for (int i = 0; i < 20; ++i) {
               cudaMallocManaged(&p, 1 + i * 37);
               bits |= (uintptr_t)p & 511;
             }
             SAY("cudaMallocManaged is aligned to 512", "%d", bits == 0);
             cudaMemGetInfo(&before, &total);
             SAY("all memory is free in a fresh context", "%d", total - before < (100 << 20));
             R(cudaMallocPitch(&p, &z, 100, 0));
             RV(z, cudaMallocPitch(&p, &z, 100, 1));
             R(cudaMallocPitch(&p, &z, 1ull << 31, 1));
             cudaFree(p);
             R(cudaMallocAsync(&p, 1ull << 46, 0));
             R(cudaMallocHost(&p, 1ull << 50));
             R(cudaMemGetInfo(nullptr, nullptr));
             R(cudaMemcpy(bytes + 4, bytes, 64, ANY));
             R(cudaMemcpy(bytes, bytes, 64, ANY));
             R(cudaMemcpy2D(d, 1ull << 31, pinned, 64, 32, 1, ANY));
             R(cudaMemcpy2D(d, 0, pinned, 0, 32, 1, ANY));
             R(cudaMemcpy2D(d, 33, pinned, 35, 31, 3, ANY));
             R(cudaMemcpyPeer(d, 0, pinned, 0, 64));
             R(cudaMemcpyPeer(d, 0, pageable, 0, 64));
             R(cudaMemcpyPeer(d, 0, d2, 77, 0));
             R(cudaMemcpyToSymbol("table", pageable, 4));
             R(cudaMemcpyToSymbol(table, pageable, 0, 4000));
             R(cudaMemcpyToSymbol(n, pageable, 0));
             R(cudaMemcpy(table, pageable, 4, cudaMemcpyHostToDevice));
             R(cudaMemcpyToSymbol(managed_counter, pageable, 4));
             RV(z, cudaGetSymbolSize(&z, managed_counter));
             R(cudaGetSymbolAddress(&p, (const void*)store));
             R(cudaFree(&managed_counter));
             RV(a.type, cudaPointerGetAttributes(&a, &managed_counter));
             RV(a.type, cudaPointerGetAttributes(&a, table));
             R(cudaPointerGetAttributes(nullptr, d));
             cudaMalloc(&p, 100);
             RV(a.type, cudaPointerGetAttributes(&a, (char*)p + 99));
             RV(a.type, cudaPointerGetAttributes(&a, (char*)p + 100));
             cudaMallocAsync(&p, 100, s);
             RV(a.type, cudaPointerGetAttributes(&a, p));
             cudaFreeAsync(p, s);
             cudaStreamSynchronize(s);
             cudaMallocManaged(&p, 100);
             R(cudaFreeAsync(p, 0));
             cudaMallocHost(&p, 100);
             R(cudaFreeAsync(p, 0));
             R(cudaFreeAsync(pageable, 0));
             R(cudaHostGetDevicePointer(&p, managed, 0));
             R(cudaHostGetDevicePointer(&p, pinned + 5, 0));
             R(cudaHostGetDevicePointer(&p, d, 0));
             RV(u, cudaHostGetFlags(&u, pinned + 5));
             cudaHostAlloc(&p, 100, cudaHostAllocWriteCombined | cudaHostAllocPortable);
             RV(u, cudaHostGetFlags(&u, p));
             RV(q == p, cudaHostGetDevicePointer(&q, p, 0));
             char* page = (char*)aligned_alloc(4096, 16384);
             R(cudaHostRegister(page + 10, 100, 0));
             R(cudaHostRegister(page + 200, 100, 0));
             RV(u, cudaHostGetFlags(&u, page + 10));
             RV(a.type, cudaPointerGetAttributes(&a, page + 3000));
             R(cudaMemcpy(d, page + 10, 150, ANY));
             R(cudaMemcpy(d, page, 50, ANY));
             R(cudaFreeHost(page + 10));
             R(cudaHostRegister(managed, 64, 0));
             R(cudaHostRegister(d, 64, 0));
             R(cudaHostRegister(page + 8192, 4096, cudaHostRegisterIoMemory));
             p = mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             AS("register read-only pages", cudaHostRegister(p, 4096, 0));
             AS("register read-only pages as such",
                cudaHostRegister((char*)p + 4096, 4096, cudaHostRegisterReadOnly));
             p = mmap(nullptr, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             AS("register inaccessible pages", cudaHostRegister(p, 4096, 0));
             cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
             R(cudaMemPrefetchAsync(managed, 0, gpu, 0, s));
             R(cudaMemPrefetchAsync(managed, 8192, gpu, 0, s));
             R(cudaMemPrefetchAsync(pinned, 64, gpu, 0, s));
             R(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, gpu));
             R(cudaStreamAttachMemAsync(s, managed, 64));
             R(cudaStreamAttachMemAsync(s, managed + 1));
             R(cudaStreamAttachMemAsync(s, &managed_counter));
             cudaMemPool_t pool;
             cudaMemPoolProps props{};
             props.allocType = cudaMemAllocationTypePinned;
             props.location = gpu;
             uint64_t v;
             props.handleTypes = cudaMemAllocationHandleType(2);
             AS("pool with Win32 handles", cudaMemPoolCreate(&pool, &props));
             props.handleTypes = cudaMemHandleTypeNone;
             props.reserved[0] = 1;
             AS("pool with reserved bytes set", cudaMemPoolCreate(&pool, &props));
             props.reserved[0] = 0;
             props.maxSize = 1000;
             R(cudaMemPoolCreate(&pool, &props));
             R(cudaMallocFromPoolAsync(&p, 2000, pool, s));
             RV(v, cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &v));
             RV(v, cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &v));
             R(cudaMallocFromPoolAsync(&q, 100 << 20, pool, s));
             R(cudaMemPoolDestroy(pool));
             R(cudaDeviceGetDefaultMemPool(&pool, 77));
             R(cudaDeviceGetMemPool(&pool, 77));
             cudaIpcMemHandle_t h;
             R(cudaIpcGetMemHandle(&h, pageable));
           }},
          {"streams",
           [] {
             set_up();
             cudaStream_t t;
             unsigned u;
             int n;
             unsigned long long a, b;
             float ms;
             cudaEvent_t e;
             cudaStreamAttrValue v{};
             RV(u, cudaStreamGetFlags(0, &u));
             RV(u, cudaStreamGetFlags(cudaStreamPerThread, &u));
             RV(n, cudaStreamCreateWithPriority(&t, 0, 5) ? cudaErrorUnknown : cudaStreamGetPriority(t, &n));
             cudaStreamGetId(0, &a);
             cudaStreamGetId(cudaStreamLegacy, &b);
             SAY("null and legacy have one id", "%d", a == b);
             R(cudaStreamWaitEvent(s, nullptr));
             R(cudaStreamWaitEvent(s, ev, 2));
             R(cudaEventRecordWithFlags(ev, s, 2));
             R(cudaEventQuery(nullptr));
             R(cudaEventSynchronize(nullptr));
             cudaEventRecord(ev, s);
             cudaEventSynchronize(ev);
             R(cudaEventElapsedTime(nullptr, ev, ev));
             RV(ms == 0, cudaEventElapsedTime(&ms, ev, ev));
             R(cudaEventCreateWithFlags(&e, cudaEventInterprocess | cudaEventDisableTiming));
             R(cudaStreamAddCallback(
                 s, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 1));
             v.syncPolicy = cudaSynchronizationPolicy(9);
             R(cudaStreamSetAttribute(s, cudaStreamAttributeSynchronizationPolicy, &v));
             v = {};
             v.memSyncDomainMap = {9, 9};
             R(cudaStreamSetAttribute(s, cudaStreamAttributeMemSyncDomainMap, &v));
             v = {};
             v.priority = -2;
             R(cudaStreamSetAttribute(s, cudaStreamAttributePriority, &v));
             RV(n, cudaStreamGetPriority(s, &n));
             R(cudaStreamSetAttribute(0, cudaStreamAttributePriority, &v));
             void* p;
             size_t z;
             cudaFuncAttributes fa;
             cudaPointerAttributes pa;
             cudaGraph_t g;
             cudaGraphExec_t x;
             void* page = aligned_alloc(4096, 4096);
             cudaArray_t array;
             auto format = cudaCreateChannelDesc<float>();
             void* pooled;
             cudaMallocAsync(&pooled, 64, s);
             cudaMemPool_t pool;
             cudaDeviceGetDefaultMemPool(&pool, 0);
             cudaGraphCreate(&g, 0);
             cudaGraphInstantiate(&x, g);
             cudaMemcpyToSymbol(table, pinned, 4);
             cudaDeviceSynchronize();
             C(cudaFree(nullptr));
             C(cudaFreeHost(nullptr));
             C(cudaMalloc(&p, 0));
             C(cudaMallocManaged(&p, 64));
             C(cudaHostRegister(page, 4096, 0));
             C(cudaMallocArray(&array, &format, 4, 4));
             C(cudaMemGetInfo(&z, &z));
             C(cudaFuncGetAttributes(&fa, with_shared));
             C(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
             C(cudaPointerGetAttributes(&pa, d));
             C(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
             C(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
             C(cudaDeviceSetCacheConfig(cudaFuncCachePreferNone));
             C(cudaStreamCreate(&t));
             C(cudaStreamDestroy(t));
             C(cudaEventCreate(&e));
             C(cudaEventDestroy(e));
             C(cudaEventElapsedTime(&ms, ev, ev));
             C(cudaStreamGetPriority(nb, &n));
             C(cudaStreamGetId(nb, &a));
             C(cudaStreamGetDevice(nb, &n));
             C(cudaStreamGetFlags(nb, &u));
             C(cudaMemcpy(pinned, d, 4, ANY));
             C(cudaMemcpy(d, pageable, 4, ANY));
             C(cudaMemcpy(d2, d, 4, ANY));
             C(cudaMemset(d, 0, 4));
             C(cudaMemcpyToSymbol(table, pageable, 4));
             C(cudaMemcpyAsync(pageable, d, 4, ANY, s));
             C(cudaMemcpyAsync(pageable2, pageable, 4, ANY, nb));
             C(cudaMemcpyAsync(d, nullptr, 4, ANY, nb));
             C(cudaMemsetAsync(d, 0, kBig + 1, nb));
             C(cudaMemsetAsync(d, 0, 0, nb));
             C(cudaMemcpyPeerAsync(d2, 0, d, 0, 4, nb));
             C(cudaMallocAsync(&p, 0, nb));
             C(cudaFreeAsync(pooled, s));
             C(cudaMemPoolTrimTo(pool, 0));
             C(cudaMemAdvise(managed, 64, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice, 0}));
             C(cudaGraphUpload(x, nb));
             C(cudaGraphInstantiate(&x, g));
             C(cudaGraphExecDestroy(x));
             C(cudaDeviceGraphMemTrim(0));
             C(cudaLaunchCooperativeKernel((void*)nothing, 1, 1, nullptr, 0, nb));
             C(cudaStreamSetAttribute(nb, cudaStreamAttributePriority, &v));
             C(cuStreamWriteValue32(nb, (CUdeviceptr)d, 1, 0));
             C(cudaCtxResetPersistingL2Cache());
           }},
          {"host_function",
           [] {
             set_up();
             static const char* inside[6];
             cudaLaunchHostFunc(
                 s,
                 [](void*) {
                   int n;
                   unsigned u;
                   cudaDeviceProp p;
                   inside[0] = N(cudaGetDevice(&n));
                   inside[1] = N(cudaGetDeviceCount(&n));
                   inside[2] = N(cudaSetDevice(0));
                   inside[3] = N(cudaGetDeviceProperties(&p, 0));
                   inside[4] = N(cudaEventQuery(ev));
                   inside[5] = N(cudaStreamGetFlags(nb, &u));
                 },
                 nullptr);
             cudaStreamSynchronize(s);
             const char* calls[] = {"cudaGetDevice",           "cudaGetDeviceCount", "cudaSetDevice",
                                    "cudaGetDeviceProperties", "cudaEventQuery",     "cudaStreamGetFlags"};
             for (int i = 0; i < 6; ++i)
               SAY((std::string(calls[i]) + " in a host function").c_str(), "%s", inside[i]);
           }},
          {"reset",
           [] {
             int n = 0;
             void* p;
             cudaFuncAttributes a;
             cudaPointerAttributes pa;
             unsigned u;
             size_t z;
             int active;
             CUcontext c;
             cuInit(0);
             cudaGetDeviceCount(&n);
             cuDevicePrimaryCtxGetState(0, &u, &active);
             cuCtxGetCurrent(&c);
             SAY("after cudaGetDeviceCount", "primary active %d, a context is current %d", active,
                 c != nullptr);
             cudaDeviceProp prop;
             cudaGetDeviceProperties(&prop, 0);
             cudaGetDevice(&n);
             cuDevicePrimaryCtxGetState(0, &u, &active);
             SAY("after cudaGetDevice and properties", "primary active %d", active);
             cudaSetDevice(0);
             cuDevicePrimaryCtxGetState(0, &u, &active);
             SAY("after cudaSetDevice", "primary active %d", active);
             cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
             cuDevicePrimaryCtxGetState(0, &u, &active);
             SAY("primary flags after cudaSetDeviceFlags", "%u", u);
             cudaMalloc(&p, 64);
             bump<<<1, 1>>>();
             cudaDeviceSetLimit(cudaLimitStackSize, 2048);
             cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
             cudaDeviceSynchronize();
             cudaMalloc(nullptr, 4);
             D(cudaDeviceReset());
             AS("last error from before the reset", cudaGetLastError());
             cuDevicePrimaryCtxGetState(0, &u, &active);
             SAY("after cudaDeviceReset", "primary active %d", active);
             CUdeviceptr q;
             D(cuMemAlloc(&q, 4));
             RV(pa.type, cudaPointerGetAttributes(&pa, p));
             R(cudaFree(p));
             RV(n, cudaMemcpyFromSymbol(&n, counter, 4));
             RV(z, cudaDeviceGetLimit(&z, cudaLimitStackSize));
             RV(u, cudaGetDeviceFlags(&u));
             RV(a.maxDynamicSharedSizeBytes, cudaFuncGetAttributes(&a, nothing));
           }},
          {"printf",
           [] {
             set_up();
             for (int i = 0; i < kFormats; ++i) {
               cudaMemset(d, 0x7f, 16);
               formats<<<1, 1>>>(i, d, nullptr);
               if (cudaDeviceSynchronize()) SAY("a format failed", "%d", i);
               for (int j = 0; j < 4; ++j)
                 if (get(d + j) != 0x7f7f7f7f) SAY(("result " + std::to_string(j)).c_str(), "%d", get(d + j));
             }
           }},
          {"flush",
           [] {
             set_up();
             int i = 0;
             auto flushes = [&](const char* name, auto call) {
               marker<<<1, 1, 0, s>>>(++i);
               usleep(100000);
               call();
               SAY(name, "returned (text %d belongs before this line if it flushes)", i);
               cudaDeviceSynchronize();
             };
             flushes("cudaStreamQuery", [] { cudaStreamQuery(s); });
             flushes("cudaMemcpy to the host", [] { cudaMemcpy(pinned, d, 4, ANY); });
             flushes("cudaMemcpy to the device", [] { cudaMemcpy(d, pageable, 4, ANY); });
             flushes("another launch", [] { nothing<<<1, 1, 0, s>>>(); });
             flushes("another stream's sync", [] { cudaStreamSynchronize(nb); });
             flushes("cudaGetLastError", [] { cudaGetLastError(); });
             many_arguments<<<1, 1>>>();
             R(cudaDeviceSynchronize());
           }},
          {"attributes",
           [] {
             for (int i = 1; i < cudaDevAttrMax + 2; ++i) {
               if (i == cudaDevAttrPciBusId || i == cudaDevAttrPciDeviceId || i == cudaDevAttrPciDomainId ||
                   i == cudaDevAttrHostNumaId)
                 continue;
               int v = -7, w = -7;
               const char* r = N(cudaDeviceGetAttribute(&v, cudaDeviceAttr(i), 0));
               const char* q = N(cuDeviceGetAttribute(&w, CUdevice_attribute(i), 0));
               cudaGetLastError();
               SAY(std::to_string(i).c_str(), "%s %d, %s %d", r, v, q, w);
             }
           }},
      },
      argc, argv);
}
