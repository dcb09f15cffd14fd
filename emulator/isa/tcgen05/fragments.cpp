// PTX ISA, "tcgen05.ld" and "tcgen05.st": which cells a warp reaches. Ordinary loads and stores move them.
#include <fmt/core.h>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/tcgen05/reach.h"

namespace ptxemu::isa::tcgen05 {
namespace {

// A device ignores the bits of a lane that name its warp, and DeepGEMM counts on that. So it is only a
// warning.
bool check_lanes(const Reach& reach, uint32_t named, uint32_t lanes, uint32_t own) {
  if (named % lanes != 0) {
    return reach.refuse(fmt::format("an access to {} lanes of tensor memory starts at lane {}", lanes, named),
                        "the lane is the upper half of the address, and must be a multiple of the shape's");
  }
  if (named - own < kWarpSize) return true;
  reach.issue.misuse(
      reach.lane, {.kind = named < kWarpSize ? Misuse::Kind::TensorMemory : Misuse::Kind::Range,
                   .message = fmt::format(
                       "warp {} names lane {} of tensor memory, and gets lane {}: it can reach only {} to {}",
                       reach.issue.warp.index(), named, own + named % kWarpSize, own, own + kWarpSize - 1),
                   .hint = "add (warp % 4 * 32) << 16 to the address"});
  return true;
}

const Op* find_cells(Warp& warp, const Op* op) {
  using enum FragmentShape::Kind;
  const auto shape = std::bit_cast<FragmentShape>(op->mode);
  Issue issue(warp, op);
  issue.check_sources();
  const Reach reach(issue, warp.active().first(), issue.cta);
  for (const unsigned lane : warp.active()) {
    if (issue.value(0, lane) == reach.value(0)) continue;
    reach.refuse(fmt::format("lanes {} and {} give different addresses in tensor memory", reach.lane, lane),
                 "the whole warp names the first cell, and each thread gets its own part");
    return nullptr;
  }
  CellOffset first = reach.cell_named_by(0);
  const uint32_t lanes = shape.kind == By32x32 ? 32 : 16;
  const uint32_t own = warp.index() % 4 * kWarpSize;
  if (!check_lanes(reach, first.lane, lanes, own)) return nullptr;
  first.lane = own + first.lane % kWarpSize;

  const uint32_t columns =
      shape.of_thread(15).column + shape.of_register(shape.registers - 1).column + (shape.in_halves ? 2 : 1);
  for (uint32_t access = 0; access < (shape.kind == By16x32Twice ? 2 : 1); ++access) {
    if (!reach.touch(shape.stores ? TensorMemoryEvent::Kind::Store : TensorMemoryEvent::Kind::Load,
                     {first.column + access * shape.split, columns, groups_of(first.lane, lanes)},
                     shape.stores ? "a store" : "a load"))
      return nullptr;
  }
  Cell addresses;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    addresses[lane] = reach.address_of(first) + shape.of_thread(lane).bytes();
  commit(warp, op, addresses);
  return op + 1;
}

}  // namespace

CellOffset FragmentShape::of_thread(unsigned lane) const {
  const unsigned step = in_halves ? 2 : 1;
  switch (kind) {
    case Kind::By32x32: return {lane, 0};
    case Kind::By16x64: return {lane / 4 + lane % 2 * 8, lane / 2 % 2 * step};
    case Kind::By16x128: return {lane / 4, lane % 4 * step};
    case Kind::By16x256: return {lane / 4, lane % 4 * 2 * step};
    default: return {lane % 16, lane / 16 * split};
  }
}

CellOffset FragmentShape::of_register(unsigned index) const {
  const unsigned step = in_halves ? 2 : 1;
  switch (kind) {
    case Kind::By16x64: return {0, index * 2 * step};
    case Kind::By16x128: return {index % 2 * 8, index / 2 * 4 * step};
    case Kind::By16x256: return {index / 2 % 2 * 8, (index / 4 * 8 + index % 2) * step};
    default: return {0, index * step};
  }
}

Semantics place_fragment(const FragmentShape& shape) {
  return plain(find_cells, std::bit_cast<uint64_t>(shape));
}

}  // namespace ptxemu::isa::tcgen05
