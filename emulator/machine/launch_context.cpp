#include "emulator/machine/launch_context.h"

#include <algorithm>
#include <cstring>

#include "emulator/machine/address_map.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

void set_dimensions(Cell* cells, Dim3 dimensions) {
  cells[0].fill(dimensions.x);
  cells[1].fill(dimensions.y);
  cells[2].fill(dimensions.z);
}

void spread_bits(Cell* cell, Width width, uint64_t bits) {
  if (width == Width::Double) {
    reinterpret_cast<Lanes<uint64_t>*>(cell)->fill(bits);
  } else {
    cell->fill(static_cast<uint32_t>(bits));
  }
}

}  // namespace

LaunchContext::LaunchContext(std::shared_ptr<const Launch> started, const DeviceMemory& device_memory,
                             const PoisonPolicy& poison_policy, const Observers& observers)
    : launch(std::move(started)),
      memory(device_memory),
      policy(poison_policy),
      cells(program().launch_cells) {
  for (Observer* observer : observers) {
    if (observer->listens(*launch)) listeners.push_back(observer);
    if (observer->follows(*launch)) followers.push_back(observer);
    if (observer->watches(*launch)) watchers.push_back(observer);
  }

  const std::vector<Placement>& parameters = program().parameters;
  const uint32_t bytes = parameters.empty() ? 0 : parameters.back().address + parameters.back().bytes;
  arguments = {{ptx::Space::Param, kLocalBase + kKernelArgumentsStart, bytes, nullptr, nullptr,
                program().kernel().function.get()},
               std::make_shared<Storage>(Pages(bytes), bytes)};
  std::copy_n(config().arguments.begin(), std::min<size_t>(bytes, config().arguments.size()),
              arguments.storage->data());

  set_dimensions(&cells[kNtid], config().block);
  set_dimensions(&cells[kNctaid], config().grid);
  cells[kDynamicSharedSize].fill(config().dynamic_shared_bytes);
  cells[kTotalSharedSize].fill(align_up(packed_shared_bytes(), 128));
  spread_bits(&cells[kGridId], Width::Double, config().number + 1);
  for (const auto& [value, offset] : program().argument_cells) {
    const unsigned width = ptx::bits_of(value.type);
    uint64_t bits = 0;
    std::memcpy(&bits, arguments.storage->data() + offset, width / 8);
    spread_bits(&cells[value.slot.cell()], value.width,
                ptx::is_signed(value.type) ? sign_extend(bits, width) : bits);
  }
}

}  // namespace ptxemu
