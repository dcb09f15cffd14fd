#include "emulator/texture/surface.h"

#include <algorithm>

namespace ptxemu::texture {

bool answers(const Descriptor& surface, Geometry geometry) {
  switch (surface.shape) {
    case Shape::Line:
    case Shape::Lines: return geometry <= Geometry::Lines;
    case Shape::Volume: return geometry == Geometry::Volume;
    default: return geometry == Geometry::Plane || geometry == Geometry::Planes;
  }
}

std::optional<uint64_t> locate(const Descriptor& surface, Geometry geometry, SurfacePoint point,
                               uint32_t bytes, bool clamps) {
  const Level& level = surface.levels[0];
  const int64_t last_byte = (int64_t{level.size[0]} * surface.format.element_bytes() / bytes - 1) * bytes;
  if (!answers(surface, geometry) || last_byte < 0) return std::nullopt;
  if (is_layered(geometry)) point.slice &= 0xffff;  // an H100 reads no more of a layer's number

  const SurfacePoint inside{std::clamp<int64_t>(point.byte, 0, last_byte),
                            std::clamp(point.row, 0, static_cast<int32_t>(level.size[1]) - 1),
                            std::clamp(point.slice, 0, static_cast<int32_t>(level.size[2]) - 1)};
  if (!clamps && (inside.byte != point.byte || inside.row != point.row || inside.slice != point.slice))
    return std::nullopt;
  return level.offset + inside.slice * level.slice_pitch +
         static_cast<uint64_t>(inside.row) * level.row_pitch + inside.byte;
}

uint32_t surface_size(const Descriptor& surface, unsigned axis) {
  const std::array<uint32_t, 3>& size = surface.levels[0].size;
  if (axis == 0) return size[0];
  switch (surface.shape) {
    case Shape::Line: return 0;
    case Shape::Lines: return axis == 1 ? size[2] : 0;
    case Shape::Plane: return axis == 1 ? size[1] : 0;
    default: return size[axis];
  }
}

}  // namespace ptxemu::texture
