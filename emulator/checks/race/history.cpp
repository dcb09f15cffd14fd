#include "emulator/checks/race/history.h"

#include <lz4.h>

#include <algorithm>
#include <utility>

namespace ptxemu::race {
namespace {

constexpr uint64_t kBudgetPerByte = 4;
constexpr uint8_t kMostUnpackings = 16;  // a page that keeps coming back is left open

// Neighbouring cells mostly differ by one thread, so their differences compress well.
using Differences = std::array<uint64_t, size_t{Page::kBytes} * kPlanes>;

}  // namespace

void AccessHistory::add_group(uint64_t index) {
  if (index >= groups_.size()) groups_.resize(index + 1);
  groups_[index] = std::make_unique<std::array<Page, kGroupPages>>();
}

Stamp* PageStore::take(uint8_t shift) {
  const size_t stamps = Page::kBytes >> shift;
  Stamp* plane = nullptr;
  if (!spare_[shift].empty()) {
    plane = spare_[shift].back();
    spare_[shift].pop_back();
  } else {
    if (stamps_taken_ % kSlabStamps + stamps > kSlabStamps)
      stamps_taken_ += kSlabStamps - stamps_taken_ % kSlabStamps;
    if (stamps_taken_ / kSlabStamps == slabs_.size())
      slabs_.push_back(std::make_unique<Stamp[]>(kSlabStamps));
    plane = &slabs_[stamps_taken_ / kSlabStamps][stamps_taken_ % kSlabStamps];
    stamps_taken_ += stamps;
  }
  std::fill_n(plane, stamps, Stamp{});
  bytes_ += stamps * sizeof(Stamp);
  return plane;
}

void PageStore::give_back(Stamp* plane, uint8_t shift) {
  spare_[shift].push_back(plane);
  bytes_ -= (Page::kBytes >> shift) * sizeof(Stamp);
}

void PageStore::reset() {
  // The next launch probably needs as much again, and fresh memory is slow to come by.
  slabs_.resize((stamps_taken_ + kSlabStamps - 1) / kSlabStamps);
  stamps_taken_ = 0;
  spare_ = {};
  packable_.clear();
  bytes_ = 0;
  budget_bytes_ = kLeastBudgetBytes;
}

void PageStore::open(Page& page, uint8_t shift, bool may_pack) {
  if (!page.open) {
    if (page.packed.empty()) {
      budget_bytes_ += kBudgetPerByte * Page::kBytes;
    } else {
      unpack(page);
    }
    if (may_pack && page.unpackings < kMostUnpackings) packable_.push_back(&page);
    page.open = true;
  }
  if (shift < page.cell_shift) refine(page, shift);
}

void PageStore::refine(Page& page, uint8_t shift) {
  for (Stamp*& plane : page.planes) {
    if (plane == nullptr) continue;
    Stamp* finer = take(shift);
    for (uint32_t cell = 0; cell < Page::kBytes >> shift; ++cell)
      finer[cell] = plane[cell >> (page.cell_shift - shift)];
    give_back(std::exchange(plane, finer), page.cell_shift);
  }
  page.cell_shift = shift;
}

void PageStore::pack_oldest() {
  Page& page = *packable_.front();
  packable_.pop_front();
  Differences differences;
  size_t count = 0;
  page.packed_planes = 0;
  for (unsigned which = 0; which < kPlanes; ++which) {
    const Stamp* plane = page.planes[which];
    if (plane == nullptr) continue;
    page.packed_planes |= 1U << which;
    differences[count++] = plane[0].bits;
    for (uint32_t cell = 1; cell < page.cells(); ++cell)
      differences[count++] = plane[cell].bits - plane[cell - 1].bits;
  }
  // Unless it halves, the page stays as it is.
  std::array<char, sizeof(Differences) / 2> packed;
  const auto bytes = static_cast<int>(count * sizeof(uint64_t));
  const int packed_bytes = LZ4_compress_default(reinterpret_cast<const char*>(differences.data()),
                                                packed.data(), bytes, bytes / 2);
  if (packed_bytes <= 0) return;
  page.packed.assign(packed.data(), packed.data() + packed_bytes);
  bytes_ += page.packed.size();
  for (Stamp*& plane : page.planes) {
    if (plane != nullptr) give_back(std::exchange(plane, nullptr), page.cell_shift);
  }
  page.open = false;
}

void PageStore::unpack(Page& page) {
  Differences differences;
  LZ4_decompress_safe(page.packed.data(), reinterpret_cast<char*>(differences.data()),
                      static_cast<int>(page.packed.size()), sizeof differences);
  size_t count = 0;
  for (const unsigned which : LaneMask{page.packed_planes}) {
    Stamp* stamps = plane(page, static_cast<Plane>(which));
    uint64_t bits = 0;
    for (uint32_t cell = 0; cell < page.cells(); ++cell) stamps[cell] = {bits += differences[count++]};
  }
  bytes_ -= page.packed.size();
  page.packed = std::vector<char>();
  ++page.unpackings;
}

}  // namespace ptxemu::race
