// An H100's texture unit, as pure functions: `locate` says which texels a fetch reads and how much each
// counts, and `blend` makes the result of them. docs/textures.md has the rules and how they were measured.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "emulator/texture/descriptor.h"

namespace ptxemu::texture {

enum class Detail : uint8_t { Base, Level, Gradient };

// What is the same for all lanes of a tex or tld4.
struct FetchForm {
  Geometry geometry = Geometry::Plane;
  Detail detail = Detail::Base;
  bool is_integer = false;  // the coordinates and the level
  bool gathers = false;
  uint8_t gathered_channel = 0;
};

// One lane's operands, as the bits of their registers.
struct Fetch {
  std::array<uint32_t, 3> at{};
  uint32_t layer = 0;
  uint32_t level = 0;
  std::array<std::array<uint32_t, 3>, 2> gradients{};
  std::array<uint32_t, 3> offsets{};
};

constexpr int kWeightBits = 8;
constexpr int kWholeWeight = 1 << kWeightBits;

struct Tap {
  static constexpr uint64_t kBorder = ~uint64_t{0};

  uint64_t offset;  // of its element, from `Descriptor::texels`
  uint16_t weight;
  uint8_t place;  // see `unpack`
  bool counts;    // its weight was not zero before rounding: a NaN in it reaches the result

  bool reads_memory() const { return counts && offset != kBorder; }
};

struct Footprint {
  enum class Use : uint8_t {
    Nothing,  // the result is zero
    Single,   // the first tap, as it is
    Gather,   // four groups of four: each gives a result, from one channel
    Filter,   // groups of four: one for each slice of each level
  };

  Use use = Use::Nothing;
  unsigned count = 0;
  std::array<Tap, 16> taps;
};

// Whether a texture answers such fetches at all. If not, they give zero.
bool answers(const Descriptor& texture, const FetchForm& form);

void locate(const Descriptor& texture, const FetchForm& form, const Fetch& fetch, Footprint& footprint);

// The four result registers.
Texel blend(const Descriptor& texture, const FetchForm& form, const Footprint& footprint,
            const std::byte* texels);

// txq.width, .height and .depth, by `axis`.
uint32_t texture_size(const Descriptor& texture, unsigned axis, uint32_t level);

}  // namespace ptxemu::texture
