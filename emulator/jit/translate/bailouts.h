#pragma once

#include <map>

#include "emulator/jit/translate/ir_builder.h"

namespace ptxemu::jit {

// Compiled code computes only the ordinary case. This gathers a tracelet's reasons to think that it met
// another, so that one branch at its end tests them all.
class Bailouts {
 public:
  explicit Bailouts(IrBuilder& ir) : ir_(ir) {}

  // `bits` is the width of the values that were compared, in which the host has its answer.
  void add(const Ref& condition, unsigned bits = 32);
  void add_if(const Ref& scalar, const Ref& condition);
  void add_lanes(const Ref& mask);  // which may be empty
  void add_non_finite(const Ref& number);
  // Whether any bailout holds in one of the lanes; empty if there was none. It forgets them.
  Ref settle(const Ref& lanes);

 private:
  IrBuilder& ir_;
  Ref scalar_;
  Ref lanes_;
  std::map<unsigned, Ref> vectors_;                  // by width: all ones where a bailout holds
  std::map<std::pair<unsigned, bool>, Ref> finite_;  // by width, and whether a vector: NaN where one holds
};

}  // namespace ptxemu::jit
