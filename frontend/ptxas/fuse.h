// What ptxas does to floating-point code after PTX. See docs/fusion.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/module.h"

namespace ptxemu {

// Where an instruction of a rewritten body came from. Indices are into the original body.
struct InstructionOrigin {
  uint32_t instruction = 0;
  std::optional<uint32_t> fused_with;  // the multiplication that it absorbed
  bool glue = false;                   // it only prepares an operand for what follows
};

// Rewrites the function so that a literal reading gives the device's bits. Returns one origin for each
// instruction of the new body. An instruction of the old one may have none, or several.
std::vector<InstructionOrigin> fuse_products(ptx::Function& function);

// The part of fuse_products that is left when ptxas optimizes, but does not fuse.
std::vector<InstructionOrigin> simplify_floats(ptx::Function& function);

}  // namespace ptxemu
