#include "emulator/lower/block_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ptxemu {
namespace {

constexpr unsigned kDeepestLoop = 256;

// Places blocks in reverse postorder, but each with its loop: all unplaced blocks that can reach it.
class Placer {
 public:
  explicit Placer(BlockOrder& result)
      : result_(result),
        blocks_(result.flow.blocks),
        placed_(blocks_.size()),
        loop_of_(blocks_.size(), UINT32_MAX) {
    placed_.back() = true;
  }

  bool place(const std::vector<uint32_t>& blocks, unsigned depth) {
    for (const uint32_t block : blocks) {
      if (placed_[block]) continue;
      std::vector<uint32_t> loop = reaching(block);
      const auto first = static_cast<uint32_t>(result_.order.size());
      placed_[block] = true;
      result_.order.push_back(block);
      if (loop.empty()) continue;
      std::ranges::sort(loop, {}, [&](uint32_t member) { return blocks_[member].rank; });
      if (depth == kDeepestLoop || !place(loop, depth + 1)) return false;
      result_.loops.push_back({first, static_cast<uint32_t>(result_.order.size() - 1)});
    }
    return true;
  }

 private:
  std::vector<uint32_t> reaching(uint32_t header) {
    std::vector<uint32_t> found;
    const auto add_predecessors = [&](uint32_t block) {
      for (const uint32_t predecessor : blocks_[block].predecessors) {
        if (!placed_[predecessor] && std::exchange(loop_of_[predecessor], header) != header)
          found.push_back(predecessor);
      }
    };
    add_predecessors(header);
    for (size_t next = 0; next < found.size();) add_predecessors(found[next++]);
    return found;
  }

  BlockOrder& result_;
  const std::vector<ptx::BasicBlock>& blocks_;
  std::vector<bool> placed_;
  std::vector<uint32_t> loop_of_;
};

}  // namespace

Result<BlockOrder> order_blocks(const ptx::Function& function) {
  BlockOrder result{ptx::ControlFlow(function)};
  if (!Placer(result).place(result.flow.order, 0)) {
    return Error{ErrorKind::BadInput,
                 {},
                 fmt::format("the loops of {} nest more than {} deep", function.name, kDeepestLoop)};
  }
  return result;
}

}  // namespace ptxemu
