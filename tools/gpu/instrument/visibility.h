#pragma once

#include <optional>
#include <vector>

#include "frontend/ptxas/analysis.h"

namespace ptxemu::gpu {

// Which results of a function can be looked at without changing what ptxas makes of it. A product that is
// read is not fused, and dead code that is read is no longer dead.
class Visibility {
 public:
  explicit Visibility(const ptx::Function& function);

  bool is_live(uint32_t instruction) const { return live_[instruction]; }
  bool is_visible(uint32_t instruction) const { return live_[instruction] && !hidden_[instruction]; }
  // The registers that an instruction reads, with its factors in place of a product that is hidden.
  std::vector<ptx::Operand> visible_sources(uint32_t instruction) const;
  // The product that ptxas is expected to fuse into the instruction.
  std::optional<uint32_t> fused_product(uint32_t instruction) const { return fused_with_[instruction]; }

 private:
  fuse::Analysis code_;
  std::vector<bool> live_;
  std::vector<bool> hidden_;
  std::vector<std::optional<uint32_t>> fused_with_;
};

}  // namespace ptxemu::gpu
