// From coordinates to texels and their weights. Every rule here was measured on an H100.
#include "emulator/texture/sampler.h"

#include <algorithm>

#include "emulator/texture/cube.h"
#include "emulator/texture/fixed_point.h"
#include "emulator/texture/level_of_detail.h"
#include "support/bits.h"

namespace ptxemu::texture {
namespace {

using Use = Footprint::Use;

constexpr uint32_t kLastLayer = 0xffff;
constexpr int kOutside = -1;

// The two texels around a coordinate, and the second one's weight.
struct Span {
  std::array<int, 2> index{};
  int weight = 0;
};

int rounded_share(int whole, int weight) { return (whole * weight + kWholeWeight / 2) >> kWeightBits; }

int addressed(int index, int size, AddressMode mode) {
  if (index >= 0 && index < size) return index;
  switch (mode) {
    case AddressMode::Clamp: return index < 0 ? 0 : size - 1;
    case AddressMode::Border: return kOutside;
    case AddressMode::Wrap: return (index % size + size) % size;
    case AddressMode::Mirror: break;
  }
  const int folded = addressed(index, 2 * size, AddressMode::Wrap);
  return folded < size ? folded : 2 * size - 1 - folded;
}

class Locator {
 public:
  Locator(const Descriptor& texture, const FetchForm& form, const Fetch& fetch, Footprint& footprint)
      : texture_(texture), sampling_(texture.sampling), form_(form), fetch_(fetch), footprint_(footprint) {}

  void load() {
    const uint32_t number = form_.detail == Detail::Level ? fetch_.level : 0;
    if (number >= texture_.level_count) return;
    const Level& level = texture_.levels[number];
    std::array<uint32_t, 3> at{0, 0, fetch_.layer};
    for (unsigned axis = 0; axis < coordinates_of(form_.geometry); ++axis)
      at[axis] = fetch_.at[axis] + offset_along(axis);
    // With a level, ptxas asks for the coordinates to be clamped.
    for (unsigned axis = 0; form_.detail == Detail::Level && axis < 3; ++axis)
      at[axis] = std::clamp(static_cast<int>(at[axis]), 0, static_cast<int>(level.size[axis]) - 1);
    if (at[0] >= level.size[0] || at[1] >= level.size[1] || at[2] >= level.size[2]) return;
    footprint_.use = Use::Single;
    add_tap(level, static_cast<int>(at[0]), static_cast<int>(at[1]), static_cast<int>(at[2]), kWholeWeight);
  }

  void sample() {
    at_ = fetch_.at;
    slice_ = static_cast<int>(std::min(fetch_.layer, kLastLayer));
    const auto slices = static_cast<int>(texture_.levels[0].size[2]);
    if (texture_.is_cube()) {
      const FacePoint point = project(fetch_.at);
      at_ = {point.s, point.t, 0};
      slice_ = std::min(slice_, slices / kFaces - 1) * kFaces + point.face;
    } else {
      slice_ = std::min(slice_, slices - 1);
    }

    if (form_.gathers) return gather();
    const int detail = texture_.level_count == 1 ? 0 : level_of_detail(texture_, form_, fetch_);
    const int farther = sampling_.filters_levels ? detail % kLevelUnit : 0;
    const int nearer = (detail + (sampling_.filters_levels ? 0 : kLevelUnit / 2)) / kLevelUnit;
    footprint_.use = sampling_.filters || sampling_.filters_levels ? Use::Filter : Use::Single;
    add_level(texture_.levels[nearer], kWholeWeight - farther);
    if (farther != 0) add_level(texture_.levels[nearer + 1], farther);
  }

 private:
  int offset_along(unsigned axis) const {
    if (texture_.shape == Shape::Buffer) return 0;
    // ptxas makes a 1D fetch a 2D one, and lets the high bits of its offset spill into the second axis.
    const uint32_t bits =
        form_.geometry == Geometry::Line ? fetch_.offsets[0] >> 4 * axis : fetch_.offsets[axis];
    return static_cast<int>(sign_extend(bits, form_.gathers ? 6 : 4));
  }

