// One mechanism follows NaN, infinity, undefined integers and unwritten data: a suspect value carries a
// reference to its birth through registers, memory, copies and later kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "emulator/common/lanes.h"
#include "emulator/machine/events/site.h"
#include "emulator/machine/memory/object.h"

namespace ptxemu {

// When two meet in one value, the later in this list wins.
enum class Taint : uint8_t {
  None,
  Flushed,    // a zero that .ftz made; only ever an explanation
  Undefined,  // an integer that C++ leaves undefined, or what was computed from one
  Infinity,   // an infinity, or a finite value that one affected
  Nan,
  Unwritten,  // bytes that nothing wrote, however often they were moved
  Garbage,    // computed from such bytes
  Excused,    // came of a bug that is already reported
};

constexpr uint8_t byte_mask(unsigned bytes) { return static_cast<uint8_t>((1U << bytes) - 1); }

// Bit 0 of each byte says whether the byte has any bit set.
constexpr uint64_t flag_bytes(uint64_t bits) {
  for (const unsigned shift : {4, 2, 1}) bits |= bits >> shift;
  return bits & 0x0101'0101'0101'0101;
}
// Between a mask with a bit for each byte, and the bits of those bytes.
constexpr uint64_t bits_under(uint8_t bytes) {
  return flag_bytes(bytes * uint64_t{0x0101'0101'0101'0101} & 0x8040'2010'0804'0201) * 0xff;
}
constexpr uint8_t bytes_over(uint64_t bits) { return flag_bytes(bits) * 0x0102'0408'1020'4080 >> 56; }

struct Birth;
struct LibraryBirth;
struct ProductStory;

struct Poison {
  // Null for bytes that are unwritten and that no instruction has yet read.
  std::shared_ptr<const Birth> birth;
  Taint taint = Taint::None;
  uint8_t bytes = 0;  // a bit for each byte of the value that is affected
  uint8_t lane = 0;   // the lane in which it was born
  // A mask kept only some bits of an unwritten byte, as the assignment of a bit field does. Storing this
  // value writes it whole, since captures and the check of downloads can tell only bytes apart.
  bool spliced = false;
  // The bits of the affected bytes that are sound. Without them, a bit field could not be read back from
  // the word that it was just put in.
  uint64_t sound_bits = 0;

  uint64_t bits() const { return bits_under(bytes) & ~sound_bits; }
  explicit operator bool() const { return taint != Taint::None; }
  Poison on(uint8_t affected) const& { return Poison(*this).on(affected); }
  Poison on(uint8_t affected) && {
    return affected != 0 ? Poison{std::move(birth), taint, affected, lane, spliced} : Poison{};
  }
  Poison on_bits(uint64_t affected) && {
    Poison poison = std::move(*this).on(bytes_over(affected));
    if (poison.taint >= Taint::Unwritten) poison.sound_bits = bits_under(poison.bytes) & ~affected;
    return poison;
  }
  bool same_origin(const Poison& other) const {
    return birth == other.birth && taint == other.taint && lane == other.lane;
  }
  // Takes in the poison of other bytes of the same value.
  void merge(Poison other) {
    if (other.taint > taint) {
      *this = std::move(other);
    } else if (other.taint == taint) {
      if ((sound_bits | other.sound_bits) != 0)
        sound_bits = (sound_bits | other.sound_bits) & ~(bits() | other.bits());
      bytes |= other.bytes;
      spliced |= other.spliced;
    }
  }
};

using LanePoisons = std::array<Poison, kWarpSize>;

// An operand of the instruction at which poison was born.
struct Witness {
  Value value;
  Lanes<uint64_t> bits{};
  std::shared_ptr<const LanePoisons> poisons;  // null if it had none
};

// One execution of one instruction, kept for as long as some value descends from it.
struct Birth {
  Site site;
  std::vector<Witness> operands;
  Object object;                                // what a load read; empty otherwise
  std::shared_ptr<const ProductStory> product;  // if a matrix product bore it, or first computed with it
  std::shared_ptr<const Site> copy_in_flight;   // that was yet to write what a load read
  std::shared_ptr<const LibraryBirth> library;  // in place of all the rest, if no kernel bore it
};

// Whether a finding tells of the unwritten bytes that it comes of.
inline bool is_reported(const Poison& poison) {
  if (poison.taint == Taint::Excused) return true;
  if (!poison.birth || poison.birth->library) return false;
  const OpInfo& reader = *poison.birth->site.op->info;
  return reader.routine->reported[reader.index()].load(std::memory_order_relaxed);
}

// The NaN or infinity that a cast made an undefined integer of, if that had a birth; or null.
inline const Poison* float_behind(const Poison& poison) {
  if (poison.taint != Taint::Undefined) return nullptr;
  const std::shared_ptr<const LanePoisons>& poisons = poison.birth->operands.front().poisons;
  return poisons && (*poisons)[poison.lane].taint >= Taint::Infinity ? &(*poisons)[poison.lane] : nullptr;
}

}  // namespace ptxemu
