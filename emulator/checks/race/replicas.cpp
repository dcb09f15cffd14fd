#include "emulator/checks/race/replicas.h"

#include <algorithm>
#include <set>

#include "emulator/machine/exec/warp.h"

namespace ptxemu::race {
namespace {

// Whether two values may be alike in each thread: they are computed alike, or a loop steps one on.
bool are_alike(const Warp& warp, const DefUse& def_use, const Value& a, const Value& b, unsigned depth) {
  if (a.is_register() != b.is_register()) return false;
  if (!a.is_register())
    return a.slot == b.slot || (a.slot.bank() == Bank::Launch && b.slot.bank() == Bank::Launch &&
                                warp.read(a, 0) == warp.read(b, 0));
  if (def_use.writers(a).size() > 1 || def_use.writers(b).size() > 1) return true;
  const OpInfo* one = def_use.only_writer(a);
  const OpInfo* other = def_use.only_writer(b);
  return a.reg == b.reg ||
         (depth != 0 && one != nullptr && other != nullptr && one->only_computes() &&
          one->opcode == other->opcode && one->flags == other->flags &&
          std::ranges::equal(one->sources, other->sources, [&](const Value& x, const Value& y) {
            return are_alike(warp, def_use, x, y, depth - 1);
          }));
}

bool have_same_address(const Warp& warp, const OpInfo& a, const OpInfo& b) {
  constexpr unsigned kDeepest = 8;
  return a.memory && b.memory && a.routine == b.routine && a.memory->offset == b.memory->offset &&
         are_alike(warp, a.routine->def_use, a.sources.front(), b.sources.front(), kDeepest);
}

// Whether it owes nothing to the thread's number.
bool is_scalar(const Routine& routine, const Value& value, std::set<uint32_t>& seen) {
  if (!value.is_register()) return value.slot.bank() != Bank::Warp;
  return !seen.insert(value.reg).second ||
         std::ranges::all_of(routine.def_use.writers(value), [&](uint32_t op) {
           return std::ranges::all_of(routine.infos[op].sources,
                                      [&](const Value& source) { return is_scalar(routine, source, seen); });
         });
}

bool has_scalar_address(const OpInfo& access) {
  std::set<uint32_t> seen;
  return access.memory && is_scalar(*access.routine, access.sources.front(), seen);
}

bool comes_only_to_scalars(const OpInfo& op, std::set<uint32_t>& seen) {
  const Routine& routine = *op.routine;
  if (op.writes_memory()) return has_scalar_address(op);
  return std::ranges::all_of(op.results, [&](const Value& result) {
    return !seen.insert(result.reg).second ||
           std::ranges::all_of(routine.def_use.readers(result), [&](uint32_t reader) {
             return comes_only_to_scalars(routine.infos[reader], seen);
           });
  });
}

}  // namespace

bool loads_a_replica(const Warp& warp, const OpInfo& load, uint32_t thread, const OpInfo& store) {
  if (!load.is(Opcode::Ld) || !store.is(Opcode::St) || load.routine != store.routine ||
      load.index() > store.index())
    return false;
  std::set<uint32_t> seen;
  // The first thread owns every scalar.
  return have_same_address(warp, load, store) ||
         (thread != 0 && has_scalar_address(load) && comes_only_to_scalars(load, seen));
}

}  // namespace ptxemu::race
