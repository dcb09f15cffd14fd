#include "emulator/checks/suppliers.h"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "emulator/checks/describe.h"

namespace ptxemu {
namespace {

constexpr size_t kMostSuppliers = 2;
constexpr size_t kMostVisited = 256;

const Routine& routine_of(const Site& site) {
  return *std::ranges::find(site.launch->program->routines, site.op->info->function,
                            [](const Routine& routine) { return routine.function.get(); });
}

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
  std::unordered_multimap<uint32_t, const OpInfo*> writers;
  for (const OpInfo& info : routine_of(site).infos) {
    for (const Value& result : info.results) writers.emplace(result.reg, &info);
  }

  std::vector<Supplier> suppliers;
  bool carried = false;
  std::set lines{line_of(site, *site.op->info)};
  const auto own_line = *lines.begin();
  std::set<uint32_t> visited{operand.reg};
  std::deque<std::pair<uint32_t, Supplier>> pending{{operand.reg, {}}};
  for (; !pending.empty() && visited.size() < kMostVisited; pending.pop_front()) {
    auto [reg, path] = pending.front();
    path.certain &= writers.count(reg) == 1;
    for (auto [writer, end] = writers.equal_range(reg); writer != end; ++writer) {
      const OpInfo& info = *writer->second;
      carried |= &info == site.op->info;
      const bool moves = info.dataflow == ptx::Dataflow::Copy;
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

}  // namespace ptxemu
