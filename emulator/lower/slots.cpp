// A register that lives inside one run of ops in which no lanes can be parked matters to the active lanes
// alone. Such registers get slots of their own, which ops may overwrite whole.
#include "emulator/lower/slots.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <utility>

namespace ptxemu {
namespace {

struct Lifetime {
  uint32_t first = UINT32_MAX;  // ops
  uint32_t last = 0;
  bool outlives_run = false;

  void cover(uint32_t op) {
    first = std::min(first, op);
    last = std::max(last, op);
  }
};

std::vector<Lifetime> find_lifetimes(const Routine& routine) {
  std::vector<Lifetime> lifetimes(routine.registers.size());
  std::vector<uint32_t> written_in(lifetimes.size());  // the last run that replaced it
  uint32_t run = 0;
  for (const FlowGraph::Block& block : routine.flow.blocks) {
    for (const uint32_t reg : block.live_in) {
      lifetimes[reg].cover(block.begin);
      for (const uint32_t from : block.predecessors) lifetimes[reg].cover(routine.flow.blocks[from].end - 1);
    }
    for (uint32_t op = block.begin; op < block.end; ++op) {
      const OpInfo& info = routine.infos[op];
      if (op == block.begin || info.parks() || routine.infos[op - 1].parks()) ++run;
      for_each_read(info, [&](const Value& value) {
        lifetimes[value.reg].cover(op);
        lifetimes[value.reg].outlives_run |= written_in[value.reg] != run;
      });
      for (const Value& result : info.results) {
        lifetimes[result.reg].cover(op);
        if (routine.replaces(info, result)) written_in[result.reg] = run;
      }
    }
  }
  return lifetimes;
}

// Linear scan. A cell always holds values of one width, and an op's results never share with its sources.
void scan(Routine& routine, const std::vector<Lifetime>& lifetimes) {
  std::vector<uint32_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t reg) { return lifetimes[reg].first; });

  std::array<std::array<std::vector<Slot>, 3>, 2> pools;
  const auto pool_of = [&](uint32_t reg) -> std::vector<Slot>& {
    return pools[lifetimes[reg].outlives_run ? 1 : 0][static_cast<size_t>(routine.registers[reg].width)];
  };
  using Lease = std::pair<uint32_t, uint32_t>;  // its last op, and the register
  std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;
  for (const uint32_t reg : order) {
    if (lifetimes[reg].first == UINT32_MAX) break;
    for (; !leases.empty() && leases.top().first < lifetimes[reg].first; leases.pop())
      pool_of(leases.top().second).push_back(routine.registers[leases.top().second].slot);
    std::vector<Slot>& pool = pool_of(reg);
    if (pool.empty()) {
      pool.emplace_back(Bank::Frame, routine.register_cells);
      routine.register_cells += cells_of(routine.registers[reg].width);
    }
    routine.registers[reg].slot = pool.back();
    pool.pop_back();
    leases.emplace(lifetimes[reg].last, reg);
  }
}

}  // namespace

void assign_slots(Routine& routine) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(routine);
  scan(routine, lifetimes);
  for (const uint32_t reg : routine.flow.blocks.front().live_in)
    routine.read_before_written.push_back(routine.registers[reg]);

  const auto place = [&](Value& value) { value.slot = routine.registers[value.reg].slot; };
  const auto outlives_run = [&](const Value& value) { return lifetimes[value.reg].outlives_run; };
  for (OpInfo& info : routine.infos) {
    for_each_read(info, place);
    std::ranges::for_each(info.results, place);
    if (!info.guard && std::ranges::none_of(info.results, outlives_run))
      routine.ops[info.index()].preserve = {};
  }
}

}  // namespace ptxemu
