// Sticky errors, the codes of faults, the stack, environment variables and fork.
#include "probe.h"

__global__ void store(int* p) { *p = 1; }
__global__ void load(volatile int* p, int* out) { *out = *p; }
__global__ void say_then_store(int* p) {
  printf("printf before the fault\n");
  __threadfence_system();
  *p = 1;
}
__global__ void fail(int x) { assert(x == 1); }
__global__ void trap() { __trap(); }
__global__ void shared_at(int bytes, int* out) {
  __shared__ volatile int s[32];
  s[threadIdx.x] = 1;
  *out = *(volatile int*)((volatile char*)s + bytes);
}
__global__ void local_at(int i, int j, int* out) {
  volatile int a[32];
  a[j] = 1;
  *out = a[i];
}
__global__ void atomic_on_local(int** pp, int pick, int* out) {
  int x = 0;
  int* volatile p = pick ? &x : *pp;
  atomicAdd(p, 1);
  *out = x;
}
__global__ void bad_free(int offset) {
  char* p = (char*)malloc(64);
  free(p + offset);
}
__device__ __noinline__ int deep(int n) {
  volatile int pad[16];
  for (int i = 0; i < 16; ++i) pad[i] = n;
  int r = n ? deep(n - 1) : 0;
  return r + pad[n & 15];
}
__global__ void recurse(int n, int* out) { *out = deep(n); }
__global__ void grab(int bytes, int* out) {
  volatile char* p = (char*)alloca(bytes);
  for (int i = 0; i < bytes; ++i) p[i] = 1;
  int s = 0;
  for (int i = 0; i < bytes; ++i) s += p[i];
  *out = s;
}
static int* ints() {
  int* p = nullptr;
  cudaMalloc(&p, 256);
  cudaMemset(p, 0, 256);
  return p;
}
static int get(int* p) {
  int v = -1;
  cudaMemcpy(&v, p, 4, cudaMemcpyDeviceToHost);
  return v;
}
static void after_reset() {
  int* p = nullptr;
  int n = 0;
  R(cudaDeviceReset());
  D(cudaGetLastError());
  RV(n, cudaGetDeviceCount(&n));
  AS("first cudaMalloc after the reset", cudaMalloc(&p, 4));
  R(cudaSetDevice(0));
  AS("second cudaMalloc after the reset", cudaMalloc(&p, 4));
  if (p) L(store<<<1, 1>>>(p));
}
static void visible(const char* value) {
  setenv("CUDA_VISIBLE_DEVICES", value, 1);
  int n = -7;
  void* p;
  RV(n, cudaGetDeviceCount(&n));
  R(cudaSetDevice(0));
  R(cudaMalloc(&p, 4));
  D(cuInit(0));
  n = -7;
  RV(n, cudaDriverGetVersion(&n));
}
static void fork_after(const std::function<void()>& first) {
  first();
  fflush(stdout);
  pid_t pid = fork();
  if (pid == 0) {
    alarm(10);
    void* p;
    int n = -7;
    RV(n, cudaGetDeviceCount(&n));
    R(cudaMalloc(&p, 4));
    D(cuInit(0));
    _exit(0);
  }
  waitpid(pid, nullptr, 0);
}
static std::atomic<int> seen_by_callback{-1}, host_function_ran{0};

