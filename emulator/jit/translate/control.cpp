#include "emulator/jit/translate/control.h"

#include <algorithm>

#include "emulator/jit/abi.h"
#include "emulator/jit/translate/ops.h"
#include "emulator/jit/translate/suspicion.h"

namespace ptxemu::jit {
namespace {

constexpr uint32_t kLongestTracelet = 192;  // LLVM's time grows faster than a block's length
constexpr uint32_t kLongestTraceletWithCalls = 768;
constexpr uint32_t kExit = ~0U;  // as a block: lanes that come here have ended

class ControlWriter {
 public:
  ControlWriter(Analysis& analysis, bool silent)
      : analysis_(analysis), flow_(analysis.flow), out_(analysis, silent), ir_(out_.ir) {}

  Plan write() {
    for (block_ = 0; block_ < flow_.blocks.size(); ++block_) {
      const FlowGraph::Block& block = flow_.blocks[block_];
      const bool has_twins = needs_twins(block);
      const uint32_t inlined_before = out_.inlined_ops;
      out_.begin_block(block_, has_twins, false);
      write_block(block);
      if (!has_twins) continue;
      out_.inlined_ops = inlined_before;
      out_.begin_block(block_, true, true);
      write_block(block);
    }
    return out_.finish();
  }

 private:
  const OpInfo& info(uint32_t op) const { return analysis_.routine.infos[op]; }
  bool exits(uint32_t op) const { return info(op).is(Opcode::Exit) && analysis_.routine.index == 0; }

  uint32_t block_at(uint32_t op) const {
    return op == flow_.block_of.size() || (exits(op) && !info(op).guard) ? kExit : flow_.block_of[op];
  }

  std::span<const OpInfo> infos_of(const FlowGraph::Block& block) const {
    return std::span(analysis_.routine.infos).subspan(block.begin, block.end - block.begin);
  }

  bool needs_twins(const FlowGraph::Block& block) const {
    const auto may_meet_poison = [&](const OpInfo& op) {
      const auto is_unset = [&](const Value& value) { return analysis_.unset.contains(value.reg); };
      return op.is(Opcode::Call) || computes_with_floats(op) ||
             (op.unwatched != nullptr && op.is(Opcode::Shl, Opcode::Shr)) ||
             std::ranges::any_of(op.sources, is_unset);
    };
    return analysis_.target.minds_poison && !analysis_.target.shows_births &&
           std::ranges::any_of(infos_of(block), may_meet_poison);
  }

  void write_block(const FlowGraph::Block& block) {
    // A call can be inlined only by the tracelet that made its arguments.
    const bool calls =
        std::ranges::any_of(infos_of(block), [](const OpInfo& op) { return op.is(Opcode::Call); });
    const uint32_t longest = calls ? kLongestTraceletWithCalls : kLongestTracelet;
    out_.begin(block.begin);
    for (uint32_t op = block.begin; op < block.end; ++op) {
      out_.touch(info(op));
      if (info(op).is(Opcode::Bra) || exits(op)) return write_branch(op);
      const bool ended = write_op(out_, op);
      if (!ended && out_.length < longest && op + 1 != block.end) continue;
      if (!ended) out_.end();
      if (info(op).control() == Control::Stops && !info(op).guard)
        return ir_.give(kAllExited);  // never reached
      if (op + 1 == block.end) break;
      ir_.jump(out_.label_at(op + 1));
      out_.begin(op + 1);
    }
    go(block_at(block.end), out_.active(), analysis_.parked[block_]);
  }

  void write_branch(uint32_t op) {
    const uint32_t target = exits(op) ? kExit : block_at(op + info(op).targets.front());
    const std::optional<Term> guard = info(op).guard ? std::optional(out_.guard(info(op))) : std::nullopt;
    // Found now, while the comparison that made it is in the same one of LLVM's blocks.
    const Ref taken = guard && guard->shape.varying ? out_.lanes(info(op)) : Ref{};
    out_.pass(op);
    out_.end();
    const BlockSet parked = analysis_.parked[block_];
    const uint32_t next = block_at(op + 1);
    if (!guard || target == next) return go(target, out_.active(), parked);
    if (!taken) {
      return either(
          guard->ref, [&] { go(target, out_.active(), parked); }, [&] { go(next, out_.active(), parked); });
    }
    const Ref rest = ir_.binary("xor", out_.active(), taken);
    if (target < next) return diverge(target, taken, next, rest, parked);
    diverge(next, rest, target, taken, parked);
  }

