#include "tools/illustrate/pictures.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "emulator/machine/float_format.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using page::Picture;

constexpr uint64_t kMostCells = 1 << 16;

// In order of what matters most, where a cell has several.
enum Content : uint8_t { kWritten, kUnwritten, kInfinite, kNan, kOutside };

uint64_t divide_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }

}  // namespace

Picture picture_of_hits(const std::string& unit, const Dim3& size, const std::map<uint64_t, uint64_t>& hits) {
  const bool is_of_threads = unit == "thread";
  Picture picture{.title = is_of_threads ? "Threads that were hit, in any block" : "Blocks that were hit",
                  .caption = fmt::format("{} of {}.", hits.size(), count_of(size.count(), unit)),
                  .legend = {"never", "", "", "", ""},
                  .unit = unit,
                  .units_per_cell = std::bit_ceil(divide_up(size.count(), kMostCells)),
                  .units_per_row = size.y * size.z > 1 ? size.x
                                   : is_of_threads     ? kWarpSize
                                                       : 0};
  picture.cells.resize(divide_up(size.count(), picture.units_per_cell));
  uint64_t most = 1;
  for (const auto& [index, count] : hits) most = std::max(most, count);
  const uint64_t levels = picture.legend.size() - 1;
  for (uint64_t level = 1; level <= levels; ++level) {
    const uint64_t least = (level - 1) * most / levels + 1;
    const uint64_t greatest = level * most / levels;
    picture.legend[level] =
        least == greatest ? count_of(least, "time") : fmt::format("{} to {} times", least, greatest);
  }
  for (const auto& [index, count] : hits) {
    uint8_t& cell = picture.cells.at(index / picture.units_per_cell);
    cell = std::max<uint8_t>(cell, divide_up(count * levels, most));
  }
  return picture;
}

Picture picture_of_buffer(const Allocation& allocation, const Storage& storage, ptx::Type type,
                          std::optional<uint64_t> marker) {
  const uint64_t bytes = allocation.bytes;
  const uint64_t element = std::max(1U, ptx::bits_of(type) / 8);
  if (marker && *marker > 2 * bytes + 256) marker.reset();
  const uint64_t shown = std::max(bytes, marker.value_or(0) + 1);
  Picture picture{.title = allocation.name.empty() ? fmt::format("The buffer at {:#x}", raw(allocation.start))
                                                   : "The variable " + demangle(allocation.name),
                  .caption = count_of(bytes, "byte") + (marker ? "; the ring marks the access." : "."),
                  .palette = Picture::Palette::Memory,
                  .legend = {"written", "unwritten", "infinite", "NaN", "beyond the end"},
                  .unit = "byte",
                  .units_per_cell = element * std::bit_ceil(divide_up(shown / element + 1, kMostCells + 1)),
                  .units_per_row = allocation.pitch,
                  .marker = marker};
  const uint64_t cell_bytes = picture.units_per_cell;
  picture.cells.resize(divide_up(bytes, cell_bytes), kWritten);
  picture.cells.resize(divide_up(shown, cell_bytes), kOutside);

  const FloatLayout layout(type);
  for (uint64_t at = 0; ptx::is_float(type) && at + element <= bytes; at += element) {
    uint64_t bits = 0;
    std::memcpy(&bits, storage.data() + at, element);
    if (layout.format.is_finite(bits)) continue;
    const Shadow* shadow = storage.shadow();
    if (shadow != nullptr && shadow->read(at, element).taint == Taint::Unwritten)
      continue;  // it is only the fill
    uint8_t& cell = picture.cells[at / cell_bytes];
    cell = std::max<uint8_t>(cell, layout.format.is_nan(bits) ? kNan : kInfinite);
  }
  if (storage.shadow() == nullptr) return picture;
  for (const Shadow::Run& run : storage.shadow()->unwritten(0, bytes)) {
    for (uint64_t cell = run.offset / cell_bytes; cell < divide_up(run.offset + run.bytes, cell_bytes);
         ++cell) {
      picture.cells[cell] = std::max<uint8_t>(picture.cells[cell], kUnwritten);
    }
  }
  return picture;
}

}  // namespace ptxemu
