// The shadows of the floats in global or shared memory. Only pages that hold a computed float take room.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "replay/accuracy/shadow.h"

namespace ptxemu::accuracy {

constexpr uint64_t kShadowPageBytes = 4096;

struct ShadowPage {
  struct Cell {
    ptx::Type type = ptx::Type::None;  // None if no computed float ends here
    bool is_measured = false;
    bool is_consumed = false;  // by a later launch
    uint32_t writer = 0;       // counts the replay's launches
  };

  // The cell of the float that ends at this address, if one can.
  bool can_end_at(uint64_t top) const { return ((top + 1) & ((1U << shift) - 1)) == 0; }
  uint32_t cell_of(uint64_t top) const { return top % kShadowPageBytes >> shift; }
  const double* find(Plane plane) const;
  void add(Plane plane);  // unless it is there, or is one share too many

  unsigned shift = 0;  // a cell stands for 2^shift bytes
  uint32_t last_writer = 0;
  std::vector<Cell> cells;
  std::vector<std::pair<Plane, std::vector<double>>> planes;  // the first two are kValue and kError
};

class ShadowMemory {
 public:
  // Each lane's `bytes`, at `offset` from its address.
  struct Access {
    const Lanes<uint64_t>& addresses;
    LaneMask lanes;
    uint64_t offset = 0;
    unsigned bytes = 0;
  };

  void load(const Access& access, RegisterShadow& into);
  void store(const Access& access, const RegisterShadow& from);
  // For a sum: adds a shadow's error and shares to those of each float, lane after lane. Its values are the
  // sums.
  void add(const Access& access, const Row& before, const FloatShadow& change);
  void copy(uint64_t to, ShadowMemory& source, uint64_t from, uint64_t bytes);
  void clear(uint64_t start, uint64_t bytes);

  // Calls visit(page, its address, first cell, end cell) for the floats that end in a range.
  template <class Visit>
  void each_page(uint64_t start, uint64_t bytes, Visit visit) {
    for (uint64_t at = start, end = start + bytes; at < end && !pages_.empty();) {
      const uint64_t base = at - at % kShadowPageBytes;
      const uint64_t stop = std::min(end, base + kShadowPageBytes);
      if (ShadowPage* page = find(at)) visit(*page, base, page->cell_of(at), (stop - base) >> page->shift);
      at = stop;
    }
  }

  // A block that is not followed writes here. Later launches must not read that.
  void leave_gap(uint64_t start, uint64_t bytes);
  bool has_read_a_gap() const { return has_read_a_gap_; }

  bool empty() const { return pages_.empty() && gaps_.empty(); }

  uint32_t writer = 0;  // the launch that is running

 private:
  ShadowPage* find(uint64_t address);
  ShadowPage& page_for(uint64_t top, unsigned most_bytes);  // with a cell for a float that ends there

  void note_read(uint64_t address);

  std::unordered_map<uint64_t, ShadowPage> pages_;
  std::unordered_map<uint64_t, uint32_t> gaps_;  // by page: the first launch that left one
  bool has_read_a_gap_ = false;
};

}  // namespace ptxemu::accuracy