  template <class Yes, class No>
  void either(const Ref& condition, Yes yes, No no) {
    const Label if_true = ir_.label();
    const Label if_false = ir_.label();
    ir_.branch(condition, if_true, if_false);
    ir_.place(if_true);
    yes();
    ir_.place(if_false);
    no();
  }

  void diverge(uint32_t earlier, const Ref& early_lanes, uint32_t later, const Ref& late_lanes,
               const BlockSet& parked) {
    const auto split = [&] {
      if (later != kExit) out_.send(later, late_lanes, parked);
      go(earlier, early_lanes, park(later, late_lanes, parked));
    };
    either(
        ir_.compare("eq", late_lanes, 0), [&] { go(earlier, out_.active(), parked); },
        [&] {
          either(
              ir_.compare("eq", early_lanes, 0), [&] { go(later, out_.active(), parked); }, split);
        });
  }

  BlockSet park(uint32_t block, const Ref& lanes, BlockSet parked) {
    if (block == kExit) {
      out_.set_field(offsetof(Context, exited),
                     ir_.binary("or", out_.field({Element::I32}, offsetof(Context, exited)), lanes));
    } else {
      out_.set_parked_mask(
          block, parked.insert(block).second ? lanes : ir_.binary("or", out_.parked_mask(block), lanes));
    }
    return parked;
  }

  // Sends all the running lanes to a block, and runs whichever lanes are then furthest behind.
  void go(uint32_t block, const Ref& lanes, BlockSet parked) {
    if (block != kExit) out_.send(block, lanes, parked);
    while (!parked.empty() && *parked.begin() < block) {
      const uint32_t behind = parked.extract(parked.begin()).value();
      const Ref waiting = out_.parked_mask(behind);
      const Label none = ir_.label();
      const Label some = ir_.label();
      ir_.branch(ir_.compare("eq", waiting, 0), none, some);
      ir_.place(some);
      out_.set_parked_mask(behind, IrBuilder::literal(Element::I32, 0));
      enter(behind, waiting, park(block, lanes, parked));
      ir_.place(none);
    }
    if (block == kExit) {
      park(block, lanes, {});
      return ir_.give(kAllExited);
    }
    if (parked.erase(block) == 0) return enter(block, lanes, parked);
    const Ref joined = ir_.binary("or", lanes, out_.parked_mask(block));
    out_.set_parked_mask(block, IrBuilder::literal(Element::I32, 0));
    enter(block, joined, parked);
  }

  void enter(uint32_t block, const Ref& lanes, const BlockSet& parked) {
    BlockSet& known = analysis_.parked[block];
    const size_t before = known.size();
    known.insert(parked.begin(), parked.end());
    analysis_.changed |= known.size() != before && block <= block_;

    if (lanes != out_.active()) out_.set_field(offsetof(Context, active), lanes);
    const uint32_t op = flow_.blocks[block].begin;
    if (block > block_) return ir_.jump(out_.label_at(op));
    const Ref turns = ir_.binary("sub", out_.field({Element::I32}, offsetof(Context, turns_left)), 1);
    out_.set_field(offsetof(Context, turns_left), turns);
    ir_.branch(ir_.compare("ne", turns, 0), out_.label_at(op), out_.side_exit_at(op),
               IrBuilder::Odds::Likely);
  }

  Analysis& analysis_;
  const FlowGraph& flow_;
  TraceletWriter out_;
  IrBuilder& ir_;
  uint32_t block_ = 0;
};

}  // namespace

Plan write_routine(Analysis& analysis, bool silent) { return ControlWriter(analysis, silent).write(); }

}  // namespace ptxemu::jit
