#include "runtime/faces/library_host.h"

#include "emulator/checks/describe.h"
#include "runtime/core/backtrace.h"
#include "runtime/core/environment.h"
#include "runtime/core/process.h"
#include "runtime/cudart/copying.h"

namespace ptxemu::runtime {
namespace {

// Each of NVIDIA's libraries has a runtime of its own.
int as_library(ApiName name, const auto& body) {
  const Status before = ThreadState::get().last_error;
  const cudaError_t error = device_api(name, body);
  ThreadState::get().last_error = before;
  return error;
}

class CoreLibraryHost final : public LibraryHost {
  int start(const char* api) override {
    return as_library(api, [](ApiCall&) { return ApiResult<>{}; });
  }

  int enqueue(const char* api, cudaStream_t handle, LibraryCode code, bool waits) override {
    return as_library(moves_or_frees(api), [&](ApiCall& call) -> ApiResult<> {
      const auto stream = call.stream(handle);
      if (!stream) return stream.error();
      Device& device = call.device();
      if (auto allowed = waits ? device.captures().check_not_capturing(**stream) : ApiResult<>{}; !allowed)
        return allowed;
      const auto queued = device.enqueue(**stream, LibraryAction{std::move(code)}, call.record());
      if (!queued) return queued.error();
      return waits ? device.synchronize({*queued}) : device.block_if_asked(**stream);
    });
  }

  int copy(const char* api, const Strided& to, const Strided& from, const Extent& extent, bool to_device,
           std::optional<cudaStream_t> stream) override {
    return as_library(moves_or_frees(api), [&](ApiCall& call) {
      return submit_box_copy(call, to, from, extent,
                             to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                             stream ? async(*stream) : Ordering{});
    });
  }

  Memory memory_at(const void* pointer) override {
    if (DeviceMemory::in_device_range(raw(address_of(pointer)))) return Memory::Device;
    return Process::get().active_device().device.emulator().memory().find(address_of(pointer))
               ? Memory::Shared
               : Memory::Pageable;
  }

  void report(const char* api, FindingKind kind, bool is_error, std::string message,
              std::string hint) override {
    Finding finding = ptxemu::finding_at(kind, record_host_call(api));
    finding.severity = is_error ? Severity::Error : Severity::Warning;
    finding.message = std::move(message);
    finding.hint = std::move(hint);
    Process::get().log().record(finding);
  }

  void leave_out_of_stacks(const char* start, const char* end) override {
    runtime::leave_out_of_stacks(start, end);
  }

  const GpuModel& gpu() override { return visible_gpu(); }

  uint64_t bytes_in_use() override {
    if (!DriverContexts::get().any_is_active()) return 0;
    return visible_gpu().memory_bytes - Process::get().active_device().allocator.free_bytes();
  }
};

}  // namespace
}  // namespace ptxemu::runtime

ptxemu::LibraryHost* ptxemu_library_host() {
  static auto* const host = new ptxemu::runtime::CoreLibraryHost;
  return host;
}
