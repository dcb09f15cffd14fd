#include "tools/gpu/instrument/visibility.h"

#include <algorithm>

#include "frontend/ptxas/fuse.h"
#include "frontend/ptxas/products.h"

namespace ptxemu::gpu {
namespace {

// This goes further than the emulator's rules for fusion do, since their mistakes are what a diff looks for.
bool might_be_absorbed(const fuse::Analysis& code, const fuse::Product& product) {
  return product.is_shielded || std::ranges::all_of(product.other_uses, [&](fuse::Use use) {
           return use.instruction == fuse::kNone || fuse::is_sum(code.at(use.instruction)) ||
                  fuse::scale_exponent(code, use);
         });
}

}  // namespace

Visibility::Visibility(const ptx::Function& function)
    : code_(function),
      live_(function.body.size()),
      hidden_(function.body.size(), true),
      fused_with_(function.body.size()) {
  for (const uint32_t index : code_.values.live()) live_[index] = true;
  ptx::Function fused = function;
  for (const InstructionOrigin& origin : fuse_products(fused)) {
    if (!origin.glue) hidden_[origin.instruction] = false;
    if (origin.fused_with) fused_with_[origin.instruction] = origin.fused_with;
  }
  for (const fuse::Product& product : fuse::find_products(code_)) {
    if (!might_be_absorbed(code_, product)) continue;
    hidden_[product.instruction] = true;
    for (const uint32_t copy : product.copies) hidden_[copy] = true;
  }
}

std::vector<ptx::Operand> Visibility::visible_sources(uint32_t instruction) const {
  const std::vector<ptx::Operand>& operands = code_.at(instruction).operands;
  std::vector<ptx::Operand> sources;
  for (uint32_t position = 0; position < operands.size(); ++position) {
    const ptx::Operand& operand = operands[position];
    if (operand.access == ptx::Access::Write || operand.kind == ptx::Operand::Kind::Address) continue;
    const bool whole = operand.kind == ptx::Operand::Kind::Register;
    const uint32_t maker = whole ? code_.values.maker({instruction, position}) : fuse::kNone;
    const bool hidden = maker != fuse::kNone && maker != instruction && hidden_[maker];
    for (const ptx::Operand& each : hidden  ? visible_sources(maker)
                                    : whole ? std::vector{operand}
                                            : operand.elements) {
      if (each.kind == ptx::Operand::Kind::Register) sources.push_back(each);
    }
  }
  return sources;
}

}  // namespace ptxemu::gpu
