// The environment's variables, the edges of the limits, and the size at which a pageable copy waits.
#include "probe.h"

__global__ void nothing() {}
__global__ void store(int* to) { *to = 1; }
__global__ void print() { printf("%s", ""); }
__global__ void allocate() { free(malloc(4)); }
__global__ void check(int one) { assert(one == 1); }

constexpr cudaMemcpyKind ANY = cudaMemcpyDefault;
constexpr size_t kBig = 64 << 20;
char *d, *pinned, *managed, *pageable;
cudaStream_t s;

void set_up() {
  cudaMalloc(&d, kBig);
  cudaMemset(d, 0, kBig);
  cudaMallocHost(&pinned, 4096);
  cudaMallocManaged(&managed, 4096);
  pageable = (char*)calloc(kBig, 1);
  cudaStreamCreate(&s);
  nothing<<<1, 1>>>();
  cudaDeviceSynchronize();
}

void limit(const char* name, cudaLimit which, size_t value) {
  size_t now = 0;
  const char* result = N(cudaDeviceSetLimit(which, value));
  cudaDeviceGetLimit(&now, which);
  SAY(name + (" to " + std::to_string(value)), "%s, now %zu", result, now);
}
#define LIMITS(which, ...) \
  for (const size_t value : std::initializer_list<size_t>{__VA_ARGS__}) limit(#which, which, value)

// Runs what was captured.
template <class Call>
void replayed(const char* name, Call call) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  const char* captured = N(call());
  cudaStreamEndCapture(s, &graph);
  const char* made = N(cudaGraphInstantiate(&exec, graph));
  SAY(name, "%s, instantiated %s", captured, made);
}
#define G(...) replayed(#__VA_ARGS__, [&] { return __VA_ARGS__; })

void count_devices(const std::string& visible) {
  setenv("CUDA_VISIBLE_DEVICES", visible.c_str(), 1);
  int n = -7;
  DV(n, cudaGetDeviceCount(&n));
  D(cuInit(0));
}

