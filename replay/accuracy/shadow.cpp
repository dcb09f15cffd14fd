#include "replay/accuracy/shadow.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace ptxemu::accuracy {
namespace {

// Each float instruction makes one, and the allocator is slow at this size.
thread_local std::vector<std::unique_ptr<FloatShadow>> spare_shadows;

PTXEMU_VECTORISED double total_size(const Row& row) {
  std::array<double, 8> sums{};
  for (unsigned lane = 0; lane < kWarpSize; lane += sums.size()) {
    for (unsigned i = 0; i < sums.size(); ++i) sums[i] += std::abs(row[lane + i]);
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

}  // namespace

PTXEMU_VECTORISED ShadowRef FloatShadow::make(const Precision& type) {
  if (spare_shadows.empty()) spare_shadows.push_back(std::make_unique_for_overwrite<FloatShadow>());
  FloatShadow* shadow = spare_shadows.back().release();
  spare_shadows.pop_back();
  shadow->precision = &type;
  shadow->lanes = {};
  shadow->count_ = 0;
  for (const Plane plane : {kValue, kError}) {
    shadow->ids_[shadow->count_] = plane;
    fill(shadow->rows_[shadow->count_++], [](unsigned) { return 0.0; });
  }
  return shadow;
}

void FloatShadow::recycle(FloatShadow* shadow) { spare_shadows.emplace_back(shadow); }

ShadowRef FloatShadow::only(LaneMask some) const {
  ShadowRef part;
  gather(part, *this, some);
  return part;
}

const Row* FloatShadow::find(Plane plane) const {
  for (unsigned i = 0; i < count_; ++i) {
    if (ids_[i] == plane) return &rows_[i];
  }
  return nullptr;
}

Row& FloatShadow::append(Plane plane) {
  unsigned index = count_;
  if (count_ < kMostPlanes) {
    ++count_;
  } else {
    double least = 0;
    for (unsigned i = 0; i < count_; ++i) {
      if (ids_[i] < kFirstShare) continue;
      const double size = total_size(rows_[i]);
      if (index == count_ || size < least) std::tie(index, least) = std::pair(i, size);
    }
  }
  ids_[index] = plane;
  return rows_[index];
}

PTXEMU_VECTORISED Row& FloatShadow::operator[](Plane plane) {
  if (const Row* found = find(plane)) return rows_[found - rows_.data()];
  Row& row = append(plane);
  fill(row, [](unsigned) { return 0.0; });
  return row;
}

PTXEMU_VECTORISED void FloatShadow::drop_empty_planes() {
  for (unsigned i = count_; --i > kError;) {
    const Row& row = rows_[i];
    if (where([&](unsigned lane) { return row[lane] != 0; }) || i == --count_) continue;
    ids_[i] = ids_[count_];
    fill(rows_[i], [&](unsigned lane) { return rows_[count_][lane]; });
  }
}

PTXEMU_VECTORISED void FloatShadow::add_scaled(Plane plane, const Row& factors, const Row& terms) {
  if (const Row* found = find(plane)) {
    Row& sums = rows_[found - rows_.data()];
    fill(sums, [&](unsigned lane) { return sums[lane] + factors[lane] * terms[lane]; });
  } else {
    fill(append(plane), [&](unsigned lane) { return factors[lane] * terms[lane]; });
  }
}

PTXEMU_VECTORISED void FloatShadow::take(const FloatShadow& from, LaneMask some,
                                         const Lanes<uint32_t>* their_lanes) {
  for (unsigned i = 0; i < from.count_; ++i) {
    Row& to = (*this)[from.ids_[i]];
    const Row& row = from.rows_[i];
    if (their_lanes == nullptr) {
      fill(to, [&](unsigned lane) {
        const double theirs = row[lane];
        const double ours = to[lane];
        return is_in(some, lane) ? theirs : ours;
      });
    } else {
      for (const unsigned lane : some) to[lane] = row[(*their_lanes)[lane] % kWarpSize];
    }
  }
  lanes |= some;
}

void gather(ShadowRef& into, const FloatShadow& from, LaneMask lanes, const Lanes<uint32_t>* their_lanes) {
  lanes &= their_lanes == nullptr || from.lanes == LaneMask::all()
               ? from.lanes
               : where([&](unsigned lane) { return from.lanes.has((*their_lanes)[lane] % kWarpSize); });
  if (!lanes) return;
  if (!into) into = FloatShadow::make(*from.precision);
  into->take(from, lanes, their_lanes);
}

void RegisterShadow::set(unsigned top, ShadowRef shadow) {
  tops_ = shadow ? tops_ | 1U << top : tops_ & ~(1U << top);
  floats_[top] = std::move(shadow);
}

void RegisterShadow::assign(unsigned top, const ShadowRef& shadow, LaneMask lanes, LaneMask keep) {
  const ShadowRef& old = floats_[top];
  if (!(old && old->lanes & keep) && !(shadow && shadow->lanes & keep)) return set(top, shadow);
  ShadowRef blend;
  if (shadow) gather(blend, *shadow, lanes);
  if (old) gather(blend, *old, keep);
  set(top, std::move(blend));
}

void RegisterShadow::assign(const RegisterShadow& from, LaneMask lanes, LaneMask keep) {
  for (const unsigned top : tops() | from.tops()) assign(top, from.at(top), lanes, keep);
  flipped = (flipped & keep) | (from.flipped & lanes);
  if (from.flipped & lanes) flipped_by = from.flipped_by;
}

}  // namespace ptxemu::accuracy
