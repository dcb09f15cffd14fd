// Kernel launches. For <<<>>>, nvcc pushes a configuration and calls a stub, which pops it and launches:
// through __cudaLaunchKernel since CUDA 13, and through cudaLaunchKernel before.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are NVIDIA's
#include <fmt/core.h>

#include <span>

#include "runtime/core/host_call.h"
#include "runtime/core/launcher.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

Dim3 to_dim3(const dim3& size) { return {size.x, size.y, size.z}; }

// Kernels run one at a time and in order, which honours every attribute that only permits or hints.
Outcome<> check_attribute(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredSharedMemoryCarveout: return {};
    case cudaLaunchAttributeCooperative:
      if (attribute.val.cooperative == 0) return {};
      return unsupported("cooperative launches are not supported");
    case cudaLaunchAttributeClusterDimension: {
      const auto& size = attribute.val.clusterDim;
      if (Dim3{size.x, size.y, size.z}.count() <= 1) return {};
      return unsupported("clusters of blocks are not supported");
    }
    default:
      return unsupported(fmt::format("launch attribute {} is not supported", static_cast<int>(attribute.id)));
  }
}

Result<void, RefusedLaunch> try_launch(ApiCall& call, const cudaLaunchConfig_t& config, const void* function,
                                       LaunchRequest request) {
  const auto found = call.function(function);
  if (!found) return refuse_launch(call.device(), request, found.error());
  request.function = *found;
  const auto stream = call.stream(config.stream);
  if (!stream) return refuse_launch(call.device(), request, stream.error());
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (const auto known = check_attribute(attribute); !known)
      return refuse_launch(call.device(), request, known.error());
  }
  return launch(call.device(), **stream, request);
}

cudaError_t launch_kernel(const char* name, const cudaLaunchConfig_t& config, const void* function,
                          void** arguments) {
  ThreadState& thread = ThreadState::get();
  const HostCallRef site = std::exchange(thread.launch_site, nullptr);
  return run_api(name, ApiCall::Needs::Device, [&](ApiCall& call) -> Outcome<> {
    const auto launched = try_launch(call, config, function,
                                     {.grid = to_dim3(config.gridDim),
                                      .block = to_dim3(config.blockDim),
                                      .dynamic_shared_bytes = config.dynamicSmemBytes,
                                      .arguments = arguments,
                                      .call = site ? renumber(*site) : call.record(),
                                      .result_is_dropped = site != nullptr});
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
  ThreadState::get().configurations.push_back(
      {grid, block, shared_bytes, stream, record_host_call("cudaLaunchKernel")});
  return 0;
}

PTXEMU_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                     void* stream) {
  return api(__func__, [&](ApiCall&) -> Outcome<> {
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

PTXEMU_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_stub) {
  return cudaGetKernel(kernel, host_stub);
}

PTXEMU_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                             size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch_kernel(__func__, {grid, block, shared_bytes, stream}, function, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  if (config == nullptr || (config->attrs == nullptr && config->numAttrs != 0)) {
    return api(__func__, [](ApiCall&) { return invalid_value(); });
  }
  return launch_kernel(__func__, *config, function, arguments);
}
// NOLINTEND(bugprone-reserved-identifier)
