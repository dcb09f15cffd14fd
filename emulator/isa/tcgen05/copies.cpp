// PTX ISA, "tcgen05.cp".
#include "emulator/isa/matrix/matrix.h"
#include "emulator/isa/tcgen05/reach.h"

namespace ptxemu::isa::tcgen05 {
namespace {

// A shape with fewer rows than there are lanes gives each to several.
unsigned row_for_lane(CopyShape::Kind kind, unsigned lane) {
  switch (kind) {
    case CopyShape::Kind::Rows128: return lane;
    case CopyShape::Kind::Rows64ToHalves: return lane % 64;
    case CopyShape::Kind::Rows64ToNeighbours: return lane / 64 * 32 + lane % 32;
    default: return lane % 32;
  }
}

void copy_into(const Reach& reach, const CopyShape& shape) {
  constexpr uint32_t kRunBytes = 16;
  const CellOffset first = reach.cell_named_by(0);
  const uint64_t descriptor = reach.value(2);
  if (!reach.check_descriptor(descriptor, "a copy's source")) return;
  if (first.lane != 0) {
    reach.refuse("a copy to tensor memory does not start at lane 0",
                 "it fills all 128 lanes: clear the upper half of its address");
    return;
  }
  if (!reach.touch(TensorMemoryEvent::Kind::ProductWrite, {first.column, shape.row_bytes / kTensorCellBytes},
                   "a copy"))
    return;

  const DescribedMatrix matrix(descriptor, false, swizzles_pairs(descriptor));
  AccessBatch reads(reach.issue.warp, reach.issue.op, AccessKind::Read, Completion::ProductGroup, nullptr);
  AsyncCopy copy = reach.issue.begin_copy();
  std::array<const Region*, kTensorMemoryLanes> sources{};  // by row
  for (uint32_t byte = 0; byte < shape.row_bytes; byte += kRunBytes) {
    for (unsigned lane = 0, rows = 0; lane < kTensorMemoryLanes; ++lane) {
      const unsigned row = row_for_lane(shape.kind, lane);
      const uint32_t from = matrix.address_of(row, byte);
      if (row == rows) sources[rows++] = reach.read_shared(from, kRunBytes, reads);
      for (uint32_t at = 0; at < kRunBytes; at += kTensorCellBytes) {
        copy.pieces.push_back({reach.address_of({lane, first.column + (byte + at) / kTensorCellBytes}),
                               sources[row] != nullptr ? reach.shared_address(from + at) : 0,
                               kTensorCellBytes, static_cast<uint8_t>(reach.lane), sources[row] == nullptr,
                               &reach.cells, sources[row]});
      }
    }
  }
  reads.send();
  if (!reach.issue.cta.faulted()) copy.land();
}

const Op* copy_matrix(Warp& warp, const Op* op) {
  const auto shape = std::bit_cast<CopyShape>(op->mode);
  Issue issue(warp, op);
  issue.check_sources();
  for (const unsigned lane : warp.active())
    Reach::for_each(issue, lane, shape.ctas, [&](const Reach& reach) { copy_into(reach, shape); });
  return issue.next();
}

}  // namespace

Semantics copy(const CopyShape& shape) { return plain(copy_matrix, std::bit_cast<uint64_t>(shape)); }

}  // namespace ptxemu::isa::tcgen05
