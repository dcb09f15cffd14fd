// Runs a pass on a few lines of PTX.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/ptxas/fuse.h"

namespace ptxemu::test {

// The code reads a to f, the parameter k, the predicates p and q and the integer n. It may use t to w, j and
// r, and its results are x, y and z. All but the predicates, j and n have `bits` bits.
class Rewritten {
 public:
  explicit Rewritten(const std::string& code, unsigned bits = 32,
                     std::vector<InstructionOrigin> (*pass)(ptx::Function&) = fuse_products);

  // The new code, with g0, g1 and so on for the registers and labels of glue.
  std::string text() const;

  // The result of each instruction that absorbed a product, and that product's: "x<t y<u".
  std::string fusions() const;

  // For each new instruction, the old one's place in the code, and a g if it is glue: "0g 1 2".
  std::string origins() const;

 private:
  bool is_in_code(size_t index) const;

  std::shared_ptr<const ptx::Module> module_;
  ptx::Function function_;
  std::vector<InstructionOrigin> origins_;
};

}  // namespace ptxemu::test
