#include "emulator/checks/race/replicas.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "emulator/machine/exec/warp.h"
#include "support/bits.h"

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

// Which bits of a thread's number can reach some bits of a value.
class ThreadBits {
 public:
  static uint64_t in_address_of(const OpInfo& access) {
    return access.memory ? ThreadBits(*access.routine).reaching(access.sources.front(), UINT64_MAX)
                         : UINT64_MAX;
  }

 private:
  explicit ThreadBits(const Routine& routine) : routine_(routine) {}

  uint64_t reaching(const Value& value, uint64_t wanted) {
    if (!value.is_register()) return value.slot.bank() == Bank::Warp ? wanted : 0;
    wanted &= ~asked_[value.reg];
    asked_[value.reg] |= wanted;
    uint64_t bits = 0;
    for (const uint32_t writer : wanted != 0 ? routine_.def_use.writers(value) : DefUse::Ops())
      bits |= through(routine_.infos[writer], wanted);
    return bits;
  }

  uint64_t through(const OpInfo& op, uint64_t wanted) {
    using enum Opcode;
    const auto constant = [&](size_t source) {
      return source < op.sources.size() ? routine_.def_use.constant(op.sources[source]) : std::nullopt;
    };
    const uint64_t number = constant(1).value_or(0);
    if (constant(1) && op.is(And, Shl, Shr, Bfe) && (op.is(And) || number < 32)) {
      return reaching(op.sources[0], op.is(And)   ? wanted & number
                                     : op.is(Shl) ? wanted >> number
                                     : op.is(Shr)
                                         ? wanted << number
                                         : (wanted & low_bits(constant(2).value_or(32) % 64)) << number);
    }
    const bool is_bitwise = op.is(And, Or, Xor, CvtInt, Resize) ||
                            (op.is(Mov) && op.sources.size() == 1 && op.results.size() == 1);
    if (!is_bitwise) wanted = op.carries_upward() ? low_bits(std::bit_width(wanted)) : UINT64_MAX;
    uint64_t bits = 0;
    for (const Value& source : op.sources) bits |= reaching(source, wanted);
    return bits;
  }

  const Routine& routine_;
  std::map<uint32_t, uint64_t> asked_;  // by register
};

bool has_scalar_address(const OpInfo& access) { return ThreadBits::in_address_of(access) == 0; }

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

bool loads_a_replica(const Warp& warp, const OpInfo& load, uint32_t thread, const OpInfo& store,
                     uint32_t owner) {
  if (!load.is(Opcode::Ld) || !store.is(Opcode::St) || load.routine != store.routine ||
      load.index() > store.index())
    return false;
  if (((thread ^ owner) & ThreadBits::in_address_of(load)) != 0) return false;
  std::set<uint32_t> seen;
  // The first thread owns every scalar.
  return have_same_address(warp, load, store) ||
         (thread != 0 && has_scalar_address(load) && comes_only_to_scalars(load, seen));
}

}  // namespace ptxemu::race
