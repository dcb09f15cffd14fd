#include "emulator/checks/race/replicas.h"

#include <algorithm>
#include <bit>
#include <map>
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
  return op.only_computes() || op.is(Opcode::Ld) ? 0 : UINT64_MAX;
}

uint64_t bits_that_matter_after(const OpInfo& load) {
  std::vector<bool> reached(load.routine->registers.size());
  const auto is_reached = [&](const Value& value) { return value.is_register() && reached[value.reg]; };
  std::vector<const OpInfo*> takers;
  // A loop carries a value back to earlier ops.
  for (size_t known = SIZE_MAX; known != takers.size();) {
    known = takers.size();
    takers.clear();
    for (const OpInfo& op : load.routine->infos) {
      if (&op != &load && !std::ranges::any_of(op.sources, is_reached) &&
          !(op.guard && is_reached(*op.guard)))
        continue;
      takers.push_back(&op);
      for (const Value& result : op.results) reached[result.reg] = true;
    }
  }
  uint64_t bits = 0;
  for (const OpInfo* op : takers) bits |= bits_that_matter_to(*op);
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
