#include "emulator/ir/analysis/def_use.h"

#include <algorithm>

#include "emulator/ir/program.h"

namespace ptxemu {

DefUse::DefUse(const Routine& routine)
    : ops_(routine.infos), writers_(routine.registers.size()), readers_(routine.registers.size()) {
  for (uint32_t op = 0; op < ops_.size(); ++op) {
    for (const Value& result : ops_[op].results) writers_[result.reg].push_back(op);
    for (const Value& source : ops_[op].sources) {
      if (source.is_register()) readers_[source.reg].push_back(op);
    }
  }
}

const OpInfo* DefUse::only_writer(const Value& value) const {
  return writers(value).size() == 1 ? &ops_[writers(value).front()] : nullptr;
}

bool DefUse::result_is_used(const OpInfo& op) const {
  return std::ranges::any_of(op.results, [this](const Value& result) { return !readers(result).empty(); });
}

std::optional<uint64_t> DefUse::constant(const Value& value, unsigned most_copies) const {
  const OpInfo* writer = only_writer(value);
  if (writer == nullptr || writer->dataflow() != Dataflow::Copy || writer->sources.size() != 1 ||
      most_copies == 0)
    return value.is_literal() ? std::optional(value.literal) : std::nullopt;
  const std::optional<uint64_t> whole = constant(writer->sources[0], most_copies - 1);
  if (!whole || writer->results.size() == 1) return whole;
  const bool high_word = writer->results.size() == 2 && writer->sources[0].width == Width::Double &&
                         writer->results[1].reg == value.reg;
  return high_word ? std::optional(*whole >> 32) : std::nullopt;
}

}  // namespace ptxemu
