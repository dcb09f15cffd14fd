// What the bytes that one thread's instruction gave were made from.
#pragma once

#include <string>
#include <vector>

#include "replay/query/datum.h"

namespace ptxemu::trace {

// Some bytes of what a step gave.
struct Output {
  enum class Kind : uint8_t {
    Result,   // `index` is the result's
    Element,  // that a store or an atomic wrote; `index` counts the elements of the lane's access
    Move,     // that one of Step::moves wrote
  };

  Kind kind = Kind::Result;
  uint32_t index = 0;
  unsigned lane = 0;
  uint64_t offset = 0;
  unsigned size = 0;

  auto operator<=>(const Output&) const = default;
};

struct Input {
  enum class Kind : uint8_t {
    Source,
    Register,  // one that is no source, so its value is not known
    Memory,
    ShuffleSource,  // what a lane that took another path brought to a shuffle
  };

  Kind kind = Kind::Source;
  unsigned lane = 0;
  unsigned size = 0;
  ptx::Type type = ptx::Type::B32;
  std::optional<uint64_t> bits;
  const Operand* operand = nullptr;
  unsigned offset = 0;
  ptx::Space space = ptx::Space::Generic;
  uint64_t address = 0;
  bool steers = false;  // it chose the data, and is not data itself
  std::string name;     // of an element of a matrix

  Datum value() const { return {type, bits.value_or(0)}; }
};

struct Derivation {
  std::vector<Input> inputs;
  std::optional<Datum> value;  // a move's bytes are not in the trace
  bool moves = false;          // the bytes are its inputs' bytes, unchanged
  bool is_plumbing = false;    // and nobody would care to see that: a mov, glue, the passing of a parameter
  bool answers = false;        // the value is a constant that the math library gives for a domain error
  bool partial = false;        // it has inputs in other warps
  std::string cell;
};

unsigned elements_written(const Op& op);  // by each lane of a store or an atomic
const Column& written_column(const Step& step, unsigned element);

// `read_as` is how the one who wants the bytes takes them, which matters where the op gives them no type.
Derivation derivation_of(const Step& step, const Output& output, ptx::Type read_as);

}  // namespace ptxemu::trace
