// The registers and bytes whose writers a backward slice has yet to find.
#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include "replay/query/datum.h"
#include "replay/query/objects.h"

namespace ptxemu::trace {

using NodeId = uint32_t;
constexpr NodeId kRoot = UINT32_MAX;  // the criterion itself

// A node's read of some bytes, whose writer is still to be found.
struct PendingUse {
  NodeId node = kRoot;
  ptx::Type type = ptx::Type::B32;
  uint8_t size = 0;             // 1 to 8 bytes
  uint8_t input = 0;            // which of its instruction's inputs this is
  bool urgent = false;          // it is a NaN or an infinity
  std::optional<Id> user_line;  // the user's nearest line, to attribute a library's code to
};

struct RegisterUse : PendingUse {
  uint8_t lane = 0;
  uint8_t offset = 0;
  const Operand* operand = nullptr;
};

struct MemoryUse : PendingUse {
  enum class Uncertainty : uint8_t {
    None,
    Unnamed,
    Named
  };  // about launches in between that were not traced

  Location location;
  std::optional<uint64_t> bits;  // that were read
  uint64_t made_at = 0;          // counts the steps that the slice has taken
  bool is_parameter = false;
  bool is_argument = false;  // of a child, in the buffer where its parent stored it
  Uncertainty uncertainty = Uncertainty::None;

  MemoryUse part(uint64_t offset, uint64_t bytes) const;
  Datum value() const { return {bytes_of(type) == size ? type : untyped(size), bits.value_or(0)}; }
};

class LiveRegisters {
 public:
  using List = std::vector<RegisterUse>;

  size_t size() const { return size_; }
  bool any_in(const Range& ctas) const;
  bool has_result_of(const StepHead& step);

  void add(const StepHead& step, const RegisterUse& use);
  // Removes those that the step's executed lanes satisfy.
  List take(const StepHead& step, const Operand& result);
  List take_all();

 private:
  using WarpId = std::pair<uint64_t, uint32_t>;
  using Warp = std::unordered_map<uint64_t, List>;

  static uint64_t key_of(const StepHead& step, const Operand& operand);

  std::map<WarpId, Warp> warps_;
  size_t size_ = 0;
};

class LiveMemory {
 public:
  using List = std::vector<MemoryUse>;

  size_t size() const { return uses_.size(); }
  bool any_in(ptx::Space space, const Range& owners = {}) const;
  bool any_in(const Location& start, uint64_t bytes) const;

  void add(const MemoryUse& use);

  // Removes the parts of uses that lie in these bytes, and that `accept` agrees to.
  template <class Accept>
  List take(const Location& start, uint64_t bytes, Accept accept);
  List take(const Location& start, uint64_t bytes) {
    return take(start, bytes, [](const MemoryUse&) { return true; });
  }
  List take_all(ptx::Space space);

  template <class Visit>
  void each(const Location& start, const Location& end, Visit visit) const {
    for (auto at = uses_.lower_bound(start); at != uses_.end() && at->first < end; ++at) visit(at->second);
  }

 private:
  using Map = std::multimap<Location, MemoryUse>;

  Map::const_iterator first_near(const Location& start) const;

  Map uses_;
};

template <class Accept>
LiveMemory::List LiveMemory::take(const Location& start, uint64_t bytes, Accept accept) {
  List taken;
  List rest;
  const Location end = start + bytes;
  for (auto at = first_near(start); at != uses_.end() && at->first < end;) {
    const MemoryUse& use = at->second;
    const uint64_t address = use.location.address;
    const uint64_t from = std::max(address, start.address) - address;
    const uint64_t to = std::min<uint64_t>(use.size, end.address - address);
    if (from >= to || !accept(use.part(from, to - from))) {
      ++at;
      continue;
    }
    taken.push_back(use.part(from, to - from));
    if (from != 0) rest.push_back(use.part(0, from));
    if (to != use.size) rest.push_back(use.part(to, use.size - to));
    at = uses_.erase(at);
  }
  for (const MemoryUse& use : rest) add(use);
  return taken;
}

}  // namespace ptxemu::trace
