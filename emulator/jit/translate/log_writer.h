// Writes the code that keeps a CTA's AccessLog, if the target has one.
#pragma once

#include "emulator/jit/plan.h"
#include "emulator/jit/translate/ir_builder.h"
#include "emulator/jit/translate/translate.h"

namespace ptxemu::jit {

// A tracelet's entries lie beyond the log's cursor, and so do not count, until it can no longer bail out.
class LogWriter {
 public:
  LogWriter(const Target& target, IrBuilder& ir, const Ref& context, Plan& plan)
      : is_on_(target.logs), is_heard_(target.is_heard), ir_(ir), context_(context), plan_(plan) {}

  bool is_on() const { return is_on_; }
  bool is_full() const { return state.entries + 1 >= AccessLog::kSlackEntries; }

  Ref pattern(AccessPattern pattern);
  // `offset` counts from the window's start.
  void add(const Ref& window, const Ref& pattern, const Ref& offset, const Ref& lanes);
  void add_exchange();  // of the whole warp
  void commit();

  struct State {
    Ref cursor;
    uint32_t entries = 0;
    bool has_exchange = false;
    bool ends_with_exchange = false;
  } state;

 private:
  Ref field(Element element, size_t offset);
  void write(const Ref& pattern, const Ref& offset, const Ref& lanes, const Ref& probe, const Ref& step);

  const bool is_on_;
  const bool is_heard_;
  IrBuilder& ir_;
  const Ref context_;
  Plan& plan_;
};

}  // namespace ptxemu::jit
