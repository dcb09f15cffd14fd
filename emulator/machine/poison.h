// One mechanism follows NaN, infinity and unwritten data: a suspect value carries a reference to its
// birth through registers, memory, copies and later kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "emulator/machine/lanes.h"
#include "emulator/machine/object.h"
#include "emulator/machine/site.h"

namespace ptxemu {

// When two meet in one value, the later in this list wins.
enum class Taint : uint8_t {
  None,
  Flushed,   // a zero that .ftz made; only ever an explanation
  Infinity,  // an infinity, or a finite value that one affected
  Nan,
  Unwritten,  // bytes that nothing wrote, however often they were moved
  Garbage,    // computed from such bytes
  Excused,    // came of a bug that is already reported
};

struct Birth;
struct ProductStory;

struct Poison {
  // Null for bytes that are unwritten and that no instruction has yet read.
  std::shared_ptr<const Birth> birth;
  Taint taint = Taint::None;
  uint8_t bytes = 0;  // a bit for each byte of the value that is affected
  uint8_t lane = 0;   // the lane in which it was born
  // A mask kept only some bits of an unwritten byte, as the assignment of a bit field does. Bytes are all
  // that memory can tell apart, so storing this value writes them.
  bool spliced = false;

  explicit operator bool() const { return taint != Taint::None; }
  Poison on(uint8_t affected) const& { return Poison(*this).on(affected); }
  Poison on(uint8_t affected) && {
    return affected != 0 ? Poison{std::move(birth), taint, affected, lane, spliced} : Poison{};
  }
  bool same_origin(const Poison& other) const {
    return birth == other.birth && taint == other.taint && lane == other.lane;
  }
  // Takes in the poison of other bytes of the same value.
  void merge(Poison other) {
    if (other.taint > taint) {
      *this = std::move(other);
    } else if (other.taint == taint) {
      bytes |= other.bytes;
      spliced |= other.spliced;
    }
  }
};

constexpr uint8_t byte_mask(unsigned bytes) { return static_cast<uint8_t>((1U << bytes) - 1); }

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
};

}  // namespace ptxemu
