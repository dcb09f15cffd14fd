#include "emulator/machine/memory/address_space.h"

#include <sys/mman.h>

#include <set>

#include "emulator/common/address_map.h"
#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/memory/device_heap.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

using ptx::Space;

// A device maps global memory in pages of this size, and packs small allocations into them.
constexpr uint64_t kConstantBankBytes = 64 << 10;
constexpr uint32_t kSharedAddresses = 1 << 18;
constexpr uint64_t kUsualHostStackBytes = 1024;

bool lies_in(const Object& object, uint64_t address) {
  return address - object.start < std::max<uint64_t>(object.bytes, 1);
}

bool space_fits(const Access& access) {
  return access.space == Space::Generic || space_at(access.address) == space_at(base_of(access.space));
}

// Arithmetic may take an address from a CTA's variable to the same one in another.
uint64_t anchor_of(const Access& access) {
  const bool elsewhere = space_at(access.anchor) == Space::Shared && access.space != Space::Shared &&
                         shared_rank_of(access.anchor) != shared_rank_of(access.address) &&
                         shared_offset_of(access.address) < kSharedAddresses;
  return elsewhere ? 0 : access.anchor;
}

Undo* undo_of(const LaunchContext& context) {
  return context.survey != nullptr ? context.survey->undo() : nullptr;
}

bool read_only(const Object& object) {
  return object.space == Space::Const || object.start == kLocalBase + kKernelArgumentsStart;
}

// The variable that cooperative groups find through %reserved_smem_offset_1.
const ptx::Variable* group_scratch() {
  static const auto* variable =
      new ptx::Variable{.name = "reserved", .space = Space::Shared, .bytes = kGroupScratchBytes};
  return variable;
}

// The variable that some call from a frame that ends at `end`, or a call below that, had at an address.
Object variable_of_ended_call(const Program& program, const Routine& caller, uint32_t end, uint64_t address,
                              unsigned depth) {
  std::set<const Routine*> callees;
  for (const OpInfo& op : caller.infos) {
    if (op.is(Opcode::Call) && op.callee != nullptr) callees.insert(op.callee);
  }
  const uint32_t start = align_up(end, kFrameAlignment);
  for (const Routine& callee : program.routines) {
    if (!callees.contains(&callee) || address < kLocalBase + start) continue;
    for (const Placement& variable : callee.frame.locals) {
      const Object object{ptx::Space::Local, kLocalBase + start + variable.address,
                          variable.bytes,    nullptr,
                          variable.variable, callee.function.get()};
      if (object.holds(address, 1)) return object;
    }
    if (depth == 1) continue;
    if (Object object =
            variable_of_ended_call(program, callee, start + callee.frame.address_span, address, depth - 1))
      return object;
  }
  return {};
}

Object variable_of_ended_call(const Program& program, const Frame& top, uint64_t address) {
  constexpr unsigned kDeepest = 4;
  for (const Frame* frame = &top; frame != nullptr; frame = frame->caller) {
    if (Object object = variable_of_ended_call(program, frame->routine, frame->end, address, kDeepest))
      return object;
  }
  return {};
}

// Linux puts a program's heap, libraries and stack up there. A replay cannot ask the process that had them.
bool host_has_memory_at(uint64_t address) {
  if (address >= 0x5500'0000'0000 && address < 0x8000'0000'0000) return true;
  unsigned char resident = 0;
  return !DeviceMemory::in_device_range(address) &&
         mincore(reinterpret_cast<void*>(address & ~uint64_t{4095}), 1, &resident) == 0;
}

}  // namespace

AddressSpace::AddressSpace(const LaunchContext& context, const Cta& cta, uint32_t rank)
    : context_(&context), cta_(cta) {
  const auto add = [&](const Placement& placement, uint32_t bytes) {
    Region& region = shared_.emplace_back();
    region.object = {Space::Shared, with_shared_rank(kSharedBase + placement.address, rank), bytes, nullptr,
                     placement.variable};
    region.storage = std::make_shared<Storage>(bytes, context.policy, Shadow::Sharing::OneThread);
  };
  const SharedLayout& layout = context.program().shared;
  if (layout.uses_reserved) add({group_scratch()}, kGroupScratchBytes);
  for (const Placement& variable : layout.variables) add(variable, variable.bytes);
  add(layout.dynamic, context.config().dynamic_shared_bytes);
}

void AddressSpace::reset_shared(uint64_t seed) {
  freed_.clear();
  for (const Region& region : shared_) {
    if (region.object.bytes != 0) region.storage->recycle(context_->policy, region.object.start ^ seed << 20);
  }
  // Cooperative groups clear their barriers bit by bit.
  if (context_->program().shared.uses_reserved) shared_.front().storage->recycle({}, 0);
}

void AddressSpace::refresh_shared() {
  if (!context_->policy.any()) return;
  for (const Region& region : shared_) region.storage->shadow()->refresh();
}

// The shared memory of the CTA that an address names, or else of this one.
std::span<const Region> AddressSpace::shared_around(uint64_t address) const {
  const uint32_t rank = shared_rank_of(address);
  return rank < cta_.cluster().size() ? cta_.cluster().cta(rank).memory().shared() : shared();
}

