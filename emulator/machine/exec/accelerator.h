#pragma once

#include "emulator/ir/op.h"

namespace ptxemu {

struct Frame;

// A faster way to run a launch's ops, which gives the handlers' results and leaves to them whatever is
// unusual. It is not used in a CTA that is single-stepped, in a launch whose AccessListeners hear all, or
// where the order is shuffled.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  // Offered each time that a path is picked, and after each careful step. Like a handler, it returns the op
  // to go on at, which is `op` itself if it cannot help, or null. Safe from any thread.
  virtual const Op* run(Warp& warp, const Op* op) = 0;
  // What stands for a register of a suspended frame, unless that is in its cells.
  virtual std::optional<uint64_t> scalar_of(const Frame& frame, const Value& value) = 0;
};

}  // namespace ptxemu
