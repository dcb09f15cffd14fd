#include "replay/debug/language/returned.h"

#include <set>

#include "frontend/mangled_names.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

// nvcc declares a result as plain bits, but may store it as what it is.
ptx::Type stored_type(const ptx::Module& module, const ptx::Function& function, const ptx::Variable& result) {
  std::set<ptx::Type> types;
  for (const ptx::Instruction& instruction : function.body) {
    if (instruction.operands.empty()) continue;
    const ptx::Operand& address = instruction.operands.front();  // only a store starts with one
    if (!address.elements.empty() && ptx::variable_of(module, function, address.elements.front()) == &result)
      types.insert(instruction.type());
  }
  return ptx::is_untyped(result.type) && types.size() == 1 ? *types.begin() : result.type;
}

TypeRef type_of_result(const ptx::Module& module, const Routine& routine, size_t index) {
  const ptx::Function& function = *routine.function;
  const ptx::Operand& result = function.results[index];
  const ptx::Variable* variable = ptx::variable_of(module, function, result);
  const TypeRef element = number_type(variable != nullptr ? stored_type(module, function, *variable)
                                                          : function.registers[result.index].type);
  const uint64_t count = routine.signature.results[index].bytes / element->bytes;
  return count == 1 ? element : array_of(element, count);
}

// PTX that is written by hand may have several results.
TypeRef type_of_results(const ptx::Module& module, const Routine& routine) {
  const std::vector<ParameterSpan>& results = routine.signature.results;
  if (results.size() == 1) return type_of_result(module, routine, 0);
  Type all{.kind = results.empty() ? Type::Kind::Void : Type::Kind::Struct, .name = "results"};
  for (size_t i = 0; i < results.size(); all.bytes += results[i++].bytes)
    all.fields.push_back({"", type_of_result(module, routine, i), all.bytes});
  return std::make_shared<Type>(std::move(all));
}

// A class with a copy constructor or a destructor is built where a hidden first parameter points. nvcc
// describes such a function as void, and only its mangled name shows that it has a parameter too many.
TypeRef hidden_result(const Dwarf& dwarf, const Die& subprogram, const ptx::Function& function) {
  std::vector<const Die*> parameters;
  for (const Die* child : subprogram.children) {
    if (child->tag == "formal_parameter" && dwarf.declaration_of(*child).name != "this")
      parameters.push_back(child);
  }
  if (!function.name.starts_with("_Z") ||
      parameters.size() != ptx::source_parameters(function.name).size() + 1 ||
      !dwarf.declaration_of(*parameters.front()).name.empty())
    return nullptr;
  const TypeRef pointer = type_of(dwarf, *parameters.front());
  return pointer->target ? pointer->target() : nullptr;
}

template <class T>
T parameter_at(const Frame& frame, uint32_t offset, unsigned lane) {
  T value{};
  frame.parameters().read(frame.parameters().object.start + offset, lane, &value, sizeof value);
  return value;
}

}  // namespace

std::optional<PendingCall> PendingCall::of(const ModuleCode& code, const StackFrame& frame, unsigned lane) {
  const Frame& callee = *frame.frame;
  const bool is_inlined = frame.activation != &code.activations(frame.op->info->instruction->line).front();
  if (is_inlined || callee.caller == nullptr) return std::nullopt;
  const std::vector<const Die*>& scopes = frame.activation->scopes;
  PendingCall call(scopes.empty() ? type_of_results(code.module(), callee.routine)
                                  : type_of(code.dwarf(), *scopes.front()),
                   callee.depth);
  if (call.type_->kind == Type::Kind::Void) {
    const std::vector<ParameterSpan>& parameters = callee.routine.signature.parameters;
    if (scopes.empty() || parameters.empty() || parameters.front().bytes != sizeof(uint64_t))
      return std::nullopt;
    call.type_ = hidden_result(code.dwarf(), *scopes.front(), *callee.routine.function);
    if (!call.type_) return std::nullopt;
    call.address_ = parameter_at<uint64_t>(callee, parameters.front().offset, lane);
  }
  for (const auto [offset, bytes] : callee.call->info->call.results) {
    for (uint32_t i = 0; i < bytes; ++i) call.offsets_.push_back(offset + i);
  }
  return call;
}

TypedValue PendingCall::value(const Moment& moment, unsigned lane) const {
  TypedValue value{type_, address_};
  if (address_ || offsets_.size() < type_->bytes) return value;
  for (const uint32_t offset : std::span(offsets_).first(type_->bytes))
    value.bytes += parameter_at<char>(moment.frame, offset, lane);
  return value;
}

}  // namespace ptxemu::debug
