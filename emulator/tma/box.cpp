#include "emulator/tma/box.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "support/bits.h"

namespace ptxemu::tma {
namespace {

using Point = std::array<int64_t, kMostDimensions>;
using Place = Run::Place;

// No shared memory holds more, and a map that was put together on the device may ask for terabytes.
constexpr uint32_t kMostSharedBytes = 256 << 10;

bool is_interleaved(const TensorMap& map) { return map.interleave != Interleave::None; }

int64_t end_of_image(const TensorMap& map, unsigned i) {
  return static_cast<int64_t>(map.sizes.at(i + map.first_spatial())) + map.upper_corner.at(i);
}

// Lays a box's rows end to end in shared memory.
class Rows {
 public:
  Rows(const TensorMap& map, const Box& box)
      : map_(map),
        box_(box),
        // In an interleaved tensor, the innermost dimension counts slices of channels.
        unit_bits_(is_interleaved(map) ? 8 * kGranuleBytes * static_cast<uint32_t>(map.interleave)
                                       : bits_of(map.type)),
        filled_(is_padded(map.type) ? 2 * bits_of(map.type) : kGranuleBytes) {}

  bool full() const { return used_ >= kMostSharedBytes; }
  std::vector<Run> finish() { return std::move(runs_); }

  void add(const Point& first, uint32_t units) {
    bool inside = true;
    uint64_t row = 0;
    for (unsigned i = 1; i < map_.rank; ++i) {
      inside &= static_cast<uint64_t>(first.at(i)) < map_.sizes.at(i);
      row += first.at(i) * map_.stride_bytes.at(i - 1);
    }
    const uint32_t started = used_;
    const int64_t row_bytes = inside ? bytes_in(static_cast<int64_t>(map_.sizes[0])) : 0;
    if (is_interleaved(map_)) {
      for (int64_t i = 0; i < units; ++i)
        add_bytes(row, row_bytes, bytes_in(first[0] + i * map_.steps[0]), bytes_in(1));
      return;
    }
    add_bytes(row, row_bytes, bytes_in(first[0]), bytes_in(units));
    used_ = std::max(used_, started + span_of(map_.swizzle));  // a short row still takes a whole span
  }

 private:
  int64_t bytes_in(int64_t units) const { return units * unit_bits_ / 8; }

  void add_bytes(uint64_t row, int64_t row_bytes, int64_t from, uint32_t bytes) {
    const int64_t end = from + bytes;
    const auto add_until = [&](int64_t limit, Place place) {
      limit = std::clamp(limit, from, end);
      add_run(row + from, limit - from, place);
      from = limit;
    };
    add_until(0, Place::Outside);
    add_until(row_bytes, Place::Inside);
    if (box_.stores)
      add_until(static_cast<int64_t>(align_up<uint64_t>(row_bytes, kGranuleBytes)), Place::Slack);
    add_until(end, Place::Outside);
  }

  // A swizzle permutes the atoms of each 128 bytes, by the low bits of their row's number. One also swaps the
  // halves of each granule in odd rows.
  void add_run(uint64_t tensor_offset, uint32_t bytes, Place place) {
    const uint32_t atom = atom_of(map_.swizzle);
    const uint32_t rows = span_of(map_.swizzle) / atom;
    const uint32_t whole = map_.swizzle == Swizzle::By128Flipped ? kGranuleBytes / 2 : kGranuleBytes;
    while (bytes != 0) {
      const uint32_t address = box_.shared_address + used_;
      const uint32_t row = address / kSharedAlignment;
      const uint32_t flip = row % rows * atom + row % 2 * (kGranuleBytes - whole);
      const uint32_t here =
          rows == 1 && filled_ == kGranuleBytes
              ? bytes
              : std::min({bytes, filled_ - address % kGranuleBytes, whole - address % whole});
      runs_.push_back({tensor_offset, (address ^ flip) - box_.shared_address, here, place});
      tensor_offset += here;
      used_ += here;
      if (used_ % kGranuleBytes == filled_) used_ += kGranuleBytes - filled_;
      bytes -= here;
    }
  }

