// Loads, stores and atomics, a lane at a time: bad accesses, and poison on its way through memory.
#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

#include "emulator/machine/events/library_event.h"
#include "emulator/machine/exec/address_origins.h"
#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/memory/access.h"
#include "emulator/machine/poison/float_poison.h"
#include "emulator/machine/poison/publication.h"
#include "emulator/machine/poison/step.h"

namespace ptxemu {
namespace {

// Makes the update of a value and of its poison one step, for CTAs on other threads.
std::mutex& lock_for_updates_at(uint64_t address) {
  constexpr uint64_t kWidestUpdate = 16;
  static std::array<std::mutex, 61> locks;
  return locks[address / kWidestUpdate % locks.size()];
}

// Another thread's atomic may be changing it.
template <class T>
uint64_t peek(std::byte* host) {
  return std::atomic_ref(*reinterpret_cast<T*>(host)).load(std::memory_order_relaxed);
}

// Gives the reads of one step that come before a copy has landed a birth that names the copy.
class EarlyReads {
 public:
  Poison explain(Step& step, Poison poison, uint64_t address) {
    if (!step.warp.cta().cluster().in_flight().any_issued()) return poison;
    address += std::countr_zero(poison.bytes);
    if (copy_ == nullptr || !copy_->will_write(address)) {
      const AsyncCopy* copy = step.warp.cta().cluster().in_flight().writer_of(address);
      if (copy == nullptr) return poison;
      if (copy_ == nullptr || copy->site.op != copy_->site.op) birth_.reset();
      copy_ = copy;
    }
    if (!birth_ || birth_->object.start != poison.birth->object.start) {
      birth_ = std::make_shared<Birth>(*poison.birth);
      birth_->copy_in_flight = std::make_shared<const Site>(copy_->whole_site());
    }
    poison.birth = birth_;
    return poison;
  }

 private:
  const AsyncCopy* copy_ = nullptr;
  std::shared_ptr<Birth> birth_;
};

// One lane's access to an object that holds it.
class LaneAccessor {
 public:
  LaneAccessor(Step& step, unsigned lane, uint64_t address, const Region& region, EarlyReads& early_reads)
      : step_(step),
        early_reads_(early_reads),
        lane_(lane),
        address_(address),
        region_(region),
        object_(region.object),
        host_(region.per_lane ? copy_.data() : region.storage->data() + region.offset_of(address, lane)),
        size_(step.info.memory->element_bytes) {}

  void run() {
    if (region_.per_lane) region_.read(address_, lane_, host_, step_.info.memory->bytes);
    if (!step_.policy.any()) return move_data();
    switch (step_.info.dataflow()) {
      case Dataflow::Load: return load();
      case Dataflow::Store: return store();
      default: return update();
    }
  }

  // The rest of the vector is past the object's end.
  void load_first(uint32_t bytes) {
    alignas(64) std::array<std::byte, 64> vector{};
    region_.read(address_, lane_, vector.data(), bytes);
    step_.info.memory->access(step_.warp, step_.op, lane_, vector.data());
    for (size_t i = 0; i < step_.results.size() && step_.policy.any(); ++i)
      give(i, i * size_ < bytes ? take(i) : Poison{});
  }

 private:
  void move_data() const {
    step_.info.memory->access(step_.warp, step_.op, lane_, host_);
    if (region_.per_lane && step_.info.writes_memory())
      region_.write(address_, lane_, host_, step_.info.memory->bytes);
  }

  uint64_t bits_at(size_t element) const {
    std::byte* host = host_ + element * size_;
    switch (size_) {
      case 1: return peek<uint8_t>(host);
      case 2: return peek<uint16_t>(host);
      case 4: return peek<uint32_t>(host);
      default: return peek<uint64_t>(host);
    }
  }

