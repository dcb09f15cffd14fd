#include "emulator/jit/translate/log_writer.h"

#include <algorithm>

#include "emulator/jit/abi.h"

namespace ptxemu::jit {

Ref LogWriter::field(Element element, size_t offset) {
  return ir_.load({element}, context_, static_cast<int64_t>(offset), 4);
}

Ref LogWriter::pattern(AccessPattern pattern) {
  const auto index =
      std::ranges::find(plan_.logged, pattern.signature, &AccessPattern::signature) - plan_.logged.begin();
  if (index == std::ssize(plan_.logged)) plan_.logged.push_back(std::move(pattern));
  return ir_.offset(field(Element::Pointer, offsetof(Context, patterns)),
                    index * int64_t{sizeof(AccessPattern)});
}

void LogWriter::write(const Ref& pattern, const Ref& offset, const Ref& lanes, const Ref& probe,
                      const Ref& step) {
  Ref& cursor = state.cursor;
  if (!cursor)
    cursor = ir_.load({Element::Pointer}, field(Element::Pointer, offsetof(Context, log)),
                      offsetof(AccessLog, cursor), 8);
  ir_.store(pattern, cursor, offsetof(LogEntry, pattern), 8);
  ir_.store(offset, cursor, offsetof(LogEntry, offset), 8);
  ir_.store(lanes, cursor, offsetof(LogEntry, lanes), 4);
  ir_.store(ir_.binary("or", probe, field(Element::I32, offsetof(Context, warp_index))), cursor,
            offsetof(LogEntry, source), 4);
  cursor = ir_.offset(cursor, step);
  ++state.entries;
}

void LogWriter::add(const Ref& window, const Ref& pattern, const Ref& offset, const Ref& lanes) {
  const auto of_tap = [&](size_t at) {
    return ir_.load({Element::I32}, window, static_cast<int64_t>(offsetof(Window, tap) + at), 4);
  };
  const Ref start = ir_.load({Element::I64}, window, offsetof(Window, shadow_offset), 8);
  write(pattern, ir_.binary("add", start, offset), lanes, of_tap(offsetof(LogTap, probe)),
        ir_.resize(of_tap(offsetof(LogTap, step)), 64, false));
  state.ends_with_exchange = false;
}

// Leaving one out only proves less.
void LogWriter::add_exchange() {
  state.has_exchange = true;
  if (!is_on_ || is_full() || std::exchange(state.ends_with_exchange, true)) return;
  write(pattern(AccessPattern::kExchange), IrBuilder::literal(Element::I64, 0),
        IrBuilder::literal(Element::I32, UINT32_MAX), IrBuilder::literal(Element::I32, 0),
        IrBuilder::literal(Element::I64, sizeof(LogEntry)));
}

void LogWriter::commit() {
  if (is_heard_ && state.has_exchange)
    ir_.store(IrBuilder::literal(Element::I32, 1), context_, offsetof(Context, has_exchanged), 4);
  const Ref cursor = std::exchange(state, {}).cursor;
  if (!cursor) return;
  const Ref log = field(Element::Pointer, offsetof(Context, log));
  ir_.store(cursor, log, offsetof(AccessLog, cursor), 8);
  const Label full = ir_.label();
  const Label done = ir_.label();
  ir_.branch(ir_.compare("ugt", cursor, ir_.load({Element::Pointer}, log, offsetof(AccessLog, limit), 8)),
             full, done, IrBuilder::Odds::Unlikely);
  ir_.place(full);
  ir_.call(Element::Void, field(Element::Pointer, offsetof(Context, make_room)), {context_});
  ir_.jump(done);
  ir_.place(done);
}

}  // namespace ptxemu::jit
