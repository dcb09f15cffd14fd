#include "replay/debug/language/scopes.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "frontend/mangled_names.h"
#include "support/command_error.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

constexpr uint64_t kArguments = kLocalBase + kKernelArgumentsStart;

TypedValue count(uint64_t number) { return value_of(number_type(ptx::Type::S64), number); }

std::string bytes_at(const std::byte* data, uint64_t bytes) {
  return {reinterpret_cast<const char*>(data), bytes};
}

// "tile" for _ZZ6updatePfE4tile.
bool is_named(const ptx::Variable& variable, const std::string& name) {
  const std::string full = demangle(variable.name);
  return variable.name == name || full == name || full.ends_with("::" + name);
}

const Die* find_among(const Dwarf& dwarf, const Die& scope, const std::string& name, bool in_blocks) {
  for (const Die* child : scope.children) {
    if (child->is_variable() && dwarf.declaration_of(*child).name == name) return child;
    if (!in_blocks || child->tag != "lexical_block") continue;
    if (const Die* inner = find_among(dwarf, *child, name, true)) return inner;
  }
  return nullptr;
}

}  // namespace

// ---- A block ----

std::string BlockScope::with_dollar(const std::string& name) const {
  return code_.variable_names().contains(name) ? name : "$" + name;
}

std::optional<TypedValue> BlockScope::built_in(std::string_view name) const {
  if (name == "true" || name == "false")
    return value_of(number_type(ptx::Type::Pred), name == "true" ? 1 : 0);
  if (name == "gridDim" || name == "%nctaid") return value_of(config_.grid);
  if (name == "blockDim" || name == "%ntid") return value_of(config_.block);
  if (name == "$launch") return count(config_.number);
  if (cta_ && (name == "blockIdx" || name == "$block" || name == "%ctaid"))
    return value_of(config_.grid.at(*cta_));
  return std::nullopt;
}

TypedValue BlockScope::look_up(const std::string& name) const {
  if (auto found = built_in(name)) return *found;
  if (auto found = built_in(with_dollar(name))) return *found;
  throw CommandError("{} depends on the thread.", name);
}

std::string BlockScope::read(uint64_t /*address*/, uint64_t /*bytes*/) const {
  throw CommandError("Memory depends on the moment.");
}

// ---- A launch ----

LaunchScope::LaunchScope(const ModuleCode& code, const capture::Capture& capture, size_t launch,
                         const Inferior& inferior, const Launch* running, std::optional<uint64_t> cta)
    : BlockScope(code, running != nullptr ? running->config : capture.launches()[launch].config, cta),
      capture_(capture),
      launch_(capture.launches()[launch]),
      inferior_(inferior),
      program_(running != nullptr ? *running->program : *inferior.kernel().program) {}

std::optional<TypedValue> LaunchScope::argument(const std::string& name) const {
  const ptx::Function& kernel = *program_.kernel().function;
  std::vector<const Die*> described;
  if (const auto scopes = code_.dwarf().scopes_at(kernel.body.empty() ? 0 : kernel.body.front().line);
      !scopes.empty()) {
    std::ranges::copy_if(scopes.front()->children, std::back_inserter(described),
                         [](const Die* entry) { return entry->tag == "formal_parameter"; });
  }
  for (size_t i = 0; i < program_.parameters.size(); ++i) {
    const Placement& parameter = program_.parameters[i];
    const Die* entry = described.size() == program_.parameters.size() ? described[i] : nullptr;
    const NamedArgument* named = argument_at(launch_.config.names, i);
    if (name != fmt::format("arg{}", i) && name != parameter.variable->name &&
        (named == nullptr || name != named->name) && (entry == nullptr || name != entry->name))
      continue;
    TypeRef type = number_type(parameter.variable->type);
    if (entry != nullptr) {
      type = type_of(code_.dwarf(), *entry);
    } else if (named != nullptr && named->array) {
      type = pointer_to(number_type(named->array->element_type()));
    } else if (const ptx::Type pointee = ptx::pointee_of(kernel.name, i); pointee != ptx::Type::None) {
      type = pointer_to(number_type(pointee));
    } else if (type->bytes != parameter.bytes) {
      type = array_of(type, parameter.bytes / type->bytes);
    }
    return TypedValue{type, kArguments + parameter.address};
  }
  return std::nullopt;
}

