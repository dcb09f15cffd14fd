// A routine's basic blocks and loops, and which registers are live where.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "emulator/ir/op.h"

namespace ptxemu {

// Ops and blocks go by their indices.
class FlowGraph {
 public:
  // Lowering keeps a loop's blocks together, and only the last goes back to the first.
  struct Loop {
    uint32_t first = 0;
    uint32_t last = 0;
  };

  struct Block {
    uint32_t begin = 0;
    uint32_t end = 0;
    std::vector<uint32_t> successors;
    std::vector<uint32_t> predecessors;
    std::optional<Loop> loop;       // the innermost one around it
    std::vector<uint32_t> live_in;  // registers
  };

  FlowGraph() = default;
  explicit FlowGraph(const Routine& routine);

  const Block& block_at(uint32_t op) const { return blocks[block_of[op]]; }
  std::vector<uint32_t> successors_of(uint32_t op) const;

  // The rest walk the routine anew each time, so they are for findings.
  // The ops that a thread can come to from `start`, which is among them, without passing `avoided`.
  std::vector<uint32_t> reach(uint32_t start, std::optional<uint32_t> avoided = {}) const;
  bool dominates(uint32_t op, uint32_t other) const;
  bool post_dominates(uint32_t op, uint32_t other) const;
  // The first op that all threads come to after `op`, and that some can come to from `other`.
  std::optional<uint32_t> join_of(uint32_t op, uint32_t other) const;

  std::vector<Block> blocks;
  std::vector<uint32_t> block_of;  // by op

 private:
  void find_blocks();
  void find_live_registers(const Routine& routine);

  std::span<const OpInfo> ops_;
};

}  // namespace ptxemu
