// What the tcgen05 instructions share: finding cells and described matrices, and checking the way there.
#pragma once

#include <string>

#include "emulator/isa/async/issue.h"
#include "emulator/isa/tcgen05/tcgen05.h"

namespace ptxemu::isa::tcgen05 {

// One thread's instruction, as it reaches into one CTA: its own, or with .cta_group::2 each of its pair.
class Reach {
 public:
  Reach(Issue& reaching, unsigned thread, Cta& reached);
  // Calls `visit` with each CTA, unless the kernel has stopped.
  template <class Visit>
  static void for_each(Issue& issue, unsigned thread, unsigned ctas, Visit visit) {
    const uint32_t first = issue.cta.rank() / ctas * ctas;
    if (!has_peer(issue, thread, ctas)) return;
    for (uint32_t rank = first; rank < first + ctas && !issue.cta.faulted(); ++rank)
      visit(Reach(issue, thread, issue.cta.cluster().cta(rank)));
  }
  static bool has_peer(const Issue& issue, unsigned thread, unsigned ctas);  // reports it if not

  uint64_t value(size_t source) const { return issue.value(source, lane); }
  CellOffset cell_named_by(size_t source) const;  // the next source is its offset
  uint64_t address_of(CellOffset cell) const { return cells.object.start + cell.bytes(); }  // generic
  std::byte* host_of(CellOffset cell) const { return cells.storage->data() + cell.bytes(); }

  // Reports columns that are not allocated, and tells the race check. False if there are no such columns.
  bool touch(TensorMemoryEvent::Kind kind, TensorCells touched, std::string_view what) const;
  // Reads a run of its shared memory through the async proxy. Null, after a report, if that is a bad access.
  const Region* read_shared(uint32_t address, uint32_t bytes, AccessBatch& reads) const;
  uint64_t shared_address(uint32_t address) const {
    return with_shared_rank(kSharedBase + address, cta.rank());
  }

  // These stop the kernel, and return false.
  bool refuse(std::string message, std::string hint) const;
  bool lack_support(std::string_view what) const;
  bool check_descriptor(uint64_t descriptor, std::string_view of) const;

  Issue& issue;
  const unsigned lane;
  Cta& cta;
  const Region& cells;
};

// In each quarter of the lanes, all but the last take 32 bytes of the next one's.
void shift_rows(const Reach& reach, uint32_t first_column);

// Where a 4-bit or 6-bit element starts in a byte of its own.
constexpr unsigned first_bit_in_byte(unsigned bits) { return bits == 4 ? 2 : 0; }

constexpr bool swizzles_pairs(uint64_t descriptor) { return descriptor >> 61 == 1; }

inline uint8_t groups_of(unsigned first_lane, unsigned lanes) {
  return low_bits(lanes / TensorCells::kGroupLanes) << first_lane / TensorCells::kGroupLanes;
}

}  // namespace ptxemu::isa::tcgen05