  bool is_seamless() const { return sampling_.seamless && texture_.is_cube(); }

  // In half weights. A normalized coordinate is cut to fewer bits than a float has before it is scaled.
  int position_along(unsigned axis, const Level& level, AddressMode mode) const {
    constexpr int kBits = kWeightBits + 1;
    constexpr int64_t kFar = 1 << 20;  // texels: beyond any texture, and any offset
    if (!sampling_.normalized) return static_cast<int>(to_fixed(at_[axis], kBits, kFar));

    const int bits = normalized_bits(level);
    const bool repeats = mode == AddressMode::Wrap || mode == AddressMode::Mirror;
    int64_t fraction = texture_.is_cube() ? to_fixed(at_[axis], bits - 1, 1) + (1 << (bits - 1))
                                          : to_fixed(at_[axis], bits, repeats ? 0x1p30 : 64);
    if (repeats) fraction &= static_cast<int64_t>(low_bits(bits + 1));
    return static_cast<int>(
        std::clamp(fraction * level.size[axis] >> (bits - kBits), -(kFar << kBits), kFar << kBits));
  }

  int normalized_bits(const Level& level) const {
    const auto [width, height, depth] = level.size;
    const uint32_t size = std::max({width, height, texture_.shape == Shape::Volume ? depth : 1});
    const bool is_plain =
        !texture_.is_mipmapped && (texture_.shape == Shape::Line || texture_.shape == Shape::Plane);
    return size <= 1 << 13 ? 21 : size <= (is_plain ? 1U << 16 : 1U << 14) ? 22 : 23;
  }

  Span span_along(unsigned axis, const Level& level) const {
    const auto size = static_cast<int>(level.size[axis]);
    const AddressMode mode = is_seamless() ? AddressMode::Clamp : sampling_.address_modes[axis];
    const int position = position_along(axis, level, mode) + offset_along(axis) * 2 * kWholeWeight;
    if (!sampling_.filters && !form_.gathers) {
      const int index = addressed(position >> (kWeightBits + 1), size, mode);
      return {{index, index}, 0};
    }
    int centred = ((position + 1) >> 1) - kWholeWeight / 2;
    if (is_seamless())
      return {{centred >> kWeightBits, (centred >> kWeightBits) + 1}, centred & (kWholeWeight - 1)};
    if (mode == AddressMode::Clamp && !form_.gathers)
      centred = std::clamp(centred, 0, (size - 1) * kWholeWeight);
    const int first = centred >> kWeightBits;
    return {{addressed(first, size, mode), addressed(first + 1, size, mode)}, centred & (kWholeWeight - 1)};
  }

  void add_tap(const Level& level, int x, int y, int slice, int weight, bool counts = true) {
    Tap& tap = footprint_.taps[footprint_.count++];
    tap = {Tap::kBorder, static_cast<uint16_t>(weight), 0, counts};
    if (!counts) return;
    if (is_seamless()) cross_edge(static_cast<int>(level.size[0]), x, y, slice);
    if (x == kOutside || y == kOutside || slice == kOutside) return;
    if (texture_.format.is_compressed()) {
      tap.place = y % 4 * 4 + x % 4;
      x /= 4;
      y /= 4;
    }
    tap.offset = level.offset + slice * level.slice_pitch + static_cast<uint64_t>(y) * level.row_pitch +
                 static_cast<uint64_t>(x) * texture_.format.element_bytes();
  }

  // Weights are whole numbers that add up to `whole`: each split rounds one part, and the other gets the
  // rest.
  void add_quad(const Level& level, const Span& x, const Span& y, int slice, int whole) {
    const int right = rounded_share(whole, x.weight);
    const int first = rounded_share(whole - right, kWholeWeight - y.weight);
    const int last = rounded_share(right, y.weight);
    std::array weights{first, right - last, whole - right - first, last};
    if (is_seamless()) share_out_corner(static_cast<int>(level.size[0]), x, y, weights);
    for (unsigned i = 0; i < 4; ++i) {
      const bool counts = (i % 2 == 0 || x.weight != 0) && (i / 2 == 0 || y.weight != 0);
      add_tap(level, x.index[i % 2], y.index[i / 2], slice, weights[i], counts);
    }
  }