int main(int argc, char** argv) {
  return run_sections(
      {
          {"reset_after_fault",
           [] {
             L(store<<<1, 1>>>(nullptr));
             after_reset();
           }},
          {"reset_after_assert",
           [] {
             dup2(fileno(tmpfile()), 2);
             L(fail<<<1, 1>>>(0));
             after_reset();
           }},
          {"new_context_after_fault",
           [] {
             CUcontext a, b, c;
             CUdeviceptr p;
             cuInit(0);
             cuCtxCreate(&b, nullptr, 0, 0);
             cuCtxCreate(&a, nullptr, 0, 0);
             L(store<<<1, 1>>>(nullptr));
             cuCtxSetCurrent(b);
             AS("cuMemAlloc in the other context", cuMemAlloc(&p, 4));
             AS("cuCtxSynchronize in the other context", cuCtxSynchronize());
             D(cuCtxDestroy(a));
             AS("cuMemAlloc in the other context, once the faulty one is gone", cuMemAlloc(&p, 4));
             D(cuCtxDestroy(b));
             D(cuCtxCreate(&c, nullptr, 0, 0));
             D(cuMemAlloc(&p, 4));
           }},
          {"fault_without_sync",
           [] {
             int* d = ints();
             int* h;
             void* p;
             cudaEvent_t e;
             cudaStream_t s, t;
             size_t z;
             int n;
             unsigned u;
             cudaGraph_t g;
             cudaStreamCaptureStatus c;
             cudaPointerAttributes a;
             cudaMallocHost(&h, 64);
             cudaEventCreate(&e);
             cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
             store<<<1, 1>>>(d);
             cudaDeviceSynchronize();
             say_then_store<<<1, 1>>>(nullptr);
             cudaStreamAddCallback(
                 0, [](cudaStream_t, cudaError_t e, void*) { seen_by_callback = e; }, nullptr, 0);
             cudaLaunchHostFunc(
                 0, [](void*) { host_function_ran = 1; }, nullptr);
             usleep(1500000);
             D(cudaPeekAtLastError());
             store<<<1, 1, 0, s>>>(d);
             AS("a later launch", cudaGetLastError());
             R(cudaMemcpyAsync(h, d, 4, cudaMemcpyDeviceToHost, s));
             R(cudaEventRecord(e, s));
             R(cudaMalloc(&p, 4 << 20));
             R(cudaDeviceSynchronize());
             V(seen_by_callback.load());
             V(host_function_ran.load());
             R(cudaFree(nullptr));
             R(cudaFreeHost(h));
             R(cudaMallocHost(&p, 4));
             R(cudaStreamCreate(&t));
             R(cudaDeviceGetLimit(&z, cudaLimitStackSize));
             R(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
             R(cudaDeviceGetStreamPriorityRange(&n, &n));
             R(cudaGetDeviceFlags(&u));
             R(cudaSetDeviceFlags(0));
             R(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
             R(cudaGraphCreate(&g, 0));
             R(cudaStreamIsCapturing(s, &c));
             R(cudaStreamGetFlags(s, &u));
             R(cudaPointerGetAttributes(&a, d));
             R(cudaCtxResetPersistingL2Cache());
             R(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, store, 32, 0));
             R(cudaMemcpy(d, d, 0, cudaMemcpyDefault));
             R(cudaDeviceEnablePeerAccess(0, 0));
             R(cudaInitDevice(0, 0, 0));
             CUcontext x;
             CUdevice dev;
             D(cuCtxGetCurrent(&x));
             D(cuCtxGetDevice(&dev));
             D(cuCtxSynchronize());
             D(cuDevicePrimaryCtxRetain(&x, 0));
             std::thread([&] {
               AS("another thread's cudaGetLastError", cudaGetLastError());
               AS("another thread's cudaMalloc", cudaMalloc(&p, 4));
             }).join();
           }},
          {"trap", [] { L(trap<<<1, 1>>>()); }},
          {"shared",
           [] {
             int* d = ints();
             L(shared_at<<<1, 32>>>(128, d));
             L(shared_at<<<1, 32>>>(1 << 20, d));
           }},
          {"local",
           [] {
             int* d = ints();
             L(local_at<<<1, 1>>>(1 << 20, 0, d));
           }},
          {"atomic_on_local",
           [] {
             int* d = ints();
             L(atomic_on_local<<<1, 1>>>(nullptr, 1, d));
           }},
          {"bad_free",
           [] {
             L(bad_free<<<1, 1>>>(0));
             L(bad_free<<<1, 1>>>(4));
           }},
          {"past_the_end",
           [] {
             int* d = ints();
             L(store<<<1, 1>>>(d + 64));
             L(store<<<1, 1>>>(d + 1000));
             L(store<<<1, 1>>>(d + (1ull << 32)));
           }},
          {"default_stack",
           [] {
             int* d = ints();
             for (int depth : {5, 20, 100, 1000}) {
               recurse<<<1, 1>>>(depth, d);
               const char* r = N(cudaDeviceSynchronize());
               SAY(("recursion " + std::to_string(depth) + " deep, 64 bytes of locals each").c_str(),
                   "%s, %d", r, get(d));
             }
           }},
          {"raised_stack",
           [] {
             int* d = ints();
             R(cudaDeviceSetLimit(cudaLimitStackSize, 16384));
             L(recurse<<<1, 1>>>(100, d));
             V(get(d));
             L(recurse<<<1, 1>>>(1000, d));
           }},
          {"alloca",
           [] {
             int* d = ints();
             L(grab<<<1, 1>>>(512, d));
             V(get(d));
             L(grab<<<1, 1>>>(16384, d));
             V(get(d));
           }},
          {"read_only_registered",
           [] {
             int* d = ints();
             int* h = (int*)aligned_alloc(4096, 4096);
             *h = 5;
             R(cudaHostRegister(h, 4096, cudaHostRegisterReadOnly));
             L(load<<<1, 1>>>(h, d));
             L(store<<<1, 1>>>(h));
             V(*h);
           }},
          {"pool_without_access",
           [] {
             cudaMemPoolProps props{};
             props.allocType = cudaMemAllocationTypePinned;
             props.location = {cudaMemLocationTypeHostNuma, 0};
             cudaMemPool_t pool;
             int* h = nullptr;
             R(cudaMemPoolCreate(&pool, &props));
             R(cudaMallocFromPoolAsync(&h, 64, pool, 0));
             cudaDeviceSynchronize();
             if (h) L(store<<<1, 1>>>(h));
           }},
          {"no_devices_empty", [] { visible(""); }},
          {"no_devices_minus_one", [] { visible("-1"); }},
          {"no_devices_seven", [] { visible("77"); }},
          {"launch_blocking",
           [] {
             setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
             setenv("CUDA_MODULE_LOADING", "EAGER", 1);
             int* h;
             cudaMallocHost(&h, 4);
             *h = 0;
             CUmoduleLoadingMode mode;
             DV(mode, cuModuleGetLoadingMode(&mode));
             cudaLaunchHostFunc(
                 0, [](void*) { usleep(200000); }, nullptr);
             store<<<1, 1>>>(h);
             SAY("result is there when the launch returns", "%d", *(volatile int*)h);
             store<<<1, 1>>>(nullptr);
             AS("cudaGetLastError right after a faulting launch", cudaGetLastError());
           }},
          {"fork_after_count",
           [] {
             fork_after([] {
               int n;
               cudaGetDeviceCount(&n);
             });
           }},
          {"fork_after_cuInit", [] { fork_after([] { cuInit(0); }); }},
          {"fork_after_malloc", [] { fork_after([] { cudaFree(nullptr); }); }},
      },
      argc, argv);
}
