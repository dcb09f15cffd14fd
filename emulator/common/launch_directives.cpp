#include "emulator/common/launch_directives.h"

#include <algorithm>

#include "emulator/model/gpu.h"

namespace ptxemu {
namespace {

Dim3 unit_of_grid(const ptx::Function& kernel) {
  const bool counts_clusters = kernel.directives.contains("blocksareclusters");
  const std::optional<Dim3> cluster =
      counts_clusters ? size_in_directive(kernel, "reqnctapercluster") : std::nullopt;
  return cluster && cluster->count() != 0 ? *cluster : Dim3{1, 1, 1};
}

}  // namespace

std::optional<Dim3> size_in_directive(const ptx::Function& kernel, std::string_view name) {
  const auto found = kernel.directives.find(name);
  if (found == kernel.directives.end()) return std::nullopt;
  const auto extent = [&](size_t axis) { return axis < found->second.size() ? found->second[axis] : 1; };
  return Dim3{extent(0), extent(1), extent(2)};
}

std::optional<uint64_t> threads_that_ptxas_provides_for(const ptx::Function& kernel) {
  if (kernel.directives.contains("maxnreg")) return std::nullopt;
  std::optional<Dim3> size = size_in_directive(kernel, "maxntid");
  if (!size) size = size_in_directive(kernel, "reqntid");
  return size && size->count() <= kMaxThreadsPerBlock ? std::optional(size->count()) : std::nullopt;
}

void apply_directives(const ptx::Function& kernel, Dim3& grid, Dim3& block) {
  if (block == Dim3{1, 1, 1}) block = size_in_directive(kernel, "reqntid").value_or(block);
  const auto times = [](uint64_t count, uint32_t size) {
    return static_cast<uint32_t>(std::min<uint64_t>(count * size, UINT32_MAX));
  };
  const Dim3 unit = unit_of_grid(kernel);
  grid = {times(grid.x, unit.x), times(grid.y, unit.y), times(grid.z, unit.z)};
}

Dim3 grid_as_given(const ptx::Function& kernel, const Dim3& grid) {
  const Dim3 unit = unit_of_grid(kernel);
  return {grid.x / unit.x, grid.y / unit.y, grid.z / unit.z};
}

}  // namespace ptxemu
