#include "runtime/core/host_findings.h"

#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "runtime/core/driver_errors.h"
#include "runtime/core/host_call.h"
#include "support/text.h"

namespace ptxemu::runtime {
namespace {

Finding finding_at(const HostCallRef& call, FindingKind kind, std::string message, std::string hint) {
  Finding finding = ptxemu::finding_at(kind, call);
  finding.message = std::move(message);
  finding.hint = std::move(hint);
  return finding;
}

void add_history(Finding& finding, const Allocation& allocation) {
  if (allocation.released && allocation.released_by) {
    finding.related.push_back({"free", "it was freed here", {.call = allocation.released_by}});
  }
  if (allocation.call && allocation.name.empty()) {
    finding.related.push_back({"allocation", "it was allocated here", {.call = allocation.call}});
  }
}

int64_t offset_in(const Allocation& allocation, uint64_t address) {
  return static_cast<int64_t>(address - raw(allocation.start));
}

std::string describe(const Strided& side, const Extent& extent) {
  if (extent.rows == 1 && extent.slices == 1) return count_of(extent.row_bytes, "byte");
  return fmt::format("{} of {}, {} apart,", count_of(extent.rows * extent.slices, "row"),
                     count_of(extent.row_bytes, "byte"), side.row_pitch);
}

}  // namespace

std::string kernel_title(const std::string& mangled) { return bare_name(demangle(mangled)); }

std::string describe_failure(const HostCall& call, const Failure& failure) {
  const char* drivers =
      call.api.starts_with("cuda") ? nullptr : driver_name_of(as_driver_tells(failure.status));
  return fmt::format("{} failed with {}{}{}", call.api,
                     drivers != nullptr ? drivers : name_of(failure.status),
                     failure.reason.empty() ? "" : ": ", failure.reason);
}

std::string why_not_freed(DeviceAddress address, const Allocation* allocation) {
  if (allocation == nullptr) {
    return DeviceMemory::in_device_range(raw(address)) ? "the pointer lies in no allocation"
                                                       : "the pointer is to ordinary host memory";
  }
  if (allocation->start != address) {
    return fmt::format("the pointer is at offset {} of {}, not at its start",
                       offset_in(*allocation, raw(address)), allocation_text(*allocation));
  }
  return fmt::format("the pointer is to {}, which this call cannot free", allocation_text(*allocation));
}

Finding refused_call_finding(const HostCallRef& call, const Failure& failure) {
  Finding finding = finding_at(call, FindingKind::ApiError, describe_failure(*call, failure),
                               "the call does nothing: check its arguments, and what it returns");
  finding.severity = Severity::Warning;
  return finding;
}

Finding closed_word_finding(const HostCallRef& call, const Allocation& allocation) {
  Finding finding =
      finding_at(call, FindingKind::OutOfBounds,
                 fmt::format("{} writes to {}, which is read-only", call->api, allocation_text(allocation)),
                 "map or register it for writing too");
  add_history(finding, allocation);
  return finding;
}

Finding unsupported_finding(const HostCallRef& call, const std::string& message) {
  return finding_at(call, FindingKind::Unsupported, message, "");
}

Finding refused_launch_finding(const HostCallRef& call, const std::string& kernel, const Failure& failure) {
  return finding_at(
      call, FindingKind::ApiError,
      fmt::format("{} never ran, and no call returned its {}: {}", kernel_title(kernel),
                  name_of(failure.status), failure.reason),
      "<<<>>> returns nothing, and synchronising does not tell: call cudaGetLastError() after it");
}

Finding unseen_fault_finding(const HostCallRef& call, const std::string& kernel, Status status) {
  return finding_at(call, FindingKind::ApiError,
                    fmt::format("{} stopped with {}, and no call returned that error", kernel_title(kernel),
                                name_of(status)),
                    "check what cudaDeviceSynchronize() returns before the program ends");
}

Finding double_free_finding(const HostCallRef& call, const Allocation& allocation) {
  Finding finding =
      finding_at(call, FindingKind::UseAfterFree,
                 fmt::format("{} frees {} a second time", call->api, allocation_text(allocation)),
                 "look for two owners of one pointer, such as a copied object with a destructor");
  add_history(finding, allocation);
  return finding;
}

Finding freed_array_finding(const HostCallRef& call, const Allocation& array) {
  Finding finding =
      finding_at(call, FindingKind::UseAfterFree,
                 fmt::format("{} is given {} that was freed", call->api, allocation_text(array)),
                 "free it once, after its last use");
  add_history(finding, array);
  return finding;
}

Finding array_overrun_finding(const HostCallRef& call, const std::string& problem, const Allocation& array) {
  Finding finding = finding_at(
      call, FindingKind::OutOfBounds, call->api + " " + problem,
      "the call fails and moves nothing; a width counts bytes in a 2D copy, and texels in a 3D one");
  add_history(finding, array);
  return finding;
}

std::optional<Finding> bad_transfer_finding(const DeviceMemory& memory, const HostCallRef& call,
                                            const Strided& side, const Extent& extent, bool is_write) {
  const DeviceAddress address{side.address};
  AllocationRef allocation = memory.find_piece(address);
  if (!allocation) allocation = memory.find_nearest(address);
  // Registered memory may be a part of something larger, and other host addresses may be anyone's.
  if (!allocation || allocation->kind == MemoryKind::Registered) return std::nullopt;
  if (!DeviceMemory::in_device_range(side.address) && !allocation->contains(address)) return std::nullopt;

  const std::string access =
      fmt::format("{} {} {} at offset {} of {}", call->api, is_write ? "writes" : "reads",
                  describe(side, extent), offset_in(*allocation, side.address), allocation_text(*allocation));
  Finding finding =
      allocation->released
          ? finding_at(call, FindingKind::UseAfterFree, access + " that was freed",
                       "free it after its last use")
          : finding_at(
                call, FindingKind::OutOfBounds, access,
                "the call fails and moves nothing; sizes count bytes, and pointer offsets count elements");
  add_history(finding, *allocation);
  return finding;
}

std::optional<Finding> host_access_finding(const DeviceMemory& memory, uint64_t address,
                                           uintptr_t instruction) {
  const AllocationRef allocation = memory.find_nearest(DeviceAddress{address});
  const bool was_freed = allocation && allocation->released && allocation->host_can_touch() &&
                         allocation->contains(DeviceAddress{address});
  if (!was_freed && !DeviceMemory::in_device_range(address)) return std::nullopt;

  const HostCallRef call = record_host_fault(instruction);
  const std::string target = allocation ? fmt::format("offset {} of {}", offset_in(*allocation, address),
                                                      allocation_text(*allocation))
                                        : fmt::format("the device address {:#x}", address);
  Finding finding = was_freed ? finding_at(call, FindingKind::UseAfterFree,
                                           fmt::format("host code touches {} that was freed", target),
                                           "free it after its last use")
                              : finding_at(call, FindingKind::HostPointer, "host code touches " + target,
                                           "copy it with cudaMemcpy, or allocate it with cudaMallocManaged");
  if (allocation) add_history(finding, *allocation);
  return finding;
}

}  // namespace ptxemu::runtime
