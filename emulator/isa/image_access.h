// What texture and surface instructions share: from a handle to a descriptor, and from there to texels.
#pragma once

#include <optional>
#include <string>

#include "emulator/isa/selection.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/poison/step.h"
#include "emulator/texture/descriptor.h"

namespace ptxemu::isa {

using ImageTag = texture::Descriptor::Tag;

std::optional<texture::Geometry> take_geometry(Selection& selection);

// Null unless the handle is that of a live object of this kind.
const texture::Descriptor* descriptor_at(Warp& warp, uint64_t handle, ImageTag tag);

// "a layered 2D array"
std::string_view name_of(texture::Shape shape);

// One lane of a careful step. Whatever goes wrong is reported here, and excuses the lane's results.
class ImageAccess {
 public:
  // `steering` has a bit for each source that decides which texels are reached.
  ImageAccess(Step& step, unsigned lane, uint32_t steering);

  const texture::Descriptor* open(ImageTag tag);
  // Null if the access is a bad one. Otherwise it is told to whoever listens.
  const Region* reach(uint64_t address, uint32_t bytes, AccessKind kind);
  // Of up to 8 bytes that `reach` has found.
  Poison poison_at(const Region& region, uint64_t address, unsigned bytes);

  void report(BadAccess::Kind kind, bool fatal, std::string message, std::string hint,
              const Object& object = {});
  void give(size_t result, uint64_t bits, const Poison& poison = {});

 private:
  void trace(BadAccess& bad) const;

  Step& step_;
  unsigned lane_;
  LaneMask steering_;    // once the handle has been tried, those that a bad access may be blamed on
  uint64_t texels_ = 0;  // anchors accesses to their allocation
  bool excused_ = false;
};

}  // namespace ptxemu::isa
