// What a kernel's code says of its accesses, whichever launch it is.
#pragma once

#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu {

struct LaunchContext;

class KernelFacts {
 public:
  explicit KernelFacts(const Program& program);

  // Whether the launch reads nothing that it writes, and so can start again without being undone.
  bool can_repeat(const LaunchContext& context) const;

  bool signals = false;  // through global memory
  bool fences_system = false;
  bool copies_to_shared = false;
  bool has_irregular_accesses = false;  // by ops without `OpInfo::memory`

 private:
  std::vector<Anchor> read_;
  std::vector<Anchor> written_;
  bool reads_anywhere_ = false;
  bool writes_anywhere_ = false;
};

}  // namespace ptxemu
