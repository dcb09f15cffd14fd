// Looks for a kind of value in a trace, and tells where it is born from where it is only passed on.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "emulator/ir/datum.h"
#include "replay/query/walk.h"

namespace ptxemu::trace {

// What a target comes to in one type: some element's bits, once masked, lie in a range.
struct Pattern {
  unsigned elements = 0;  // none if no value of the type can match
  unsigned element_bits = 0;
  uint64_t mask = 0;
  Range range;

  bool matches(uint64_t bits) const {
    for (unsigned i = 0; i < elements; ++i) {
      if (range.has(bits >> i * element_bits & mask)) return true;
    }
    return false;
  }
};

class ValueQuery {
 public:
  // nan, inf, +inf, -inf, subnormal, flushed, a decimal number, or bits as 0x..., 0f... or 0d...
  static Result<ValueQuery> parse(const std::string& text);

  Pattern pattern_in(ptx::Type type) const;
  bool is_non_finite() const { return kind_ == Kind::Nan || kind_ == Kind::Infinity; }
  FloatClass float_class() const {
    return kind_ == Kind::Nan ? FloatClass::Nan : FloatClass::Infinity;
  }  // if it is
  bool is_flush() const { return kind_ == Kind::Flushed; }

 private:
  enum class Kind : uint8_t { Nan, Infinity, Subnormal, Flushed, Number, Bits };

  explicit ValueQuery(Kind kind) : kind_(kind) {}
  Pattern pattern_in_float(ptx::Type type) const;

  Kind kind_;
  std::optional<bool> negative_;     // if the sign matters
  std::optional<uint64_t> integer_;  // the bits, or the magnitude of a whole number
  double as_double_ = 0;
  float as_float_ = 0;  // rounded from the text, not from the double
};

struct Match {
  const Visit& visit;
  LaneMask lanes;
  bool born;      // the op made the value in these lanes, from operands that were not such
  bool computed;  // born, or else passed on by arithmetic
};

struct Tally {
  uint64_t appearances = 0;     // in steps, births included
  uint64_t births = 0;          // likewise
  uint64_t library_births = 0;  // in library operations, which have no steps
};

// The first element in which a library operation bore the value.
struct LibraryMatch {
  Event event;
  uint64_t events = 0;  // up to and with this one
  size_t tensor = 0;
  uint64_t rank = 0;

  const Tensor& output() const { return std::get<LibraryOperation>(event.what).tensors[tensor]; }
};

enum class Listing : uint8_t {
  Births,  // the first at each instruction; and the first appearance, since that may come from the host
  All,
};

// `found` returns whether to go on.
Result<Tally> search(Trace& trace, Filter filter, const ValueQuery& target, Listing listing,
                     const std::function<bool(const Match&)>& found);
// Only for NaN and infinity, and only if the filter lets the whole run through.
Result<void> search_libraries(Trace& trace, const Filter& filter, const ValueQuery& target,
                              const std::function<bool(const LibraryMatch&)>& found);

}  // namespace ptxemu::trace