std::optional<uint64_t> LaunchScope::address_of(const std::string& symbol) const {
  for (const Placement& parameter : program_.parameters) {
    if (parameter.variable->name == symbol) return kArguments + parameter.address;
  }
  for (const capture::Id id : capture_.modules()[*launch_.module].variables) {
    const DeviceMemory::Mapping live = inferior_.replayer().mapping(id);
    if (live && live.allocation->name == symbol) return raw(live.allocation->start);
  }
  return std::nullopt;
}

// Without DWARF, a variable has only the type that PTX gives it.
std::optional<TypedValue> LaunchScope::by_symbol(const std::string& name,
                                                 const std::vector<ptx::Variable>& variables) const {
  for (const ptx::Variable& variable : variables) {
    const auto address = is_named(variable, name) ? address_of(variable.name) : std::nullopt;
    if (!address) continue;
    const TypeRef element = number_type(variable.type);
    return TypedValue{
        variable.dimensions.empty() ? element : array_of(element, variable.bytes / element->bytes), address};
  }
  return std::nullopt;
}

std::optional<TypedValue> LaunchScope::global(const std::string& name) const {
  for (const Die* entry : code_.dwarf().globals()) {
    const Die& declaration = code_.dwarf().declaration_of(*entry);
    if (entry->locations.empty() || (declaration.name != name && demangle(entry->linkage_name) != name))
      continue;
    if (const auto address = address_of(entry->locations.front().symbol))
      return TypedValue{type_of(code_.dwarf(), *entry), address};
  }
  return by_symbol(name, code_.module().variables);
}

std::optional<TypedValue> LaunchScope::find(const std::string& name) const {
  if (auto found = built_in(name)) return found;
  if (auto found = argument(name)) return found;
  if (auto found = global(name)) return found;
  return built_in("$" + name);
}

TypedValue LaunchScope::look_up(const std::string& name) const {
  if (auto found = find(name)) return *std::move(found);
  throw CommandError("No thread is running, and {} has no argument or variable named {}.",
                     bare_name(demangle(launch_.kernel)), name);
}

std::string LaunchScope::read(uint64_t address, uint64_t bytes) const {
  if (Object{.start = kArguments, .bytes = config_.arguments.size()}.holds(address, bytes)) {
    return bytes_at(config_.arguments.data() + (address - kArguments), bytes);
  }
  for (const capture::Buffer& buffer : launch_.buffers) {
    const DeviceMemory::Mapping live = inferior_.replayer().mapping(buffer.allocation);
    if (live && object_of(live.allocation).holds(address, bytes))
      return bytes_at(live.storage->data() + (address - raw(live.allocation->start)), bytes);
  }
  throw CommandError("{:#x} is in no memory that launch {} uses.", address, config_.number);
}

// ---- A thread ----

std::vector<StackFrame> backtrace(const ModuleCode& code, const Moment& moment) {
  std::vector<StackFrame> stack;
  const Op* op = moment.step().op;
  for (const Frame* frame = &moment.frame; frame != nullptr; op = frame->call, frame = frame->caller) {
    const std::vector<Activation>& inlined = code.activations(op->info->instruction->line);
    for (size_t i = inlined.size(); i-- > 0;) stack.push_back({&inlined[i], frame, op});
  }
  return stack;
}

size_t innermost_user_frame(const std::vector<StackFrame>& stack) {
  const auto own =
      std::ranges::find_if(stack, [](const StackFrame& frame) { return !frame.activation->is_library; });
  return own != stack.end() ? own - stack.begin() : 0;
}

