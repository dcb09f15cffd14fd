#include "emulator/checks/race/tensor_memory_order.h"

#include <algorithm>

#include "emulator/machine/exec/cluster.h"

namespace ptxemu::race {
namespace {

using TensorEvent = TensorMemoryEvent::Kind;

// What one lane knows of another warp's instruction.
struct Observer {
  HappensBefore hb;
  unsigned lane;

  bool knows(Stamp stamp) const { return hb.knows(stamp, lane, false); }
  bool knows_of_issue(Stamp stamp) const { return knows({stamp.bits & ~Stamp::kAsynchronous}); }
  bool knows(const auto& point, Stamp issue) const {
    for (const unsigned theirs : point.lanes) {
      if (knows(Stamp::of(point.time, issue.accessor(), issue.warp()).in_lane(theirs))) return true;
    }
    return false;
  }
  // A commit is a fence too. Only products have asynchronous stamps.
  bool knows_of_fence(const auto& issued) const {
    return (issued.stamp.asynchronous() && knows(issued.stamp)) || knows(issued.fenced, issued.stamp);
  }
};

}  // namespace

void TensorMemoryOrder::check(const TensorMemoryEvent& event) {
  const Cta& cta = event.warp.cta();
  order_.enter(cta);
  Pair& pair = pairs_[&cta.cluster().cta(cta.rank() & ~1U)];
  const auto warp = static_cast<uint8_t>(cta.rank() % 2 * kPairWarps / 2 + event.warp.index());
  const auto mark = [&](Queue queue, Point Issued::*point) {
    std::vector<Issued>& all = pair.warps[warp][queue].all;
    for (size_t i = all.size(); i-- != 0 && (all[i].*point).time == 0;)
      all[i].*point = {order_.now(), event.lanes};
  };
  switch (event.kind) {
    case TensorEvent::AwaitLoads: return mark(kLoads, &Issued::awaited);
    case TensorEvent::AwaitStores: return mark(kStores, &Issued::awaited);
    case TensorEvent::FenceBefore:
      for (const Queue queue : {kLoads, kStores, kProducts}) mark(queue, &Issued::fenced);
      return;
    case TensorEvent::FenceAfter: return acquire(pair, event, warp);
    default: return access(pair, event, warp);
  }
}

void TensorMemoryOrder::acquire(Pair& pair, const TensorMemoryEvent& event, uint8_t warp) const {
  const Observer observer{order_.happens_before(event.warp.index(), true), event.lanes.first()};
  for (auto& queues : pair.warps) {
    for (auto& [all, acquired] : queues) {
      while (acquired[warp] < all.size() && observer.knows_of_fence(all[acquired[warp]])) ++acquired[warp];
    }
  }
}

void TensorMemoryOrder::access(Pair& pair, const TensorMemoryEvent& event, uint8_t warp) {
  const bool writes = event.kind != TensorEvent::Load && event.kind != TensorEvent::ProductRead;
  const bool is_product = event.kind == TensorEvent::ProductRead || event.kind == TensorEvent::ProductWrite;
  const Accessor* accessor =
      accessors_.of(event.warp, event.op, writes ? AccessKind::Write : AccessKind::Read,
                    is_product ? Completion::ProductGroup : Completion::AtOnce, 0);
  if (accessor == nullptr) return;
  const Queue queue = is_product ? kProducts : writes ? kStores : kLoads;
  std::vector<Issued>& all = pair.warps[warp][queue].all;
  const Stamp stamp =
      Stamp::of(order_.now(), accessor->id, event.warp.index(), is_product).in_lane(event.lanes.first());
  if (all.empty() || all.back().stamp != stamp || all.back().awaited.time != 0 || all.back().fenced.time != 0)
    all.push_back({stamp});
  const Reference own{static_cast<uint32_t>(all.size()), warp, queue};

  std::vector<CellHistory>& cells = pair.cells[shared_rank_of(event.region->object.start) % 2];
  cells.resize(kGroups * kTensorMemoryColumns);
  CellHistory before;  // neighbours mostly have the same past
  for (const unsigned group : LaneMask{event.cells.groups}) {
    for (uint32_t column = event.cells.first_column; column < event.cells.first_column + event.cells.columns;
         ++column) {
      CellHistory& cell = cells[group * kTensorMemoryColumns + column];
      if (cell != before) {
        const uint32_t offset =
            column * kTensorColumnBytes + group * TensorCells::kGroupLanes * kTensorCellBytes;
        compare(pair, cell.write, event, own, offset);
        for (const Reference read : cell.reads)
          compare(pair, writes ? read : Reference{}, event, own, offset);
        before = cell;
      }
      if (writes) {
        cell = {event.kind == TensorEvent::Release ? Reference{} : own};
        continue;
      }
      const auto is_free = [&](Reference read) {
        return read.number == 0 || (read.warp == warp && read.queue == queue);
      };
      *std::find_if(cell.reads.begin(), cell.reads.end() - 1, is_free) = own;
    }
  }
}

void TensorMemoryOrder::compare(const Pair& pair, Reference earlier, const TensorMemoryEvent& event,
                                Reference later, uint32_t offset) const {
  using enum MissingSync;
  const bool releases = event.kind == TensorEvent::Release;
  const bool own_warp = earlier.warp == later.warp;
  const bool both_products = earlier.queue == kProducts && later.queue == kProducts;
  if (earlier.number == 0 ||
      (own_warp && (both_products || (earlier.queue != kProducts && event.kind == TensorEvent::Store))))
    return;
  const IssuedBy& theirs = pair.warps[earlier.warp][earlier.queue];
  const Issued& issued = theirs.all[earlier.number - 1];
  const Observer observer{order_.happens_before(event.warp.index(), true), event.lanes.first()};

  Verdict verdict;
  if (earlier.queue == kProducts && !both_products && !observer.knows(issued.stamp)) {
    verdict.missing = Commit;
  } else if (!observer.knows_of_issue(issued.stamp)) {
    verdict.missing = TensorBarrier;
  } else if (earlier.queue != kProducts && !observer.knows(issued.awaited, issued.stamp)) {
    verdict.missing = earlier.queue == kLoads ? LoadWait : StoreWait;
  } else if (releases || (own_warp && earlier.queue != kProducts) ||
             earlier.number <= theirs.acquired[later.warp]) {
    return;
  } else {
    verdict.missing = observer.knows_of_fence(issued) ? FenceAfter : FenceBefore;
  }
  const bool is_commonly_left_out =
      verdict.missing >= LoadWait || (verdict.missing == StoreWait && later.queue != kProducts);
  if (is_commonly_left_out && accessors_.program().skips_tensor_fences()) verdict.excuse = Excuse::Unfenced;
  if (verdict.excuse != Excuse::None && !reports_harmless_) return;

  const Stamp stamp = pair.warps[later.warp][later.queue].all.back().stamp;
  const uint32_t none = 0;
  reporter_.report(
      {event.warp, event.op, *event.region, accessors_[stamp.accessor()].kind, AccessEvent::Shape::Single,
       LaneMask::only(stamp.lane()), kTensorCellBytes, offset, &none},
      observer.hb, issued.stamp, stamp, offset, verdict);
}

}  // namespace ptxemu::race
