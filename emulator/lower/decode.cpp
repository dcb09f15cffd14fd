#include "emulator/lower/decode.h"

#include <algorithm>
#include <unordered_map>
#include <variant>

#include "frontend/forms/mnemonic.h"
#include "frontend/text.h"

namespace ptxemu {
namespace {

struct Spelling {
  std::vector<std::string_view> words;  // after the first
  Opcode opcode;
};

using Modifier = std::variant<Flag, MemoryOrder, MemoryScope, Combine>;

// Both tables are never destroyed: a program may launch from its own static destructors.
const auto& spellings_by_first_word() {
  static const auto* const table = [] {
    auto* all = new std::unordered_multimap<std::string_view, Spelling>;
    const auto add = [&](Opcode opcode, std::string_view spellings) {
      for (const std::string_view spelling : ptx::split(spellings, ' ')) {
        const std::vector<std::string_view> words = ptx::split(spelling, '.');
        all->insert({words.front(), {{words.begin() + 1, words.end()}, opcode}});
      }
    };
#define OPCODE(name, spellings, dataflow, control, traits) add(Opcode::name, spellings);
#include "emulator/ir/opcodes.def"
#undef OPCODE
    return all;
  }();
  return *table;
}

Modifier modifier_named(std::string_view word) {
  using enum Flag;
  using enum MemoryOrder;
  using enum MemoryScope;
  using enum Combine;
  // clang-format off
  static const auto* const table = new std::unordered_map<std::string_view, Modifier>{
      {"ftz", Ftz}, {"sat", Sat}, {"satfinite", Satfinite}, {"relu", Relu}, {"approx", Approx}, {"full", Full},
      {"exact", Exact}, {"hi", Hi}, {"lo", Lo}, {"wide", Wide}, {"cc", Cc}, {"shiftamt", Shiftamt}, {"l", Left}, {"r", Right},
      {"wrap", Wrap}, {"to", To},
      {"sync", Sync}, {"aligned", Aligned}, {"up", Up}, {"down", Down}, {"bfly", Bfly}, {"idx", Idx},
      {"ballot", Ballot}, {"all", All}, {"any", Any},
      {"proxy", Proxy}, {"mbarrier_init", MbarrierInit}, {"bulk", Bulk}, {"tensor", Tensor},
      {"mbarrier::complete_tx::bytes", CompleteTx}, {"read", Read}, {"nc", NonCoherent},
      {"async", Async}, {"async::generic", Async}, {"wait", Wait}, {"wait_group", Wait}, {"wait_all", Wait},

      {"volatile", Volatile}, {"relaxed", Relaxed}, {"acquire", Acquire}, {"release", Release},
      {"acq_rel", AcquireRelease},
      {"cv", Relaxed}, {"wt", Relaxed},  // they pass the caches by, and programs signal with them
      {"cta", Cta}, {"cluster", Cluster}, {"gpu", Gpu}, {"gl", Gpu}, {"sys", System},
      {"add", Add}, {"inc", Inc}, {"dec", Dec}, {"min", Min}, {"max", Max}, {"and", And}, {"or", Or},
      {"xor", Xor}, {"exch", Exch}, {"cas", Cas}};
  // clang-format on
  const auto found = table->find(word);
  return found != table->end() ? found->second : Other;
}

Opcode opcode_of(const ptx::Instruction& instruction) {
  const Spelling* best = nullptr;
  for (auto [each, end] = spellings_by_first_word().equal_range(instruction.opcode); each != end; ++each) {
    const Spelling& spelling = each->second;
    if ((best == nullptr || spelling.words.size() > best->words.size()) &&
        std::ranges::all_of(spelling.words, [&](std::string_view word) { return instruction.has(word); }))
      best = &spelling;
  }
  if (best == nullptr || !instruction.problem.empty()) return Opcode::Unsupported;
  const bool resizes = best->opcode == Opcode::Cvt && instruction.flags.empty() &&
                       std::ranges::none_of(instruction.types, ptx::is_float);
  return resizes ? Opcode::CvtInt : best->opcode;
}

void apply(OpForm& form, Flag flag) { form.flags |= bit_of(flag); }
void apply(OpForm& form, MemoryOrder order) { form.order = order; }
void apply(OpForm& form, MemoryScope scope) { form.scope = scope; }
void apply(OpForm& form, Combine combine) { form.combine = combine; }

}  // namespace

OpForm decode(const ptx::Instruction& instruction) {
  OpForm form{.opcode = opcode_of(instruction),
              .type = instruction.type(),
              .source_type = instruction.types.size() > 1 ? instruction.types[1] : ptx::Type::None,
              .space = instruction.space,
              .rounding = instruction.rounding,
              .comparison = instruction.comparison};
  for (const std::string_view word : instruction.flags)
    std::visit([&](auto modifier) { apply(form, modifier); }, modifier_named(word));
  if (form.is(Opcode::St, Opcode::Red)) form.flags &= ~bit_of(Flag::Async);  // these may be done at once
  if (form.is(Opcode::Bar) && instruction.opcode == "bar")
    apply(form, Flag::Aligned);  // PTX ISA, "bar, barrier"
  return form;
}

OpForm decode(std::string_view mnemonic) {
  ptx::Instruction instruction = ptx::decode_mnemonic(mnemonic).blank;
  instruction.problem.clear();  // no form has .exact
  return decode(instruction);
}

}  // namespace ptxemu
