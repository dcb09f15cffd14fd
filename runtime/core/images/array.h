// CUDA arrays: which shapes an H100 allows, and how their texels are laid out here. Rows have no padding, and
// the levels of a mipmapped array follow each other in one allocation.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "emulator/common/allocation.h"
#include "emulator/common/transfer.h"
#include "emulator/texture/descriptor.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

struct ArrayRequest {
  enum Flag : unsigned { kLayered = 1, kSurface = 2, kCube = 4, kGather = 8 };  // as both APIs number them

  texture::Format format;
  int format_name = 0;             // the API's; only kept
  std::array<uint64_t, 3> size{};  // 0 for a dimension that it lacks
  unsigned flags = 0;
};

// One level, or the whole of an array that is not mipmapped.
struct Array {
  ArrayRequest request;  // with this level's size
  texture::Shape shape = texture::Shape::Line;
  texture::Level level;
  AllocationRef texels;
  bool is_level = false;

  Extent extent() const { return {level.row_pitch, level.slice_pitch / level.row_pitch, level.size[2]}; }
  Strided at(uint64_t byte, uint64_t row, uint64_t slice) const {
    return {raw(texels->start) + level.offset + slice * level.slice_pitch + row * level.row_pitch + byte,
            level.row_pitch, level.slice_pitch};
  }
};

// The levels, without their memory. `levels` is 0 unless the array is mipmapped.
ApiResult<std::vector<Array>> lay_out_array(const ArrayRequest& request, unsigned levels);

}  // namespace ptxemu::runtime
