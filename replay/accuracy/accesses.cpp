// Loads, stores and atomics.
#include "replay/accuracy/blame.h"

namespace ptxemu::accuracy {
namespace {

using Access = ShadowMemory::Access;
constexpr unsigned kWordBytes = RegisterShadow::kBytes;

PTXEMU_VECTORISED LaneMask lanes_at(const Lanes<uint64_t>& addresses, uint64_t address) {
  return where([&](unsigned lane) { return addresses[lane] == address; });
}

// Calls visit(address, lanes) for each set of lanes that agree on an address.
template <class Visit>
void for_each_address(const Access& access, Visit visit) {
  for (LaneMask rest = access.lanes; rest;) {
    const uint64_t address = access.addresses[rest.first()];
    const LaneMask lanes = rest & lanes_at(access.addresses, address);
    visit(address + access.offset, lanes);
    rest -= lanes;
  }
}

// Only a packed struct's parameters straddle words, and those floats count as exact.
void load_local(const WarpShadow& warp, uint64_t address, unsigned bytes, LaneMask lanes, LaneMask keep,
                RegisterShadow& into) {
  const auto word = warp.local.find(address / kWordBytes);
  if (word == warp.local.end()) return;
  const unsigned first = address % kWordBytes;
  for (const unsigned top : word->second.tops() & LaneMask::below(first + bytes) & ~LaneMask::below(first))
    into.assign(top - first, word->second.at(top), lanes, keep);
}

void store_local(WarpShadow& warp, uint64_t address, unsigned bytes, LaneMask lanes,
                 const RegisterShadow& from) {
  auto word = warp.local.find(address / kWordBytes);
  if (word == warp.local.end()) {
    if (!from.tops()) return;
    word = warp.local.try_emplace(address / kWordBytes).first;
  }
  const unsigned first = address % kWordBytes;
  const LaneMask reached = LaneMask::below(std::min(first + bytes, kWordBytes)) - LaneMask::below(first);
  for (const unsigned top : reached&(word->second.tops() | LaneMask{from.tops().bits << first}))
    word->second.assign(top, from.at(top - first), lanes, ~lanes);
}

// Calls visit(top, precision, values) for each float of which all the bits are here. Half an f32 is a bf16.
template <class Visit>
void for_each_whole(const RegisterShadow& shadows, const Lanes<uint64_t>& bits, Visit visit) {
  unsigned start = 0;
  for (const unsigned top : shadows.tops()) {
    const unsigned room = top + 1 - std::exchange(start, top + 1);
    const Precision* precision = shadows.at(top)->precision;
    if (precision->bytes == 4 && room == 2) precision = precision_of(ptx::Type::Bf16);
    if (precision->bytes > room) continue;
    Row values;
    decode(*precision, bits, top, values);
    visit(top, *precision, values);
  }
}

// The host may have written the memory unseen.
void drop_stale(RegisterShadow& shadows, const Lanes<uint64_t>& bits) {
  for_each_whole(shadows, bits, [&](unsigned top, const Precision& precision, const Row& values) {
    const LaneMask stale = disagreeing(*shadows.at(top), values);
    if (stale && precision.bytes == shadows.at(top)->precision->bytes)
      shadows.set(top, shadows.at(top)->only(~stale));
  });
}

class Accessor {
 public:
  explicit Accessor(const Step& step) : step_(step), info_(step.info), memory_(*info_.memory) {
    const uint64_t base = base_of(memory_.space);
    const uint64_t offset = memory_.offset;
    const uint64_t mask = info_.sources.front().width == Width::Word ? UINT32_MAX : UINT64_MAX;
    const Lanes<uint64_t>& given = step.event.sources.front();
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      addresses_[lane] = base + ((given[lane] + offset) & mask);
    if (memory_.space == ptx::Space::Generic) {
      shared_ =
          step.lanes & where([&](unsigned lane) { return addresses_[lane] - kSharedBase < kSpaceBytes; });
      local_ = step.lanes & where([&](unsigned lane) { return addresses_[lane] - kLocalBase < kSpaceBytes; });
    } else if (base == kSharedBase || base == kLocalBase) {
      (base == kSharedBase ? shared_ : local_) = step.lanes;
    }
  }

  void load() {
    for (size_t i = 0; i < info_.results.size(); ++i) {
      RegisterShadow shadows;
      load(i, info_.results.size(), shadows);
      step_.give(i, shadows);
    }
  }

  void store() {
    for (size_t i = 1; i < info_.sources.size(); ++i) store(i - 1, info_.sources.size() - 1, i, step_.lanes);
  }

  void update() {
    const bool swaps = info_.combine == Combine::Cas;
    const size_t elements = (info_.sources.size() - 1) / (swaps ? 2 : 1);
    std::array<RegisterShadow, kMostResults> old;
    for (size_t i = 0; i < info_.results.size(); ++i) load(i, elements, old[i]);
    for (size_t i = 0; i < elements; ++i) {
      const size_t source = info_.sources.size() - elements + i;
      const Lanes<uint64_t>& before = step_.event.provenance.updates[2 * i];
      const Lanes<uint64_t>& after = step_.event.provenance.updates[2 * i + 1];
      if (info_.adds_floats() && precision_of(info_.type) != nullptr) {
        add(i, elements, source, before, after);
        continue;
      }
      const Lanes<uint64_t>& given = step_.event.sources[source];
      const Lanes<uint64_t>& expected = step_.event.sources[1 + i];
      store(i, elements, source,
            step_.lanes & where([&](unsigned lane) {
              return after[lane] == given[lane] &&
                     (swaps ? before[lane] == expected[lane] : before[lane] != after[lane]);
            }));
    }
    for (size_t i = 0; i < info_.results.size(); ++i) step_.give(i, old[i]);
  }

