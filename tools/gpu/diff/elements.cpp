#include "tools/gpu/diff/elements.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "support/bytes.h"

namespace ptxemu::gpu {
namespace {

using ptx::Type;

constexpr size_t kFirstFew = 5;
constexpr uint64_t kMostMapCells = 4096;

bool points_into_window(uint64_t word) { return word >= kSharedBase && word < kGlobalBase; }

}  // namespace

BufferDiff compare_elements(Type type, std::string_view emulator, std::string_view device,
                            std::optional<uint64_t> tolerance) {
  const size_t size = ptx::bits_of(type) / 8;
  BufferDiff diff{.bytes = emulator.size(), .type = type, .elements = (emulator.size() + size - 1) / size};
  if (emulator == device) return diff;
  ErrorMap& map = diff.map;
  map.elements_per_cell = (diff.elements + kMostMapCells - 1) / kMostMapCells;

  for (uint64_t index = 0; index < diff.elements; ++index) {
    ElementDiff element{index, bits_at(emulator, index * size, size), bits_at(device, index * size, size)};
    if (element.emulator == element.device || points_into_window(bits_at(emulator, index * size / 8 * 8, 8)))
      continue;
    element.distance = distance_between(type, element.emulator, element.device);
    if (!diff.worst || element.distance > diff.worst->distance) diff.worst = element;
    map.cells.resize((diff.elements + map.elements_per_cell - 1) / map.elements_per_cell);
    ErrorMap::Cell& cell = map.cells[index / map.elements_per_cell];
    cell = {cell.differing + 1, std::max(cell.worst_distance, element.distance)};

    if (tolerance && ptx::is_float(type) && element.distance <= *tolerance &&
        element.distance != kInfiniteDistance) {
      ++diff.tolerated;
    } else if (++diff.differing <= kFirstFew) {
      diff.first.push_back(element);
    }
  }
  return diff;
}

}  // namespace ptxemu::gpu
