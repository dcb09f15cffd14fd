// A routine's ops as basic blocks, and which registers are live where.
#pragma once

#include <boost/dynamic_bitset.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu::jit {

using RegisterSet = boost::dynamic_bitset<>;

template <class Visit>
void for_each_in(const RegisterSet& set, Visit visit) {
  for (size_t reg = set.find_first(); reg != RegisterSet::npos; reg = set.find_next(reg)) visit(reg);
}

// Calls `visit` with each register that an op reads.
template <class Visit>
void for_each_source(const OpInfo& info, Visit visit) {
  for (const auto* values : {&info.sources, &info.arguments}) {
    for (const Value& value : *values) {
      if (value.is_register()) visit(value.reg);
    }
  }
  if (info.guard) visit(info.guard->reg);
}

// Liveness is as `assign_slots` sees it, so registers that are live together never share a cell.
struct Flow {
  struct Block {
    uint32_t begin = 0;
    uint32_t end = 0;
    std::vector<uint32_t> successors;
    RegisterSet live_in;
    std::optional<uint32_t> loop;  // the first block of the innermost one around it
  };

  explicit Flow(const Routine& routine);
  // Turns the registers that are live before an op into those that are live after it.
  void pass(uint32_t op, RegisterSet& live) const;

  std::vector<Block> blocks;
  std::vector<uint32_t> block_of;  // by op
  std::vector<Value> registers;

 private:
  struct Change {
    uint32_t reg;
    bool live;
  };

  void find_blocks(const Routine& routine);
  RegisterSet walk_back(const Routine& routine, const Block& block);

  std::vector<std::vector<Change>> changes_;  // by op
};

}  // namespace ptxemu::jit
