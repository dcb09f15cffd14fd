#include "frontend/ptxas/fuse.h"

#include <algorithm>

#include "frontend/ptxas/passes.h"

namespace ptxemu {
namespace {

using Pass = void (*)(const fuse::Analysis&, fuse::Editor&);

std::vector<InstructionOrigin> run(ptx::Function& function, std::vector<Pass> passes) {
  const auto is_f64 = [](const ptx::Instruction& instruction) {
    return instruction.type() == ptx::Type::F64;
  };
  const auto is_float = [](const ptx::Instruction& instruction) { return ptx::is_float(instruction.type()); };
  if (std::ranges::any_of(function.body, is_f64)) passes.push_back(fuse::order_operands);
  if (std::ranges::none_of(function.body, is_float)) passes.clear();

  fuse::Editor editor(function);
  std::optional<fuse::Analysis> code;
  for (const Pass pass : passes) {
    if (!code) code.emplace(function);
    pass(*code, editor);
    if (editor.apply()) code.reset();
  }
  return editor.take_origins();
}

}  // namespace

std::vector<InstructionOrigin> fuse_products(ptx::Function& function) {
  return run(function, {fuse::simplify, fuse::unroll_loops, fuse::contract});
}

std::vector<InstructionOrigin> simplify_floats(ptx::Function& function) {
  return run(function, {fuse::simplify});
}

}  // namespace ptxemu
