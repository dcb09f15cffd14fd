#include "emulator/record/catalog.h"

#include <algorithm>

#include "emulator/ir/matrix.h"
#include "frontend/printer.h"
#include "support/bits.h"

namespace ptxemu::trace {
namespace {

template <class Map, class Key, class Make>
const auto& remembered(Map& map, const Key& key, Make make) {
  if (const auto found = map.find(key); found != map.end()) return found->second;
  if constexpr (requires { map.begin()->first.expired(); }) {
    std::erase_if(map, [](const auto& entry) { return entry.first.expired(); });
  }
  return map.emplace(key, make()).first->second;
}

Variable describe(const Placement& placement) {
  const ptx::Variable* variable = placement.variable;
  return {variable != nullptr ? variable->name : "", variable != nullptr ? variable->type : ptx::Type::B8,
          placement.address, placement.bytes};
}

Signature describe(const ptxemu::Signature& signature) {
  Signature described;
  for (const auto [offset, bytes] : signature.results) described.results.push_back({offset, bytes});
  for (const auto [offset, bytes] : signature.parameters) described.parameters.push_back({offset, bytes});
  return described;
}

Operand describe(const ptxemu::Program& program, const OpInfo& info, const Value& value) {
  Operand operand{"", value.type, std::clamp(ptx::bits_of(value.type), 1U, 64U), Home::Special};
  if (value.operand != nullptr)
    operand.name = ptx::print_operand(*program.module, *info.function, *value.operand);

  if (value.is_register()) {
    operand.home = Home::Register;
    operand.number = value.reg;
  } else if (value.is_literal()) {
    operand.home = Home::Constant;
    operand.number = value.literal & low_bits(operand.bits);
  } else {
    for (const ArgumentCell& cell : program.argument_cells) {
      if (cell.value.slot != value.slot) continue;
      operand.home = Home::Argument;
      operand.number = cell.offset;
    }
  }
  return operand;
}

Fragment describe(const matrix::Fragment& fragment) {
  Fragment described{fragment.type, fragment.bits()};
  for (const auto [operand, lane, bit] : fragment.rows) described.rows.push_back({operand, lane, bit});
  for (const auto [operand, lane, bit] : fragment.columns) described.columns.push_back({operand, lane, bit});
  return described;
}

Matrices describe(const matrix::Operation& operation) {
  const matrix::Product* product = operation.product();
  if (product == nullptr) return {describe(operation.result()), describe(operation.rearrangement()->from)};
  Matrices described{describe(product->d), describe(product->a), describe(product->b), describe(product->c),
                     product->use_c};
  if (product->metadata) described.metadata = describe(*product->metadata);
  if (product->a_scales) described.a_scales = describe(*product->a_scales);
  if (product->b_scales) described.b_scales = describe(*product->b_scales);
  bool is_plain = true;
  for (unsigned row = 0; row < product->a.rows.size(); ++row) {
    for (unsigned term = 0; term < product->a.columns.size(); ++term) {
      for (unsigned choice = 0; choice < Matrices::kChoices; ++choice) {
        is_plain &= described.rows_of_b.emplace_back(product->row_of_b(row, term, choice)) == term;
      }
    }
  }
  if (is_plain) described.rows_of_b.clear();
  return described;
}

std::vector<Operand> extras_of(const OpInfo& info) {
  std::vector<Operand> extras;
  if (info.is(Opcode::Shfl)) {
    extras.push_back({"from lane", ptx::Type::U8, 8, Home::Special});
  } else if (info.is(Opcode::Atom, Opcode::Red)) {
    const ptx::Type type = info.sources.back().type;
    for (uint32_t i = 0; i < info.memory->bytes / info.memory->element_bytes; ++i) {
      for (const char* name : {"old", "new"})
        extras.push_back({name, type, ptx::bits_of(type), Home::Special});
    }
  }
  return extras;
}

}  // namespace

Id Catalog::define(const Definition& definition) {
  unwritten_.put(definition);
  return counts_[definition.index()]++;
}

Id Catalog::name(const std::string& text) {
  return remembered(names_, text, [&] { return define(Name{text}); });
}

Id Catalog::source_file(const std::string& path) {
  return remembered(files_, path, [&] {
    const bool library = is_library_file(path);
    return define(File{path, library, library ? "" : source_(path).value_or("")});
  });
}

Id Catalog::module(const std::shared_ptr<const ptx::Module>& module) {
  return remembered(modules_, module, [&] { return define(File{module->name, false, module->text}); });
}

Id Catalog::stack(const std::vector<SourceFrame>& frames, const SourceFrame* own) {
  Stack described{.own = own != nullptr ? static_cast<uint32_t>(own - frames.data()) : 0};
  for (const SourceFrame& frame : frames) {
    described.frames.push_back({name(frame.function), source_file(frame.file), frame.line, frame.column});
  }
  RecordWriter key;
  key.put(described);
  return remembered(stacks_, key.bytes(), [&] { return define(described); });
}

Id Catalog::stack(const HostCallRef& call, const std::function<HostStack(const HostCall&)>& resolve) {
  if (!call) return stack({}, nullptr);
  const auto add = [&](const HostStack& found) {
    return stack(found.frames, found.own < found.frames.size() ? &found.frames[found.own] : nullptr);
  };
  if (call->return_addresses.empty() && call->stack) return add(*call->stack);
  return remembered(calls_, call->return_addresses,
                    [&] { return add(call->stack ? *call->stack : resolve(*call)); });
}

Id Catalog::kernel(const std::string& mangled) { return define(Kernel{name(mangled)}); }

Id Catalog::kernel(const MachineProgram& program) {
  return remembered(kernels_, program, [&] {
    Kernel described{name(program->kernel().function->name)};
    for (const Placement& parameter : program->parameters)
      described.parameters.push_back(describe(parameter));
    for (const Placement& variable : program->shared.variables)
      described.shared.push_back(describe(variable));
    described.shared.push_back(describe(program->shared.dynamic));
    return define(described);
  });
}

Instruction Catalog::instruction(const ptx::Module& module, const ptx::Function& function,
                                 const ptx::Instruction& instruction,
                                 const std::vector<SourceFrame>& frames) {
  return {ptx::print_instruction(module, function, instruction), instruction.line,
          stack(frames, user_frame(frames))};
}

Op Catalog::op(const ptxemu::Program& program, const Routine& routine, const OpInfo& info) {
  const ptx::Module& source = *program.module;
  const auto operands = [&](const std::vector<Value>& values) {
    std::vector<Operand> described(values.size());
    for (size_t i = 0; i < values.size(); ++i) described[i] = describe(program, info, values[i]);
    return described;
  };
  Op described{.function = routine.index,
               .instruction = instruction(source, *info.function, *info.instruction,
                                          source_stack(source, *info.function, *info.instruction)),
               .opcode_name = std::string(info.name()),
               .dataflow_name = std::string(kDataflowNames[static_cast<size_t>(info.dataflow())]),
               .glue = info.glue,
               .exits = info.is(Opcode::Exit),
               .sources = operands(info.sources),
               .results = operands(info.results),
               .guard_negated = info.guard_negated,
               .extras = extras_of(info)};
  if (const auto type = info.library_answer) {
    described.answer = {*type, info.answering_sources, operands(info.arguments)};
  }
  if (info.matrix && info.problem.empty()) described.matrices = describe(*info.matrix);
  if (info.guard) described.guard = describe(program, info, *info.guard);
  if (const auto& memory = info.memory) {
    described.access = {memory->space, memory->offset, memory->bytes,
                        32 * cells_of(info.sources.front().width)};
  }
  if (info.fused_with != nullptr) {
    described.fused_with = instruction(source, *info.function, *info.fused_with,
                                       inline_stack(source, *info.function, *info.fused_with));
  }
  if (info.is(Opcode::Call)) described.call = describe(info.call);
  return described;
}

const DescribedProgram& Catalog::program(const MachineProgram& program) {
  return remembered(programs_, program, [&] {
    Definition definition = Program{module(program->module)};
    auto& described = std::get<Program>(definition);
    for (const Routine& routine : program->routines) {
      described.functions.push_back({name(routine.function->name), describe(routine.signature)});
      for (const ptxemu::Op& each : routine.ops) described.ops.push_back(op(*program, routine, *each.info));
    }
    return DescribedProgram{define(definition), std::move(described)};
  });
}

}  // namespace ptxemu::trace
