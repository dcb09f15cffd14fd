#include "emulator/checks/suppliers.h"

#include <fmt/core.h>

#include <deque>
#include <ranges>
#include <set>

#include "emulator/checks/describe.h"

namespace ptxemu {
namespace {

constexpr size_t kMostSuppliers = 2;
constexpr size_t kMostVisited = 256;

// Without line information, each instruction is a line of its own.
std::pair<std::string, uint32_t> line_of(const Site& site, const OpInfo& info) {
  const Place place = place_of(site, info);
  const SourceFrame* frame = user_frame(place.stack);
  return frame != nullptr ? std::pair(frame->file, frame->line)
                          : std::pair(std::string(), info.instruction->line);
}

}  // namespace

std::vector<Supplier> suppliers_of(const Site& site, const Value& operand) {
  if (!operand.is_register()) return {};
  const Routine& routine = *site.op->info->routine;

  std::vector<Supplier> suppliers;
  bool carried = false;
  std::set lines{line_of(site, *site.op->info)};
  const auto own_line = *lines.begin();
  std::set<uint32_t> visited{operand.reg};
  std::deque<std::pair<uint32_t, Supplier>> pending{{operand.reg, {}}};
  for (; !pending.empty() && visited.size() < kMostVisited; pending.pop_front()) {
    auto [reg, path] = pending.front();
    const DefUse::Ops writers = routine.def_use.writers(routine.registers[reg]);
    path.certain &= writers.size() == 1;
    // The latest first.
    for (const uint32_t writer : std::views::reverse(writers)) {
      const OpInfo& info = routine.infos[writer];
      carried |= &info == site.op->info;
      const bool moves = info.dataflow() == Dataflow::Copy;
      if (const auto line = line_of(site, info); !moves && line != own_line) {
        if (suppliers.size() < kMostSuppliers && lines.insert(line).second)
          suppliers.push_back({&info, path.direct, path.certain});
        continue;
      }
      if (info.memory) continue;  // what is left is its address
      for (const Value& source : info.sources) {
        const bool data = source.is_register() && source.width != Width::Predicate;
        if (data && visited.insert(source.reg).second)
          pending.push_back({source.reg, {nullptr, path.direct && moves, path.certain}});
      }
    }
  }
  // What an accumulator started as is no news of what it holds now.
  if (carried) std::erase_if(suppliers, [](const Supplier& supplier) { return !supplier.certain; });
  return suppliers;
}

void note_suppliers(const Site& site, const Value& operand, const OperandValue& value, Finding& finding) {
  for (const Supplier& supplier : suppliers_of(site, operand)) {
    const std::string_view how =
        !supplier.direct ? (supplier.certain ? "is computed from this" : "may be computed from this")
                         : (supplier.certain ? "comes from here" : "may come from here");
    Place place = place_of(site, *supplier.info);
    if (!place.stack.empty() && place.stack == finding.location.stack) continue;
    add_once(finding, {"operand", fmt::format("{} = {} {}", value.name, value.text, how), std::move(place)});
  }
}

}  // namespace ptxemu