// What is wrong with an access to shared memory that is not this CTA's, if anything is.
std::optional<BadAccess::Kind> AddressSpace::misdirected(const Access& access) const {
  const uint32_t rank = shared_rank_of(access.address);
  if (space_at(access.address) != Space::Shared || rank == cta_.rank()) return std::nullopt;
  const Cluster& cluster = cta_.cluster();
  if (rank >= cluster.size()) {
    // A wild index looks much the same, but would hardly hit a variable.
    const uint64_t own = with_shared_rank(access.address, cta_.rank());
    const bool meant =
        access.space != Space::Shared && access.anchor == 0 &&
        std::ranges::any_of(shared_, [&](const Region& each) { return lies_in(each.object, own); });
    return meant ? std::optional(BadAccess::Kind::NoSuchCta) : std::nullopt;
  }
  if (access.space == Space::Shared) {
    // Just before the first variable is an overrun.
    const bool near = shared_offset_of(access.address) < kSharedAddresses;
    return near ? std::optional(BadAccess::Kind::OtherCta) : std::nullopt;
  }
  return cluster.cta(rank).live_warps() == 0 ? std::optional(BadAccess::Kind::EndedCta) : std::nullopt;
}

const Region* AddressSpace::global_region_at(uint64_t address) {
  // Kernels free the heap's blocks, whose addresses may then become others'.
  for (auto after = global_.upper_bound(address);
       DeviceHeap::contains(address) && after != global_.begin();) {
    const Object& known = std::prev(after)->second.object;
    if (!DeviceHeap::contains(known.start) || !known.allocation->released) break;
    auto node = global_.extract(std::prev(after));
    if (cta_.cluster().in_flight().any_issued()) freed_.push_back(std::move(node));
  }
  if (context_->workspace.object.holds(address, 1)) return &context_->workspace;
  if (auto after = global_.upper_bound(address); after != global_.begin()) {
    if (lies_in((--after)->second.object, address)) return &after->second;
  }
  DeviceMemory::Mapping mapping = context_->memory.map(DeviceAddress{address});
  if (!mapping) return nullptr;
  if (Shadow* shadow = mapping.storage->shadow()) shadow->refresh();
  const Region region{object_of(mapping.allocation), std::move(mapping.storage), mapping.offset, false,
                      std::move(mapping.protected_ranges)};
  return &global_.try_emplace(region.object.start, region).first->second;
}

const Region* AddressSpace::region_at(uint64_t address, const Frame& frame) {
  switch (space_at(address)) {
    case Space::Shared:
      for (const Region& region : shared_around(address)) {
        if (lies_in(region.object, address)) return &region;
      }
      return nullptr;
    case Space::Local:
      if (lies_in(context_->arguments.object, address)) return &context_->arguments;
      return frame.region_at(address);
    default: return global_region_at(address);
  }
}

const Region* AddressSpace::resolve(const Access& access, const Frame& frame) {
  if (!space_fits(access) || access.address % access.needed_alignment() != 0 || misdirected(access))
    return nullptr;
  const uint64_t anchor = anchor_of(access);
  const Region* region = anchor != 0 ? region_at(anchor, frame) : nullptr;
  if (region == nullptr) region = region_at(access.address, frame);
  if (region == nullptr || !region->object.holds(access.address, access.bytes)) return nullptr;
  if (access.writes && read_only(region->object)) return nullptr;
  if (!region->allows(access.address, access.bytes, access.writes)) return nullptr;
  take_note(access, *region);
  return region;
}

void AddressSpace::take_note(const Access& access, const Region& region) {
  const bool global = region.object.space == Space::Global && &region != &context_->workspace;
  if (global && sums != nullptr) sums->note(region.object.start, access.adds_floats);
  if (global && access.writes) {
    for (WriteListener* listener : context_->write_listeners)
      listener->on_write(cta_.index(), access.address, access.bytes);
    tell_of_change(region, access.address, access.bytes);
  }
  if (!sample_) return;
  sample_->reaches_global |= global;
  region.for_each_run(access.address, 0, access.bytes, [&](uint64_t offset, uint64_t, uint64_t run) {
    const std::byte* host = region.storage->data();
    sample_->digest.add(region.per_lane ? std::span(host + offset - offset % kLocalRowBytes, kLocalRowBytes)
                                        : std::span(host + offset, run));
  });
}

void AddressSpace::tell_of_change(const Region& region, uint64_t address, uint64_t bytes) const {
  for (WriteListener* listener : context_->change_listeners) listener->on_write(cta_.index(), address, bytes);
  if (Undo* undo = undo_of(*context_)) undo->save(region, address, bytes);
}

bool AddressSpace::has_watchers() const {
  return !context_->write_listeners.empty() || !context_->change_listeners.empty() ||
         undo_of(*context_) != nullptr;
}

