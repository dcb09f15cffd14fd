#include "tools/gpu/instrument/result_probes.h"

#include <algorithm>

#include "emulator/lower/block_order.h"
#include "emulator/lower/decode.h"
#include "tools/gpu/instrument/visibility.h"

namespace ptxemu::gpu {
namespace {

// Each join comes after the branches that lead to it.
std::vector<uint32_t> in_flow_order(const ptx::Function& function) {
  const Result<BlockOrder> blocks = order_blocks(function);
  if (!blocks) return {};
  std::vector<uint32_t> order;
  for (const uint32_t block : blocks->order) {
    for (uint32_t i = blocks->flow.blocks[block].begin; i < blocks->flow.blocks[block].end; ++i)
      order.push_back(i);
  }
  return order;
}

std::vector<bool> stored_registers(const ptx::Function& function) {
  std::vector<bool> stored(function.registers.size());
  for (const ptx::Instruction& instruction : function.body) {
    if (!decode(instruction).writes_memory()) continue;
    for (const ptx::Operand& source : registers_of(instruction, ptx::Access::Read))
      stored[source.index] = true;
  }
  return stored;
}

void choose_probes(const ptx::Module& module, uint32_t index, Detail detail, std::vector<Probe>& probes) {
  const ptx::Function& function = module.functions[index];
  const Visibility visibility(function);
  const std::vector<bool> stored = stored_registers(function);
  for (const uint32_t at : in_flow_order(function)) {
    const ptx::Instruction& instruction = function.body[at];
    // When the emulator reports a call or a barrier, it has no result for it yet.
    const OpForm form = decode(instruction);
    const bool waits = form.dataflow() == Dataflow::Control;
    const std::vector<ptx::Operand> results = registers_of(instruction, ptx::Access::Write);
    if (waits || results.empty() || !visibility.is_visible(at)) continue;
    const auto is_needed = [&](const ptx::Operand& it) {
      return stored[it.index] || it.type == ptx::Type::Pred;
    };
    if (detail == Detail::Memory && !form.accesses_memory() && std::ranges::none_of(results, is_needed))
      continue;
    Probe& probe = probes.emplace_back(Probe{index, at});
    for (const ptx::Operand& result : results) probe.registers.push_back(probed(function, result));
  }
}

LogEntry observe(BodyEditor& editor, uint32_t /*number*/, const Probe& probe,
                 const ptx::Instruction& instruction) {
  LogEntry entry{.only_if = editor.guard_of(instruction)};
  keep_and_complete(editor, instruction);
  for (const ProbedRegister& result : probe.registers) append_words(editor, result, entry.words);
  return entry;
}

}  // namespace

Instrumented log_results(const ptx::Module& module, const LogRequest& request, Detail detail) {
  std::vector<Probe> probes;
  for (const uint32_t function : instrumented_functions(module, request.kernel))
    choose_probes(module, function, detail, probes);
  return write_log(module, request, std::move(probes), observe);
}

}  // namespace ptxemu::gpu