  // Only three texels meet at a cube's corner. They share the weight of the fourth.
  static void share_out_corner(int size, const Span& x, const Span& y, std::array<int, 4>& weights) {
    for (unsigned i = 0; i < 4; ++i) {
      if (!is_corner(size, x.index[i % 2], y.index[i / 2])) continue;
      const int third = (weights[i] + 1) / 3;
      weights[i ^ 1] += third;
      weights[i ^ 2] += third;
      weights[i ^ 3] += weights[i] - 2 * third;
      weights[i] = 0;
    }
  }

  void add_level(const Level& level, int whole) {
    const Span x = span_along(0, level);
    const Span y = form_.geometry == Geometry::Lines ? Span{} : span_along(1, level);
    const Span z = form_.geometry == Geometry::Volume ? span_along(2, level) : Span{{slice_, slice_}};
    if (footprint_.use == Use::Single) return add_tap(level, x.index[0], y.index[0], z.index[0], whole);
    const int front = rounded_share(whole, kWholeWeight - z.weight);
    if (front != 0) add_quad(level, x, y, z.index[0], front);
    if (front != whole) add_quad(level, x, y, z.index[1], whole - front);
  }

  // PTX ISA, "Texture Instructions: tld4": counter-clockwise, from the lower left.
  void gather() {
    const Level& level = texture_.levels[0];
    const Span x = span_along(0, level);
    const Span y = span_along(1, level);
    footprint_.use = Use::Gather;
    for (const unsigned chosen : {2, 3, 1, 0}) {
      std::array<int, 4> weights{};
      weights[chosen] = kWholeWeight;
      if (is_seamless()) share_out_corner(static_cast<int>(level.size[0]), x, y, weights);
      for (unsigned i = 0; i < 4; ++i)
        add_tap(level, x.index[i % 2], y.index[i / 2], slice_, weights[i], weights[i] != 0);
    }
  }

  const Descriptor& texture_;
  const Sampling& sampling_;
  const FetchForm& form_;
  const Fetch& fetch_;
  Footprint& footprint_;
  std::array<uint32_t, 3> at_{};
  int slice_ = 0;
};

}  // namespace

bool answers(const Descriptor& texture, const FetchForm& form) {
  const bool is_one_dimensional =
      form.geometry == Geometry::Lines || (form.geometry == Geometry::Line && form.is_integer);
  switch (texture.shape) {
    case Shape::Buffer: return is_one_dimensional && form.is_integer;
    case Shape::Lines: return is_one_dimensional;
    case Shape::Volume: return form.geometry == Geometry::Volume;
    case Shape::Cube:
    case Shape::Cubes: return form.geometry >= Geometry::Cube;
    default: return !is_one_dimensional && form.geometry <= Geometry::Planes;
  }
}

[[gnu::flatten]] void locate(const Descriptor& texture, const FetchForm& form, const Fetch& fetch,
                             Footprint& footprint) {
  footprint.use = Use::Nothing;
  footprint.count = 0;
  if (!answers(texture, form) || texture.levels[0].size[0] == 0 || texture.levels[0].size[1] == 0) return;
  Locator locator(texture, form, fetch, footprint);
  form.is_integer ? locator.load() : locator.sample();
}

uint32_t texture_size(const Descriptor& texture, unsigned axis, uint32_t level) {
  if (level >= texture.level_count) return 0;
  const std::array<uint32_t, 3>& size = texture.levels[level].size;
  if (axis == 0) return size[0];
  switch (texture.shape) {
    case Shape::Buffer: return 0;
    case Shape::Lines: return axis == 1 ? size[2] : 0;
    case Shape::Planes:
    case Shape::Volume: return size[axis];
    case Shape::Cubes: return axis == 1 ? size[1] : size[2] / kFaces;
    default: return axis == 1 ? size[1] : 0;
  }
}

}  // namespace ptxemu::texture
