#include "emulator/lower/definitions.h"

#include "emulator/lower/constants.h"

namespace ptxemu {

Definitions::Definitions(const Program& program, const Draft& draft)
    : program_(program), draft_(draft), writers_(draft.registers.size()), readers_(draft.registers.size()) {
  for (uint32_t op = 0; op < draft.ops.size(); ++op) {
    for (const Value& result : draft.ops[op].info.results) writers_[result.reg].push_back(op);
    for (const Value& source : draft.ops[op].info.sources) {
      if (source.is_register()) ++readers_[source.reg];
    }
  }
}

const std::vector<uint32_t>& Definitions::writers(const Value& value) const {
  static const std::vector<uint32_t> none;
  return value.is_register() ? writers_[value.reg] : none;
}

const OpInfo* Definitions::only_writer(const Value& value) const {
  return writers(value).size() == 1 ? &draft_.ops[writers(value).front()].info : nullptr;
}

std::optional<uint64_t> Definitions::constant(const Value& value, unsigned copies_left) const {
  const OpInfo* writer = only_writer(value);
  if (writer == nullptr || writer->dataflow != ptx::Dataflow::Copy || writer->sources.size() != 1 ||
      copies_left == 0) {
    const bool literal = !value.is_register() && value.slot.bank() == Bank::Literal;
    return literal ? std::optional(literal_bits(program_, value)) : std::nullopt;
  }
  const std::optional<uint64_t> whole = constant(writer->sources[0], copies_left - 1);
  if (!whole || writer->results.size() == 1) return whole;
  const bool high_word = writer->results.size() == 2 && writer->sources[0].width == Width::Double &&
                         writer->results[1].reg == value.reg;
  return high_word ? std::optional(*whole >> 32) : std::nullopt;
}

}  // namespace ptxemu
