#include "emulator/isa/image_access.h"

#include <fmt/core.h>

#include "emulator/machine/exec/address_origins.h"
#include "emulator/machine/poison/publication.h"

namespace ptxemu::isa {

using Kind = BadAccess::Kind;

std::optional<texture::Geometry> take_geometry(Selection& selection) {
  const int index = selection.take_one_of({"1d", "a1d", "2d", "a2d", "3d", "cube", "acube"});
  if (index < 0) return std::nullopt;
  return static_cast<texture::Geometry>(index);
}

const texture::Descriptor* descriptor_at(Warp& warp, uint64_t handle, ImageTag tag) {
  const Region* region = warp.cta().memory().resolve({handle, sizeof tag, ptx::Space::Global}, warp.frame());
  if (region == nullptr || !region->object.allocation) return nullptr;
  const Object& object = region->object;
  if (object.allocation->kind != MemoryKind::Internal || object.start != handle ||
      object.bytes != sizeof(texture::Descriptor))
    return nullptr;
  const auto* descriptor =
      reinterpret_cast<const texture::Descriptor*>(region->storage->data() + region->storage_offset);
  return descriptor->tag == tag && descriptor->is_sound() ? descriptor : nullptr;
}

std::string_view name_of(texture::Shape shape) {
  constexpr std::string_view kNames[] = {"linear memory", "a 1D array",         "a layered 1D array",
                                         "a 2D image",    "a layered 2D array", "a 3D array",
                                         "a cube map",    "a layered cube map"};
  return kNames[static_cast<size_t>(shape)];
}

ImageAccess::ImageAccess(Step& step, unsigned lane, uint32_t steering)
    : step_(step), lane_(lane), steering_{steering} {
  for (const unsigned source : steering_) {
    if (step.report_garbage(PoisonUse::Kind::Address, step.info.sources[source], LaneMask::only(lane)))
      excused_ = true;
  }
}

// An H100 reads zeros through a null handle, and a destroyed object's descriptor until another takes its
// place.
const texture::Descriptor* ImageAccess::open(ImageTag tag) {
  const uint64_t handle = step_.sources[0][lane_];
  if (const texture::Descriptor* descriptor = descriptor_at(step_.warp, handle, tag)) {
    texels_ = descriptor->texels;
    steering_ = steering_ - LaneMask::only(0);
    return descriptor;
  }

  steering_ = LaneMask::only(0);
  const std::string_view noun = tag == ImageTag::Texture ? "texture" : "surface";
  const AllocationRef old = step_.warp.cta().context().memory.find_nearest(DeviceAddress{handle});
  const bool is_object = old && raw(old->start) == handle && old->kind == MemoryKind::Internal;
  if (is_object && old->released) {
    report(Kind::Released, false, fmt::format("a {} object is used after it was destroyed", noun),
           "keep the object until the last kernel that uses it has been launched", object_of(old));
  } else if (handle == 0) {
    report(Kind::OutOfBounds, false, fmt::format("a null {} object is used", noun),
           "check that the object was created, and that the call succeeded");
  } else {
    report(Kind::OutOfBounds, !is_object,
           fmt::format("{:#x} is used as a {} object, but is none", handle, noun),
           is_object ? "a texture object and a surface object cannot stand in for each other"
                     : "pass the value that the creating call gave, in a type of 64 bits",
           is_object ? object_of(old) : Object{});
  }
  return nullptr;
}

const Region* ImageAccess::reach(uint64_t address, uint32_t bytes, AccessKind kind) {
  Cta& cta = step_.warp.cta();
  const Access access{address, bytes, ptx::Space::Global, kind != AccessKind::Read,
                      texels_, 1};  // rows have no padding to align them
  const Region* region = cta.memory().resolve(access, step_.frame);
  if (region == nullptr) {
    if (BadAccess* bad = cta.report_bad_access(step_.warp, step_.op, lane_, access, excused_)) trace(*bad);
    excused_ = true;
    return nullptr;
  }
  if (cta.context().follows_accesses())
    notify_access(step_.warp, step_.op, lane_, kind, *region, address, bytes);
  if (cta.single_stepped()) {
    auto& touches = cta.stepper().provenance().touches;
    if (kind != AccessKind::Write) touches.push_back({address, bytes, static_cast<uint8_t>(lane_), false});
    if (kind != AccessKind::Read) touches.push_back({address, bytes, static_cast<uint8_t>(lane_), true});
  }
  return region;
}

Poison ImageAccess::poison_at(const Region& region, uint64_t address, unsigned bytes) {
  const Shadow* shadow = region.storage->shadow();
  if (shadow == nullptr) return {};
  Poison poison = shadow->read(region.offset_of(address, lane_), bytes);
  if (poison.taint != Taint::Unwritten || poison.birth) return poison;

  // The operands do not show which texel it was, so the birth has its address instead.
  Lanes<uint64_t> addresses{};
  addresses[lane_] = address;
  step_.add_witness({{}, Width::Double, ptx::Type::U64}, addresses);
  poison = step_.dated(std::move(poison), lane_, region.object);
  step_.forget_witnesses();
  return poison;
}

void ImageAccess::report(Kind kind, bool fatal, std::string message, std::string hint, const Object& object) {
  if (std::exchange(excused_, true) && !fatal) return;
  GridOutcome& outcome = step_.warp.cta().outcome();
  outcome.note({&step_.op, object.start, static_cast<uint32_t>(kind) + 1}, [&] {
    BadAccess bad;
    static_cast<Incident&>(bad) = {step_.warp.site(&step_.op), lane_};
    bad.kind = kind;
    bad.object = object;
    bad.fatal = fatal;
    bad.message = std::move(message);
    bad.hint = std::move(hint);
    trace(bad);
    return bad;
  });
  if (fatal)
    outcome.result.fault = kind == Kind::Misaligned ? Fault::MisalignedAddress : Fault::IllegalAddress;
}

void ImageAccess::trace(BadAccess& bad) const {
  for (const unsigned source : steering_)
    trace_address(step_.warp, source, step_.sources[source][lane_], bad);
}

void ImageAccess::give(size_t result, uint64_t bits, const Poison& poison) {
  step_.warp.write(step_.info.results[result], lane_, bits);
  if (step_.policy.any()) step_.give(result, lane_, excused_ ? kExcused : poison);
}

}  // namespace ptxemu::isa
