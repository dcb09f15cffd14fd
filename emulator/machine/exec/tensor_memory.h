// Which columns of its tensor memory a CTA has allocated. The cells are a region of its shared space: see
// address_map.h. PTX ISA, "Tensor Memory Allocation".
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/machine/events/site.h"

namespace ptxemu {

class Cta;

class TensorMemory {
 public:
  struct Allocation {
    uint32_t first_column = 0;
    uint32_t columns = 0;
    Site site;
  };

  void reset() { *this = {}; }
  std::optional<uint32_t> allocate(uint32_t columns,
                                   Site site);            // the first column; nothing if there is no room
  bool release(uint32_t first_column, uint32_t columns);  // false unless all are allocated
  bool holds(uint32_t first_column, uint32_t columns) const;
  const std::vector<Allocation>& allocations() const { return allocations_; }
  void report_leaks(Cta& ended) const;

  bool may_allocate = true;

 private:
  std::vector<Allocation> allocations_;
  uint32_t units_ = 0;  // a bit for each 32 columns that are allocated
};

}  // namespace ptxemu
