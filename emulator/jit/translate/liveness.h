// Which registers are live at each op, as sets. They follow from the routine's flow graph, as its slots do,
// so registers that are live together never share a cell.
#pragma once

#include <boost/dynamic_bitset.hpp>
#include <cstdint>
#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu::jit {

using RegisterSet = boost::dynamic_bitset<>;

template <class Visit>
void for_each_in(const RegisterSet& set, Visit visit) {
  for (size_t reg = set.find_first(); reg != RegisterSet::npos; reg = set.find_next(reg)) visit(reg);
}

class Liveness {
 public:
  explicit Liveness(const Routine& routine);

  const RegisterSet& at_start(uint32_t block) const { return live_in_[block]; }
  // Turns the registers that are live before an op into those that are live after it.
  void pass(uint32_t op, RegisterSet& live) const {
    for (const auto& [reg, is_live] : changes_[op]) live[reg] = is_live;
  }

 private:
  std::vector<RegisterSet> live_in_;
  std::vector<std::vector<std::pair<uint32_t, bool>>> changes_;  // by op
};

}  // namespace ptxemu::jit