void AddressSpace::claim(const Region& region, Window& window, uint64_t address) {
  if (context_->change_listeners.empty() && undo_of(*context_) == nullptr) return;
  constexpr uint32_t kPageBytes = Window::kClaimedBytes;
  // Looking at so many bytes costs a listener about what a claim does here. Once the claims have cost as much
  // as the whole would, it is given whole.
  constexpr uint32_t kBytesOfOneClaim = 16 << 10;
  if (window.bytes > kPageBytes && ++claims_[window.start] * kBytesOfOneClaim < window.bytes) {
    const uint32_t skipped = (address - window.start) / kPageBytes * kPageBytes;
    window.start += skipped;
    window.host += skipped;
    window.shadow_offset += skipped;
    window.bytes = std::min(window.bytes - skipped, kPageBytes);
  }
  tell_of_change(region, window.start, window.bytes);
}

Object AddressSpace::nearest_object(uint64_t address, Space space, const Frame& frame) const {
  Object nearest;
  const auto consider = [&](const Region& region) {
    if (!nearest || region.object.distance_to(address) < nearest.distance_to(address))
      nearest = region.object;
  };
  if (space == Space::Shared) {
    const bool near = shared_offset_of(address) < kSharedAddresses;
    for (const Region& region : near ? shared_around(address) : shared()) {
      if (region.object.variable != nullptr || region.object.bytes != 0) consider(region);
    }
  } else if (space == Space::Local) {
    for (const Frame* owner = &frame; owner != nullptr; owner = owner->caller) {
      for (size_t i = 1; i < owner->locals.size(); ++i) consider(owner->locals[i]);
    }
    if (context_->arguments.object.distance_to(address) < kConstantBankBytes) consider(context_->arguments);
  } else {
    nearest = object_of(context_->memory.find_nearest(DeviceAddress{address}));
  }
  return nearest;
}

// A device checks pages and windows, not objects, so a near miss reads or spoils something else.
bool AddressSpace::device_survives(const Object& object, uint64_t address) const {
  const auto offset = static_cast<int64_t>(address - object.start);
  switch (object.space) {
    case Space::Shared: {
      const SharedLayout& layout = context_->program().shared;
      const auto placed = std::ranges::find(layout.variables, object.variable, &Placement::variable);
      const int64_t packed =
          (placed == layout.variables.end() ? layout.dynamic : *placed).packed_offset + offset;
      return packed >= -int64_t{kReservedSharedBytes} &&
             packed < int64_t{align_up(context_->packed_shared_bytes(), 128)};
    }
    case Space::Local: return object.distance_to(address) < kUsualHostStackBytes;
    case Space::Param:
    case Space::Const: return true;  // an H100 survives a read even past the end of a constant bank
    default: return object.device_survives(address);
  }
}

BadAccess AddressSpace::diagnose(const Access& access, const Frame& frame) {
  using Kind = BadAccess::Kind;
  BadAccess bad;
  bad.address = access.address;
  bad.bytes = access.bytes;
  bad.alignment = access.needed_alignment();
  bad.writes = access.writes;
  bad.fatal = true;

  const Region* landed = space_fits(access) ? region_at(access.address, frame) : nullptr;
  const Space space = space_at(access.space == Space::Generic ? access.address : base_of(access.space));
  if (const uint64_t anchor = anchor_of(access)) {
    const Object anchored = nearest_object(anchor, space_at(anchor), frame);
    if (anchored && lies_in(anchored, anchor)) bad.object = anchored;
  }
  if (!bad.object && landed == nullptr && space == Space::Local) {
    // A device does not check whether a frame is still there.
    if ((bad.object = variable_of_ended_call(context_->program(), frame, access.address))) {
      bad.kind = Kind::EndedCall;
      bad.fatal = false;
      return bad;
    }
  }
  if (!bad.object)
    bad.object = landed != nullptr ? landed->object : nearest_object(access.address, space, frame);
  if (landed != nullptr && landed->object.start != bad.object.start) bad.neighbour = landed->object;

  const bool is_forbidden = landed != nullptr && !landed->allows(access.address, access.bytes, access.writes);
  const bool released = bad.object.allocation && bad.object.allocation->released;
  if (const std::optional<Kind> kind = misdirected(access); kind && bad.object) {
    bad.kind = *kind;
    bad.fatal = *kind != Kind::EndedCta;  // a device may not have come so far
  } else if (access.space == Space::Global && !space_fits(access)) {
    bad.kind = Kind::WrongSpace;
  } else if (!bad.object) {
    const bool host =
        space == Space::Global && (host_has_memory_at(access.address) || host_has_memory_at(access.anchor));
    bad.kind = host ? Kind::HostPointer : Kind::OutOfBounds;
  } else if (access.address % bad.alignment != 0 && !released) {
    bad.kind = Kind::Misaligned;
  } else if ((access.writes && read_only(bad.object)) || (is_forbidden && !bad.neighbour)) {
    bad.kind = Kind::ReadOnly;
  } else {
    bad.kind = released ? Kind::Released : Kind::OutOfBounds;
    bad.fatal = bad.neighbour ? is_forbidden
                              : !(device_survives(bad.object, access.address) &&
                                  device_survives(bad.object, access.address + access.bytes - 1));
  }
  return bad;
}

}  // namespace ptxemu
