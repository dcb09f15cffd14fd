#include "emulator/machine/address_space.h"

#include <sys/mman.h>

#include "emulator/machine/address_map.h"
#include "emulator/machine/device_heap.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

using ptx::Space;

// A device maps global memory in pages of this size, and packs small allocations into them.
constexpr uint64_t kDevicePageBytes = 2 << 20;
constexpr uint64_t kLargestPacked = 1 << 20;
constexpr uint64_t kConstantBankBytes = 64 << 10;
constexpr int64_t kReservedSharedBytes = 1024;
constexpr uint64_t kDefaultStackBytes = 1024;

bool lies_in(const Object& object, uint64_t address) {
  return address - object.start < std::max<uint64_t>(object.bytes, 1);
}

bool space_fits(const Access& access) {
  return access.space == Space::Generic || space_at(access.address) == space_at(base_of(access.space));
}

bool read_only(const Object& object) {
  return object.space == Space::Const || object.start == kLocalBase + kKernelArgumentsStart;
}

bool host_has_memory_at(uint64_t address) {
  unsigned char resident = 0;
  return !DeviceMemory::in_device_range(address) &&
         mincore(reinterpret_cast<void*>(address & ~uint64_t{4095}), 1, &resident) == 0;
}

}  // namespace

AddressSpace::AddressSpace(const LaunchContext& context) : context_(context) {
  const auto add = [&](const Placement& placement, uint32_t bytes) {
    Region& region = shared_.emplace_back();
    region.object = {Space::Shared, kSharedBase + placement.address, bytes, nullptr, placement.variable};
    region.storage = std::make_shared<Storage>(bytes, context.policy, Shadow::Sharing::OneThread);
  };
  const SharedLayout& layout = context.program().shared;
  for (const Placement& variable : layout.variables) add(variable, variable.bytes);
  add(layout.dynamic, context.config().dynamic_shared_bytes);
}

void AddressSpace::reset_shared(uint64_t seed) {
  for (const Region& region : shared_) {
    if (region.object.bytes != 0) region.storage->recycle(context_.policy, region.object.start ^ seed << 20);
  }
}

void AddressSpace::refresh_shared() {
  if (!context_.policy.any()) return;
  for (const Region& region : shared_) region.storage->shadow()->refresh();
}

const Region* AddressSpace::global_region_at(uint64_t address) {
  // Kernels free the heap's blocks, whose addresses may then become others'.
  for (auto after = global_.upper_bound(address);
       DeviceHeap::contains(address) && after != global_.begin();) {
    const Object& known = std::prev(after)->second.object;
    if (!DeviceHeap::contains(known.start) || !known.allocation->released) break;
    global_.erase(std::prev(after));
  }
  if (auto after = global_.upper_bound(address); after != global_.begin()) {
    if (lies_in((--after)->second.object, address)) return &after->second;
  }
  DeviceMemory::Mapping mapping = context_.memory.map(DeviceAddress{address});
  if (!mapping) return nullptr;
  if (Shadow* shadow = mapping.storage->shadow()) shadow->refresh();
  const Region region{object_of(mapping.allocation), std::move(mapping.storage), mapping.offset};
  return &global_.try_emplace(region.object.start, region).first->second;
}

const Region* AddressSpace::region_at(uint64_t address, const Frame& frame) {
  switch (space_at(address)) {
    case Space::Shared:
      for (const Region& region : shared_) {
        if (lies_in(region.object, address)) return &region;
      }
      return nullptr;
    case Space::Local:
      if (lies_in(context_.arguments.object, address)) return &context_.arguments;
      for (const Frame* owner = &frame; owner != nullptr; owner = owner->caller) {
        for (const Region& region : owner->locals) {
          if (region.object.holds(address, 1)) return &region;
        }
      }
      return nullptr;
    default: return global_region_at(address);
  }
}

