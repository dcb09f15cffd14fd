#include "emulator/isa/async/issue.h"

#include <fmt/core.h>

#include "emulator/common/address_map.h"
#include "emulator/isa/memory_order.h"
#include "emulator/machine/exec/address_origins.h"
#include "emulator/machine/poison/step.h"
#include "support/text.h"

namespace ptxemu::isa {
namespace {

constexpr uint32_t kGranuleBytes = 16;

}  // namespace

void Issue::check_sources(size_t first, size_t end, LaneMask lanes) {
  const RegisterPoison& poison = warp.frame().poison;
  for (size_t i = first; poison.any() && i < end; ++i) {
    if (!(poison.lanes(info.sources[i].slot) & lanes)) continue;
    astray_ |= Step(cta.stepper(), warp, op).report_garbage(PoisonUse::Kind::Address, info.sources[i], lanes);
  }
}

void Issue::check_sources() {
  if (!warp.frame().poison.any()) return;
  check_sources(0, info.sources.size() - (info.instruction->has("L2::cache_hint") ? 1 : 0), warp.active());
}

void Issue::misuse(unsigned lane, Misuse misuse) const {
  static_cast<Incident&>(misuse) = {warp.site(&op), lane};
  cta.report_misuse(std::move(misuse));
}

Access Issue::access(size_t operand, unsigned lane, uint32_t bytes, uint32_t alignment, bool writes) const {
  const AddressOperand& named = info.addresses[operand];
  const uint64_t anchor =
      named.anchor ? base_of(named.anchor->space) + warp.read(named.anchor->address, 0) : 0;
  return {address(operand, lane),
          bytes,
          named.space,
          writes,
          anchor,
          alignment,
          false,
          static_cast<uint8_t>(named.source)};
}

const Region* Issue::find(const Access& access) {
  Recent& recent = recent_[access.writes ? 1 : 0];
  if (recent.region != nullptr && recent.anchor == access.anchor && recent.space == access.space &&
      recent.region->object.holds(access.address, access.bytes) &&
      (access.address & (access.alignment - 1)) == 0 &&
      !(access.writes && recent.region->object.allocation && cta.memory().has_watchers())) {
    return recent.region;
  }
  const Region* region = cta.memory().resolve(access, warp.frame());
  if (region != nullptr && !region->protected_ranges) recent = {region, access.anchor, access.space};
  return region;
}

const Region* Issue::resolve(const Access& access, unsigned lane) {
  const Region* region = find(access);
  if (region != nullptr || cta.faulted()) return region;
  BadAccess* bad = cta.report_bad_access(warp, op, lane, access, astray_.has(lane));
  if (bad != nullptr && access.source) trace_address(warp, *access.source, value(*access.source, lane), *bad);
  return nullptr;
}

Issue::Barrier Issue::room_for_mbarrier(const Access& access, unsigned lane) {
  const Region* region = resolve(access, lane);
  if (region == nullptr) return {};
  if (region->object.space != ptx::Space::Shared) {
    misuse(lane, {.message = "is not in shared memory",
                  .hint = "declare it __shared__",
                  .subject = "the mbarrier",
                  .object = region->object,
                  .address = access.address,
                  .fault = Fault::InvalidAddressSpace});
    return {};
  }
  return {region->storage->data() + region->offset_of(access.address, 0), region, access.address};
}

Issue::Barrier Issue::mbarrier(const Access& access, unsigned lane) {
  const Barrier barrier = room_for_mbarrier(access, lane);
  if (barrier.host == nullptr) return {};
  const Shadow* shadow = barrier.region->storage->shadow();
  if (Mbarrier::at(barrier.host).valid() &&
      (shadow == nullptr || shadow->clean(barrier.region->offset_of(access.address, 0), access.bytes))) {
    return barrier;
  }
  const bool remote = shared_rank_of(access.address) != cta.rank();
  misuse(lane, {.kind = Misuse::Kind::Unwritten,
                .message = "has not been initialised, or was overwritten",
                .hint = remote ? "after mbarrier.init, sync the cluster before another block uses it"
                               : "after mbarrier.init, __syncthreads() before another thread uses it",
                .subject = "the mbarrier",
                .object = barrier.region->object,
                .address = access.address,
                .fault = Fault::Trap});
  return {};
}

AsyncCopy Issue::begin_copy() const {
  AsyncCopy copy;
  copy.issuer = &cta;
  copy.site = warp.site_without_launch(&op, warp.frame());
  copy.id = in_flight().next_id();
  return copy;
}

void Issue::add(AsyncCopy& copy, unsigned lane, const Access& to, const Access& from) {
  const Region* source = resolve(from, lane);
  const Region* target = resolve(to, lane);
  if (source != nullptr && target != nullptr) {
    copy.pieces.push_back(
        {to.address, from.address, to.bytes, static_cast<uint8_t>(lane), false, target, source});
  } else if (!cta.faulted()) {
    add_in_granules(copy, lane, to, from);
  }
}

// A long copy may overrun by only a little.
void Issue::add_in_granules(AsyncCopy& copy, unsigned lane, Access to, Access from) {
  for (uint32_t rest = to.bytes; rest != 0;
       rest -= to.bytes, to.address += to.bytes, from.address += to.bytes) {
    to.bytes = from.bytes = std::min(rest, kGranuleBytes);
    const Region* target = find(to);
    if (target == nullptr) continue;
    const Region* source = find(from);
    copy.pieces.push_back({to.address, source != nullptr ? from.address : 0, to.bytes,
                           static_cast<uint8_t>(lane), source == nullptr, target, source});
  }
}

void Issue::add_filler(AsyncCopy& copy, unsigned lane, const Access& to) {
  if (const Region* target = resolve(to, lane))
    copy.pieces.push_back({to.address, 0, to.bytes, static_cast<uint8_t>(lane), false, target});
}

void Issue::announce(AsyncCopy& copy, Completion completion, const void* mbarrier) const {
  copy.issue();
  if (!cta.context().follows_accesses()) return;
  const AccessKind writing = copy.rule.reduces ? AccessKind::Update : AccessKind::Write;
  AccessBatch reads(warp, op, AccessKind::Read, completion, mbarrier);
  AccessBatch writes(warp, op, writing, completion, mbarrier);
  for (const CopyPiece& piece : copy.pieces) {
    if (piece.source != nullptr)
      reads.add(piece.lane, *piece.source, piece.from, copy.rule.bytes_read(piece));
    writes.add(piece.lane, *piece.target, piece.to, piece.bytes);
  }
  reads.send();
  writes.send();
}

void Issue::send_at_once(AsyncCopy copy) {
  if (cta.faulted()) return;
  announce(copy, Completion::AtOnce);
  copy.land();
}

void Issue::send_in_group(AsyncCopy copy, bool bulk) {
  if (cta.faulted()) return;
  announce(copy, bulk ? Completion::BulkGroup : Completion::CopyGroup);
  in_flight().groups(cta, warp.index(), bulk).add(std::move(copy));
}

void Issue::send_to_mbarrier(AsyncCopy copy, unsigned lane, const Access& mbarrier, uint32_t bytes) {
  std::byte* host = cta.faulted() ? nullptr : this->mbarrier(mbarrier, lane).host;
  if (host == nullptr) return;
  if (copy.payload && !info.is(Opcode::TryCancel))
    notify(SyncEvent{SyncEvent::Kind::MbarrierArrive, warp, &op, LaneMask::only(lane), 0, host});
  announce(copy, Completion::Mbarrier, host);
  in_flight().track(host, InFlight::Transaction{std::move(copy), bytes});
}

LaneMask Issue::multicast_ranks(unsigned lane, size_t mask_source) const {
  const LaneMask ranks{static_cast<uint16_t>(value(mask_source, lane))};
  const uint32_t size = cta.cluster().size();
  if (!(ranks - LaneMask::below(size))) return ranks;
  misuse(lane,
         {.kind = Misuse::Kind::Range,
          .message = fmt::format("a multicast goes to the blocks {:#b}, in a cluster of {}", ranks.bits,
                                 count_of(size, "block")),
          .hint = "the mask has a bit for each rank in the cluster: was the kernel launched with clusters?",
          .fault = Fault::Trap});
  return {};
}

Access Issue::in_cta(Access access, uint32_t rank) {
  if (access.space == ptx::Space::Shared) access.space = ptx::Space::SharedCluster;
  access.address = with_shared_rank(access.address, rank);
  if (space_at(access.anchor) == ptx::Space::Shared) access.anchor = with_shared_rank(access.anchor, rank);
  return access;
}

void take_spaces_and_hints(Selection& selection) {
  take_order_and_cache_hints(selection);
  selection.take_one_of({"global", "shared", "shared::cta"});
  selection.take_one_of({"mbarrier::complete_tx::bytes", "bulk_group"});
}

}  // namespace ptxemu::isa
