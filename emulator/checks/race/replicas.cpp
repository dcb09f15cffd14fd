#include "emulator/checks/race/replicas.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "emulator/ir/program.h"
#include "support/bits.h"

namespace ptxemu::race {
namespace {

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

// Which bits of a thread's number tell whether what it gives to an op has an effect.
uint64_t bits_that_matter_to(const OpInfo& op) {
  if (op.writes_memory()) return op.space == ptx::Space::Global ? ThreadBits::in_address_of(op) : UINT64_MAX;
  if (op.is(Opcode::Shfl) && op.has(Flag::Bfly))
    return op.routine->def_use.constant(op.sources[1]).value_or(kWarpSize - 1);
  if (op.is(Opcode::Shfl, Opcode::Vote, Opcode::Redux)) return kWarpSize - 1;
  return op.only_computes() || op.is(Opcode::Ld, Opcode::Bra, Opcode::Join) ? 0 : UINT64_MAX;
}

// The ops that a branch decides a thread's way through.
std::vector<uint32_t> steered_by(const OpInfo& branch) {
  const FlowGraph& flow = branch.routine->flow;
  return flow.reach(branch.index(), flow.join_of(branch.index(), branch.index() + 1));
}

uint64_t bits_that_matter_after(const OpInfo& load) {
  const Routine& routine = *load.routine;
  std::vector<bool> is_taker(routine.infos.size());
  std::vector<bool> is_reached(routine.registers.size());
  const auto has_copy = [&](const Value& value) { return value.is_register() && is_reached[value.reg]; };
  uint64_t bits = 0;
  bool has_grown = false;
  const auto take = [&](uint32_t index) {
    if (is_taker[index]) return;
    is_taker[index] = has_grown = true;
    bits |= bits_that_matter_to(routine.infos[index]);
    for (const Value& result : routine.infos[index].results) is_reached[result.reg] = true;
  };
  take(load.index());
  // A loop carries a value back to earlier ops.
  while (std::exchange(has_grown, false)) {
    for (const OpInfo& op : routine.infos) {
      if (is_taker[op.index()] ||
          !(std::ranges::any_of(op.sources, has_copy) || (op.guard && has_copy(*op.guard))))
        continue;
      take(op.index());
      if (op.is(Opcode::Bra)) std::ranges::for_each(steered_by(op), take);
    }
  }
  return bits;
}

}  // namespace

uint64_t Replicas::spare_bits(const OpInfo& access) {
  const auto [known, is_new] = spare_bits_.try_emplace(&access);
  if (is_new)
    known->second =
        ~(ThreadBits::in_address_of(access) | (access.writes_memory() ? 0 : bits_that_matter_after(access)));
  return known->second;
}

bool Replicas::loads_a_copy(const OpInfo& load, uint32_t thread) {
  return load.is(Opcode::Ld) && (thread & spare_bits(load)) != 0;
}

bool Replicas::store_copies(const OpInfo& store, uint32_t one, uint32_t other) {
  return store.writes_memory() && !store.is_strong() && ((one ^ other) & ~spare_bits(store)) == 0;
}

}  // namespace ptxemu::race
