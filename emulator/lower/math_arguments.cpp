// All that a function of one argument computes comes of that argument, which it looks at more than once. The
// caller's own arithmetic on the same line leads up to it, but seldom uses a value twice.
#include "emulator/lower/math_arguments.h"

#include <algorithm>
#include <map>
#include <set>

namespace ptxemu {

std::vector<Value> likely_arguments(const OpInfo& op) {
  constexpr size_t kMostValues = 128;
  constexpr size_t kMostArguments = 2;
  const Routine& routine = *op.routine;
  const DefUse& def_use = routine.def_use;
  std::map<std::pair<uint32_t, uint32_t>, Value> frontier;  // by the first writer, and the register
  std::set<uint32_t> seen;
  const auto add_sources = [&](const OpInfo& user) {
    for (const Value& source : user.sources) {
      if (!def_use.writers(source).empty() && !def_use.constant(source) && seen.insert(source.reg).second)
        frontier[{def_use.writers(source).front(), source.reg}] = source;
    }
  };
  const auto is_own = [&](uint32_t index) {
    const OpInfo& other = routine.infos[index];
    return other.instruction->location == op.instruction->location && other.only_computes();
  };

  std::vector<Value> found;
  for (add_sources(op); !frontier.empty() && seen.size() < kMostValues;) {
    const Value value = frontier.extract(std::prev(frontier.end())).mapped();
    const DefUse::Ops all = def_use.writers(value);
    const DefUse::Ops writers(all.begin(), std::ranges::lower_bound(all, op.index()));
    const DefUse::Ops readers = def_use.readers(value);
    const bool is_looked_at = readers.size() > 1 || routine.infos[readers.front()].is(Opcode::Abs);
    if (frontier.empty() && is_looked_at && all.size() == 1 && writers.size() == 1 &&
        ptx::is_float(routine.registers[value.reg].type)) {
      found.insert(found.begin(), value)->type = routine.registers[value.reg].type;
    }
    if (!std::ranges::all_of(writers, is_own)) break;
    for (const uint32_t writer : writers) add_sources(routine.infos[writer]);
  }
  found.resize(std::min(found.size(), kMostArguments));
  return found;
}

}  // namespace ptxemu