const Region* AddressSpace::resolve(const Access& access, const Frame& frame) {
  if (!space_fits(access) || access.address % access.bytes != 0) return nullptr;
  const Region* region = access.anchor != 0 ? region_at(access.anchor, frame) : nullptr;
  if (region == nullptr) region = region_at(access.address, frame);
  if (region == nullptr || !region->object.holds(access.address, access.bytes)) return nullptr;
  return access.writes && read_only(region->object) ? nullptr : region;
}

Object AddressSpace::nearest_object(uint64_t address, Space space, const Frame& frame) const {
  Object nearest;
  const auto consider = [&](const Region& region) {
    if (!nearest || region.object.distance_to(address) < nearest.distance_to(address))
      nearest = region.object;
  };
  if (space == Space::Shared) {
    for (const Region& region : shared_) {
      if (region.object.variable != nullptr || region.object.bytes != 0) consider(region);
    }
  } else if (space == Space::Local) {
    for (const Frame* owner = &frame; owner != nullptr; owner = owner->caller) {
      for (size_t i = 1; i < owner->locals.size(); ++i) consider(owner->locals[i]);
    }
    if (context_.arguments.object.distance_to(address) < kConstantBankBytes) consider(context_.arguments);
  } else {
    nearest = object_of(context_.memory.find_nearest(DeviceAddress{address}));
  }
  return nearest;
}

// A device checks pages and windows, not objects, so a near miss reads or spoils something else.
bool AddressSpace::device_survives(const Object& object, uint64_t address) const {
  const auto offset = static_cast<int64_t>(address - object.start);
  switch (object.space) {
    case Space::Shared: {
      const SharedLayout& layout = context_.program().shared;
      const auto placed = std::ranges::find(layout.variables, object.variable, &Placement::variable);
      const int64_t packed =
          (placed == layout.variables.end() ? layout.dynamic : *placed).packed_offset + offset;
      return packed >= -kReservedSharedBytes &&
             packed < int64_t{align_up(context_.packed_shared_bytes(), 128)};
    }
    case Space::Local: return object.distance_to(address) < kDefaultStackBytes;
    case Space::Param:
    case Space::Const: return true;  // an H100 survives a read even past the end of a constant bank
    default:
      if (object.allocation->released && object.bytes > kLargestPacked) return false;
      return offset > -static_cast<int64_t>(kLargestPacked) &&
             offset < static_cast<int64_t>(align_up(object.bytes + 1, kDevicePageBytes));
  }
}

BadAccess AddressSpace::diagnose(const Access& access, const Frame& frame) {
  using Kind = BadAccess::Kind;
  BadAccess bad;
  bad.address = access.address;
  bad.bytes = access.bytes;
  bad.fatal = true;

  const Region* landed = space_fits(access) ? region_at(access.address, frame) : nullptr;
  const Space space = space_at(access.space == Space::Generic ? access.address : base_of(access.space));
  if (access.anchor != 0) {
    const Object anchored = nearest_object(access.anchor, space_at(access.anchor), frame);
    if (anchored && lies_in(anchored, access.anchor)) bad.object = anchored;
  }
  if (!bad.object)
    bad.object = landed != nullptr ? landed->object : nearest_object(access.address, space, frame);
  if (landed != nullptr && landed->object.start != bad.object.start) bad.neighbour = landed->object;

  const bool released = bad.object.allocation && bad.object.allocation->released;
  if (access.space == Space::Global && !space_fits(access)) {
    bad.kind = Kind::WrongSpace;
  } else if (!bad.object) {
    const bool host =
        space == Space::Global && (host_has_memory_at(access.address) || host_has_memory_at(access.anchor));
    bad.kind = host ? Kind::HostPointer : Kind::OutOfBounds;
  } else if (access.address % access.bytes != 0 && !released) {
    bad.kind = Kind::Misaligned;
  } else if (access.writes && read_only(bad.object)) {
    bad.kind = Kind::ReadOnly;
  } else {
    bad.kind = released ? Kind::Released : Kind::OutOfBounds;
    bad.fatal = !bad.neighbour && !device_survives(bad.object, access.address);
  }
  return bad;
}

}  // namespace ptxemu
