#include "tools/gpu/instrument/log_writer.h"

#include <algorithm>
#include <map>

namespace ptxemu::gpu {
namespace {

using ptx::Operand;
using ptx::Type;

// After the entries come: room for one more entry, the dump for other blocks, and a row in which each thread
// passes its place to the functions that it calls, first for the logged block and then for the others.
struct OwnRows {
  uint64_t dump, places, end;

  OwnRows(uint64_t rows, uint64_t widest_entry)
      : dump(rows + widest_entry), places(dump + widest_entry), end(places + 2) {}
};

class Cursor {
 public:
  Cursor(BodyEditor& editor, const Operand& pointer, const LogLayout& layout, OwnRows own, uint64_t cta,
         bool in_kernel)
      : editor_(editor), row_bytes_(layout.row_bytes()) {
    const Operand table = editor.make("ld.global.u64", Type::B64, {memory_at(pointer)});
    const Operand column = editor.make(
        "mad.lo.u64", Type::B64, {editor.flat_index("tid", "ntid"), literal(LogLayout::kCellBytes), table});
    const Operand chosen =
        editor.make("setp.eq.u64", Type::Pred, {editor.flat_index("ctaid", "nctaid"), literal(cta)});
    const auto row = [&](uint64_t if_chosen, uint64_t otherwise) {
      const Operand offset = editor.make(
          "selp.b64", Type::B64, {literal(if_chosen * row_bytes_), literal(otherwise * row_bytes_), chosen});
      return editor.make("add.u64", Type::B64, {column, offset});
    };
    at_ = row(0, own.dump);
    limit_ = row(layout.rows, own.dump);
    place_ = row(own.places, own.places + 1);
    if (!in_kernel) restore();
  }

  void save() { editor_.emit("st.global.u64", {memory_at(place_), at_}); }
  void restore() { editor_.emit("ld.global.u64", {at_, memory_at(place_)}); }

  void write(uint32_t probe, LogEntry entry) {
    const auto if_kept = [&](std::string_view bits, Type type, uint64_t value) {
      if (!entry.only_if) return editor_.make("mov." + std::string(bits), type, {literal(value)});
      return editor_.make("selp." + std::string(bits), type, {literal(value), literal(0), *entry.only_if});
    };
    const Operand number = if_kept("b32", Type::B32, probe);
    if (entry.words.empty()) entry.words = {number};
    for (size_t i = 0; i < entry.words.size(); ++i)
      editor_.emit("st.global.v2.b32", {memory_at(at_, i * row_bytes_), braced({number, entry.words[i]})});
    editor_.emit("add.u64", {at_, at_, if_kept("b64", Type::B64, entry.words.size() * row_bytes_)});
    editor_.emit("min.u64", {at_, at_, limit_});
  }

 private:
  BodyEditor& editor_;
  uint64_t row_bytes_;
  Operand at_, limit_, place_;
};

}  // namespace

std::vector<uint32_t> instrumented_functions(const ptx::Module& module, uint32_t kernel) {
  std::vector<uint32_t> functions{kernel};
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    const ptx::Function& function = module.functions[index];
    if (function.defined && !function.is_kernel) functions.push_back(index);
  }
  return functions;
}

Operand add_log_pointer(ptx::Module& module) {
  module.variables.push_back(
      {.name = kLogPointer, .linkage = ptx::Linkage::Visible, .type = Type::U64, .bytes = 8, .alignment = 8});
  return {.kind = Operand::Kind::ModuleVariable, .index = static_cast<uint32_t>(module.variables.size() - 1)};
}

Instrumented write_log(const ptx::Module& module, const LogRequest& request, std::vector<Probe> probes,
                       const Observe& observe) {
  Instrumented made{module, {std::move(probes), request.threads}};
  LogLayout& layout = made.layout;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> numbers;
  uint64_t widest_entry = 1;
  for (const Probe& probe : layout.probes) {
    numbers.emplace(std::pair(probe.function, probe.instruction), numbers.size() + 1);
    widest_entry = std::max(widest_entry, probe.words());
  }
  layout.rows = std::max(request.bytes / layout.row_bytes(), widest_entry);
  const OwnRows own(layout.rows, widest_entry);
  layout.bytes = own.end * layout.row_bytes();

  const Operand pointer = add_log_pointer(made.module);
  for (const uint32_t function : instrumented_functions(module, request.kernel)) {
    const bool in_kernel = function == request.kernel;
    BodyEditor editor(made.module.functions[function]);
    Cursor cursor(editor, pointer, layout, own, request.cta, in_kernel);
    editor.rewrite([&](uint32_t index, const ptx::Instruction& instruction) {
      if (const auto number = numbers.find({function, index}); number != numbers.end())
        return cursor.write(number->second,
                            observe(editor, number->second, layout.probes[number->second - 1], instruction));
      const bool calls = instruction.opcode == "call";
      if (calls || (instruction.opcode == "ret" && !in_kernel)) cursor.save();
      editor.keep(instruction);
      if (calls) cursor.restore();
    });
    if (!in_kernel) cursor.save();  // running off the end returns too
  }
  return made;
}

// PTX ISA, "wgmma.mma_async": the accumulators are undefined until the operation has been waited for.
void keep_and_complete(BodyEditor& editor, const ptx::Instruction& instruction) {
  editor.keep(instruction);
  if (instruction.opcode != "wgmma") return;
  editor.emit("wgmma.commit_group.sync.aligned");
  editor.emit("wgmma.wait_group.sync.aligned", {literal(0)});
  editor.emit("wgmma.fence.sync.aligned");
}

ProbedRegister probed(const ptx::Function& function, const Operand& reg) {
  return {reg.index, reg.component, count_words(function.registers[reg.index].type)};
}

void append_words(BodyEditor& editor, const ProbedRegister& reg, std::vector<Operand>& words) {
  for (Operand& word : editor.words_of({.component = static_cast<int8_t>(reg.component), .index = reg.index}))
    words.push_back(std::move(word));
}

}  // namespace ptxemu::gpu
