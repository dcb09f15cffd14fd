// What `info` can tell.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "emulator/common/address_map.h"
#include "emulator/common/value_text.h"
#include "emulator/machine/exec/cta.h"
#include "frontend/printer.h"
#include "replay/debug/error.h"
#include "report/places.h"
#include "support/text.h"
#include "tools/debug/debugger.h"

namespace ptxemu::debug {
namespace {

// PTX has no type for pointers.
std::string readable(ptx::Type type, uint64_t bits) {
  const bool is_address = !ptx::is_float(type) && bits >= kDeviceRangeStart && bits >> 47 == 0;
  return is_address ? fmt::format("{:#x}", bits) : value_text(type, bits);
}

std::string value_with_bits(ptx::Type type, uint64_t bits) {
  return ptx::is_float(type) ? fmt::format("{} ({:#x})", value_text(type, bits), bits) : readable(type, bits);
}

std::string name_of(const ModuleCode& code, const OpInfo& info, const Value& value) {
  return value.operand != nullptr ? ptx::print_operand(code.module(), *info.function, *value.operand)
                                  : "(implied)";
}

void breakpoints(Debugger& debugger, const std::string& /*text*/) {
  if (debugger.timeline.points.empty())
    return debugger.say("There are no breakpoints, watchpoints or catchpoints.");
  for (const Breakpoint& point : debugger.timeline.points) {
    debugger.say(fmt::format("{}: {}{}{}, hit {}", point.title(), point.text,
                             point.condition ? " if " + point.condition_text : "",
                             point.enabled ? "" : " (disabled)", count_of(point.hits, "time")));
  }
}

void launches(Debugger& debugger, const std::string& /*text*/) {
  const bool is_stopped = debugger.timeline.state() == ReplayTimeline::State::Stopped;
  for (const size_t index : debugger.timeline.launches()) {
    const capture::CapturedLaunch& launch = debugger.capture.launches()[index];
    debugger.say(fmt::format("{} {:<4} {}<<<{}, {}>>>",
                             is_stopped && debugger.timeline.moment().position.launch == index ? '*' : ' ',
                             launch.config.number, bare_name(demangle(launch.kernel)),
                             text_of(launch.config.grid), text_of(launch.config.block)));
  }
}

void findings(Debugger& debugger, const std::string& /*text*/) {
  KindSet kinds;
  for (size_t i = 0; i < kFindingKinds; ++i) {
    if (static_cast<FindingKind>(i) != FindingKind::Race) kinds.add(static_cast<FindingKind>(i));
  }
  std::set<std::string> seen;
  for (const size_t launch : debugger.timeline.launches()) {
    for (const CaughtFinding* each : debugger.timeline.findings(launch, kinds)) {
      if (seen.insert(identity_of(each->finding.location) + std::string(name_of(each->finding.kind))).second)
        debugger.show(each->finding);
    }
  }
  if (seen.empty()) debugger.say("The default checks find nothing.");
}

void warps(Debugger& debugger, const std::string& /*text*/) {
  const Moment& moment = debugger.timeline.moment();
  debugger.say(
      fmt::format("  {:<5} {:<12} {:<11} {:<11} {}", "warp", "first thread", "live", "active", "where"));
  for (const Warp& warp : moment.warp.cta().warps()) {
    const BlockHistory::Step* step = moment.history.latest(warp.index());
    const std::vector<const Activation*> stack =
        step != nullptr ? debugger.timeline.code().user_stack(*step) : std::vector<const Activation*>();
    std::string where = step == nullptr ? "not started"
                        : !warp.live()  ? "exited"
                        : stack.empty() ? "in a library"
                                        : text_of(*stack.back());
    const bool is_current = &warp == &moment.warp;
    if (step != nullptr && warp.live() && !is_current)
      where += ", after " + ptx::print_mnemonic(*step->op->info->instruction);
    debugger.say(fmt::format("{} {:<5} {:<12} {:#010x}  {:#010x}  {}", is_current ? '*' : ' ', warp.index(),
                             text_of(moment.launch.config.block.at(uint64_t{warp.index()} * kWarpSize)),
                             warp.live().bits, is_current ? moment.active().bits : 0, where));
  }
}

void operands(Debugger& debugger, const std::string& /*text*/) {
  const Moment& moment = debugger.timeline.moment();
  const OpInfo& info = moment.info();
  const unsigned lane = debugger.timeline.lane();
  const ModuleCode& code = debugger.timeline.code();
  debugger.show_instruction();
  for (size_t i = 0; i < info.sources.size(); ++i) {
    debugger.say(fmt::format("  {} = {}", name_of(code, info, info.sources[i]),
                             value_with_bits(info.sources[i].type, moment.source(i, lane))));
  }
  for (size_t i = 0; moment.event != nullptr && i < info.results.size(); ++i) {
    debugger.say(fmt::format("  {} <- {}", name_of(code, info, info.results[i]),
                             value_with_bits(info.results[i].type, moment.event->results[i][lane])));
  }
}

std::vector<const BlockHistory::Record*> records_in_order(Debugger& debugger) {
  const Moment& moment = debugger.timeline.moment();
  const unsigned lane = debugger.timeline.lane();
  std::vector<const BlockHistory::Record*> records = moment.history.records(moment.warp.index());
  std::erase_if(records, [&](const BlockHistory::Record* record) { return record->executed[lane] == 0; });
  std::ranges::sort(records, {}, [&](const BlockHistory::Record* record) { return record->executed[lane]; });
  return records;
}

// A line's last instruction is often a comparison or an address, so a float, or what it stored, counts for
// more.
void values(Debugger& debugger, const std::string& /*text*/) {
  const ModuleCode& code = debugger.timeline.code();
  const auto weight = [](const BlockHistory::Record* record) {
    const ptx::Type type = record->values.front().type;
    return ptx::is_float(type) || record->op->info->dataflow == ptx::Dataflow::Store ? 2
           : type == ptx::Type::Pred                                                 ? 0
                                                                                     : 1;
  };
  std::map<std::pair<std::string, uint32_t>, const BlockHistory::Record*> by_line;
  for (const BlockHistory::Record* record : records_in_order(debugger)) {
    const OpInfo& info = *record->op->info;
    const std::vector<Activation>& inlined = code.activations(info.instruction->line);
    const auto own = std::find_if(inlined.rbegin(), inlined.rend(),
                                  [](const Activation& each) { return !each.is_library; });
    if (own == inlined.rend() || info.glue || info.instruction->space == ptx::Space::Param) continue;
    const BlockHistory::Record*& best = by_line[{own->file, own->line}];
    if (best == nullptr || weight(record) >= weight(best)) best = record;
  }
  if (by_line.empty()) debugger.say("The thread has computed nothing yet.");
  std::string last_file;
  for (const auto& [place, record] : by_line) {
    if (std::exchange(last_file, place.first) != place.first) debugger.say(display_path(place.first) + ":");
    std::vector<std::string> texts;
    for (size_t i = 0; i < record->bits.size(); ++i)
      texts.push_back(readable(record->values[i].type, record->bits[i][debugger.timeline.lane()]));
    const std::string line = debugger.sources.line(place.first, place.second).value_or("");
    debugger.say(fmt::format("{:>5}  {:<16} {}", place.second, fmt::format("{}", fmt::join(texts, ", ")),
                             line.substr(std::min(line.find_first_not_of(" \t"), line.size()))));
  }
}

void registers(Debugger& debugger, const std::string& /*text*/) {
  const ThreadScope scope = debugger.thread_scope();
  for (const ptx::Register& each : scope.frame().frame->routine.function->registers) {
    if (const auto datum = scope.register_named(each.name))
      debugger.say(
          fmt::format("{:<8} {}", each.name, value_with_bits(datum->type->number, scope.bits_of(*datum))));
  }
}

template <bool kArguments>
void variables(Debugger& debugger, const std::string& /*text*/) {
  const ThreadScope scope = debugger.thread_scope();
  bool has_any = false;
  const auto show = [&](const std::string& name, auto get) {
    has_any = true;
    try {
      debugger.say(fmt::format("{} = {}", name, text_of(get(), scope)));
    } catch (const CommandError& error) {
      debugger.say(fmt::format("{} = <{}>", name, error.what()));
    }
  };
  const std::vector<const Die*>& scopes = scope.frame().activation->scopes;
  if (scopes.empty() && !kArguments)
    throw CommandError("Without nvcc -G variables have no names. Try `info values`.");
  for (size_t i = 0; scopes.empty() && i < debugger.timeline.moment().launch.program->parameters.size();
       ++i) {
    show(fmt::format("arg{}", i), [&] { return scope.look_up(fmt::format("arg{}", i)); });
  }
  for (size_t i = scopes.size(); i-- > 0;) {
    for (const Die* entry : scopes[i]->children) {
      if (entry->tag != (kArguments ? "formal_parameter" : "variable")) continue;
      show(debugger.timeline.code().dwarf().declaration_of(*entry).name,
           [&] { return scope.variable(*entry); });
    }
  }
  if (!has_any) debugger.say(kArguments ? "No arguments." : "No locals.");
}

constexpr DebuggerCommand kInfoCommands[] = {
    {"args", "", "", "the function's arguments", variables<true>},
    {"breakpoints", "watchpoints", "", "breakpoints, watchpoints and catchpoints", breakpoints},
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
