#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "emulator/jit/abi.h"
#include "emulator/jit/plan.h"
#include "emulator/jit/translate/analysis.h"
#include "emulator/jit/translate/frame_memory.h"
#include "emulator/jit/translate/log_writer.h"
#include "emulator/jit/translate/terms.h"

namespace ptxemu::jit {

// Writes the tracelets of a routine, one after another. See plan.h for what they are.
//
// While a tracelet is written, a register's value is only a `Term`, and memory still has the old one. `end`
// tests all its bailouts with one branch, and only then stores what has changed and is still live. So a side
// exit needs no state of its own: the interpreter starts the tracelet again. A store or a handler cannot be
// taken back, so either ends the tracelet first.
class TraceletWriter {
 public:
  TraceletWriter(Analysis& known, bool silent);

  // ---- The order of things ----

  // A block that has twins is written twice, and `twins` is set the second time. See suspicion.h.
  void begin_block(uint32_t block, bool has_twins, bool twins);
  bool is_twin() const { return is_twin_; }
  void begin(uint32_t op);
  void touch(const OpInfo& info);           // to be called before an op of the routine is written
  void trust_operands(const OpInfo& info);  // of one that is left to its handler
  void pass(uint32_t op) { analysis.liveness.pass(op, live_); }
  // Leaves for the interpreter if a bailout holds. Then stores the live registers that have changed.
  void end();
  void leave_unless(const Ref& condition);
  Label label_at(uint32_t op);
  // Has the interpreter go on at a tracelet that may not have been written yet.
  Label side_exit_at(uint32_t op);
  Plan finish();

  // Readies the registers of some of the running lanes for a block, while others are parked. The tracelet has
  // ended.
  void send(uint32_t block, const Ref& lanes, const BlockSet& parked);

  // ---- Values ----

  Term read(const Value& value) { return math.trust(read_suspect(value)); }
  Term read_suspect(const Value& value);
  void write(const Value& value, const Term& term);
  Term guard(const OpInfo& info);
  const Ref& active() const { return active_; }
  Ref lanes(const OpInfo& info);  // those that are active and pass its guard
  Ref cell(Slot slot) { return ir.offset(bank(slot.bank()), slot.byte_offset()); }
  Ref window(const Op& op) { return ir.offset(windows_, int64_t{op.site} * int64_t{sizeof(Window)}); }
  Ref field(Kind kind, size_t offset) { return ir.load(kind, context, static_cast<int64_t>(offset), 4); }
  void set_field(size_t offset, const Ref& value) {
    ir.store(value, context, static_cast<int64_t>(offset), 4);
  }
  Ref new_word() {
    return ir.offset(scalars_, int64_t{plan.words++} * 8);
  }  // that lasts from one turn to the next
  Ref follows_flushes();
  void count_flush(const Ref& lanes);  // against the Stepper's few, if the tracelet comes to its end
  Ref parked_mask(uint32_t block);
  void set_parked_mask(uint32_t block, const Ref& mask);

  // ---- Inlined calls. In one, registers are the callee's. ----

  void enter(const Routine& callee);
  void leave();
  // Lets the tracelet end in several ways: each starts where this was called.
  std::function<void()> fork();

  // ---- Handlers. The tracelet has ended, and `op` is yet to be passed. ----

  void call_handler(uint32_t op);
  // An op that is computed here when all is well may put off storing the sources that die with it.
  void end_before(uint32_t op);
  void store_the_rest();

  Analysis& analysis;
  Plan plan;
  IrBuilder ir;
  Bailouts bailouts{ir};
  Algebra math{ir, bailouts, analysis.patterns};
  const Ref context = ir.fresh({Element::Pointer});
  FrameMemory frames{analysis.routine, analysis.target.has_shadows, analysis.single(), ir, math, bailouts,
                     context};
  LogWriter log{analysis.target, ir, context, plan};
  uint32_t length = 0;        // of the tracelet, in ops
  uint32_t inlined_ops = 0;   // in all
  std::vector<bool> watched;  // by Term::computed_by: whether an infinity there bails out
  // Where the bytes of loads are, if they were checked with an earlier load's. It lasts for a tracelet.
  std::unordered_map<const Op*, std::pair<Ref, int64_t>> fetched;
  uint32_t scratch_bytes = 0;

 private:
  Ref bank(Bank which);
  Term load_cell(Slot slot, Width width, bool uniform);
  Term load_constant(const Value& value);
  Term load_register(const Value& value);
  void store_register(uint32_t reg, const Term& term);
  void store_cell(const Value& value, const Term& term, const Ref& lanes);
  void store_word(uint32_t reg, const Term& term, const BlockSet& parked);
  Term peek(const Value& value);
  void settle(const RegisterSet& kept);
  // A twin takes the poison of an unset register for suspicion. Any other's keeps it from running.
  bool follows_poison_of(const Value& value) const {
    return is_twin_ && value.width != Width::Predicate && analysis.unset.contains(value.reg);
  }
  void bail_out();
  void clear_poison();
  Label twin_at(uint32_t op);
  uint32_t word_of(uint32_t reg);
  uint32_t mask_of(uint32_t block);
  Plan::Scalars scalars_among(const RegisterSet& registers);
  uint32_t tracelet_at(uint32_t op);

  const bool silent_;
  const Ref entry_ = ir.fresh({Element::I32});
  const Ref registers_ = ir.fresh({Element::Pointer});
  const Ref scalars_ = ir.fresh({Element::Pointer});
  const Ref windows_ = ir.fresh({Element::Pointer});
  const Label dispatch_ = ir.label();
  const Label left_by_call_ = ir.label();
  std::vector<Label> labels_;  // these three are by tracelet
  std::vector<std::optional<Label>> side_exits_;
  std::vector<Label> twins_;
  std::vector<uint32_t> word_of_;  // these two are by register
  std::vector<Plan::Scalars> scalars_of_;
  std::vector<uint32_t> mask_of_;  // by block

  uint32_t block_ = 0;
  bool has_twins_ = false;
  bool is_twin_ = false;
  RegisterSet live_;
  Shapes shapes_;                   // as the registers are stored
  std::vector<bool> parked_cells_;  // that waiting lanes need

  uint32_t first_op_ = 0;
  Ref active_;
  std::unordered_map<uint32_t, Term> terms_;  // by register
  std::vector<uint32_t> changed_;
  std::vector<std::unordered_map<uint32_t, Term>> inlined_terms_;  // by call
  uint64_t cells_ = 0;                                             // these two are as in Plan::Tracelet
  std::vector<Slot> overwritten_;
  Ref flushes_;
};

}  // namespace ptxemu::jit
