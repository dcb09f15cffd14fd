#pragma once

#include "runtime/run_options.h"
#include "tools/gpu/device/driver.h"
#include "tools/gpu/inject/live_memory.h"
#include "tools/gpu/inject/loaded_code.h"

namespace ptxemu::gpu {

// A launch as the driver's calls describe it.
struct LaunchCall {
  const char* api = nullptr;
  const char* kernel = nullptr;
  CUfunction function = nullptr;
  LaunchConfig config;  // without its number, arguments and call
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
};

// Writes a capture from inside a program that runs on a real GPU. A chosen launch runs alone, between two
// copies of all the memory that its arguments and its module's variables lead to. For one thread at a time.
class DeviceCapturer {
 public:
  DeviceCapturer(const Driver& cuda, const RunOptions& options);

  bool start();  // once the driver is up. False if there can be no capture.
  void finish();
  void abandon();

  ptx::Device device() const { return {architecture_in(cuda_.device_name())}; }
  LoadedCode& code() { return code_; }
  LiveMemory& memory() { return *memory_; }

  bool before_launch(const LaunchCall& call);  // whether it is being captured
  void after_launch(CUresult status);
  void note_once(const std::string& text);

 private:
  bool is_chosen(uint64_t number, const LaunchCall& call);
  Image* image_of(CUfunction function) const;
  std::vector<const Allocation*> find_variables(Image& image);
  Result<std::vector<std::byte>> read(const Allocation& allocation) const;
  Result<void> begin(const LaunchCall& call, LaunchConfig& config);

  const Driver cuda_;
  const RunOptions& options_;
  bool started_ = false;
  std::unique_ptr<capture::Writer> writer_;
  std::optional<LiveMemory> memory_;
  LoadedCode code_;
  std::map<std::string, bool, std::less<>> chosen_kernels_;
  std::set<std::string> notes_;
  uint64_t launches_ = 0;

  // Of the launch that is being captured.
  uint64_t number_ = 0;
  const ptx::Module* module_ = nullptr;
  std::vector<const Allocation*> reached_;
};

}  // namespace ptxemu::gpu
