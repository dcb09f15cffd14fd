// The accesses that are remembered for each piece of an object.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "emulator/checks/race/stamp.h"

namespace ptxemu::race {

// A cell keeps two stamps for each kind of access, and a page keeps each of these in an array of its own.
// Where only barriers synchronise, two from different warps are as good as all. Dropping the rest can hide a
// race, but never make one up.
enum Plane : uint8_t {
  kWrite,           // the last weak write
  kSameValueWrite,  // the first of several unordered writes of the value that is there now
  kOldRead,
  kNewRead,
  kOldStrongWrite,  // atomic or volatile
  kNewStrongWrite,
  kPlanes
};

// Its cells are as large as the smallest access so far. A plane is there only once it is needed.
struct Page {
  static constexpr uint32_t kBytes = 1024;
  static constexpr uint8_t kLargestCellShift = 4;

  std::array<Stamp*, kPlanes> planes{};
  std::vector<char> packed;  // stands in for the planes of a page that has not been used lately
  uint8_t packed_planes = 0;
  uint8_t cell_shift = kLargestCellShift;
  uint8_t unpackings = 0;
  bool open = false;

  uint32_t cells() const { return kBytes >> cell_shift; }
  Stamp at(Plane plane, uint32_t cell) const {
    return planes[plane] != nullptr ? planes[plane][cell] : Stamp{};
  }
};

// The memory behind pages. It compresses old ones when they outgrow a few times the bytes that they stand
// for, as those of byte arrays do.
class PageStore {
 public:
  // Readies a page for accesses whose starts and sizes are multiples of 2^`shift`.
  void open(Page& page, uint8_t shift, bool may_pack);
  Stamp* plane(Page& page, Plane which) {
    if (page.planes[which] == nullptr) [[unlikely]]
      page.planes[which] = take(page.cell_shift);
    return page.planes[which];
  }
  // This closes pages, so none may be in use.
  void trim() {
    while (bytes_ > budget_bytes_ && !packable_.empty()) pack_oldest();
  }
  // Takes back every plane, for the next launch.
  void reset();

 private:
  static constexpr uint64_t kLeastBudgetBytes = 4 << 20;
  static constexpr size_t kSlabStamps = 32 << 10;

  Stamp* take(uint8_t shift);
  void give_back(Stamp* plane, uint8_t shift);
  void refine(Page& page, uint8_t shift);
  void pack_oldest();
  void unpack(Page& page);

  std::vector<std::unique_ptr<Stamp[]>> slabs_;
  size_t stamps_taken_ = 0;  // from the slabs, end to end
  std::array<std::vector<Stamp*>, Page::kLargestCellShift + 1> spare_;
  std::deque<Page*> packable_;
  uint64_t bytes_ = 0;
  uint64_t budget_bytes_ = kLeastBudgetBytes;
};

// One object's pages.
class AccessHistory {
 public:
  Page& page_at(uint64_t offset) {
    const uint64_t index = offset / Page::kBytes;
    if (index / kGroupPages >= groups_.size() || !groups_[index / kGroupPages]) [[unlikely]]
      add_group(index / kGroupPages);
    return (*groups_[index / kGroupPages])[index % kGroupPages];
  }

 private:
  static constexpr uint64_t kGroupPages = 16;

  void add_group(uint64_t index);

  std::vector<std::unique_ptr<std::array<Page, kGroupPages>>> groups_;
};

}  // namespace ptxemu::race
