#include "runtime/core/launcher.h"

#include <fmt/core.h>

#include <cstring>

#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

Outcome<std::vector<std::byte>> pack_arguments(const Kernel& kernel, void** arguments) {
  std::vector<std::byte> packed(kernel.argument_bytes);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (arguments == nullptr || arguments[i] == nullptr) {
      return invalid_value(fmt::format("argument {} is missing", i));
    }
    std::memcpy(packed.data() + kernel.parameters[i].offset, arguments[i], kernel.parameters[i].bytes);
  }
  return packed;
}

// Pointers may lie inside structs, so any aligned word counts.
std::vector<AllocationRef> allocations_in(const DeviceMemory& memory,
                                          const std::vector<std::byte>& arguments) {
  std::vector<AllocationRef> allocations;
  DeviceAddress word{};
  for (size_t offset = 0; offset + sizeof word <= arguments.size(); offset += sizeof word) {
    std::memcpy(&word, &arguments[offset], sizeof word);
    if (AllocationRef allocation = memory.find(word)) allocations.push_back(std::move(allocation));
  }
  return allocations;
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

Result<void, RefusedLaunch> launch(Device& device, Stream& stream, const LaunchRequest& request) {
  if (device.sticky_error() != Status::Success) {
    device.note_skipped(request.function->name, request.call);
    return RefusedLaunch{{device.sticky_error()}};
  }
  const DeviceMemory& memory = device.emulator().memory();
  auto kernel = device.load(request.function, request.call);
  // Without its code, we cannot tell which of the arguments are pointers.
  if (!kernel) return refuse_launch(device, request, kernel.error(), memory.live_allocations());
  auto arguments = pack_arguments(*kernel->code, request.arguments);
  if (!arguments) return refuse_launch(device, request, arguments.error());
  if (const auto fits = check_launch(*kernel, request.grid, request.block, request.dynamic_shared_bytes);
      !fits) {
    return refuse_launch(device, request, fits.error(), allocations_in(memory, *arguments));
  }
  device.launch(stream, std::move(*kernel),
                {.grid = request.grid,
                 .block = request.block,
                 .dynamic_shared_bytes = static_cast<uint32_t>(request.dynamic_shared_bytes),
                 .arguments = std::move(*arguments),
                 .call = request.call});
  return {};
}

}  // namespace ptxemu::runtime
