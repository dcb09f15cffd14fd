#include "tools/gpu/instrument/nan_probes.h"

#include <algorithm>

#include "emulator/common/float_format.h"
#include "emulator/lower/decode.h"
#include "tools/gpu/instrument/stored_types.h"
#include "tools/gpu/instrument/visibility.h"

namespace ptxemu::gpu {
namespace {

using ptx::Operand;
using ptx::Type;
using WatchKind = NanWatch::Kind;

std::vector<Operand> floats_among(std::vector<Operand> registers) {
  std::erase_if(registers, [](const Operand& it) { return !ptx::is_float(it.type); });
  return registers;
}

// The type that fills `bits` with such floats, as far as PTX has one.
Type packed(Type element, unsigned bits) {
  for (const Type type :
       {Type::F16x2, Type::Bf16x2, Type::F32x2, Type::E4m3x2, Type::E4m3x4, Type::E5m2x2, Type::E5m2x4}) {
    if (ptx::element_of(type) == element && ptx::bits_of(type) == bits) return type;
  }
  return ptx::bits_of(element) == bits ? element : Type::None;
}

// For each instruction, the floats that it stores. Shared memory counts as global if it is copied there in
// bulk.
std::vector<std::optional<NanWatch>> watch_stores(const ptx::Function& function) {
  const std::vector<Type> types = stored_types(function);
  const bool shared_leaves = std::ranges::any_of(function.body, is_bulk_store);
  std::vector<std::optional<NanWatch>> watches(types.size());
  for (size_t index = 0; index < types.size(); ++index) {
    const ptx::Instruction& instruction = function.body[index];
    if (!ptx::is_float(types[index]) || instruction.opcode == "cp") continue;
    std::vector<Operand> data = registers_of(instruction, ptx::Access::Read);
    for (Operand& each : data) each.type = packed(types[index], ptx::bits_of(each.type));
    data = floats_among(std::move(data));
    const bool leaves = instruction.space == ptx::Space::Global || instruction.space == ptx::Space::Generic ||
                        (instruction.space == ptx::Space::Shared && shared_leaves);
    if (!data.empty()) watches[index] = {leaves ? WatchKind::Store : WatchKind::OtherStore, std::move(data)};
  }
  return watches;
}

Operand any_nan(BodyEditor& editor, const std::vector<Operand>& floats) {
  std::optional<Operand> found;
  const auto add = [&](const Operand& test) {
    found = found ? editor.make("or.pred", Type::Pred, {*found, test}) : test;
  };
  for (const Operand& value : floats) {
    const FloatLayout layout(value.type);
    const unsigned width = layout.format.width();
    if (width == 64) {
      const Operand copy = editor.make("mov.b64", Type::B64, {braced(editor.words_of(value))});
      add(editor.make("setp.nan.f64", Type::Pred, {copy, copy}));
      continue;
    }
    const std::vector<Operand> words = editor.words_of(value);
    const uint64_t largest =
        layout.format.has_infinity ? layout.format.infinity() : layout.format.max_finite();
    for (unsigned bit = 0; bit < layout.count * width; bit += width) {
      const Operand magnitude =
          editor.make("bfe.u32", Type::B32, {words[bit / 32], literal(bit % 32), literal(width - 1)});
      add(editor.make("setp.gt.u32", Type::Pred, {magnitude, literal(largest)}));
    }
  }
  return *found;
}

std::optional<NanWatch> watch_arithmetic(const ptx::Instruction& instruction, uint32_t index,
                                         const Visibility& visibility) {
  const OpForm form = decode(instruction);
  const bool is_matrix = form.is(Opcode::Mma);
  std::vector<Operand> results = floats_among(registers_of(instruction, ptx::Access::Write));
  if (!(form.only_computes() || is_matrix) || results.empty() || !visibility.is_visible(index)) return {};
  if (is_matrix) return NanWatch{WatchKind::Matrix, {}, std::move(results)};
  return NanWatch{WatchKind::Arithmetic, floats_among(visibility.visible_sources(index)), std::move(results)};
}

LogEntry observe_nan(BodyEditor& editor, const Probe& probe, const NanWatch& watch,
                     const ptx::Instruction& instruction) {
  LogEntry entry;
  const std::optional<Operand> guard = editor.guard_of(instruction);
  for (size_t i = 0; i < watch.operands.size(); ++i) append_words(editor, probe.registers[i], entry.words);
  if (watch.results.empty()) entry.only_if = editor.both(guard, any_nan(editor, watch.operands));
  keep_and_complete(editor, instruction);
  for (size_t i = watch.operands.size(); i < probe.registers.size(); ++i)
    append_words(editor, probe.registers[i], entry.words);
  if (!watch.results.empty()) entry.only_if = editor.both(guard, any_nan(editor, watch.results));
  return entry;
}

}  // namespace

Instrumented flag_nan_stores(const ptx::Module& module, uint32_t kernel, uint64_t ctas) {
  Instrumented made{module, {.bytes = ctas + 1}};  // the last byte takes the stores that flag nothing
  const Operand pointer = add_log_pointer(made.module);
  for (const uint32_t function : instrumented_functions(module, kernel)) {
    const std::vector<std::optional<NanWatch>> stores = watch_stores(module.functions[function]);
    BodyEditor editor(made.module.functions[function]);
    const Operand flags = editor.make("ld.global.u64", Type::B64, {memory_at(pointer)});
    const Operand cta = editor.flat_index("ctaid", "nctaid");
    editor.rewrite([&](uint32_t index, const ptx::Instruction& instruction) {
      if (const std::optional<NanWatch>& store = stores[index]; store && store->kind == WatchKind::Store) {
        const Operand hit = editor.both(editor.guard_of(instruction), any_nan(editor, store->operands));
        const Operand offset = editor.make("selp.b64", Type::B64, {cta, literal(ctas), hit});
        editor.emit("st.global.u8",
                    {memory_at(editor.make("add.u64", Type::B64, {flags, offset})), literal(1)});
      }
      editor.keep(instruction);
    });
  }
  return made;
}

Instrumented log_nans(const ptx::Module& module, const LogRequest& request, std::vector<NanWatch>& watches) {
  std::vector<Probe> probes;
  for (const uint32_t index : instrumented_functions(module, request.kernel)) {
    const ptx::Function& function = module.functions[index];
    const Visibility visibility(function);
    const std::vector<std::optional<NanWatch>> stores = watch_stores(function);
    for (uint32_t at = 0; at < function.body.size(); ++at) {
      const std::optional<NanWatch> watch =
          stores[at] ? stores[at] : watch_arithmetic(function.body[at], at, visibility);
      if (!watch) continue;
      Probe& probe = probes.emplace_back(Probe{index, at});
      for (const auto* list : {&watch->operands, &watch->results}) {
        for (const Operand& each : *list) probe.registers.push_back(probed(function, each));
      }
      if (watch->kind == WatchKind::Matrix) probe.registers.clear();
      watches.push_back(*watch);
    }
  }
  return write_log(
      module, request, std::move(probes),
      [&](BodyEditor& editor, uint32_t number, const Probe& probe, const ptx::Instruction& instruction) {
        return observe_nan(editor, probe, watches[number - 1], instruction);
      });
}

}  // namespace ptxemu::gpu
