#include "tools/gpu/subject.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "emulator/common/launch_directives.h"
#include "emulator/lower/decode.h"
#include "frontend/printer.h"
#include "frontend/ptxas/fuse.h"
#include "frontend/ptxas/products.h"
#include "frontend/ptxas_options.h"
#include "frontend/references.h"
#include "support/bytes.h"
#include "support/command_error.h"
#include "tools/gpu/device/faults.h"

namespace ptxemu::gpu {
namespace {

using Kind = ptx::Operand::Kind;

// These need state that the driver keeps for itself, and that no public call can set.
std::optional<std::string> obstacle_in(const ptx::Module& module, const ptx::Instruction& instruction) {
  if (decode(instruction).has(kImage))
    return "it uses a texture or a surface, whose handle means nothing to another driver";
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind != Kind::Function) continue;
    const ptx::Function& callee = module.functions[operand.index];
    if (callee.is_kernel || (!callee.defined && callee.name.find("Launch") != std::string::npos))
      return "it launches kernels itself";
    if (!callee.defined && (callee.name == "malloc" || callee.name == "free"))
      return "it uses the device's heap, whose state cannot be carried to a GPU";
  }
  return {};
}

void add_function_table(ptx::Module& module, const std::vector<uint32_t>& functions) {
  ptx::Variable table{.name = kFunctionTable,
                      .linkage = ptx::Linkage::Visible,
                      .type = ptx::Type::U64,
                      .dimensions = {functions.size()},
                      .bytes = functions.size() * 8,
                      .alignment = 8};
  table.initializer.resize(table.bytes);
  for (const uint32_t function : functions)
    table.relocations.push_back(
        {.offset = table.relocations.size() * 8, .target = {.kind = Kind::Function, .index = function}});
  module.variables.push_back(std::move(table));
}

// The driver has no option for --fmad=false, but a sum that names its rounding is never fused.
void forbid_fusion(ptx::Module& module) {
  for (ptx::Function& function : module.functions) {
    for (ptx::Instruction& instruction : function.body) {
      if (fuse::is_sum(instruction)) instruction.rounding = ptx::Rounding::Rn;
    }
  }
}

}  // namespace

Subject::Subject(const capture::Capture& capture, const capture::CapturedLaunch& launch,
                 capture::Replayer& replayer)
    : capture_(capture), captured_(launch) {
  const Kernel* kernel = must(replayer.prepare(launch));
  const LaunchConfig& config = launch.config;
  launch_ = std::make_shared<Launch>(Launch{kernel->program, config});
  const ptx::Module& module = *kernel->program->module;
  for (const Routine& routine : kernel->program->routines) {
    for (const ptx::Instruction& instruction : routine.function->body) {
      if (auto obstacle = obstacle_in(module, instruction)) throw CommandError("{}", *obstacle);
    }
  }
  kernel_ =
      std::ranges::find(module.functions, launch.kernel, &ptx::Function::name) - module.functions.begin();
  pointed_functions_ = ptx::functions_pointed_to(module);
  std::erase_if(pointed_functions_, [&](uint32_t index) {
    return !module.functions[index].defined || module.functions[index].is_kernel;
  });

  const std::string& options = capture.modules()[*launch.module].assembler_options;
  job_ = {.optimize = ptxas_optimizes(module, options),
          .kernel = launch.kernel,
          .grid = config.grid,
          .block = config.block,
          .cluster = config.cluster,
          .cooperative = config.cooperative,
          .dynamic_shared_bytes = config.dynamic_shared_bytes};
  job_.grid_as_given = grid_as_given(module.functions[kernel_], config.grid);
  job_.stack_limit_bytes = config.stack_limit_bytes;
  forbids_fusion_ = job_.optimize && !ptxas_fuses(module, options);
  job_.ptx = forbids_fusion_ || !pointed_functions_.empty() ? text_of(module) : module.text;
  for (const uint32_t function : pointed_functions_)
    job_.function_addresses.push_back(function_address(function));
  for (const KernelParameter& parameter : kernel->parameters)
    job_.arguments.emplace_back(as_text(config.arguments).substr(parameter.offset, parameter.bytes));
  load_memory();
}

void Subject::load_memory() {
  const std::vector<capture::Id>& variables = capture_.modules()[*captured_.module].variables;
  for (const capture::Buffer& buffer : captured_.buffers) {
    const Allocation& allocation = capture_.allocations()[buffer.allocation];
    auto bytes = must(capture_.read(buffer.allocation, buffer.before));
    const bool is_variable = std::ranges::count(variables, buffer.allocation) != 0;
    job_.memory.push_back({raw(allocation.start), allocation.bytes, is_variable ? allocation.name : "",
                           as_text(contents_.emplace_back(std::move(bytes)))});
  }
  for (const capture::Id id : variables) {
    const Allocation& variable = capture_.allocations()[id];
    if (std::ranges::count(captured_.buffers, id, &capture::Buffer::allocation) == 0 &&
        !variable.name.empty())
      job_.other_variables.push_back({raw(variable.start), variable.bytes, variable.name});
  }
}

std::string Subject::text_of(ptx::Module module) const {
  if (forbids_fusion_) forbid_fusion(module);
  if (!pointed_functions_.empty()) add_function_table(module, pointed_functions_);
  return ptx::print_module(module);
}

Job Subject::job(const Instrumented& instrumented) const {
  static constexpr uint64_t kLog = LogLayout::kAddress;
  Job job = job_;
  job.ptx = text_of(instrumented.module);
  job.memory.push_back({kLog, instrumented.layout.bytes});
  job.memory.push_back({kLog - 2 * sizeof kLog, sizeof kLog, kLogPointer, object_bytes(kLog)});
  return job;
}

const Allocation& Subject::allocation(size_t region) const {
  return capture_.allocations()[captured_.buffers[region].allocation];
}

Result<JobResult> Subject::emulate(capture::Replayer& replayer) const {
  const Result<LaunchResult> result = replayer.run(captured_, {.from_stored = true});
  if (!result) return result.error();
  if (result->fault) return JobResult{std::string(fault_name(*result->fault))};
  JobResult outcome;
  for (size_t i = 0; i < captured_.buffers.size(); ++i) {
    const Region& region = job_.memory[i];
    add_changes(region.address, region.contents, as_text(replayer.bytes(captured_.buffers[i].allocation)),
                outcome.changes);
  }
  return outcome;
}

Result<JobResult> Subject::captured_outcome() const {
  if (!captured_.ended) return Error{ErrorKind::NotFound, {}, "the capture ends inside this launch"};
  if (captured_.fault) return JobResult{std::string(fault_name(*captured_.fault))};
  JobResult outcome;
  for (size_t i = 0; i < captured_.buffers.size(); ++i) {
    if (captured_.buffers[i].after == captured_.buffers[i].before) continue;
    const auto after = capture_.read(captured_.buffers[i].allocation, captured_.buffers[i].after);
    if (!after) return after.error();
    add_changes(job_.memory[i].address, job_.memory[i].contents, as_text(*after), outcome.changes);
  }
  return outcome;
}

std::string take_log(JobResult& outcome, const LogLayout& layout) {
  const auto in_log = [&](const Patch& patch) { return patch.address - LogLayout::kAddress < layout.bytes; };
  std::string log = contents_after({LogLayout::kAddress, layout.bytes}, outcome.changes);
  std::erase_if(outcome.changes, in_log);
  return log;
}

}  // namespace ptxemu::gpu
