#include "emulator/jit/translate/ops.h"

#include "emulator/jit/translate/computation.h"
#include "emulator/jit/translate/inlining.h"
#include "emulator/jit/translate/local_memory.h"
#include "emulator/jit/translate/memory.h"

namespace ptxemu::jit {

bool write_op(TraceletWriter& out, uint32_t index) {
  const Op& op = out.analysis.routine.ops[index];
  const OpInfo& info = *op.info;
  const bool stores = is_plain(op) && info.memory && info.dataflow() == Dataflow::Store;
  const bool goes_on = info.is(Opcode::Call) ? inline_call(out, op) : compute(out, op);
  if (!goes_on && info.is(Opcode::Call)) {
    end_with_call(out, op);
  } else if (!goes_on && !(stores && (write_local_store(out, info) || write_store(out, op)))) {
    out.trust_operands(info);
    out.end();
    out.call_handler(index);
  }
  out.pass(index);
  return !goes_on;
}

}  // namespace ptxemu::jit