  Poison take(size_t element) {
    Poison poison = region_.poison_at(address_ + element * size_, lane_, size_);
    if (!poison || (poison.taint >= Taint::Unwritten && step_.warp.cta().context().mutes(step_.op)))
      return {};
    if (poison.taint == Taint::Garbage && object_.allocation && is_reported(poison))
      poison = kExcused.on(poison.bytes);
    Repeats& repeats = step_.warp.cta().outcome().repeats;
    if (poison.taint >= Taint::Garbage && step_.info.is(Opcode::Ld) &&
        (object_.allocation || poison.taint == Taint::Excused))
      ++repeats.lanes[&step_.op];
    if (poison.taint >= Taint::Unwritten && poison.taint != Taint::Excused && object_.allocation)
      repeats.note_source(region_);
    if (Cta& cta = step_.warp.cta();
        poison.taint < Taint::Unwritten && is_deferred(poison) && !cta.is_operator())
      cta.report_arrival(step_.warp.site(&step_.op), lane_, poison, object_, address_ + element * size_);
    // Passing a value to a function or back is no more a read than a move is.
    if (object_.space == ptx::Space::Param || poison.taint != Taint::Unwritten || poison.birth) return poison;
    return early_reads_.explain(step_, step_.dated(std::move(poison), lane_, object_),
                                address_ + element * size_);
  }

  void give(size_t element, Poison poison) {
    const bool sign_poisoned =
        ptx::is_signed(step_.info.results[element].type) && (poison.bits() >> (size_ * 8 - 1) & 1) != 0;
    if (sign_poisoned) poison.bytes |= ~byte_mask(size_);
    step_.give(element, lane_, poison);
  }

  Poison publish(size_t element, const Poison& poison) {
    const Publication publication =
        publication_of(bits_at(element), size_, poison, step_.warp.cta().is_operator());
    if (publication.reported) {
      step_.warp.cta().report_poison(step_.warp, step_.op, lane_, PoisonUse::Kind::Store, poison,
                                     address_ + element * size_, object_);
    }
    Poison kept = step_.representative(step_.dated(publication.kept, lane_));
    if (kept.taint == Taint::Garbage) step_.warp.cta().outcome().repeats.note_target(region_, kept);
    return kept;
  }

  void put(size_t element, Poison poison) {
    if (poison.taint == Taint::Unwritten && poison.spliced) poison = {};
    if (object_.allocation) {
      poison = publish(element, poison);
    } else if (object_.space != ptx::Space::Param) {
      poison = step_.dated(std::move(poison), lane_);
    }
    region_.set_poison(address_ + element * size_, lane_, size_, poison);
  }

  void load() {
    move_data();
    for (size_t i = 0; i < step_.results.size(); ++i) give(i, take(i));
  }

  void store() {
    move_data();
    for (size_t i = 0; i + 1 < step_.sources.size(); ++i) put(i, step_.source_poison(i + 1, lane_));
  }

  void update() {
    OrderedSums* sums = step_.warp.cta().memory().sums;
    if (sums != nullptr && object_.allocation && (step_.info.adds_floats() || sums->orders_all()))
      sums->take_turn();
    std::unique_lock lock(lock_for_updates_at(address_), std::defer_lock);
    if (object_.allocation) lock.lock();
    const size_t elements = step_.info.memory->bytes / size_;
    std::array<PoisonedDatum, kMostResults> before;
    for (size_t i = 0; i < elements; ++i) before[i] = {{step_.info.sources.back().type, bits_at(i)}, take(i)};
    move_data();
    for (size_t i = 0; i < elements; ++i) {
      if (i < step_.results.size()) give(i, before[i].poison);
      const size_t source = step_.sources.size() - elements + i;
      const PoisonedDatum operand{{before[i].type, step_.sources[source][lane_]},
                                  step_.source_poison(source, lane_)};
      const Poison after = updated(before[i], operand, bits_at(i));
      // Adding to an infinity stores nothing new, and a sum that is put off would not see it.
      const bool stays =
          after.taint == Taint::Infinity && !operand.poison && after.same_origin(before[i].poison);
      if (!stays) put(i, after);
    }
  }

