// PTX ISA, "Data Movement and Conversion Instructions": mov, cvta and isspacep; and "Stack Manipulation".
#include <cstring>

#include "emulator/common/address_map.h"
#include "emulator/isa/glue.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "emulator/machine/exec/cta.h"
#include "support/bits.h"

namespace ptxemu::isa {
namespace {

using ptx::Space;
using ptx::Type;

constexpr uint64_t kCyclesPerLook = 256;
constexpr uint64_t kLargestAlloca = 512 << 10;

template <class C>
constexpr Bits<C> same(C a) {
  return {a};
}
constexpr uint32_t low_word(uint64_t a) { return static_cast<uint32_t>(a); }
template <class To, class From>
constexpr To converted(From value) {
  return static_cast<To>(value);
}

template <class T>
constexpr uint64_t extended(T a) {
  return static_cast<uint64_t>(a);
}
constexpr Bits<uint64_t> pack_words(uint32_t low, uint32_t high) { return {uint64_t{high} << 32 | low}; }
constexpr uint32_t pack_halves(uint16_t low, uint16_t high) { return uint32_t{high} << 16 | low; }
template <uint32_t kSigns>
constexpr uint32_t flip_signs(uint32_t a) {
  return a ^ kSigns;
}

// An H100 passes an f64 NaN on with the sign that it has.
constexpr uint64_t negate_f64(uint64_t a) {
  return a ^ (((a & low_bits(63)) - 0x7ff0'0000'0000'0001) & uint64_t{1} << 63);
}

template <uint32_t kFlip>
struct MovePredicate {
  template <VectorIsa = VectorIsa::Baseline>
  static LaneMask of_all(const Warp& warp, const Op& op) {
    return warp.at<LaneMask>(op.slots[1]) ^ LaneMask { kFlip };
  }
  static bool of_one(const Warp& warp, const Op& op, unsigned lane) { return of_all(warp, op).has(lane); }
};

template <class C>
const Op* unpack_pair(Warp& warp, const Op* op) {
  const auto& packed = warp.at<Lanes<C>>(op->slots[2]);
  Lanes<uint32_t> low;
  Lanes<uint32_t> high;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    low[lane] = static_cast<uint32_t>(packed[lane]);
    high[lane] = static_cast<uint32_t>(packed[lane] >> sizeof(C) * 4);
  }
  commit(warp, op, low, 0);
  commit(warp, op, high, 1);
  return op + 1;
}

// A vector of kernel arguments, which no result can overwrite.
template <class C>
const Op* copy_each(Warp& warp, const Op* op) {
  const size_t count = op->info->results.size();
  for (size_t i = 0; i < count; ++i) {
    const Op one{.slots = {op->info->results[i].slot}, .preserve = op->preserve};
    commit(warp, &one, warp.at<Lanes<C>>(op->info->sources[i].slot));
  }
  return op + 1;
}

const Op* repack(Warp& warp, const Op* op) {
  // Sources past the op's slots escape the quick test for poison.
  if (warp.frame().poison.any() && !warp.supervised()) return warp.trip(op);
  const OpInfo& info = *op->info;
  for (const unsigned lane : warp.active()) {
    std::array<std::byte, kMostResults * sizeof(uint64_t)> bytes{};
    size_t at = 0;
    for (const Value& source : info.sources) {
      const uint64_t bits = warp.read(source, lane);
      std::memcpy(&bytes.at(at), &bits, bytes_of(source));
      at += bytes_of(source);
    }
    at = 0;
    for (const Value& result : info.results) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes.at(at), bytes_of(result));
      warp.write(result, lane, bits);
      at += bytes_of(result);
    }
  }
  return op + 1;
}

const Op* add_base(Warp& warp, const Op* op) {
  const auto& addresses = warp.at<Lanes<uint64_t>>(op->slots[1]);
  Lanes<uint64_t> result;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) result[lane] = addresses[lane] + op->mode;
  commit(warp, op, result);
  return op + 1;
}

const Op* add_base_once(Warp& warp, const Op* op) {
  commit_scalar(warp, op, warp.at<Lanes<uint64_t>>(op->slots[1])[warp.active().first()] + op->mode);
  return op + 1;
}
constexpr Shortcuts kAddBaseOnce{.scalar = vectorised<add_base_once>().builds};
constexpr Shortcuts kNothingQuicker;

constexpr bool isspacep(Space space, uint64_t address) {
  const bool argument = address - kLocalBase - kKernelArgumentsStart < kKernelArgumentsStart;
  // PTX ISA, "isspacep": the window of kernel parameters lies inside the global one.
  if (argument) return space == Space::Param || space == Space::Global;
  return space != Space::Param && space_at(address) == space_at(base_of(space));
}

// A peer's shared memory is in .shared::cluster alone.
const Op* is_own_shared(Warp& warp, const Op* op) {
  LaneMask own;
  for (const unsigned lane : warp.active()) {
    const uint64_t address = warp.read(op->info->sources.front(), lane);
    if (space_at(address) == Space::Shared && shared_rank_of(address) == warp.cta_rank())
      own |= LaneMask::only(lane);
  }
  commit(warp, op, own);
  return op + 1;
}

template <class C>
const Op* broadcast(Warp& warp, const Op* op, C value) {
  commit_scalar(warp, op, value);
  return op + 1;
}

