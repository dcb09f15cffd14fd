// What a texture or surface object is to a kernel. The object's handle is the device address of one of these,
// so captures hold them byte for byte: a change of layout needs new tags.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "emulator/texture/format.h"

namespace ptxemu::texture {

enum class AddressMode : uint8_t { Wrap, Clamp, Mirror, Border };

// To the hardware a 1D array is a 2D one of one row, and a plain array is a layered one of one layer.
enum class Shape : uint8_t {
  Buffer,  // linear memory
  Line,
  Lines,  // layered
  Plane,
  Planes,
  Volume,
  Cube,
  Cubes,
};

constexpr unsigned kMostLevels = 16;
constexpr int kLevelUnit = 256;  // levels of detail are in fixed point

struct Level {
  uint64_t offset = 0;  // from `Descriptor::texels`
  uint64_t slice_pitch = 0;
  uint32_t row_pitch = 0;
  std::array<uint32_t, 3> size{1, 1, 1};  // in texels; the third counts slices, layers or faces
};

// How a texture is read.
struct Sampling {
  std::array<AddressMode, 3> address_modes{};
  bool normalized = false;
  bool filters = false;
  bool filters_levels = false;
  bool seamless = false;
  bool anisotropic = false;
  int32_t level_bias = 0;
  int32_t least_level = 0;
  int32_t greatest_level = 0;
  Texel border{};  // as codes
};

struct Descriptor {
  enum class Tag : uint32_t { Texture = 0x31584554, Surface = 0x31525553 };  // "TEX1", "SUR1"

  Tag tag = Tag::Texture;
  Format format;
  uint64_t texels = 0;  // a device address
  Sampling sampling;
  Shape shape = Shape::Buffer;
  uint8_t level_count = 1;
  bool is_opaque = false;     // the alpha that its format lacks is one, not zero
  bool is_mipmapped = false;  // even if it has one level
  std::array<Level, kMostLevels> levels;

  bool is_cube() const { return shape == Shape::Cube || shape == Shape::Cubes; }
  // Enough to keep a descriptor that was written over from leading the emulator astray.
  bool is_sound() const {
    return level_count - 1U < kMostLevels && shape <= Shape::Cubes && format.channels - 1U < 4 &&
           format.bits - 8U <= 24;
  }
  // From `texels` to the end of the last one.
  uint64_t bytes() const {
    const Level& last = levels[level_count - 1];
    const auto elements = [&](unsigned axis) -> uint64_t {
      return (last.size[axis] + format.element_side() - 1) / format.element_side();
    };
    if (last.size[0] == 0 || last.size[1] == 0) return 0;
    return last.offset + (last.size[2] - 1) * last.slice_pitch + (elements(1) - 1) * last.row_pitch +
           elements(0) * format.element_bytes();
  }
};
static_assert(std::has_unique_object_representations_v<Descriptor>);

// How an instruction addresses an object.
enum class Geometry : uint8_t { Line, Lines, Plane, Planes, Volume, Cube, Cubes };

constexpr bool is_layered(Geometry geometry) {
  return geometry == Geometry::Lines || geometry == Geometry::Planes || geometry == Geometry::Cubes;
}
// Without the layer.
constexpr unsigned coordinates_of(Geometry geometry) {
  return geometry <= Geometry::Lines ? 1 : geometry <= Geometry::Planes ? 2 : 3;
}

}  // namespace ptxemu::texture