  Poison updated(const PoisonedDatum& old, const PoisonedDatum& operand, uint64_t result) {
    if (step_.info.combine == Combine::Exch) return operand.poison;
    Poison worst = old.poison;
    worst.merge(operand.poison);
    if (worst.taint >= Taint::Unwritten) return step_.spoiled(worst, byte_mask(size_), lane_);
    if (!ptx::is_float(old.type) || !step_.policy.non_finite)
      return result == operand.bits ||
                     (worst.taint == Taint::Undefined && step_.info.combine == Combine::Add && !old.poison)
                 ? operand.poison
                 : old.poison;

    Lanes<uint64_t> bits{};
    bits[lane_] = result;
    if (!worst && !non_finite_lanes(old.type, bits)) return {};
    // Lanes take turns, so each sees another old value, and each birth has its own operands.
    step_.forget_witnesses();
    const auto poisons = std::make_shared<LanePoisons>();
    if (old.poison.taint < Taint::Infinity) (*poisons)[lane_] = old.poison;
    bits[lane_] = old.bits;
    step_.add_witness({{}, Width::Word, old.type}, bits, poisons);
    bits[lane_] = operand.bits;
    step_.add_witness(step_.info.sources.back(), bits);
    Poison poison = float_poison(step_, lane_, {old.type, result}, std::array{old, operand});
    step_.forget_witnesses();
    return poison;
  }

  Step& step_;
  EarlyReads& early_reads_;
  unsigned lane_;
  uint64_t address_;
  const Region& region_;
  const Object& object_;
  alignas(64) std::array<std::byte, 64> copy_;  // of local memory, whose words lie apart
  std::byte* host_;
  unsigned size_;
};

// Compilers load three values as four, where the alignment makes that safe. This is the part that is used.
Access without_padding(const OpInfo& info, Access access) {
  if (info.dataflow() != Dataflow::Load) return access;
  access.alignment = access.needed_alignment();
  for (size_t count = info.results.size(); count > 1; --count) {
    if (!info.routine->def_use.readers(info.results[count - 1]).empty()) break;
    access.bytes -= info.memory->element_bytes;
  }
  return access;
}

// Reports a bad access. If a device would survive it, a load gives the fill value and a store is dropped.
bool survive(Step& step, unsigned lane, const Access& access, bool excused) {
  Cta& cta = step.warp.cta();
  if (BadAccess* bad = cta.report_bad_access(step.warp, step.op, lane, access, excused))
    trace_address(step.warp, 0, step.sources[0][lane], *bad);
  if (cta.faulted()) return false;
  alignas(64) std::array<std::byte, 64> nowhere;
  fill_bytes(nowhere, step.policy.fill, access.address);
  step.info.memory->access(step.warp, step.op, lane, nowhere.data());
  return true;
}

}  // namespace

const Op* access_carefully(Step& step) {
  AddressSpace& memory = step.warp.cta().memory();
  const LaneMask astray =
      step.report_garbage(PoisonUse::Kind::Address, step.info.sources.front(), step.lanes);
  EarlyReads early_reads;
  for (LaneMask rest = step.lanes; rest;) {
    const unsigned lane = step.warp.cta().schedule().take(rest);
    Access access = access_of(step.warp, step.info, step.sources[0][lane]);
    if (step.info.memory->any_alignment) access.alignment = 1;
    const Region* region = memory.resolve(access, step.frame);
    if (region != nullptr) {
      LaneAccessor(step, lane, access.address, *region, early_reads).run();
    } else if (const Access used = without_padding(step.info, access);
               used.bytes < access.bytes && (region = memory.resolve(used, step.frame)) != nullptr) {
      LaneAccessor(step, lane, access.address, *region, early_reads).load_first(used.bytes);
    } else if (!survive(step, lane, access, astray.has(lane))) {
      return nullptr;
    }
    if ((region != nullptr && !astray.has(lane)) || !step.policy.any()) continue;
    for (size_t i = 0; i < step.results.size(); ++i) step.give(i, lane, kExcused);
  }
  return &step.op + 1;
}

}  // namespace ptxemu
