// PTX ISA, "tcgen05.cp" and "tcgen05.shift". docs/numerics.md says where the facts that it leaves to
// pictures come from.
#include <fmt/core.h>

#include <cstring>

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
    case CopyShape::Kind::Rows4: return lane / 32;
    default: return lane % 32;
  }
}

template <unsigned kBits>
void widen_to_cell(std::byte* to, const std::byte* from) {
  uint32_t packed = 0;
  std::memcpy(&packed, from, kTensorCellBytes * kBits / 8);
  for (unsigned i = 0; i < kTensorCellBytes; ++i)
    to[i] = static_cast<std::byte>((packed >> i * kBits & low_bits(kBits)) << first_bit_in_byte(kBits));
}

void copy_into(const Reach& reach, const CopyShape& shape) {
  constexpr uint32_t kRunBytes = 16;
  const CellOffset first = reach.cell_named_by(0);
  const uint64_t descriptor = reach.value(2);
  if (!reach.check_descriptor(descriptor, "a copy's source")) return;
  const unsigned step = shape.kind == CopyShape::Kind::Rows4 ? 32 : 1;
  if (first.lane >= step) {
    reach.refuse(fmt::format("a copy to tensor memory starts at lane {}", first.lane),
                 "it goes to each quarter of the 128 lanes: clear the upper half of its address");
    return;
  }
  uint8_t groups = 0;
  for (unsigned lane = first.lane; lane < kTensorMemoryLanes; lane += step)
    groups |= groups_of(lane, TensorCells::kGroupLanes);
  if (!reach.touch(TensorMemoryEvent::Kind::ProductWrite,
                   {first.column, shape.row_bytes / kTensorCellBytes, groups}, "a copy"))
    return;

  const DescribedMatrix matrix(descriptor, false, swizzles_pairs(descriptor));
  AccessBatch reads(reach.issue.warp, reach.issue.op, AccessKind::Read, Completion::ProductGroup, nullptr);
  AsyncCopy copy = reach.issue.begin_copy();
  const uint32_t bits = shape.element_bits;
  if (bits != 8) {
    copy.rule = {bits == 4 ? widen_to_cell<4> : widen_to_cell<6>, ptx::Type::B32, false,
                 static_cast<uint8_t>(kTensorCellBytes * bits / 8)};
  }
  std::array<const Region*, kTensorMemoryLanes> sources{};  // by row
  for (uint32_t byte = 0; byte < shape.row_bytes; byte += kRunBytes) {
    for (unsigned lane = first.lane, rows = 0; lane < kTensorMemoryLanes; lane += step) {
      const unsigned row = row_for_lane(shape.kind, lane);
      const uint32_t from = matrix.address_of(row, byte);
      if (row == rows) sources[rows++] = reach.read_shared(from, kRunBytes * bits / 8, reads);
      for (uint32_t at = 0; at < kRunBytes; at += kTensorCellBytes) {
        copy.pieces.push_back({reach.address_of({lane, first.column + (byte + at) / kTensorCellBytes}),
                               sources[row] != nullptr ? reach.shared_address(from + at * bits / 8) : 0,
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

const Op* shift_matrix(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  for (const unsigned lane : warp.active()) {
    Reach::for_each(issue, lane, op->mode, [&](const Reach& reach) {
      const CellOffset first = reach.cell_named_by(0);
      if (first.lane % 32 == 0) return shift_rows(reach, first.column);
      reach.refuse(fmt::format("a shift of tensor memory starts at lane {}", first.lane),
                   "the upper half of its address must be a multiple of 32");
    });
  }
  return issue.next();
}

}  // namespace

void shift_rows(const Reach& reach, uint32_t first_column) {
  constexpr uint32_t kShiftedColumns = 8;
  if (!reach.touch(TensorMemoryEvent::Kind::ProductWrite, {first_column, kShiftedColumns}, "a shift")) return;
  AsyncCopy copy = reach.issue.begin_copy();
  for (uint32_t column = first_column; column < first_column + kShiftedColumns; ++column) {
    for (unsigned lane = 0; lane < kTensorMemoryLanes; lane += lane % 32 == 30 ? 2 : 1) {
      copy.pieces.push_back({reach.address_of({lane, column}), reach.address_of({lane + 1, column}),
                             kTensorCellBytes, static_cast<uint8_t>(reach.lane), false, &reach.cells,
                             &reach.cells});
    }
  }
  copy.land();
}

Semantics shift(unsigned ctas) { return plain(shift_matrix, ctas); }

Semantics copy(const CopyShape& shape) { return plain(copy_matrix, std::bit_cast<uint64_t>(shape)); }

}  // namespace ptxemu::isa::tcgen05
