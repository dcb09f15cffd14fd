// Which bytes of its sources an op's result depends on, and whether a NaN is new in it. Poison follows these
// answers forwards, and `why` backwards. They are for ops that stay in registers; matrix.h has the matrices'.
#pragma once

#include <boost/container/small_vector.hpp>
#include <span>

#include "emulator/common/lanes.h"
#include "emulator/ir/datum.h"
#include "emulator/ir/opcode.h"
#include "support/bits.h"

namespace ptxemu {

struct ByteRange {
  unsigned offset = 0;
  unsigned size = 0;

  unsigned end() const { return offset + size; }
  uint64_t bits() const { return low_bits(8 * size) << 8 * offset; }
  uint8_t mask() const { return low_bits(size) << offset; }  // a bit for each byte
};

// Some bytes of a result, and some bytes of one source that they come of.
struct Dependence {
  enum class Kind : uint8_t {
    Copies,    // byte for byte
    Computes,  // each of them may depend on each
    Steers,    // the source chose the data, and is not data itself
  };

  Kind kind = Kind::Computes;
  unsigned source = 0;
  ByteRange from;
  ByteRange to;
  LaneMask lanes;  // whose source it is
};
using Dependences = boost::container::small_vector<Dependence, 8>;

// One lane's run of an op.
struct LaneOperands {  // NOLINT(bugprone-exception-escape): small_vector may allocate as it moves
  boost::container::small_vector<Datum, 8> sources;
  boost::container::small_vector<ptx::Type, 8> results;
  unsigned lane = 0;
  unsigned shuffled_from = 0;  // the lane that a shuffle read
};

// Of masks and shifts it says only which sources are data. See `is_exact`.
Dependences dependences(const OpForm& form, const LaneOperands& operands, size_t result);
inline bool is_exact(const OpForm& form) {
  return form.dataflow() != Dataflow::Bytewise || (form.is(Opcode::Prmt) && form.flags == 0);
}

// Whose first source a CrossLane op takes: all else in its dependences is alike in every lane.
inline LaneMask lanes_read(const OpForm& form, uint64_t last_source, unsigned shuffled_from) {
  if (form.is(Opcode::Shfl)) return LaneMask::only(shuffled_from % kWarpSize);
  return form.has(Flag::Sync) ? LaneMask{static_cast<uint32_t>(last_source)} : LaneMask::all();
}

// Packed elements do not mix. Calls `visit(source, part, bytes)` with the part of each source that one
// element of a computed result is made of.
template <class Sources, class Visit>
void for_each_part(const Sources& sources, unsigned element, unsigned elements, Visit visit) {
  for (size_t i = 0; i < sources.size(); ++i) {
    const Datum& source = sources[i];
    const unsigned theirs = elements > 1 ? source.elements() : 0;
    // cvt packs two scalars with the first on top.
    if (theirs == 1 && sources.size() == elements && i != elements - 1 - element) continue;
    const Datum part = theirs == elements ? source.element(element) : source;
    const unsigned size = bytes_of(part.type);
    visit(i, part, ByteRange{theirs == elements ? element * size : 0, size});
  }
}

// Whether an element of a computed result is a NaN that no source was, or an infinity of finite sources.
template <class Sources>
bool is_born(const Datum& result, unsigned element, const Sources& sources) {
  const FloatClass made = result.element(element).float_class();
  if (made < FloatClass::Infinity) return false;
  bool born = true;
  for_each_part(sources, element, result.elements(),
                [&](size_t, const Datum& part, ByteRange) { born &= part.float_class() < made; });
  return born;
}

// Whether any element of that class is.
template <class Sources>
bool is_born(const Datum& result, FloatClass wanted, const Sources& sources) {
  for (unsigned i = 0; i < result.elements(); ++i) {
    if (result.element(i).float_class() == wanted && is_born(result, i, sources)) return true;
  }
  return false;
}

}  // namespace ptxemu
