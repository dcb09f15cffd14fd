#include "tools/illustrate/pictures.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "emulator/common/float_format.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using page::Picture;

constexpr uint64_t kMostCells = 1 << 16;

// In order of what matters most, where a cell has several.
enum Content : uint8_t { kWritten, kUnwritten, kInfinite, kNan, kOutside, kPadding };

uint64_t divide_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }

bool is_padding(const Allocation& allocation, uint64_t start, uint64_t end) {
  const uint64_t pitch = allocation.pitch;
  return pitch != 0 && start % pitch >= allocation.row_bytes && start / pitch == (end - 1) / pitch;
}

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
  std::map<uint8_t, std::pair<uint64_t, uint64_t>> spans;  // of the counts at each level
  for (const auto& [index, count] : hits) {
    const uint8_t level = divide_up(count * levels, most);
    uint8_t& cell = picture.cells.at(index / picture.units_per_cell);
    cell = std::max(cell, level);
    auto& [least, greatest] = spans.try_emplace(level, count, count).first->second;
    least = std::min(least, count);
    greatest = std::max(greatest, count);
  }
  for (const auto& [level, span] : spans) {
    picture.legend[level] = span.first == span.second
                                ? count_of(span.first, "time")
                                : fmt::format("{} to {} times", span.first, span.second);
  }
  return picture;
}

Picture picture_of_buffer(const Allocation& allocation, const Storage& storage, ptx::Type type,
                          std::optional<uint64_t> marker) {
  const uint64_t bytes = allocation.bytes;
  const uint64_t element = std::max(1U, ptx::bits_of(type) / 8);
  if (marker && *marker > 2 * bytes + 256) marker.reset();
  const uint64_t shown = std::max(bytes, marker.value_or(0) + 1);
  Picture picture{
      .title = fmt::format("the buffer at {:#x} ({})", raw(allocation.start), count_of(bytes, "byte")),
      .caption = marker ? "The ring marks the access." : "",
      .palette = Picture::Palette::Memory,
      .legend = {"written", "unwritten", "infinite", "NaN", "beyond the end", "padding"},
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
      if (picture.cells[cell] != kWritten) continue;
      const uint64_t start = std::max(run.offset, cell * cell_bytes);
      const uint64_t end = std::min(run.offset + run.bytes, (cell + 1) * cell_bytes);
      if (!is_padding(allocation, start, end)) {
        picture.cells[cell] = kUnwritten;
      } else if (end - start == cell_bytes) {
        picture.cells[cell] = kPadding;
      }
    }
  }
  return picture;
}

}  // namespace ptxemu
