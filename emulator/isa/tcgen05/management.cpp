// PTX ISA, "Tensor Memory Allocation and Management Instructions", "tcgen05.wait" and "tcgen05.fence".
#include <fmt/core.h>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/tcgen05/reach.h"

namespace ptxemu::isa::tcgen05 {
namespace {

constexpr uint32_t kLeastColumns = 32;

bool check_columns(const Reach& reach, uint64_t columns) {
  return (std::has_single_bit(columns) && columns >= kLeastColumns && columns <= kTensorMemoryColumns) ||
         reach.refuse(fmt::format("tensor memory cannot be allocated or freed in {} columns", columns),
                      "the number must be a power of two from 32 to 512");
}

const Op* allocate_columns(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  const Reach reach(issue, warp.active().first(), issue.cta);
  const uint64_t columns = reach.value(0);
  TensorMemory& memory = issue.cta.tensor_memory();
  if (!Reach::has_peer(issue, reach.lane, op->info->instruction->has("cta_group::2") ? 2 : 1) ||
      !check_columns(reach, columns))
    return nullptr;
  if (!memory.may_allocate) {
    reach.refuse("a block allocates tensor memory after tcgen05.relinquish_alloc_permit",
                 "give up the permit after the last allocation");
    return nullptr;
  }
  if (const std::optional<uint32_t> first = memory.allocate(columns, warp.site(op))) {
    commit_scalar(warp, op, *first);
    return warp.go_to(op + 1);
  }
  return warp.poll(op);
}

const Op* release_columns(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  const Reach reach(issue, warp.active().first(), issue.cta);
  if (!check_columns(reach, reach.value(1))) return nullptr;
  const TensorCells freed{static_cast<uint16_t>(reach.value(0)), static_cast<uint32_t>(reach.value(1))};
  if (!issue.cta.tensor_memory().release(freed.first_column, freed.columns)) {
    reach.refuse(fmt::format("{} columns of tensor memory are freed from column {} on, and are not allocated",
                             freed.columns, freed.first_column),
                 "one warp must free them, once, at the address that tcgen05.alloc gave");
    return nullptr;
  }
  notify(TensorMemoryEvent{TensorMemoryEvent::Kind::Release, warp, *op, warp.active(), &reach.cells, freed});
  if (issue.cta.context().policy.unwritten)
    reach.cells.storage->shadow()->mark_unwritten(freed.first_column * kTensorColumnBytes,
                                                  freed.columns * kTensorColumnBytes);
  return op + 1;
}

const Op* give_up_permit(Warp& warp, const Op* op) {
  warp.cta().tensor_memory().may_allocate = false;
  return op + 1;
}

const Op* tell_of_order(Warp& warp, const Op* op) {
  notify(TensorMemoryEvent{static_cast<TensorMemoryEvent::Kind>(op->mode), warp, *op, warp.active()});
  return op + 1;
}

}  // namespace

Semantics allocate() { return plain(allocate_columns); }
Semantics release() { return plain(release_columns); }
Semantics relinquish() { return plain(give_up_permit); }
Semantics announce(TensorMemoryEvent::Kind wait_or_fence) {
  return plain(tell_of_order, static_cast<uint64_t>(wait_or_fence));
}

}  // namespace ptxemu::isa::tcgen05