ThreadScope::ThreadScope(const ModuleCode& code, const capture::Capture& capture, const Inferior& inferior,
                         const Moment& moment, unsigned lane, std::optional<size_t> level)
    : LaunchScope(code, capture, moment.position.launch, inferior, &moment.launch, moment.position.block.cta),
      moment_(moment),
      lane_(lane) {
  const std::vector<StackFrame> stack = backtrace(code, moment);
  const size_t chosen = level.value_or(innermost_user_frame(stack));
  if (chosen >= stack.size()) throw CommandError("The thread has no such frame.");
  frame_ = stack[chosen];
}

std::vector<const Region*> ThreadScope::regions() const {
  std::vector<const Region*> all;
  for (const Frame* frame = &moment_.frame; frame != nullptr; frame = frame->caller) {
    for (const Region& region : frame->locals) all.push_back(&region);
  }
  for (const Region& region : moment_.warp.cta().memory().shared()) all.push_back(&region);
  return all;
}

std::string ThreadScope::read(uint64_t address, uint64_t bytes) const {
  for (const Region* region : regions()) {
    if (!region->object.holds(address, bytes)) continue;
    std::string copy(bytes, '\0');
    region->read(address, lane_, copy.data(), bytes);
    return copy;
  }
  return LaunchScope::read(address, bytes);
}

std::optional<uint64_t> ThreadScope::address_of(const std::string& symbol) const {
  const auto among = [&](std::span<const Region> regions) -> std::optional<uint64_t> {
    const auto found = std::ranges::find_if(regions, [&](const Region& region) {
      return region.object.variable != nullptr && region.object.variable->name == symbol;
    });
    return found != regions.end() ? std::optional(found->object.start) : std::nullopt;
  };
  const std::span<const Region> shared = moment_.warp.cta().memory().shared();
  if (const auto local = among(frame_.frame->locals)) return local;
  if (const auto fixed = among(shared)) return fixed;
  const Routine& routine = frame_.frame->routine;
  for (size_t i = 0; frame_.frame->caller != nullptr && i < routine.signature.parameters.size(); ++i) {
    const ptx::Variable* parameter =
        ptx::variable_of(*program_.module, *routine.function, routine.function->parameters[i]);
    if (parameter != nullptr && parameter->name == symbol)
      return frame_.frame->parameters().object.start + routine.signature.parameters[i].offset;
  }
  const auto declared = std::ranges::find(code_.module().variables, symbol, &ptx::Variable::name);
  const bool is_dynamic = declared != code_.module().variables.end() &&
                          declared->space == ptx::Space::Shared && declared->bytes == 0;
  return is_dynamic && !shared.empty() ? shared.back().object.start : LaunchScope::address_of(symbol);
}

std::optional<TypedValue> ThreadScope::register_named(std::string_view name) const {
  const ptx::Function& function = *frame_.frame->routine.function;
  const BlockHistory::Record* last = nullptr;
  size_t index = 0;
  for (const BlockHistory::Record* record : moment_.history.records(moment_.warp.index())) {
    const OpInfo& info = *record->op->info;
    const bool is_later = record->executed[lane_] > (last != nullptr ? last->executed[lane_] : 0);
    if (!is_later || record->depth != frame_.frame->depth || info.function != &function) continue;
    for (size_t i = 0; i < info.results.size(); ++i) {
      const ptx::Operand* operand = info.results[i].operand;
      if (operand == nullptr || operand->kind != ptx::Operand::Kind::Register ||
          function.registers[operand->index].name != name)
        continue;
      last = record;
      index = i;
    }
  }
  if (last == nullptr) return std::nullopt;
  TypedValue datum = value_of(number_type(last->values[index].type), last->bits[index][lane_]);
  datum.reg = name;
  datum.written_by = last->executed[lane_] - 1;
  return datum;
}

// The PTX line at which to look variables up: DWARF puts a result in its variable from the next instruction
// on.
uint32_t ThreadScope::next_line() const {
  const OpInfo& info = *frame_.op->info;
  const bool has_run = moment_.position.after && frame_.frame == &moment_.frame && !info.glue &&
                       info.dataflow() != Dataflow::Control;
  return has_run && info.instruction != &info.function->body.back() ? std::next(info.instruction)->line
                                                                    : info.instruction->line;
}

