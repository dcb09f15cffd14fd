#include "emulator/machine/exec/tensor_memory.h"

#include <fmt/core.h>

#include "emulator/common/address_map.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu {
namespace {

constexpr uint32_t kUnitColumns = 32;

uint32_t units_under(uint32_t first_column, uint32_t columns) {
  return low_bits(align_up(first_column + columns, kUnitColumns) / kUnitColumns) &
         ~low_bits(first_column / kUnitColumns);
}

}  // namespace

std::optional<uint32_t> TensorMemory::allocate(uint32_t columns, Site site) {
  for (uint32_t first = 0; first + columns <= kTensorMemoryColumns; first += kUnitColumns) {
    if ((units_ & units_under(first, columns)) != 0) continue;
    units_ |= units_under(first, columns);
    allocations_.push_back({first, columns, std::move(site)});
    return first;
  }
  return std::nullopt;
}

bool TensorMemory::release(uint32_t first_column, uint32_t columns) {
  if (first_column % kUnitColumns != 0 || !holds(first_column, columns)) return false;
  units_ &= ~units_under(first_column, columns);
  std::erase_if(allocations_, [&](const Allocation& it) {
    return (units_ & units_under(it.first_column, it.columns)) == 0;
  });
  return true;
}

bool TensorMemory::holds(uint32_t first_column, uint32_t columns) const {
  return first_column + columns <= kTensorMemoryColumns &&
         (units_under(first_column, columns) & ~units_) == 0;
}

void TensorMemory::report_leaks(Cta& ended) const {
  for (const auto& [first_column, columns, site] : allocations_) {
    const int kept = std::popcount(units_ & units_under(first_column, columns));
    ended.report_misuse(
        {{site},
         Misuse::Kind::TensorMemory,
         fmt::format("a block ends without freeing {} columns of the tensor memory that it allocates here",
                     kept * kUnitColumns),
         "call tcgen05.dealloc on every path to the end, with the same number of columns",
         {},
         {},
         0,
         Fault::TensorMemoryLeak});
  }
}

}  // namespace ptxemu
