// What `info` can tell.
#include <fmt/format.h>

#include <algorithm>

#include "frontend/printer.h"
#include "replay/debug/debugger.h"
#include "report/places.h"

namespace ptxemu::debug {
namespace {

Answer list_breakpoints(Debugger& debugger, const std::string& /*text*/) { return debugger.timeline.points; }

Answer launches(Debugger& debugger, const std::string& /*text*/) {
  const auto& all = debugger.capture.launches();
  LaunchList list{.calls = debugger.capture.library_calls()};
  for (const size_t index : debugger.timeline.launches()) list.launches.push_back(&all[index]);
  if (debugger.timeline.is_stopped()) list.current = &all[debugger.timeline.moment().position.launch];
  return list;
}

Answer findings(Debugger& debugger, const std::string& /*text*/) {
  const KindSet kinds = KindSet::all() - KindSet::with(kOfOrder);
  std::set<std::string> seen;
  std::vector<const Finding*> found;
  for (const size_t launch : debugger.timeline.launches()) {
    for (const CaughtFinding* each : debugger.timeline.findings(launch, kinds)) {
      if (seen.insert(identity_of(each->finding.location) + std::string(name_of(each->finding.kind))).second)
        found.push_back(&each->finding);
    }
  }
  return found;
}

Answer warps(Debugger& debugger, const std::string& /*text*/) {
  const Moment& moment = debugger.timeline.moment();
  std::vector<WarpSummary> warps;
  for (const Warp& warp : moment.warp.cta().warps()) {
    warps.push_back({moment.launch.config.block.at(uint64_t{warp.index()} * kWarpSize), warp.live()});
    if (&warp == &moment.warp) warps.back().active = moment.active();
    const BlockHistory::Step* step = moment.history.latest(warp.index());
    if (step == nullptr) continue;
    warps.back().last = step->op->info->instruction;
    if (const auto stack = debugger.timeline.code().user_stack(*step); !stack.empty())
      warps.back().place = stack.back();
  }
  return warps;
}

Answer operands(Debugger& debugger, const std::string& /*text*/) {
  const Moment& moment = debugger.timeline.moment();
  const OpInfo& info = moment.info();
  const unsigned lane = debugger.timeline.lane();
  const auto named = [&](const Value& value, uint64_t bits) {
    return RegisterValue{value.operand != nullptr ? ptx::print_operand(debugger.timeline.code().module(),
                                                                       *info.function, *value.operand)
                                                  : "(implied)",
                         value.type, bits};
  };
  Operands answer{debugger.instruction()};
  for (size_t i = 0; i < info.sources.size(); ++i)
    answer.sources.push_back(named(info.sources[i], moment.source(i, lane)));
  for (size_t i = 0; moment.event != nullptr && i < info.results.size(); ++i)
    answer.results.push_back(named(info.results[i], moment.event->results[i][lane]));
  return answer;
}

// Each line shows its last instruction of the greatest weight: the very last is often only a comparison or an
// address.
int weight_of(const BlockHistory::Record& record) {
  const ptx::Type type = record.values.front().type;
  if (ptx::is_float(type) || record.op->info->dataflow() == Dataflow::Store) return 2;
  return type == ptx::Type::Pred ? 0 : 1;
}

Answer values(Debugger& debugger, const std::string& /*text*/) {
  const Moment& moment = debugger.timeline.moment();
  const unsigned lane = debugger.timeline.lane();
  std::vector<const BlockHistory::Record*> records = moment.history.records(moment.warp.index());
  std::ranges::sort(
      records, {}, [&](const auto* record) { return std::pair(weight_of(*record), record->executed[lane]); });
  LineValues lines;
  for (const BlockHistory::Record* record : records) {
    const OpInfo& info = *record->op->info;
    const Activation* own = debugger.timeline.code().user_activation(info.instruction->line);
    const bool passes_parameter = info.instruction->space == ptx::Space::Param;  // its op may be a mov
    if (record->executed[lane] == 0 || own == nullptr || info.glue || passes_parameter) continue;
    std::vector<RegisterValue>& line = lines[{own->file, own->line}];
    line.clear();
    for (size_t i = 0; i < record->bits.size(); ++i)
      line.push_back({"", record->values[i].type, record->bits[i][lane]});
  }
  return lines;
}

Answer registers(Debugger& debugger, const std::string& /*text*/) {
  const ThreadScope scope = debugger.thread_scope();
  std::vector<RegisterValue> set;
  for (const ptx::Register& each : scope.frame().frame->routine.function->registers) {
    if (const auto datum = scope.register_named(each.name))
      set.push_back({each.name, datum->type->number, scope.bits_of(*datum)});
  }
  return set;
}

template <bool kArguments>
Answer variables(Debugger& debugger, const std::string& /*text*/) {
  const ThreadScope scope = debugger.thread_scope();
  Variables answer{kArguments};
  const auto show = [&](const std::string& name, auto get) {
    answer.values.push_back({name, value_or_error([&] { return text_of(get(), scope); })});
  };
  const std::vector<NamedArgument>& names = debugger.timeline.moment().launch.config.names;
  std::vector<const Die*> scopes = scope.frame().activation->scopes;
  // Triton describes its functions, and nothing in them.
  const auto has_variables = [](const Die* it) {
    return std::ranges::any_of(it->children, [](const Die* entry) { return !entry->locations.empty(); });
  };
  if (!names.empty() && std::ranges::none_of(scopes, has_variables)) scopes.clear();
  if (scopes.empty() && !kArguments) {
    throw CommandError("{} variables have no names. Try `info values`.",
                       names.empty() ? "Without nvcc -G" : "This kernel's");
  }
  for (size_t i = 0; scopes.empty() && i < debugger.timeline.moment().launch.program->parameters.size();
       ++i) {
    const NamedArgument* named = argument_at(names, i);
    show(named != nullptr ? named->name : fmt::format("arg{}", i),
         [&] { return scope.look_up(fmt::format("arg{}", i)); });
  }
  for (size_t i = scopes.size(); i-- > 0;) {
    for (const Die* entry : scopes[i]->children) {
      if (entry->tag != (kArguments ? "formal_parameter" : "variable")) continue;
      show(debugger.timeline.code().dwarf().declaration_of(*entry).name,
           [&] { return scope.variable(*entry); });
    }
  }
  return answer;
}

constexpr DebuggerCommand kInfoCommands[] = {
    {"args", "", "", "the function's arguments", variables<true>},
    {"breakpoints", "watchpoints", "", "breakpoints, watchpoints and catchpoints", list_breakpoints},
    {"findings", "", "", "what the default checks find in the whole capture", findings},
    {"launches", "kernels", "", "the launches", launches},
    {"locals", "", "", "the function's variables; needs -G", variables<false>},
    {"operands", "", "", "the instruction's operands, and its results once it has run", operands},
    {"registers", "r", "", "the registers that the thread has set, dead ones too", registers},
    {"values", "", "", "what each source line last computed in the thread", values},
    {"warps", "threads", "", "where each warp of the block is", warps},
};

}  // namespace

Commands info_commands() { return kInfoCommands; }

}  // namespace ptxemu::debug
