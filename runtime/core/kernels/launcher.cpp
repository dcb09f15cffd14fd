#include "runtime/core/kernels/launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtime/core/host_findings.h"
#include "runtime/core/interpreter.h"
#include "runtime/core/kernels/launch_shape.h"
#include "runtime/core/kernels/stack_limit.h"

namespace ptxemu::runtime {
namespace {

ApiResult<std::vector<std::byte>> pack_arguments(const Kernel& kernel, const LaunchRequest& request) {
  std::vector<std::byte> packed(kernel.argument_bytes);
  if (const auto& given = request.packed_arguments) {
    std::copy_n(given->begin(), std::min(given->size(), packed.size()), packed.begin());
    return packed;
  }
  void** const arguments = request.arguments;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (arguments == nullptr || arguments[i] == nullptr) {
      return invalid_value(fmt::format("argument {} is missing", i));
    }
    std::memcpy(packed.data() + kernel.parameters[i].offset, arguments[i], kernel.parameters[i].bytes);
  }
  return packed;
}

std::vector<AllocationRef> left_unwritten(Device& device, const LaunchRequest& request) {
  const DeviceMemory& memory = device.emulator().memory();
  const auto kernel = device.load(request.function, request.call, request.context);
  // Without its code, we cannot tell which of the arguments are pointers.
  if (!kernel) return memory.live_allocations();
  const auto arguments = pack_arguments(*kernel->code, request);
  return arguments ? memory.pointed_into(*arguments) : std::vector<AllocationRef>{};
}

}  // namespace

RefusedLaunch refuse_launch(Device& device, const LaunchRequest& request, const Failure& failure,
                            std::vector<AllocationRef> not_written) {
  const std::string name = request.function ? request.function->name : "the kernel";
  FindingLog& log = device.log();
  RefusedLaunch refused{{failure.status, failure.reason}};
  EntryId cause = EntryId::None;
  if (failure.is_our_gap) {
    cause = log.record(unsupported_finding(
        request.call, fmt::format("cannot run {}: {}", kernel_title(name), failure.reason)));
  } else if (request.result_is_dropped) {
    cause = refused.unseen = log.record(refused_launch_finding(request.call, name, failure));
  }
  log.remember({.call = request.call,
                .message = fmt::format("the launch of {} failed with {}: {}", kernel_title(name),
                                       name_of(failure.status), failure.reason),
                .not_written = std::move(not_written),
                .cause = cause});
  return refused;
}

ApiResult<KernelAction> describe_launch(Device& device, const LaunchRequest& request) {
  auto kernel = device.load(request.function, request.call, request.context);
  if (!kernel) return kernel.error();
  auto arguments = pack_arguments(*kernel->code, request);
  if (!arguments) return arguments.error();
  LaunchConfig config{.grid = request.grid,
                      .block = request.block,
                      .dynamic_shared_bytes = static_cast<uint32_t>(request.dynamic_shared_bytes),
                      .arguments = std::move(*arguments),
                      .call = request.call,
                      .cluster = request.cluster,
                      .cooperative = request.cooperative,
                      .stack_limit_bytes = Device::stack_limit_bytes()};
  if (Interpreter* script = interpreter) script->describe_launch(config);
  if (auto fits = settle_launch(*kernel, config); !fits) {
    Failure failure = fits.error();
    if (!is_within_limits(request.grid, request.block)) failure.status = request.bad_size;
    return failure;
  }
  if (auto fits = request.is_for_graph ? ApiResult<>{} : check_registers(*kernel, config.block); !fits)
    return fits.error();
  if (auto fits = settle_stack(*kernel, config); !fits) return fits.error();
  if (config.stack_limit_bytes > Device::stack_limit_bytes())
    Device::set_stack_limit_bytes(config.stack_limit_bytes);
  return KernelAction{std::move(*kernel), std::move(config), request.handle, request.hints,
                      request.may_start_early};
}

Result<void, RefusedLaunch> launch(Device& device, Stream& stream, const LaunchRequest& request) {
  if (device.sticky_error() != Status::Success) {
    device.note_skipped(request.function->name, request.call);
    return RefusedLaunch{{device.sticky_error()}};
  }
  auto action = describe_launch(device, request);
  if (!action) {
    static_cast<void>(device.captures().check_not_capturing(stream));  // its graph would lack the kernel
    return refuse_launch(device, request, action.error(), left_unwritten(device, request));
  }
  const EdgeKind edge = request.may_start_early ? EdgeKind{.from_port = 1, .type = 1} : EdgeKind{};
  if (const auto queued = device.enqueue(stream, *std::move(action), request.call, edge); !queued)
    return refuse_launch(device, request, queued.error());
  return {};
}

}  // namespace ptxemu::runtime
