#pragma once

#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu {

// Questions about the ways through a routine. Each walks it anew: they are asked only for findings.
class Flow {
 public:
  explicit Flow(const Routine& routine) : ops_(routine.ops) {}
  // The routine that holds an op.
  static const Routine& routine_of(const Program& program, const Op* op);

  // The ops that a thread can come to from `start`, which is among them, without passing `avoided`.
  std::vector<const Op*> reach(const Op* start, const Op* avoided = nullptr) const;
  bool always_before(const Op* op, const Op* other) const;  // it dominates the other
  bool always_after(const Op* op, const Op* other) const;   // it post-dominates the other
  // The first op that all threads come to after `op`, and that some can come to from `other`; or null.
  const Op* join_of(const Op* op, const Op* other) const;

 private:
  const std::vector<Op>& ops_;
};

}  // namespace ptxemu