const Op* give(Warp& warp, const Op* op, uint64_t value) {
  const bool wide = op->info->results.front().width == Width::Double;
  return wide ? broadcast<uint64_t>(warp, op, value) : broadcast<uint32_t>(warp, op, value);
}

template <class C>
const Op* address_in_frame(Warp& warp, const Op* op) {
  return broadcast<C>(warp, op, warp.frame().start + op->mode);
}

// Lanes share a frame, so each gets as much as the greediest asked for.
const Op* allocate_on_stack(Warp& warp, const Op* op) {
  const std::vector<Value>& sources = op->info->sources;
  uint64_t bytes = 0;
  for (const unsigned lane : warp.active()) bytes = std::max(bytes, warp.read(sources[0], lane));
  const uint64_t alignment = sources.size() > 1 ? warp.read(sources[1], 0) : 8;
  if (std::max(bytes, alignment) > kLargestAlloca || warp.frame().stack_bytes + bytes > kLargestAlloca) {
    return warp.stop(op, Fault::StackOverflow, "alloca overflows the stack");
  }
  if (!push_block(warp, op)) return nullptr;
  return give(warp, op, warp.frame().allocate(bytes, alignment, warp.cta().context().policy));
}

const Op* restore_stack(Warp& warp, const Op* op) {
  pop_blocks(warp, op);
  // Other lanes may still be using what lies above; then it goes when the function returns.
  if (warp.active() == warp.frame().lanes) {
    uint64_t top = 0;
    for (const unsigned lane : warp.active()) top = std::max(top, warp.read(op->info->sources[0], lane));
    warp.frame().free_from(top);
  }
  return op + 1;
}

Semantics select_cvta(Selection& selection) {
  const uint64_t base = base_of(selection.instruction.space);
  const bool to_space = selection.take("to");
  if (ptx::bits_of(selection.type()) != 64) return {};
  return vectorised<add_base>(to_space ? 0 - base : base).with(kAddBaseOnce);
}

Semantics select_isspacep(Selection& selection) {
  const Space space = selection.instruction.space;
  return space == Space::Shared ? plain(is_own_shared) : per_lane<isspacep>(space);
}

Semantics select_alloca(Selection& /*selection*/) { return plain(allocate_on_stack); }

constexpr Row kRows[] = {
    {Opcode::Mov, [](Selection& selection) { return copy(selection.info); }},
    {Opcode::Cvta, select_cvta},
    {Opcode::Isspacep, select_isspacep},
    {Opcode::Alloca, select_alloca},
    {Opcode::Stacksave,
     [](Selection&) {
       return plain([](Warp& warp, const Op* op) { return give(warp, op, warp.frame().end); });
     }},
    {Opcode::Stackrestore, [](Selection&) { return plain(restore_stack); }},
};

Semantics select_copy(const OpInfo& info) {
  const Width to = info.results.front().width;
  const Width from = info.sources.front().width;
  const size_t results = info.results.size();
  const size_t sources = info.sources.size();
  if (results == 1 && sources == 1) {
    if (to == Width::Predicate) return Predicate<MovePredicate<0>>::semantics();
    return to == Width::Double ? lanewise<same<uint64_t>>() : lanewise<same<uint32_t>>();
  }
  if (results == sources && info.sources.front().slot.bank() == Bank::Launch) {
    return (to == Width::Double ? vectorised<copy_each<uint64_t>>() : vectorised<copy_each<uint32_t>>())
        .with(kNothingQuicker);
  }
  if (results == 1 && sources == 2 && bytes_of(info.results[0]) >= 4) {
    return to == Width::Double ? lanewise<pack_words>() : lanewise<pack_halves>();
  }
  if (results == 2 && sources == 1 && bytes_of(info.sources[0]) >= 4) {
    return (from == Width::Double ? vectorised<unpack_pair<uint64_t>>() : vectorised<unpack_pair<uint32_t>>())
        .with(kNothingQuicker);
  }
  return plain(repack);
}

Semantics select_negation(Type type) {
  switch (type) {
    case Type::Pred: return Predicate<MovePredicate<~0U>>::semantics();
    case Type::F64: return lanewise<negate_f64>();
    case Type::F32: return lanewise<flip_signs<0x8000'0000>>();
    default: return lanewise<flip_signs<0x8000'8000>>();
  }
}

}  // namespace

Family movement_family() { return kRows; }

Semantics copy(const OpInfo& info) { return select_copy(info); }

Semantics narrow() { return lanewise<low_word>(); }

Semantics widen(bool is_signed) {
  Semantics semantics = is_signed ? lanewise<extended<int32_t>>() : lanewise<extended<uint32_t>>();
  semantics.mode = is_signed ? 1 : 0;
  return semantics;
}

Semantics negate(Type type) { return select_negation(type); }

Semantics predicate_to_byte() { return per_lane<converted<uint8_t, bool>>(); }

Semantics byte_to_predicate() { return per_lane<converted<bool, uint8_t>>(); }

Semantics frame_address(uint64_t offset, Width width) {
  return (width == Width::Double ? vectorised<address_in_frame<uint64_t>>(offset)
                                 : vectorised<address_in_frame<uint32_t>>(offset));
}

Semantics read_clock(unsigned shift) {
  return plain(
      [](Warp& warp, const Op* op) {
        return give(warp, op, warp.cta().advance_clock(kCyclesPerLook) >> op->mode);
      },
      shift);
}

}  // namespace ptxemu::isa
