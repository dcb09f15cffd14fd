// Kernel launches. For <<<>>>, nvcc pushes a configuration and calls a stub, which pops it and launches:
// through __cudaLaunchKernel since CUDA 13, and through cudaLaunchKernel before.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's
#include <span>

#include "runtime/core/host_call.h"
#include "runtime/core/host_findings.h"
#include "runtime/core/process.h"
#include "runtime/cudart/attributes.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// A launch may name events: one that others may start after, and one that it triggers while it runs.
ApiResult<> record_events(ApiCall& call, Stream& stream, const cudaLaunchConfig_t& config,
                          cudaLaunchAttributeID id) {
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const bool is_start = attribute.id == cudaLaunchAttributeLaunchCompletionEvent;
    if (!is_start && attribute.id != cudaLaunchAttributeProgrammaticEvent) continue;
    const auto event = call.device().events().find(is_start ? attribute.val.launchCompletionEvent.event
                                                            : attribute.val.programmaticEvent.event);
    if (!event) return Failure{Status::InvalidHandle, "its event has been destroyed, or was never created"};
    if (event->is_timed()) return Failure{Status::NotSupported, "its event lacks cudaEventDisableTiming"};
    if (attribute.id != id) continue;
    if (auto recorded = call.device().record(stream, event); !recorded) return recorded;
  }
  return {};
}

// A function belongs to the context that loaded its module, or that asked for it. A library's kernel belongs
// to none.
ApiResult<> check_context(const LaunchRequest& request, const Stream& stream) {
  DriverContexts& contexts = DriverContexts::get();
  if (!contexts.has_several()) return {};
  const DriverContext* owner = contexts.owner(request.function->module.get());
  if (owner == nullptr) owner = Process::get().modules().context_of(request.handle);
  if (owner == nullptr || owner == stream.context) return {};
  return Failure{Status::InvalidHandle, "its function and its stream are of different contexts"};
}

Result<void, RefusedLaunch> try_launch(ApiCall& call, const cudaLaunchConfig_t& config,
                                       LaunchRequest request) {
  const auto refuse = [&](const Failure& failure) {
    if (failure.is_our_gap) call.device().fail_later_waits(failure.status);
    return refuse_launch(call.device(), request, failure);
  };
  const auto found = call.function(request.handle);
  if (!found) return refuse(found.error());
  request.function = *found;
  const auto stream = call.stream(config.stream);
  if (!stream) return refuse(stream.error());
  request.context = (*stream)->context;
  request.is_for_graph = call.device().captures().is_capturing(**stream);
  ApiResult<> outcome = check_context(request, **stream);
  if (outcome) outcome = apply_config(request, config);
  if (outcome) outcome = record_events(call, **stream, config, cudaLaunchAttributeLaunchCompletionEvent);
  if (!outcome) return refuse(outcome.error());
  if (auto launched = launch(call.device(), **stream, request); !launched) return launched;
  outcome = record_events(call, **stream, config, cudaLaunchAttributeProgrammaticEvent);
  if (outcome) outcome = call.device().block_if_asked(**stream);
  return outcome ? Result<void, RefusedLaunch>{} : RefusedLaunch{outcome.error()};
}

// For a <<<>>> in a process or a thread that cannot use the device at all.
void note_unstarted(ApiCall& call, const HostCallRef& site, const void* stub, const Failure& failure) {
  const auto function = call.function(stub);
  const std::string name = function ? (*function)->name : "the kernel";
  if (failure.status == Status::DevicesUnavailable) return call.device().note_skipped(name, site);
  const EntryId unseen = Process::get().log().record(refused_launch_finding(site, name, failure));
  if (unseen != EntryId::None) ++ThreadState::get().unseen_launch_errors[{failure.status, unseen}];
}

cudaError_t launch_kernel(ApiName name, const cudaLaunchConfig_t& config, const void* function,
                          void** arguments) {
  ThreadState& thread = ThreadState::get();
  const HostCallRef site = std::exchange(thread.launch_site, nullptr);
  return run_api(name, ApiCall::Needs::Nothing, [&](ApiCall& call) -> ApiResult<> {
    if (auto entered = call.enter(ApiCall::Needs::Device); !entered) {
      if (site) note_unstarted(call, site, function, entered.error());
      return entered;
    }
    const auto launched = try_launch(
        call, config,
        {.arguments = arguments,
         .call = site ? renumber(*site) : call.record(),
         .result_is_dropped = site != nullptr,
         .handle = function,
         .bad_size = thread.launches_as_cuda_12 ? Status::InvalidConfiguration : Status::InvalidValue});
    if (launched) return {};
    const RefusedLaunch& refused = launched.error();
    if (refused.unseen != EntryId::None)
      ++thread.unseen_launch_errors[{refused.failure.status, refused.unseen}];
    return refused.failure;
  });
}

}  // namespace

// This call, unlike the launch itself, is made on the <<<>>> line and not inside nvcc's stubs.
PTXEMU_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                   cudaStream_t stream) {
  const InsideRuntime inside;
  ThreadState::get().configurations.push_back(
      {grid, block, shared_bytes, stream, record_host_call("cudaLaunchKernel")});
  return 0;
}

PTXEMU_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                     void* stream) {
  return run_api(__func__, ApiCall::Needs::Nothing, [&](ApiCall&) -> ApiResult<> {
    ThreadState& thread = ThreadState::get();
    if (thread.configurations.empty()) return Failure{Status::MissingConfiguration};
    LaunchConfiguration& top = thread.configurations.back();
    *grid = top.grid;
    *block = top.block;
    *shared_bytes = top.shared_bytes;
    *static_cast<cudaStream_t*>(stream) = top.stream;
    thread.launch_site = std::move(top.call);
    thread.configurations.pop_back();
    return {};
  });
}

// The stub serves as the handle, so that a captured node names the kernel as the program does.
PTXEMU_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_stub) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(host_stub));
  return cudaSuccess;
}

PTXEMU_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                             size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch_kernel(__func__, {grid, block, shared_bytes, stream}, function, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  return launch_kernel(__func__, {grid, block, shared_bytes, stream, &cooperative, 1}, function, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  if (config == nullptr || (config->attrs == nullptr && config->numAttrs != 0)) {
    return api(__func__, [](ApiCall&) { return invalid_value(); });
  }
  return launch_kernel(__func__, *config, function, arguments);
}
// NOLINTEND(bugprone-reserved-identifier)
