#include "replay/accuracy/shadow_memory.h"

#include <span>
#include <utility>

namespace ptxemu::accuracy {
namespace {

constexpr size_t kMostPagePlanes = 48;

PTXEMU_VECTORISED LaneMask lanes_in_page_of(const ShadowMemory::Access& access, unsigned first) {
  const uint64_t offset = access.offset;
  const uint64_t page = (access.addresses[first] + offset) / kShadowPageBytes;
  return where([&](unsigned lane) { return (access.addresses[lane] + offset) / kShadowPageBytes == page; });
}

// Calls visit(lanes, address) for each set of lanes that reach one page, with the address of the first.
template <class Visit>
void for_each_page(const ShadowMemory::Access& access, Visit visit) {
  for (LaneMask rest = access.lanes; rest;) {
    const LaneMask lanes = lanes_in_page_of(access, rest.first()) & rest;
    visit(lanes, access.addresses[rest.first()] + access.offset);
    rest -= lanes;
  }
}

void split_cells(ShadowPage& page, unsigned shift) {
  const auto spread = [&](auto& old) {
    std::remove_reference_t<decltype(old)> finer(kShadowPageBytes >> shift);
    for (size_t i = 0; i < old.size(); ++i) finer[((i + 1) << (page.shift - shift)) - 1] = old[i];
    old = std::move(finer);
  };
  spread(page.cells);
  for (auto& [plane, values] : page.planes) spread(values);
  page.shift = shift;
}

// A buffer that is used again would otherwise keep a plane for every line that ever wrote it.
void drop_dead_planes(ShadowPage& page) {
  std::erase_if(page.planes, [&](const auto& plane) {
    for (size_t i = 0; i < page.cells.size(); ++i) {
      if (plane.first <= kError || (plane.second[i] != 0 && page.cells[i].type != ptx::Type::None))
        return false;
    }
    return true;
  });
}

}  // namespace

const double* ShadowPage::find(Plane plane) const {
  const auto found = std::ranges::find(planes, plane, &decltype(planes)::value_type::first);
  return found != planes.end() ? found->second.data() : nullptr;
}

void ShadowPage::add(Plane plane) {
  if (find(plane) == nullptr && (plane < kFirstShare || planes.size() < kMostPagePlanes))
    planes.emplace_back(plane, std::vector<double>(cells.size()));
}

ShadowPage* ShadowMemory::find(uint64_t address) {
  const auto found = pages_.find(address / kShadowPageBytes);
  return found != pages_.end() ? &found->second : nullptr;
}

ShadowPage& ShadowMemory::page_for(uint64_t top, unsigned most_bytes) {
  const unsigned shift = std::countr_zero((top + 1) | most_bytes);
  ShadowPage& page = pages_[top / kShadowPageBytes];
  if (page.cells.empty()) {
    page = {shift, writer, std::vector<ShadowPage::Cell>(kShadowPageBytes >> shift)};
    page.add(kValue);
    page.add(kError);
  }
  if (shift < page.shift) split_cells(page, shift);
  if (std::exchange(page.last_writer, writer) != writer) drop_dead_planes(page);
  return page;
}

void ShadowMemory::leave_gap(uint64_t start, uint64_t bytes) {
  for (uint64_t page = start / kShadowPageBytes; page * kShadowPageBytes < start + bytes; ++page)
    gaps_.try_emplace(page, writer);
  clear(start, bytes);
}

void ShadowMemory::note_read(uint64_t address) {
  const auto gap = gaps_.find(address / kShadowPageBytes);
  has_read_a_gap_ |= gap != gaps_.end() && gap->second != writer;
}

void ShadowMemory::load(const Access& access, RegisterShadow& into) {
  if (empty()) return;
  for_each_page(access, [&](LaneMask lanes, uint64_t address) {
    note_read(address);
    ShadowPage* page = find(address);
    if (page == nullptr) return;
    const unsigned step = std::min(1U << page->shift, access.bytes);
    for (unsigned top = step - 1; top < access.bytes; top += step) {
      Lanes<uint32_t> cells{};
      LaneMask found;
      for (const unsigned lane : lanes) {
        const uint64_t at = access.addresses[lane] + access.offset + top;
        ShadowPage::Cell& cell = page->cells[cells[lane] = page->cell_of(at)];
        if (cell.type == ptx::Type::None || !page->can_end_at(at)) continue;
        if (cell.writer != writer) cell.is_consumed = true;
        found |= LaneMask::only(lane);
      }
      if (!found) continue;
      if (!into.at(top))
        into.set(top, FloatShadow::make(*precision_of(page->cells[cells[found.first()]].type)));
      FloatShadow& shadow = *into.at(top);
      shadow.lanes |= found;
      for (const auto& [plane, values] : page->planes) {
        Row& row = shadow[plane];
        if (found == LaneMask::all()) {
          fill(row, [&, data = values.data()](unsigned lane) { return data[cells[lane]]; });
        } else {
          for (const unsigned lane : found) row[lane] = values[cells[lane]];
        }
      }
    }
  });
  for (const unsigned top : into.tops()) into.at(top)->drop_empty_planes();
}

void ShadowMemory::store(const Access& access, const RegisterShadow& from) {
  if (pages_.empty() && !from.tops()) return;
  for_each_page(access, [&](LaneMask lanes, uint64_t address) {
    if (ShadowPage* page = find(address)) {
      const unsigned step = std::min(1U << page->shift, access.bytes);
      for (unsigned top = step - 1; top < access.bytes; top += step) {
        for (const unsigned lane : lanes) {
          const uint64_t at = access.addresses[lane] + access.offset + top;
          if (page->can_end_at(at)) page->cells[page->cell_of(at)].type = ptx::Type::None;
        }
      }
    }
    for (const unsigned top : from.tops()) {
      const FloatShadow& shadow = *from.at(top);
      const LaneMask stored = lanes & shadow.lanes;
      if (top >= access.bytes || !stored) continue;
      ShadowPage& page = page_for(address + top, shadow.precision->bytes);
      Lanes<uint32_t> cells{};
      for (const unsigned lane : stored) {
        cells[lane] = page.cell_of(access.addresses[lane] + access.offset + top);
        page.cells[cells[lane]] = {.type = shadow.precision->type, .writer = writer};
      }
      for (unsigned i = kError + 1; i < shadow.planes(); ++i) page.add(shadow.id(i));
      for (auto& [plane, values] : page.planes) {
        const Row* found = shadow.find(plane);
        const Row& row = found != nullptr ? *found : kZeros;
        for (const unsigned lane : stored) values[cells[lane]] = row[lane];
      }
    }
  });
}

void ShadowMemory::add(const Access& access, const Row& before, const FloatShadow& change) {
  for_each_page(access, [&](LaneMask lanes, uint64_t address) {
    note_read(address);
    ShadowPage& page = page_for(address + access.bytes - 1, access.bytes);
    for (unsigned i = kError + 1; i < change.planes(); ++i) page.add(change.id(i));
    std::vector<double>& sums = page.planes[kValue].second;
    Lanes<uint32_t> cells{};
    for (const unsigned lane : lanes) {
      const uint32_t cell = cells[lane] =
          page.cell_of(access.addresses[lane] + access.offset + access.bytes - 1);
      if (page.cells[cell].type == ptx::Type::None || sums[cell] != before[lane]) {
        for (auto& [plane, values] : page.planes) values[cell] = 0;
      }
      sums[cell] = change.row(kValue)[lane];
      page.cells[cell] = {.type = change.precision->type, .writer = writer};
    }
    for (auto& [plane, values] : page.planes) {
      const Row* row = plane == kError || plane >= kFirstShare ? change.find(plane) : nullptr;
      if (row == nullptr) continue;
      for (const unsigned lane : lanes) values[cells[lane]] += (*row)[lane];
    }
  });
}

void ShadowMemory::copy(uint64_t to, ShadowMemory& source, uint64_t from, uint64_t bytes) {
  if (&source == this && to == from) return;
  while (bytes != 0) {
    const uint64_t piece = std::min(
        {bytes, kShadowPageBytes - to % kShadowPageBytes, kShadowPageBytes - from % kShadowPageBytes});
    clear(to, piece);
    if (&source == this && gaps_.contains(from / kShadowPageBytes)) leave_gap(to, piece);
    if (&source != this) source.note_read(from);
    source.each_page(from, piece, [&](ShadowPage& theirs, uint64_t base, uint32_t first, uint32_t end) {
      const uint64_t step = 1U << theirs.shift;
      const uint64_t first_top = base + (first + 1) * step - 1 - from + to;
      if (first == end) return;
      ShadowPage& ours = page_for(first_top, step);
      if (step != 1U << theirs.shift) return;  // it is one page, and the copy is askew
      for (const auto& [plane, values] : std::span(theirs.planes)) ours.add(plane);
      const auto each_cell = [&](auto move) {
        for (uint32_t cell = first; cell < end; ++cell)
          move(ours.cell_of(first_top + (cell - first) * step), cell);
      };
      each_cell([&](uint32_t here, uint32_t there) {
        ours.cells[here] = {.type = theirs.cells[there].type, .writer = theirs.cells[there].writer};
        theirs.cells[there].is_consumed = true;
      });
      for (auto& [plane, values] : ours.planes) {
        each_cell([row = theirs.find(plane), data = values.data()](uint32_t here, uint32_t there) {
          data[here] = row != nullptr ? row[there] : 0;
        });
      }
    });
    to += piece;
    from += piece;
    bytes -= piece;
  }
}

void ShadowMemory::clear(uint64_t start, uint64_t bytes) {
  each_page(start, bytes, [&](ShadowPage& page, uint64_t base, uint32_t first, uint32_t end) {
    if (end - first == page.cells.size()) {
      pages_.erase(base / kShadowPageBytes);
    } else {
      std::fill(page.cells.begin() + first, page.cells.begin() + end, ShadowPage::Cell{});
    }
  });
}

}  // namespace ptxemu::accuracy