// If DWARF gives it no location at this line, it is the latest value of any register that ever holds it.
TypedValue ThreadScope::variable(const Die& entry) const {
  const TypeRef type = type_of(code_.dwarf(), entry);
  const std::string& name = code_.dwarf().declaration_of(entry).name;
  if (const auto constant = entry.number("const_value")) return value_of(type, *constant);
  const uint32_t line = next_line();
  std::optional<TypedValue> best;
  for (const VariableLocation& location : entry.locations) {
    if (!location.unsupported.empty())
      throw CommandError("The place of {} needs {}, which is not supported.", name, location.unsupported);
    if (const auto address = location.symbol.empty() ? std::nullopt : address_of(location.symbol)) {
      const FrameLayout& layout = frame_.frame->routine.frame;
      const bool is_local = !layout.locals.empty() && layout.locals.front().variable->name == location.symbol;
      return {type, *address + (is_local ? layout.offset_of(layout.locals.front(), location.offset)
                                         : location.offset)};
    }
    const std::optional<TypedValue> held = register_named(location.reg);
    const bool is_current = location.low <= line && line < location.high;
    if (!held || (best && !is_current && held->written_by < best->written_by)) continue;
    best = location.indirect ? TypedValue{type, bits_of(*held) + location.offset}
                             : value_of(type, bits_of(*held));
    best->reg = held->reg;
    best->written_by = held->written_by;
    if (is_current) break;
  }
  if (best) return *best;
  if (auto given = entry.tag == "formal_parameter" &&
                           frame_.activation->scopes.front()->tag == "subprogram" &&
                           frame_.frame->caller == nullptr
                       ? argument(name)
                       : std::nullopt) {
    return *given;
  }
  throw entry.locations.empty() ? CommandError("The compiler gave {} no place.", name)
                                : CommandError("{} has no value yet.", name);
}

// The innermost of that name that is in scope; failing that, one in a block that has ended.
const Die* ThreadScope::find_variable(const std::string& name) const {
  const std::vector<const Die*>& scopes = frame_.activation->scopes;
  for (const bool in_blocks : {false, true}) {
    for (size_t i = scopes.size(); i-- > 0;) {
      if (const Die* found = find_among(code_.dwarf(), *scopes[i], name, in_blocks)) return found;
    }
  }
  return nullptr;
}

// A lambda's captures are members too.
std::optional<TypedValue> ThreadScope::member_of_this(const std::string& name) const try {
  const Die* entry = find_variable("this");
  if (entry == nullptr) return std::nullopt;
  const TypedValue self = variable(*entry);
  if (!self.type->target) return std::nullopt;
  return find_member({self.type->target(), bits_of(self)}, name, *this);
} catch (const CommandError&) {
  return std::nullopt;
}

std::optional<TypedValue> ThreadScope::thread_built_in(std::string_view name) const {
  if (name == "threadIdx" || name == "$thread" || name == "%tid") return value_of(moment_.thread(lane_));
  if (name == "$lane" || name == "%laneid") return count(lane_);
  if (name == "$warp") return count(moment_.warp.index());
  return std::nullopt;
}

TypedValue ThreadScope::look_up(const std::string& name) const {
  if (auto found = thread_built_in(name)) return *found;
  if (const Die* entry = find_variable(name)) return variable(*entry);
  if (auto found = member_of_this(name)) return *std::move(found);
  const ptx::Function& function = *frame_.frame->routine.function;
  if (std::ranges::count(function.registers, name, &ptx::Register::name) != 0) {
    if (auto found = register_named(name)) return *std::move(found);
    throw CommandError("The thread has not set {}.", name);
  }
  if (auto found = by_symbol(name, function.variables)) return *std::move(found);
  if (auto found = find(name)) return *std::move(found);
  if (auto found = thread_built_in("$" + name)) return *found;
  throw CommandError("Nothing is named {} here.{}", name,
                     code_.dwarf().entries().empty()
                         ? " Without nvcc -G variables have no names: try `info values`, or argN."
                         : "");
}

}  // namespace ptxemu::debug
