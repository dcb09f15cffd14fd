#include "runtime/core/kernels/figures.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/launch_directives.h"
#include "emulator/model/occupancy.h"
#include "frontend/references.h"
#include "runtime/core/kernels/ptxas.h"

namespace ptxemu::runtime {
namespace {

constexpr uint32_t kAssumedRegisters = 32;  // the most that lets a multiprocessor fill with threads

// The stack of the deepest chain of calls from each function, which must not recurse.
class DeepestStack {
 public:
  DeepestStack(const ptx::Module& module, const cubin::Resources& resources)
      : module_(module), resources_(resources) {}

  uint32_t from(const ptx::Function& function) {
    if (const auto known = bytes_.find(&function); known != bytes_.end()) return known->second;
    const auto own = resources_.kernels.find(function.name);
    uint32_t& bytes = bytes_[&function];
    if (own == resources_.kernels.end()) return 0;
    uint32_t below = 0;
    ptx::for_each_operand(function, [&](const ptx::Instruction&, const ptx::Operand& operand) {
      if (operand.kind == ptx::Operand::Kind::Function && !module_.functions[operand.index].is_kernel)
        below = std::max(below, from(module_.functions[operand.index]));
    });
    return bytes = own->second.stack_bytes + below;
  }

 private:
  const ptx::Module& module_;
  const cubin::Resources& resources_;
  std::map<const ptx::Function*, uint32_t> bytes_;
};

// As a linker would.
void add_callees(const cubin::Resources& resources, const Kernel& kernel, Figures& figures) {
  for (const Routine& routine : kernel.program->routines) {
    const auto callee = resources.kernels.find(routine.function->name);
    if (callee == resources.kernels.end()) continue;
    figures.registers = std::max(figures.registers, callee->second.registers);
    figures.barriers = std::max(figures.barriers, callee->second.barriers);
  }
  if (kernel.stack.is_unbounded) return;
  figures.local_bytes = figures.stack_bytes =
      DeepestStack(*kernel.program->module, resources).from(*kernel.function);
}

std::optional<Figures> figures_in(const cubin::Resources& resources, const Kernel& kernel) {
  const ptx::Function& function = *kernel.function;
  const auto found = resources.kernels.find(function.name);
  if (found == resources.kernels.end()) return std::nullopt;
  StackFrames frames;
  for (const Routine& routine : kernel.program->routines)
    frames[routine.function->name] = resources.frame_bytes(function.name, routine.function->name);
  Figures figures{found->second, std::make_shared<const StackFrames>(std::move(frames))};
  if (!resources.is_linked) add_callees(resources, kernel, figures);
  // Machine code that was made from other PTX may have been tuned for another size of block.
  if (const std::optional<uint64_t> threads = threads_that_ptxas_provides_for(function))
    figures.registers = std::min(figures.registers, most_registers_for(*threads));
  return figures;
}

}  // namespace

FigureSource::FigureSource(std::shared_ptr<const ptx::Module> module, std::string assembler_options,
                           std::string cubin, Notes notes)
    : module_(std::move(module)),
      assembler_options_(std::move(assembler_options)),
      notes_(std::move(notes)),
      cubin_(std::move(cubin)) {}

const Figures& FigureSource::of(const Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  const auto known = known_.find(kernel.function->name);
  return known != known_.end() ? known->second
                               : known_.emplace(kernel.function->name, find(kernel)).first->second;
}

Figures FigureSource::find(const Kernel& kernel) {
  if (!cubin_.empty()) declared_ = cubin::resources_in(std::exchange(cubin_, {}));
  if (auto figures = figures_in(declared_, kernel)) return *std::move(figures);

  const Result<std::string> cubin =
      assemble_kernel(*module_, assembler_options_, kernel.function->name, *kernel.program->gpu);
  cubin::Resources assembled = cubin ? cubin::resources_in(*cubin) : cubin::Resources{};
  if (auto figures = figures_in(assembled, kernel)) {
    if (!assembled.is_linked) declared_ = std::move(assembled);  // it has the other kernels too
    return *std::move(figures);
  }
  notes_(fmt::format(
      "registers and stack are not checked for kernels that have no machine code for sm_{0}, since "
      "{1}; they count as having {2} registers (build with -arch=sm_{0}, or set PTXEMU_PTXAS)",
      kernel.program->gpu->architecture, cubin ? "the answer of ptxas cannot be read" : cubin.error().message,
      kAssumedRegisters));
  return {
      {.registers = kAssumedRegisters, .local_bytes = kernel.local_bytes, .stack_bytes = kernel.local_bytes}};
}

}  // namespace ptxemu::runtime