 private:
  LaneMask global() const { return step_.lanes - shared_ - local_; }
  Access element(size_t index, size_t elements, LaneMask lanes) const {
    const unsigned bytes = memory_.bytes / elements;
    return {addresses_, lanes, index * bytes, std::min(bytes, kWordBytes)};
  }

  void load(size_t index, size_t elements, RegisterShadow& into) const {
    if (shared_) step_.shared.load(element(index, elements, shared_), into);
    if (global()) step_.global.load(element(index, elements, global()), into);
    if (into.tops() && (global() || info_.is(Opcode::Atom))) drop_stale(into, step_.event.results[index]);
    const Access own = element(index, elements, local_);
    for_each_address(own, [&](uint64_t address, LaneMask lanes) {
      load_local(step_.warp, address, own.bytes, lanes, step_.lanes - lanes, into);
    });
  }

  void store(size_t index, size_t elements, size_t source, LaneMask lanes) const {
    const RegisterShadow& given = step_.source(source);
    if (shared_ & lanes) step_.shared.store(element(index, elements, shared_ & lanes), given);
    const Access own = element(index, elements, local_ & lanes);
    for_each_address(own, [&](uint64_t address, LaneMask some) {
      store_local(step_.warp, address, own.bytes, some, given);
    });
    if (!(global() & lanes)) return;
    // These may be measured, with no instruction to read them first.
    RegisterShadow fitted = given;
    for_each_whole(given, step_.event.sources[source],
                   [&](unsigned top, const Precision& precision, const Row& values) {
                     fitted.set(top, step_.reconciled(given.at(top), precision, values));
                   });
    step_.global.store(element(index, elements, global() & lanes), fitted);
  }

  // A sum's errors add up, so each lane's change can be worked out without knowing what is there.
  void add(size_t index, size_t elements, size_t source, const Lanes<uint64_t>& before,
           const Lanes<uint64_t>& after) const {
    const Precision& precision = *precision_of(info_.type);
    const bool flushes = precision.type == ptx::Type::F32 && global();
    const OpForm form{.opcode = Opcode::Add, .flags = flushes ? bit_of(Flag::Ftz) : 0};
    const Access whole = element(index, elements, {});
    for (unsigned at = 0; at < whole.bytes; at += precision.bytes) {
      const unsigned top = at + precision.bytes - 1;
      std::array<Operand, 2> operands;
      operands[0].precision = &precision;
      decode(precision, before, top, operands[0].value);
      step_.read(source, precision, top, operands[1]);
      Row sums;
      decode(precision, after, top, sums);
      Slopes slopes;
      find_slopes(form, operands, precision, sums, step_.lanes, slopes);
      const ShadowRef change = blame(step_, form, operands, slopes, precision, sums);
      step_.shared.add({addresses_, shared_, whole.offset + at, precision.bytes}, operands[0].value, *change);
      step_.global.add({addresses_, global(), whole.offset + at, precision.bytes}, operands[0].value,
                       *change);
    }
  }

  const Step& step_;
  const OpInfo& info_;
  const MemoryOperand& memory_;
  Lanes<uint64_t> addresses_;
  LaneMask shared_;
  LaneMask local_;
};

// A texel that arrives unfiltered and unconverted keeps its shadow.
void fetch_texels(const Step& step) {
  Lanes<uint64_t> addresses{};
  LaneMask lanes;
  uint32_t bytes = UINT32_MAX;
  for (const Provenance::Touch& touch : step.event.provenance.touches) {
    if (lanes.has(touch.lane)) continue;
    addresses[touch.lane] = touch.address;
    lanes |= LaneMask::only(touch.lane);
    bytes = std::min(bytes, touch.bytes);
  }
  for (size_t i = 0; i < step.info.results.size(); ++i) {
    const unsigned size = bytes_of(step.info.results[i]);
    RegisterShadow shadows;
    if ((i + 1) * size <= bytes) step.global.load({addresses, lanes, i * size, size}, shadows);
    const LaneMask found = shadows.tops();
    drop_stale(shadows, step.event.results[i]);
    if (shadows.tops() != found) step.lose_track();
    step.give(i, shadows);
  }
}

}  // namespace

PTXEMU_VECTORISED void follow_access(const Step& step) {
  const OpInfo& info = step.info;
  if (info.memory) {
    Accessor accessor(step);
    const Dataflow dataflow = info.dataflow();
    return dataflow == Dataflow::Load    ? accessor.load()
           : dataflow == Dataflow::Store ? accessor.store()
                                         : accessor.update();
  }
  if (info.has(kImage) && info.dataflow() == Dataflow::Load) return fetch_texels(step);
  for (const Provenance::Touch& touch : step.event.provenance.touches) {
    if (touch.writes)
      (space_at(touch.address) == ptx::Space::Shared ? step.shared : step.global)
          .clear(touch.address, touch.bytes);
  }
  if (step.has_shadows()) step.lose_track();
  step.give_nothing();
}

void follow_passings(const Step& step) {
  if (step.warp.local.empty()) return;
  for (const Provenance::Passing& passing : step.event.provenance.passings) {
    for (uint32_t done = 0, bytes = 0; done < passing.bytes; done += bytes) {
      const uint64_t from = passing.from + done;
      const uint64_t to = passing.to + done;
      bytes =
          std::min<uint64_t>(passing.bytes - done, kWordBytes - std::max(from % kWordBytes, to % kWordBytes));
      RegisterShadow shadows;
      load_local(step.warp, from, bytes, step.lanes, {}, shadows);
      store_local(step.warp, to, bytes, step.lanes, shadows);
    }
  }
}

}  // namespace ptxemu::accuracy
