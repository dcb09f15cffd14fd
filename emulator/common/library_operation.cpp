#include "emulator/common/library_operation.h"

namespace ptxemu {
namespace {

constexpr size_t kMostAxes = 64;
constexpr uint64_t kMostRanks = uint64_t{1} << 40;

bool is_sound(const Axis& axis) {
  return !axis.chosen ||
         (std::ranges::is_sorted(*axis.chosen) && (axis.chosen->empty() || axis.chosen->back() < axis.count));
}

bool is_sound(const Band& band) {
  return std::max(band.below, band.above) <= Band::kAll && std::min(band.below, band.above) >= -1;
}

bool is_sound(const Tensor& tensor) {
  const unsigned bits = ptx::bits_of(tensor.type);
  const auto fits = [&](const auto& run) {
    return run.rank < tensor.ranks() && run.count <= tensor.ranks() - run.rank;
  };
  return bits >= 8 && bits <= 64 && ptx::element_of(tensor.type) == tensor.type &&
         (tensor.parts == 1 || tensor.parts == 2) && tensor.axes.size() <= kMostAxes &&
         std::ranges::all_of(tensor.axes, [](const Axis& it) { return is_sound(it); }) &&
         (!tensor.band || is_sound(*tensor.band)) && std::ranges::all_of(tensor.non_finite, fits) &&
         std::ranges::all_of(tensor.unwritten, fits);
}

}  // namespace

bool LibraryOperation::is_sound() const {
  return std::ranges::all_of(tensors, [&](const Tensor& tensor) {
    // One that faulted may have been given any size.
    return ptxemu::is_sound(tensor) && tensor.copy_of.value_or(0) < tensors.size() &&
           (!was_computed || tensor.ranks() <= kMostRanks);
  });
}

}  // namespace ptxemu
