// Which bytes of a tensor a copy moves, and where they lie in shared memory. PTX ISA, "Tensors", with what
// that leaves open measured on an H100.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "emulator/tma/tensor_map.h"

namespace ptxemu::tma {

constexpr uint32_t kSharedAlignment = 128;
constexpr uint16_t kNanFiller = 0x7ff7;  // repeated, it is a NaN in every format

// The operands of one copy.
struct Box {
  std::array<int32_t, kMostDimensions> start{};
  std::array<uint16_t, kMostDimensions - 2> offsets{};  // of im2col; a wide one has its halo and its offset
  uint32_t shared_address = 0;                          // swizzles go by the whole of it
  bool stores = false;
  bool in_quarters = false;   // im2col::w::128
  std::vector<int32_t> rows;  // that a gather or a scatter takes, in place of the second coordinate
};

struct Run {
  enum class Place : uint8_t {
    Inside,
    Outside,  // of the tensor: a load fills these bytes, and a store skips them
    Slack,    // a store writes whole granules, even where a row ends within one
  };

  uint64_t tensor_offset = 0;
  uint32_t shared_offset = 0;  // from the box's address, modulo 2^32: a swizzle may go back
  uint32_t bytes = 0;
  Place place = Place::Inside;
};

// Why a device refuses a copy with a good map; empty if it does not.
std::string problem_with(const TensorMap& map, const Box& box);
bool starts_on_granule(const TensorMap& map, const Box& box);
std::vector<Run> runs_of(const TensorMap& map, const Box& box);

uint32_t round_to_tf32(uint32_t f32);  // as a load does

}  // namespace ptxemu::tma
