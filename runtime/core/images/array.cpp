#include "runtime/core/images/array.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

using texture::Shape;
using Size = std::array<uint64_t, 3>;

constexpr unsigned kSparseOrDeferred = 0x40 | 0x80;
constexpr uint64_t kLevelAlignment = 16;  // that of the widest surface access

std::optional<Shape> shape_of(const ArrayRequest& request) {
  const auto [width, height, depth] = request.size;
  const bool layered = (request.flags & ArrayRequest::kLayered) != 0;
  if (width == 0 || (layered && depth == 0)) return std::nullopt;
  if ((request.flags & ArrayRequest::kCube) != 0) {
    if (width != height || (layered ? depth % 6 != 0 : depth != 6)) return std::nullopt;
    return layered ? Shape::Cubes : Shape::Cube;
  }
  if (layered) return height == 0 ? Shape::Lines : Shape::Planes;
  if (depth == 0) return height == 0 ? Shape::Line : Shape::Plane;
  return height == 0 ? std::nullopt : std::optional(Shape::Volume);
}

bool fits_h100(const ArrayRequest& request, Shape shape, bool is_mipmapped) {
  const auto within = [&](const Size& most) {
    return std::ranges::equal(request.size, most, std::less_equal{});
  };
  if ((request.flags & ArrayRequest::kGather) != 0) return shape == Shape::Plane && within({32768, 32768, 0});
  switch (shape) {
    case Shape::Line:
      return within({is_mipmapped || (request.flags & ArrayRequest::kSurface) != 0 ? 32768U : 131072U, 0, 0});
    case Shape::Plane: return within(is_mipmapped ? Size{32768, 32768, 0} : Size{131072, 65536, 0});
    case Shape::Volume: return within({16384, 16384, 16384}) || within({8192, 8192, 32768});
    default: return within({32768, 32768, 2048});
  }
}

}  // namespace

ApiResult<std::vector<Array>> lay_out_array(const ArrayRequest& request, unsigned levels) {
  if ((request.flags & kSparseOrDeferred) != 0)
    return unsupported("sparse and deferred arrays are not supported");
  const std::optional<Shape> shape = shape_of(request);
  const texture::Format& format = request.format;
  const auto [width, height, depth] = request.size;
  if (request.flags >= 2 * ArrayRequest::kGather || !shape || !fits_h100(request, *shape, levels != 0) ||
      (format.is_compressed() && height == 0)) {
    return invalid_value(fmt::format("there is no array of {} by {} by {} with the flags {:#x}", width,
                                     height, depth, request.flags));
  }
  if (format.is_compressed() && (request.flags & ArrayRequest::kSurface) != 0)
    return Failure{Status::NotSupported};

  const unsigned shrinking_axes = *shape == Shape::Volume ? 3 : 2;
  const unsigned most_levels =
      std::bit_width(*std::max_element(request.size.begin(), request.size.begin() + shrinking_axes));
  std::vector<Array> arrays(std::clamp(levels, 1U, most_levels), {request, *shape, {}, nullptr, levels != 0});
  uint64_t offset = 0;
  for (size_t number = 0; number < arrays.size(); ++number) {
    Size& size = arrays[number].request.size;
    texture::Level& level = arrays[number].level;
    for (unsigned axis = 0; axis < 3; ++axis) {
      level.size[axis] = std::max<uint64_t>(size[axis] >> (axis < shrinking_axes ? number : 0), 1);
      if (size[axis] != 0) size[axis] = level.size[axis];
    }
    const auto elements = [&](unsigned axis) {
      return align_up(level.size[axis], format.element_side()) / format.element_side();
    };
    level.offset = offset;
    level.row_pitch = elements(0) * format.element_bytes();
    level.slice_pitch = uint64_t{level.row_pitch} * elements(1);
    offset = align_up(offset + level.slice_pitch * level.size[2], kLevelAlignment);
  }
  return arrays;
}

}  // namespace ptxemu::runtime
