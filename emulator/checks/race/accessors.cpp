#include "emulator/checks/race/accessors.h"

#include <algorithm>

#include "emulator/checks/race/stamp.h"
#include "emulator/common/address_map.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::race {
namespace {

constexpr size_t kMostAccessors = size_t{1} << Stamp::kAccessorBits;
constexpr size_t kDeepestCalls = 8;

bool same_calls(const std::vector<const Op*>& calls, const Frame* frame) {
  for (const Op* call : calls) {
    if (frame->call != call) return false;
    frame = frame->caller;
  }
  return frame->caller == nullptr || calls.size() == kDeepestCalls;
}

}  // namespace

const Accessor* Accessors::of(const Warp& warp, const Op& op, AccessKind kind, Completion completion,
                              uint32_t channel) {
  const Accessor*& recent = recent_[op.site];
  if (recent != nullptr && recent->op == &op && recent->kind == kind && recent->channel == channel &&
      same_calls(recent->calls, &warp.frame())) [[likely]] {
    return recent;
  }
  // Recursion can make call stacks without end, so in time they are left out.
  std::vector<const Op*> calls;
  const size_t deepest = all_.size() < kMostAccessors / 2 ? kDeepestCalls : 0;
  for (const Frame* frame = &warp.frame(); frame->caller != nullptr && calls.size() < deepest;
       frame = frame->caller)
    calls.push_back(frame->call);
  const Accessor*& known = index_[{&op, kind, channel, calls}];
  if (known == nullptr && all_.size() < kMostAccessors) {
    Role role = accesses_->role_of(*op.info);
    // Of a reduction in bulk, only the target is updated atomically.
    if (op.info->dataflow() == Dataflow::Atomic && kind == AccessKind::Read) role = {};
    Accessor& added = all_.emplace_back(static_cast<uint32_t>(all_.size()), &op, std::move(calls), kind,
                                        completion, channel, role, op.info->has(kMatrix));
    added.is_dropped = completion == Completion::AtOnce && channel == kDropped;
    added.is_locked = completion == Completion::AtOnce && channel == kLocked;
    added.is_read_only = op.info->has(Flag::NonCoherent);
    added.is_async_proxy = op.info->has(Flag::Bulk) || completion == Completion::ProductGroup;
    added.uses = role.strong ? nullptr : accesses_->uses_of(*op.info);
    known = &added;
    volatile_stores_ |= role.is_volatile && kind == AccessKind::Write;
    narrow_scopes_ |= role.strong && role.scope != kGpuScope;
  }
  return recent = known;
}

void Accessors::Reach::add(const OpInfo& info, const Warp& warp) {
  if (!info.memory || !info.memory->anchor) {
    everywhere = true;
    return;
  }
  const Anchor& anchor = *info.memory->anchor;
  const uint64_t address = base_of(anchor.space) + warp.read(anchor.address, 0);
  if (address == 0 || (anchor.space != ptx::Space::Generic && anchor.space != ptx::Space::Global)) return;
  const Storage* storage = warp.cta().context().memory.map_whole(address).storage.get();
  everywhere |= storage == nullptr;
  if (storage != nullptr && !has(*storage)) storages.push_back(storage);
}

bool Accessors::Reach::has(const Storage& storage) const {
  return everywhere || std::ranges::find(storages, &storage) != storages.end();
}

void Accessors::find_reach(const Warp& warp) {
  written_.emplace();
  for (const OpInfo* info : accesses_->writers()) written_->add(*info, warp);
  for (const OpInfo* info : accesses_->strong_readers()) observed_.add(*info, warp);
}

bool Accessors::may_write(const Storage& storage, const Warp& warp) {
  if (!written_) find_reach(warp);
  return written_->has(storage);
}

bool Accessors::may_observe(const Storage& storage, const Warp& warp) {
  if (!written_) find_reach(warp);
  return observed_.has(storage);
}

}  // namespace ptxemu::race
