// One device, bare: it loads modules and launches their kernels. A Session adds checks and recorders.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "emulator/common/launch.h"
#include "emulator/common/per_program.h"
#include "emulator/lower/lower.h"
#include "emulator/lower/stack_use.h"
#include "emulator/machine/exec/worker_pool.h"
#include "emulator/machine/memory/memory.h"
#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu {

class ClusterPool;
class GridOutcome;
class Surveys;
struct LaunchContext;

namespace jit {
class Tiers;
}

// Auto compiles hot kernels beside their execution. Jit waits for each kernel's code before it runs it.
enum class Engine : uint8_t { Auto, Interpreter, Jit };

struct EmulatorOptions {
  unsigned threads = 0;  // 0: one for each core
  Fill fill = Fill::Zero;
  Fusion fusion = Fusion::Auto;
  bool track_non_finite = false;           // follow NaN, infinity and undefined integers from their births
  bool track_unwritten = false;            // follow bytes that nothing has written
  std::optional<uint64_t> capacity_bytes;  // of memory, in place of the GPU's
  std::optional<VectorIsa> vectors;        // the most to use of what the host has
  uint64_t schedule_seed = 0;              // for launches that have none of their own
  // Edits each module before it is lowered.
  std::function<std::shared_ptr<const ptx::Module>(std::shared_ptr<const ptx::Module>)> rewrite;
  Engine engine = Engine::Auto;
  Seconds timeout{};  // for each launch; zero for none
  const GpuModel* gpu = &kH100;
  DeviceSlot slot;
  bool surveys = true;  // or else the checks of order hear of every access, to compare with
};

struct KernelParameter {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

class LoadedModule;

struct Kernel {
  const ptx::Function* function = nullptr;  // its name, and directives such as maxntid
  std::vector<KernelParameter> parameters;
  uint32_t argument_bytes = 0;
  uint32_t static_shared_bytes = 0;  // as a device would count them
  uint32_t local_bytes = 0;
  StackUse stack;
  std::shared_ptr<const Program> program;
  LoadedModule* module = nullptr;  // which has the kernels that it can launch
};

// It must not outlive its emulator.
class LoadedModule {
 public:
  LoadedModule(std::shared_ptr<const ptx::Module> module, Symbols symbols, const LoweringOptions& options,
               DeviceMemory& memory);
  ~LoadedModule();

  const ptx::Module& source() const { return *module_; }
  AllocationRef variable(std::string_view name) const;  // null if there is none
  // Lowers the kernel on first use. The result lives as long as the module. Safe from any thread.
  Result<const Kernel*> kernel(std::string_view name);

 private:
  std::shared_ptr<const ptx::Module> module_;
  Symbols symbols_;
  LoweringOptions options_;
  DeviceMemory& memory_;
  std::mutex mutex_;
  std::unordered_map<std::string_view, Kernel> kernels_;
};

class Emulator {
 public:
  explicit Emulator(const EmulatorOptions& options);

  void add_listener(Listener& listener);  // before anything else
  DeviceMemory& memory() { return memory_; }

  // Allocates the module's variables, which are released with the module. `assembler_options` are
  // those that the fatbin records for ptxas, such as "--fmad false". A variable that has its name among
  // `placed` is that allocation, as it stands.
  Result<std::shared_ptr<LoadedModule>> load(std::shared_ptr<const ptx::Module> module,
                                             std::string_view assembler_options, const HostCallRef& call,
                                             std::vector<AllocationRef> placed = {});

  // Runs a launch and its children to their end, on the caller's thread and the emulator's own. One launch
  // runs at a time. The caller has checked the dimensions against the device's limits.
  LaunchResult launch(const Kernel& kernel, const LaunchConfig& config);

  // Likewise, and never beside a launch. Returns the fault that a device would have had.
  std::optional<Fault> run(const LibraryCode& code, const HostCallRef& call);
  Loan lend(const Tensor& tensor);

 private:
  GridOutcome attempt(LaunchContext& context);
  GridOutcome run_grid_of(const std::shared_ptr<const Launch>& launch);

  EmulatorOptions options_;
  PoisonPolicy policy_;
  Listeners listeners_;
  std::vector<LaunchListener*> launch_listeners_;
  std::vector<IncidentListener*> incident_listeners_;
  DeviceMemory memory_;
  WorkerPool workers_;
  std::shared_ptr<ClusterPool> clusters_;
  std::shared_ptr<Surveys> surveys_;
  PerProgram<bool> repeats_itself_;
  std::shared_ptr<jit::Tiers> tiers_;  // null under Engine::Interpreter
  std::mutex launching_;
};

}  // namespace ptxemu