// In a child, so that this process can still set the variable.
std::string uuid() {
  char* text = (char*)mmap(nullptr, 64, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (fork() == 0) {
    cudaDeviceProp properties{};
    cudaGetDeviceProperties(&properties, 0);
    for (int i = 0; i < 16; ++i)
      sprintf(text + strlen(text), i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x",
              uint8_t(properties.uuid.bytes[i]));
    _exit(0);
  }
  wait(nullptr);
  return text;
}

int main(int argc, char** argv) {
  std::vector<Section> sections{
      {"limits",
       [] {
         LIMITS(cudaLimitStackSize, 1, 17, 65536, 523000, 523360, 523361, 523712, 523713, 524288, 1024);
         LIMITS(cudaLimitPrintfFifoSize, 0, 524289, 1 << 30, 1ull << 32, 1ull << 40, 1 << 20);
         LIMITS(cudaLimitMallocHeapSize, 4194305, 1ull << 33, 1ull << 35, 1ull << 40, 8 << 20);
         LIMITS(cudaLimitDevRuntimePendingLaunchCount, 0, 33, 1000, 1 << 20, 1ull << 40, 2048);
         LIMITS(cudaLimitMaxL2FetchGranularity, 0, 1, 128, 129);
         LIMITS(cudaLimitPersistingL2CacheSize, 3276800, 3276801, 32768000, 32768001);
       }},
      {"limits_after_launches",
       [] {
         nothing<<<1, 1>>>();
         LIMITS(cudaLimitPrintfFifoSize, 1 << 20);
         LIMITS(cudaLimitMallocHeapSize, 16 << 20);
         cudaFuncAttributes attributes;
         cudaFuncGetAttributes(&attributes, print);
         LIMITS(cudaLimitPrintfFifoSize, 2 << 20);
         check<<<1, 1>>>(1);
         LIMITS(cudaLimitPrintfFifoSize, 3 << 20);
         LIMITS(cudaLimitMallocHeapSize, 17 << 20);
         print<<<1, 1>>>();
         LIMITS(cudaLimitPrintfFifoSize, 3 << 20, 4 << 20);
         LIMITS(cudaLimitMallocHeapSize, 18 << 20);
         allocate<<<1, 1>>>();
         LIMITS(cudaLimitMallocHeapSize, 18 << 20, 19 << 20);
         cudaDeviceReset();
         LIMITS(cudaLimitPrintfFifoSize, 5 << 20);
         LIMITS(cudaLimitMallocHeapSize, 20 << 20);
       }},
      {"pageable",
       [] {
         set_up();
         for (size_t bytes = 64 << 10; bytes <= 8 << 20; bytes *= 2) {
           for (const size_t size : {bytes, bytes + 1})
             blocks(std::to_string(size) + " bytes", s,
                    [&] { return cudaMemcpyAsync(d, pageable, size, ANY, s); });
         }
         B(s, cudaMemcpyAsync(pinned, managed, 64, ANY, s));
         B(s, cudaMemcpyAsync(managed, managed + 64, 64, ANY, s));
         B(s, cudaMemcpyAsync(pinned, pinned + 64, 64, cudaMemcpyDeviceToDevice, s));
         B(s, cudaMemcpyAsync(pinned, pinned + 64, 64, cudaMemcpyHostToDevice, s));
         B(s, cudaMemcpyAsync(managed, managed + 64, 64, cudaMemcpyHostToHost, s));
         B(s, cudaMemcpy(managed, managed + 64, 64, ANY));
         B(s, cudaMemcpy2DAsync(pinned, 64, pinned + 1024, 64, 32, 4, ANY, s));
       }},
      {"captured_overruns",
       [] {
         set_up();
         G(cudaMemsetAsync(d, 0, kBig + 1, s));
         G(cudaMemcpyAsync(d + kBig - 4, pinned, 8, ANY, s));
         G(cudaMemsetAsync(pageable, 0, 4, s));
         G(cudaMemsetAsync(nullptr, 0, 4, s));
         G(cudaMemcpyAsync(pageable, pinned, 8, cudaMemcpyHostToDevice, s));
       }},
      {"unseen_fault",
       [] {
         store<<<1, 1>>>(nullptr);
         usleep(300000);
         D(cudaDeviceReset());
         D(cudaFree(nullptr));
       }},
      {"launch_blocking",
       [] {
         setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
         set_up();
         cudaGraph_t graph;
         cudaGraphExec_t exec;
         cudaStream_t other;
         cudaEvent_t event;
         cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
         cudaEventCreate(&event);

         cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
         D(cudaLaunchKernel((void*)nothing, 1, 1, nullptr, 0, s));
         D(cudaStreamEndCapture(s, &graph));
         cudaGraphInstantiate(&exec, graph);
         B(s, cudaLaunchKernel((void*)nothing, 1, 1, nullptr, 0, s));
         B(other, cudaLaunchKernel((void*)nothing, 1, 1, nullptr, 0, s));
         B(s, cudaGraphLaunch(exec, s));
         B(s, cudaMemcpyAsync(d, pinned, 64, ANY, s));
         B(s, cudaMemsetAsync(d, 0, 64, s));
         B(s, cudaEventRecord(event, s));
         B(s, cudaLaunchHostFunc(
                  s, [](void*) {}, nullptr));
       }},
      {"visible_by_uuid", [] { count_devices("GPU-" + uuid()); }},
      {"visible_by_prefix", [] { count_devices("GPU-" + uuid().substr(0, 6)); }},
      {"visible_set_late",
       [] {
         cudaFree(nullptr);
         count_devices("");
       }},
      {"visible_set_after_failure",
       [] {
         count_devices("");
         count_devices("0");
       }},
      {"visible_set_after_version",
       [] {
         int n;
         cudaDriverGetVersion(&n);
         cudaRuntimeGetVersion(&n);
         count_devices("");
       }},
  };
  for (const char* value : {"0", "0,1", "1,0", "0,0", "0,-1", "0,", ",0", " 0", "0 ", "00", "+0", "0abc",
                            "abc", "all", "NoDevFiles", "GPU-", "GPU-fffffff", "0,1,0"})
    sections.push_back({std::string("visible '") + value + "'", [=] { count_devices(value); }});
  for (const char* value : {"0", "2", "", "true", "01", "1 "}) {
    sections.push_back({std::string("launch_blocking '") + value + "'", [=] {
                          setenv("CUDA_LAUNCH_BLOCKING", value, 1);
                          set_up();
                          static std::atomic<bool> done;
                          cudaLaunchHostFunc(
                              s,
                              [](void*) {
                                usleep(200000);
                                done = true;
                              },
                              nullptr);
                          nothing<<<1, 1, 0, s>>>();
                          V(done.load());
                        }});
  }
  using Call = std::pair<const char*, std::function<void()>>;
  int n;
  for (const Call& call : {Call{"cudaDriverGetVersion", [&] { cudaDriverGetVersion(&n); }},
                           Call{"cudaRuntimeGetVersion", [&] { cudaRuntimeGetVersion(&n); }},
                           Call{"cuDriverGetVersion", [&] { cuDriverGetVersion(&n); }},
                           Call{"cudaGetLastError", [] { cudaGetLastError(); }},
                           Call{"cudaGetErrorString", [] { cudaGetErrorString(cudaErrorInvalidValue); }},
                           Call{"cudaGetDriverEntryPointByVersion", [] {
                                  void* f;
                                  cudaGetDriverEntryPointByVersion("cuInit", &f, 12000, 0);
                                }}}) {
    sections.push_back({std::string("fork after ") + call.first, [=] {
                          call.second();
                          if (fork() != 0) return void(wait(nullptr));
                          D(cudaFree(nullptr));
                        }});
  }
  for (const char* value : {"LAZY", "EAGER", "eager", "other"}) {
    sections.push_back({std::string("loading '") + value + "'", [=] {
                          setenv("CUDA_MODULE_LOADING", value, 1);
                          cuInit(0);
                          CUmoduleLoadingMode mode{};
                          DV(mode, cuModuleGetLoadingMode(&mode));
                        }});
  }
  return run_sections(sections, argc, argv);
}
