// Where a surface instruction goes, as pure functions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "emulator/texture/descriptor.h"

namespace ptxemu::texture {

struct SurfacePoint {
  int64_t byte = 0;  // in its row
  int32_t row = 0;
  int32_t slice = 0;  // or layer
};

// Whether a surface answers instructions of this geometry at all. If not, every point is outside it.
bool answers(const Descriptor& surface, Geometry geometry);

// The offset of an access from `Descriptor::texels`, unless it lies outside. `clamps` moves it inside.
std::optional<uint64_t> locate(const Descriptor& surface, Geometry geometry, SurfacePoint point,
                               uint32_t bytes, bool clamps);

// suq.width, .height and .depth, by `axis`.
uint32_t surface_size(const Descriptor& surface, unsigned axis);

}  // namespace ptxemu::texture