  const TensorMap& map_;
  const Box& box_;
  uint32_t unit_bits_;
  uint32_t filled_;  // how much of a granule in shared memory is not padding
  uint32_t used_ = 0;
  std::vector<Run> runs_;
};

void walk_tile(const TensorMap& map, const Box& /*box*/, const Point& start, Rows& rows) {
  Point extent;
  std::ranges::copy(map.box, extent.begin());
  if (is_interleaved(map)) extent.at(map.rank - 2) = 1;  // one slice of channels, whatever the box says
  const uint32_t units = is_interleaved(map) ? (map.box[0] + map.steps[0] - 1) / map.steps[0] : map.box[0];
  for (Point at = start; !rows.full();) {
    rows.add(at, units);
    unsigned i = 1;
    for (; i < map.rank && (at.at(i) += map.steps.at(i)) >= start.at(i) + extent.at(i); ++i)
      at.at(i) = start.at(i);
    if (i == map.rank) return;
  }
}

// Goes to the next pixel between the corners.
void advance(const TensorMap& map, Point& at) {
  const unsigned first = map.first_spatial();
  for (unsigned i = 0; i < map.spatial_dimensions(); ++i) {
    if ((at.at(first + i) += map.steps.at(first + i)) < end_of_image(map, i)) return;
    at.at(first + i) = map.lower_corner.at(i);
  }
  at.at(map.rank - 1) += map.steps.at(map.rank - 1);
}

void add_pixel(const TensorMap& map, Point at, std::span<const uint16_t> offsets, Rows& rows) {
  for (unsigned i = 0; i < map.spatial_dimensions(); ++i)
    at.at(map.first_spatial() + i) += static_cast<int64_t>(offsets[i] & low_bits(map.corner_bits()));
  rows.add(at, is_interleaved(map) ? 1 : map.box[0]);
}

void walk_column(const TensorMap& map, const Box& box, const Point& start, Rows& rows) {
  Point at = start;
  for (uint32_t pixel = 0; pixel < map.pixels && !rows.full(); ++pixel, advance(map, at))
    add_pixel(map, at, box.offsets, rows);
}

// A part's halo is the pixels that follow it. The halos come last, and take turns pixel by pixel.
void walk_wide_column(const TensorMap& map, const Box& box, const Point& start, Rows& rows) {
  const auto offset = std::span(box.offsets).subspan(1);
  std::vector<Point> halos(box.in_quarters ? 4 : 1);
  Point at = start;
  for (Point& halo : halos) {
    for (uint32_t pixel = 0; pixel < (box.in_quarters ? 32 : map.pixels); ++pixel, advance(map, at))
      add_pixel(map, at, offset, rows);
    halo = at;
  }
  for (unsigned pixel = 0; pixel < box.offsets[0]; ++pixel) {
    for (Point& halo : halos) {
      add_pixel(map, halo, offset, rows);
      advance(map, halo);
    }
  }
}

}  // namespace

bool starts_on_granule(const TensorMap& map, const Box& box) {
  return is_interleaved(map) || int64_t{box.start[0]} * bits_of(map.type) % (8 * kGranuleBytes) == 0;
}

std::string problem_with(const TensorMap& map, const Box& box) {
  for (unsigned i = 0; box.stores && i < map.rank; ++i) {
    if (box.start.at(i) < 0)
      return fmt::format("a tensor store cannot start at {} in dimension {}", box.start.at(i), i);
  }
  if (box.stores && (map.swizzle == Swizzle::By128Flipped || map.type == ElementType::B4Padded))
    return "a tensor store cannot have the swizzle that flips, or padded 4-bit elements";
  if (map.is_wide && (box.offsets[0] >= (box.in_quarters ? 32 : 512) || box.offsets[1] >= 32))
    return fmt::format("a wide im2col copy cannot have a halo of {} and an offset of {}", box.offsets[0],
                       box.offsets[1]);
  for (unsigned i = 0; i < map.spatial_dimensions(); ++i) {
    const int32_t start = box.start.at(i + map.first_spatial());
    if ((start < map.lower_corner.at(i) && !map.is_wide) || start >= end_of_image(map, i)) {
      return fmt::format("an im2col copy starts at {} in dimension {}, where its corners allow {} to {}",
                         start, i + map.first_spatial(), map.lower_corner.at(i), end_of_image(map, i) - 1);
    }
    if (box.stores && (map.lower_corner.at(i) < 0 || map.upper_corner.at(i) > 0))
      return "the corners of an im2col store must lie inside the image";
  }
  return {};
}

std::vector<Run> runs_of(const TensorMap& map, const Box& box) {
  Point start;
  std::ranges::copy(box.start, start.begin());
  Rows rows(map, box);
  for (const int32_t row : box.rows) rows.add({start[0], row}, map.box[0]);
  if (box.rows.empty())
    (map.is_wide ? walk_wide_column : map.im2col ? walk_column : walk_tile)(map, box, start, rows);
  return rows.finish();
}

// To nearest even, and subnormals too.
uint32_t round_to_tf32(uint32_t f32) {
  constexpr unsigned kDropped = 13;
  constexpr uint32_t kKept = ~0U << kDropped;
  if ((f32 & 0x7fff'ffff) > 0x7f80'0000) return 0x7fff'ffff & kKept;
  return (f32 + low_bits(kDropped - 1) + (f32 >> kDropped & 1)) & kKept;
}

}  // namespace ptxemu::tma
