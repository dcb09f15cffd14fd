// The emulator's front door: load a module, launch its kernels, listen.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/machine/launch.h"
#include "emulator/machine/memory.h"
#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu {

class Observer;

enum class Fusion : uint8_t { Auto, On, Off };  // Auto does as ptxas would for this module

struct EmulatorOptions {
  unsigned threads = 0;  // 0: one for each core
  Fill fill = Fill::Zero;
  Fusion fusion = Fusion::Auto;
  bool track_non_finite = false;  // follow NaN and infinity from where they are born
  bool track_unwritten = false;   // follow bytes that nothing has written
  uint64_t capacity_bytes = UINT64_MAX;
};

struct KernelParameter {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct Kernel {
  const ptx::Function* function = nullptr;  // its name, and directives such as maxntid
  std::vector<KernelParameter> parameters;
  uint32_t argument_bytes = 0;
  uint32_t static_shared_bytes = 0;  // as a device would count them
  uint32_t local_bytes = 0;
};

class LoadedModule {
 public:
  const ptx::Module& source() const;
  AllocationRef variable(std::string_view name) const;  // null if there is none
  // Lowers the kernel on first use. The result lives as long as the module. Safe from any thread.
  Result<const Kernel*> kernel(std::string_view name);
};

class Emulator {
 public:
  explicit Emulator(const EmulatorOptions& options);

  void add_observer(Observer& observer);
  DeviceMemory& memory();

  // Allocates the module's variables, which are released with the module. `assembler_options` are
  // those that the fatbin records for ptxas, such as "--fmad false".
  Result<std::shared_ptr<LoadedModule>> load(std::shared_ptr<const ptx::Module> module,
                                             std::string_view assembler_options, HostCallRef call);

  // Runs a launch to its end, on the caller's thread and the emulator's own. One launch runs at a time.
  // The caller has checked the dimensions against the device's limits.
  LaunchResult launch(const Kernel& kernel, const LaunchConfig& config);
};

}  // namespace ptxemu
