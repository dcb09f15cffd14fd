// The library that the driver loads into a program through CUDA_INJECTION64_PATH. CUPTI then tells it of the
// driver's calls, those that the runtime and other libraries make too.
#include <cupti.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <cstdlib>
#include <mutex>

#include "runtime/core/host_call.h"
#include "tools/gpu/inject/device_capturer.h"

namespace ptxemu::gpu {
namespace {

using Call = CUpti_CallbackData;
using Handler = void (*)(const Call&);

// None of it is ever destroyed, since calls may come while the process exits.
struct State {
  RunOptions options;
  std::optional<DeviceCapturer> capturer;
  std::mutex mutex;  // held from a captured launch's start to its end, so that it runs alone
  std::array<Handler, CUPTI_DRIVER_TRACE_CBID_SIZE> before{}, after{};
};
State* state = nullptr;
thread_local bool is_inside = false;  // our own calls are reported too
thread_local bool is_capturing = false;

DeviceCapturer& capturer() { return *state->capturer; }
HostCallRef host_call(const Call& call) { return runtime::record_host_call(call.functionName); }
uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

void allocated(const Call& call, MemoryKind kind, uint64_t address, uint64_t bytes) {
  capturer().memory().allocate(address, {kind, bytes, host_call(call)});
}

void released(const Call& call, uint64_t address) { capturer().memory().release(address, host_call(call)); }

// Another module's kernel may be given this address.
void found_variable(const auto& it) {
  if (it.dptr != nullptr && it.bytes != nullptr && capturer().memory().at(*it.dptr) == nullptr)
    capturer().memory().allocate(*it.dptr, {MemoryKind::Variable, *it.bytes, nullptr, it.name});
}

LaunchConfig shape_of(const auto& it) {
  return {.grid = {it.gridDimX, it.gridDimY, it.gridDimZ},
          .block = {it.blockDimX, it.blockDimY, it.blockDimZ},
          .dynamic_shared_bytes = it.sharedMemBytes};
}

void launching(const Call& call, LaunchCall launch) {
  launch.api = call.functionName;
  launch.kernel = call.symbolName != nullptr ? call.symbolName : "";
  if (launch.stream == nullptr && std::string_view(launch.api).ends_with("_ptsz"))
    launch.stream = CU_STREAM_PER_THREAD;
  is_capturing = capturer().before_launch(launch);
}

void launching_plainly(const Call& call, const auto& it) {
  launching(call, {.function = it.f,
                   .config = shape_of(it),
                   .stream = it.hStream,
                   .parameters = it.kernelParams,
                   .extra = it.extra});
}

void launching_together(const Call& call, const auto& it) {
  LaunchCall launch{
      .function = it.f, .config = shape_of(it), .stream = it.hStream, .parameters = it.kernelParams};
  launch.config.cooperative = true;
  launching(call, std::move(launch));
}

void launching_with_attributes(const Call& call, const auto& it) {
  if (it.config == nullptr) return;
  LaunchCall launch{.function = it.f,
                    .config = shape_of(*it.config),
                    .stream = it.config->hStream,
                    .parameters = it.kernelParams,
                    .extra = it.extra};
  for (const CUlaunchAttribute& attribute : std::span(it.config->attrs, it.config->numAttrs)) {
    const auto [x, y, z] = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && x != 0) launch.config.cluster = {x, y, z};
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.config.cooperative = attribute.value.cooperative != 0;
  }
  launching(call, std::move(launch));
}

// Runs a statement before a call, or after it has succeeded. `it` holds the call's parameters.
#define ON(when, name, ...)                                                                    \
  state->when[CUPTI_DRIVER_TRACE_CBID_##name] = [](const Call& call) {                         \
    [[maybe_unused]] const auto& it = *static_cast<const name##_params*>(call.functionParams); \
    __VA_ARGS__;                                                                               \
  }
#define ON_EITHER_STREAM(when, name, ...) \
  ON(when, name##_ptsz, __VA_ARGS__);     \
  state->when[CUPTI_DRIVER_TRACE_CBID_##name] = state->when[CUPTI_DRIVER_TRACE_CBID_##name##_ptsz]

void choose_handlers() {
  using enum MemoryKind;
  ON(after, cuMemAlloc_v2, allocated(call, Device, *it.dptr, it.bytesize));
  ON(after, cuMemAllocPitch_v2, allocated(call, Device, *it.dptr, *it.pPitch * it.Height));
  ON_EITHER_STREAM(after, cuMemAllocAsync, allocated(call, Device, *it.dptr, it.bytesize));
  ON_EITHER_STREAM(after, cuMemAllocFromPoolAsync, allocated(call, Device, *it.dptr, it.bytesize));
  ON(after, cuMemAllocManaged, allocated(call, Managed, *it.dptr, it.bytesize));
  ON(after, cuMemAllocHost_v2, allocated(call, Pinned, address_of(*it.pp), it.bytesize));
  ON(after, cuMemHostAlloc, allocated(call, Pinned, address_of(*it.pp), it.bytesize));
  ON(after, cuMemHostRegister_v2, allocated(call, Registered, address_of(it.p), it.bytesize));
  ON(after, cuMemMap, capturer().memory().map(it.ptr, it.size, host_call(call)));
  // Before, since another thread may be given the address at once.
  ON(before, cuMemFree_v2, released(call, it.dptr));
  ON_EITHER_STREAM(before, cuMemFreeAsync, released(call, it.dptr));
  ON(before, cuMemFreeHost, released(call, address_of(it.p)));
  ON(before, cuMemHostUnregister, released(call, address_of(it.p)));
  ON(before, cuMemUnmap, capturer().memory().unmap(it.ptr, it.size, host_call(call)));

  ON(after, cuLibraryLoadData,
     capturer().code().load(*it.library, true).set_memory(it.code, capturer().device()));
  ON(after, cuLibraryLoadFromFile,
     capturer().code().load(*it.library, true).set_file(it.fileName, capturer().device()));
  ON(after, cuModuleLoadData,
     capturer().code().load(*it.module, false).set_memory(it.image, capturer().device()));
  ON(after, cuModuleLoadDataEx,
     capturer().code().load(*it.module, false).set_memory(it.image, capturer().device()));
  ON(after, cuModuleLoadFatBinary,
     capturer().code().load(*it.module, false).set_memory(it.fatCubin, capturer().device()));
  ON(after, cuModuleLoad, capturer().code().load(*it.module, false).set_file(it.fname, capturer().device()));
  ON(after, cuLibraryGetKernel, capturer().code().derive(*it.pKernel, it.library));
  ON(after, cuLibraryGetModule, capturer().code().derive(*it.pMod, it.library));
  ON(after, cuKernelGetFunction, capturer().code().derive(*it.pFunc, it.kernel));
  ON(after, cuModuleGetFunction, capturer().code().derive(*it.hfunc, it.hmod));
  ON(after, cuLibraryGetGlobal, found_variable(it));
  ON(after, cuModuleGetGlobal_v2, found_variable(it));
  ON(before, cuLibraryUnload, capturer().code().unload(it.library));
  ON(before, cuModuleUnload, capturer().code().unload(it.hmod));

  ON_EITHER_STREAM(before, cuLaunchKernel, launching_plainly(call, it));
  ON_EITHER_STREAM(before, cuLaunchCooperativeKernel, launching_together(call, it));
  ON_EITHER_STREAM(before, cuLaunchKernelEx, launching_with_attributes(call, it));
  ON_EITHER_STREAM(after, cuGraphLaunch,
                   capturer().note_once("the kernels of a graph are neither counted nor captured"));
}

void CUPTIAPI on_call(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id,
                      const void* data) {
  if (is_inside) return;
  const Call& call = *static_cast<const Call*>(data);
  const bool enters = call.callbackSite == CUPTI_API_ENTER;
  const CUresult status = enters ? CUDA_SUCCESS : *static_cast<const CUresult*>(call.functionReturnValue);
  const Handler handler = (enters ? state->before : state->after)[id];
  if (!is_capturing && (handler == nullptr || status != CUDA_SUCCESS)) return;
  if (is_capturing && state->before[id] == nullptr) return;  // a call that the launch itself makes

  is_inside = true;
  const bool ends_launch = std::exchange(is_capturing, false);
  if (!ends_launch) state->mutex.lock();
  try {
    if (ends_launch) {
      capturer().after_launch(status);
    } else if (capturer().start()) {
      handler(call);
    }
  } catch (const std::exception& error) {
    print_note(fmt::format("the capture is cut short: {}", error.what()));
    capturer().abandon();
  }
  if (!is_capturing) state->mutex.unlock();
  is_inside = false;
}

// A program that has CUPTI already, as PyTorch does, must go on using its own copy.
void* open_cupti() {
  const std::string name = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
  const char* home = std::getenv("CUDA_HOME");
  std::vector<std::string> paths{name, PTXEMU_CUPTI_FOLDER "/" + name};
  for (const std::string toolkit : {home != nullptr ? home : "/usr/local/cuda", "/usr/local/cuda"}) {
    for (const char* folder : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"})
      paths.push_back(fmt::format("{}{}{}", toolkit, folder, name));
  }
  for (const std::string& path : paths) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW)) return library;
  }
  return nullptr;
}

Result<void> subscribe() {
  void* cupti = open_cupti();
  if (cupti == nullptr)
    return bad_usage("cannot find NVIDIA's libcupti.so.13; add its folder to LD_LIBRARY_PATH");
  const auto join = reinterpret_cast<decltype(&cuptiSubscribe)>(dlsym(cupti, "cuptiSubscribe"));
  const auto enable = reinterpret_cast<decltype(&cuptiEnableCallback)>(dlsym(cupti, "cuptiEnableCallback"));
  CUpti_SubscriberHandle subscriber = nullptr;
  if (join == nullptr || enable == nullptr || join(&subscriber, on_call, nullptr) != CUPTI_SUCCESS)
    return bad_usage("CUPTI has refused us; is a profiler or a debugger attached?");
  for (uint32_t id = 0; id < state->before.size(); ++id) {
    if (state->before[id] != nullptr || state->after[id] != nullptr)
      enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  return {};
}

Result<void> start() {
  const char* text = std::getenv(kOptionsVariable);
  Result<RunOptions> options = parse_run_options_text(text != nullptr ? text : "");
  if (!options) return options.error();
  if (options->capture.empty()) return bad_usage(fmt::format("{} has no --capture", kOptionsVariable));
  const Result<Driver> cuda = Driver::load();
  if (!cuda) return cuda.error();
  state = new State{*std::move(options)};
  state->capturer.emplace(*cuda, state->options);
  choose_handlers();
  pthread_atfork(nullptr, nullptr, [] { capturer().abandon(); });
  std::atexit([] {
    // A launch that is still running leaves the capture cut short.
    if (const std::unique_lock lock(state->mutex, std::try_to_lock); lock) capturer().finish();
  });
  return subscribe();
}

}  // namespace
}  // namespace ptxemu::gpu

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  if (ptxemu::gpu::state != nullptr) return 1;
  if (const auto started = ptxemu::gpu::start(); !started) ptxemu::complain(started.error());
  return 1;
}
