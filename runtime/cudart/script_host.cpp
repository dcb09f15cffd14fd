#include "runtime/faces/script_host.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "runtime/core/process.h"
#include "runtime/cudart/api.h"
#include "support/files.h"

namespace ptxemu::runtime {
namespace {

// The extension attaches itself. So findings have Python's lines however the script came by CUDA.
[[gnu::constructor]] void load_python_extension() {
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr)
    dlopen(installed_path("lib/python/ptxemu_glue/_native.abi3.so").c_str(), RTLD_NOW | RTLD_LOCAL);
}

void on_stream(cudaStream_t handle, const auto& body) {
  const Status before = ThreadState::get().last_error;
  const cudaError_t error = device_api("an operator", [&](ApiCall& call) -> ApiResult<> {
    const auto stream = call.stream(handle);
    return stream ? body(call.device(), *stream) : stream.error();
  });
  ThreadState::get().last_error = before;
  if (error == cudaErrorMemoryAllocation) throw std::runtime_error("CUDA out of memory.");
  if (error != cudaSuccess)
    throw std::runtime_error(fmt::format("CUDA error: {}", cudaGetErrorString(error)));
}

ArrayCache& array_cache() { return Process::get().active_device().arrays; }

ApiResult<> finish(Device& device, const OperationRef& operation, bool synchronizes) {
  device.scheduler().wait_unseen({operation});
  return synchronizes || device.fails_waits() ? device.synchronize({operation}) : ApiResult<>{};
}

class CoreScriptHost final : public ScriptHost {
  void attach(Interpreter& script) override { interpreter = &script; }
  HostCallRef record(std::string api) override { return record_script_call(std::move(api)); }

  void report_unsupported(std::string message, std::string hint) override {
    Finding finding = ptxemu::finding_at(FindingKind::Unsupported, record(""));
    finding.message = std::move(message);
    finding.hint = std::move(hint);
    Process::get().log().record(finding);
  }

  void settle() override {
    if (DriverContexts::get().check_initialized() && DriverContexts::get().any_is_active())
      Process::get().active_device().device.scheduler().settle();
  }

  bool await_turn(cudaStream_t handle) override {
    bool is_captured = false;
    on_stream(handle, [&](Device& device, const auto& stream) -> ApiResult<> {
      is_captured = device.captures().is_capturing(*stream);
      if (is_captured || (device.scheduler().is_idle() && !device.fails_waits())) return {};
      return finish(device, device.scheduler().submit(*stream, make_operation(Work::Brief, nullptr)), false);
    });
    return !is_captured;
  }

  Loan lend(const Tensor& tensor) override {
    return Process::get().active_device().device.emulator().lend(tensor);
  }

  void run(const HostCallRef& call, cudaStream_t handle, const LibraryCode& code,
           bool synchronizes) override {
    on_stream(handle, [&](Device& device, const auto& stream) {
      return finish(device, device.submit(*stream, call, [&] { device.run(code, call); }), synchronizes);
    });
  }

  void capture(const HostCallRef& call, cudaStream_t handle, LibraryCode code) override {
    on_stream(handle, [&](Device& device, const auto& stream) {
      return discard(device.enqueue(*stream, LibraryAction{std::move(code)}, call));
    });
  }

  void* allocate(const char* framework, uint64_t bytes, cudaStream_t handle,
                 const std::shared_ptr<std::byte>& filled) override {
    uint64_t address = 0;
    if (bytes == 0) return nullptr;
    on_stream(handle, [&](Device&, const auto& stream) {
      return give_result(&address, array_cache().allocate(bytes, stream, record(framework), filled));
    });
    return reinterpret_cast<void*>(address);
  }

  // A child of fork has the script's arrays, and no device.
  void free(const char* framework, void* array) override {
    if (DriverContexts::get().check_initialized())
      array_cache().free(raw(address_of(array)), record(framework));
  }
  void share(void* array) override { array_cache().share(raw(address_of(array))); }
  void empty_cache() override { array_cache().empty(); }
  void count_graphs(int change) override { array_cache().count_graphs(change); }

  std::array<uint64_t, 3> figures(bool resets_peak) override {
    const auto [bytes, most_bytes, arrays] = array_cache().figures(resets_peak);
    return {bytes, most_bytes, arrays};
  }
};

}  // namespace
}  // namespace ptxemu::runtime

ptxemu::ScriptHost* ptxemu_script_host() {
  static auto* const host = new ptxemu::runtime::CoreScriptHost;
  return host;
}
