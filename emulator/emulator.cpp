#include "emulator/emulator.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/address_map.h"
#include "emulator/common/stall.h"
#include "emulator/jit/tiers.h"
#include "emulator/machine/exec/child_work.h"
#include "emulator/machine/exec/grid.h"
#include "emulator/machine/library/library_run.h"
#include "emulator/machine/survey/survey.h"
#include "frontend/ptxas/fuse.h"
#include "frontend/ptxas_options.h"

namespace ptxemu {
namespace {

LoweringOptions::Floats floats_for(Fusion fusion, const ptx::Module& module,
                                   std::string_view assembler_options) {
  using Floats = LoweringOptions::Floats;
  if (fusion != Fusion::Auto) return fusion == Fusion::On ? Floats::Fused : Floats::AsWritten;
  if (ptxas_fuses(module, assembler_options)) return Floats::Fused;
  return ptxas_optimizes(module, assembler_options) ? Floats::Simplified : Floats::AsWritten;
}

VectorIsa vectors_for(const EmulatorOptions& options) {
  return std::min(best_vector_isa(), options.vectors.value_or(VectorIsa::Avx512));
}

GridOutcome stopped(Fault fault, std::string message = {}) {
  GridOutcome outcome;
  outcome.result = {fault, "", std::move(message)};
  return outcome;
}

GridOutcome run_on_best_engine(LaunchContext& context, jit::Tiers* tiers, WorkerPool& workers,
                               ClusterPool& clusters) {
  if (tiers == nullptr) return run_grid(context, workers, clusters);
  const Result<std::shared_ptr<Accelerator>> accelerator = tiers->accelerator_for(context);
  if (!accelerator) {
    return stopped(Fault::Unsupported,
                   fmt::format("ptxemu: --engine jit cannot compile: {}\n", accelerator.error().message));
  }
  context.accelerator = accelerator->get();
  return run_grid(context, workers, clusters);
}

Kernel describe(const ptx::Function& function, std::shared_ptr<const Program> program) {
  Kernel kernel{&function};
  for (const Placement& parameter : program->parameters) {
    kernel.parameters.push_back({parameter.address, parameter.bytes});
    kernel.argument_bytes = parameter.address + parameter.bytes;
  }
  kernel.static_shared_bytes = program->shared.dynamic.packed_offset;
  kernel.local_bytes = program->kernel().frame.bytes;
  kernel.stack = stack_use_of(*program);
  kernel.program = std::move(program);
  return kernel;
}

Result<std::shared_ptr<const Program>> kernel_at(LoadedModule& module, uint64_t address) {
  const uint64_t index = (address - kCodeBase) / kFunctionSpacing;
  if (index >= module.source().functions.size() || address != function_address(index))
    return Error{ErrorKind::NotFound, {}, "there is no kernel at that address"};
  const Result<const Kernel*> kernel = module.kernel(module.source().functions[index].name);
  if (!kernel) return kernel.error();
  return (*kernel)->program;
}

}  // namespace

LoadedModule::LoadedModule(std::shared_ptr<const ptx::Module> module, Symbols symbols,
                           const LoweringOptions& options, DeviceMemory& memory)
    : module_(std::move(module)), symbols_(std::move(symbols)), options_(options), memory_(memory) {
  for (const ptx::Function& function : module_->functions) {
    if (function.is_kernel && function.defined) kernels_.emplace(function.name, Kernel{&function});
  }
}

LoadedModule::~LoadedModule() {
  for (const auto& [variable, allocation] : symbols_) memory_.release(allocation, nullptr);
}

AllocationRef LoadedModule::variable(std::string_view name) const {
  const auto variable = std::ranges::find(module_->variables, name, &ptx::Variable::name);
  if (variable == module_->variables.end()) return nullptr;
  const auto found = symbols_.find(&*variable);
  return found != symbols_.end() ? found->second : nullptr;
}

Result<const Kernel*> LoadedModule::kernel(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(name);
  if (found == kernels_.end())
    return Error{ErrorKind::NotFound, {}, fmt::format("{} has no kernel named {}", module_->name, name)};
  Kernel& kernel = found->second;
  if (kernel.program) return &kernel;

  Result<std::shared_ptr<const Program>> program =
      lower_kernel(module_, kernel.function - module_->functions.data(), symbols_, options_);
  if (!program) return program.error();
  kernel = describe(*kernel.function, *std::move(program));
  kernel.module = this;
  return &kernel;
}

Emulator::Emulator(const EmulatorOptions& options)
    : options_(options),
      policy_{options.fill, options.track_non_finite, options.track_unwritten},
      memory_(options.slot, policy_, options.capacity_bytes.value_or(options.gpu->memory_bytes)),
      workers_(options.threads),
      clusters_(std::make_shared<ClusterPool>()),
      surveys_(std::make_shared<Surveys>()) {
  if (options.engine != Engine::Interpreter)
    tiers_ = std::make_shared<jit::Tiers>(vectors_for(options), options.engine == Engine::Jit);
}

void Emulator::add_listener(Listener& listener) {
  listeners_.push_back(&listener);
  listener.join(launch_listeners_);
  listener.join(incident_listeners_);
  memory_.add_listener(listener);
}

Result<std::shared_ptr<LoadedModule>> Emulator::load(std::shared_ptr<const ptx::Module> module,
                                                     std::string_view assembler_options,
                                                     const HostCallRef& call,
                                                     std::vector<AllocationRef> placed) {
  if (module->address_bits != 64) {
    return Error{ErrorKind::Unsupported,
                 {},
                 fmt::format("{} has 32-bit addresses, which an H100 cannot run", module->name)};
  }
  if (options_.rewrite) module = options_.rewrite(std::move(module));
  Result<Symbols> symbols = link_variables(*module, memory_, call, std::move(placed));
  if (!symbols) return symbols.error();
  const ModuleLoad event{module, assembler_options, in_order_of_definition(*module, *symbols)};
  for (LaunchListener* listener : launch_listeners_) listener->on_load(event);
  const LoweringOptions lowering{floats_for(options_.fusion, *module, assembler_options),
                                 vectors_for(options_), policy_.non_finite, options_.gpu};
  return std::make_shared<LoadedModule>(std::move(module), *std::move(symbols), lowering, memory_);
}

LaunchResult Emulator::launch(const Kernel& kernel, const LaunchConfig& config) {
  std::unique_lock lock(launching_);
  Watchdog watchdog(options_.timeout);
  const StallHandler let_others_launch([&] {
    lock.unlock();
    const bool may_end = StallHandler::call();
    lock.lock();
    return may_end;
  });
  DeviceMemory::begin_operation(kernel.program->waits_for_others);
  Launch started{kernel.program, config};
  if (config.schedule_seed == 0) started.config.schedule_seed = options_.schedule_seed;
  ChildQueue queue(std::move(started), memory_);
  LaunchResult whole;
  while (!queue.empty() && !whole.fault) {
    ChildWork work{[&](uint64_t address) { return kernel_at(*kernel.module, address); }};
    const auto launch = std::make_shared<Launch>(queue.take());
    launch->device = memory_.device();
    launch->children = &work;
    launch->watchdog = &watchdog;
    for (LaunchListener* listener : launch_listeners_) listener->on_launch(launch);
    GridOutcome outcome = run_grid_of(launch);
    launch->children = nullptr;
    if (watchdog.cancelled()) outcome = stopped(Fault::Deadlock);
    if (outcome.result.fault == Fault::Deadlock) outcome.result.interruption = watchdog.interruption();
    outcome.publish(incident_listeners_);
    std::vector<KernelTransfer> transfers;
    if (!outcome.result.fault) transfers = queue.add(std::move(work));
    outcome.result.children_follow = !outcome.result.fault && !queue.empty();
    for (LaunchListener* listener : launch_listeners_) listener->on_launch_end(*launch, outcome.result);
    for (const KernelTransfer& transfer : transfers) {
      for (LaunchListener* listener : launch_listeners_) listener->on_kernel_transfer(transfer);
    }
    launch->watchdog = nullptr;
    whole.fault = watchdog.cancelled() ? Fault::Deadlock : outcome.result.fault;
    whole.interruption = watchdog.cancelled() ? Interruption::Cancelled : outcome.result.interruption;
    whole.standard_output += outcome.result.standard_output;
    whole.standard_error += outcome.result.standard_error;
  }
  return whole;
}

// See repeats.h.
GridOutcome Emulator::attempt(LaunchContext& context) {
  constexpr uint64_t kManyLanes = 4096;
  const auto run = [&] { return run_on_best_engine(context, tiers_.get(), workers_, *clusters_); };
  bool* repeats_itself = repeats_itself_.find(&context.program());
  const uint64_t scouts = repeats_itself != nullptr && *repeats_itself ? scouts_for(context) : 0;
  if (scouts != 0) context.end_cluster = scouts;
  GridOutcome outcome = run();
  if (scouts != 0 && !outcome.result.fault) {
    context.muted = outcome.repeats.ops_with(1);
    context.first_cluster = std::exchange(context.end_cluster, UINT64_MAX);
    const Repeats scouted = outcome.repeats;
    outcome.append(run());
    if (std::ranges::any_of(context.muted, [](const Op* op) { return op->info->memory.has_value(); }))
      scouted.spoil_targets();
  }
  const bool is_repeating = !context.muted.empty() || !outcome.repeats.ops_with(kManyLanes).empty();
  if (is_repeating || repeats_itself != nullptr) repeats_itself_.at(context.launch->program) = is_repeating;
  return outcome;
}

GridOutcome Emulator::run_grid_of(const std::shared_ptr<const Launch>& launch) {
  for (unsigned attempts = 0;; ++attempts) {
    LaunchContext context(launch, memory_, policy_, listeners_);
    const std::unique_ptr<Survey> survey = options_.surveys ? surveys_->begin(context, attempts) : nullptr;
    for (AccessListener* listener : context.access_listeners) listener->on_attempt(launch);
    GridOutcome outcome = attempt(context);
    if (!survey) return outcome;
    if (survey->has_failed()) {
      survey->take_back();
      continue;
    }
    survey->publish_footprints();
    return outcome;
  }
}

Loan Emulator::lend(const Tensor& tensor) {
  DeviceMemory::begin_operation();
  return ptxemu::lend(tensor, memory_);
}

std::optional<Fault> Emulator::run(const LibraryCode& code, const HostCallRef& call) {
  const std::lock_guard lock(launching_);
  DeviceMemory::begin_operation();
  return run_library_code(code, call, memory_, policy_, workers_);
}

}  // namespace ptxemu
