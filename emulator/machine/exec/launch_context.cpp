#include "emulator/machine/exec/launch_context.h"

#include <algorithm>
#include <cstring>

#include "emulator/common/address_map.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

// As cooperative_groups.h expects it: its size, then the barrier's word.
Region make_workspace(unsigned device) {
  constexpr uint32_t kBytes = 16;
  const auto allocation = std::make_shared<const Allocation>(Allocation{
      {MemoryKind::Internal, kBytes, nullptr, "grid workspace"}, DeviceAddress{kGridWorkspace}, device});
  Region workspace{object_of(allocation), std::make_shared<Storage>(Pages(kBytes), kBytes)};
  std::memcpy(workspace.storage->data(), &kBytes, sizeof kBytes);
  return workspace;
}

}  // namespace

void spread_dimensions(Cell* cells, Dim3 dimensions) {
  // From one CTA to the next, only x changes as a rule.
  for (const uint32_t component : {dimensions.x, dimensions.y, dimensions.z}) {
    if ((*cells)[0] != component) cells->fill(component);
    ++cells;
  }
}

void spread_bits(Cell* cell, Width width, uint64_t bits) {
  if (width == Width::Double) {
    reinterpret_cast<Lanes<uint64_t>*>(cell)->fill(bits);
  } else {
    cell->fill(static_cast<uint32_t>(bits));
  }
}

LaunchContext::LaunchContext(std::shared_ptr<const Launch> started, const DeviceMemory& device_memory,
                             const PoisonPolicy& poison_policy, const Listeners& listeners)
    : launch(std::move(started)),
      serial([] {
        static std::atomic<uint64_t> contexts = 0;
        return ++contexts;
      }()),
      memory(device_memory),
      policy(poison_policy),
      shape(config()),
      watchdog(*launch->watchdog),
      cells(program().launch_cells) {
  bool wants_all = false;
  for (Listener* listener : listeners) {
    const Subscription wanted = listener->subscribe(*launch);
    if (wanted.occurrences) listener->join(occurrence_listeners);
    if (wanted.writes) listener->join(write_listeners);
    if (wanted.changes) listener->join(change_listeners);
    if (wanted.accesses || wanted.conflicts || wanted.footprints) {
      const size_t before = access_listeners.size();
      listener->join(access_listeners);
      wants_all |= wanted.accesses && access_listeners.size() != before;
    }
    if (wanted.footprints) listener->join(footprint_listeners);
    wants_conflicts |= wanted.conflicts;
    wants_harmless_conflicts |= wanted.harmless_conflicts;
    if (wanted.instructions) listener->join(instruction_listeners);
    wants_order |= wanted.in_order;
  }
  // No other listener could forget an attempt.
  allows_survey = !access_listeners.empty() && !wants_all && occurrence_listeners.empty() &&
                  write_listeners.empty() && instruction_listeners.empty() && config().schedule_seed == 0;

  if (const std::shared_ptr<const StackFrames>& frames = config().stack_frames) {
    for (const Routine& routine : program().routines) {
      const auto found = frames->find(routine.function->name);
      frame_bytes.push_back(found != frames->end() ? found->second : 0);
    }
    const uint64_t bytes =
        config().stack_limit_bytes + (config().child_kernels ? kDeviceRuntimeStackBytes : 0);
    stack_room = std::max<uint64_t>(bytes, frame_bytes.front()) - frame_bytes.front();
  }

  const std::vector<Placement>& parameters = program().parameters;
  const uint32_t bytes = parameters.empty() ? 0 : parameters.back().address + parameters.back().bytes;
  arguments.object = {ptx::Space::Param, kLocalBase + kKernelArgumentsStart, bytes, nullptr,
                      nullptr,           program().kernel().function.get()};
  arguments.storage = std::make_shared<Storage>(Pages(bytes), bytes);
  std::copy_n(config().arguments.begin(), std::min<size_t>(bytes, config().arguments.size()),
              arguments.storage->data());

  spread_dimensions(&cells[kNtid], config().block);
  spread_dimensions(&cells[kNctaid], config().grid);
  if (shape.valid()) spread_dimensions(&cells[kNclusterid], shape.clusters());
  spread_dimensions(&cells[kClusterNctaid], shape.size);
  cells[kClusterNctarank].fill(shape.ctas());
  cells[kIsExplicitCluster].fill(config().cluster ? LaneMask::all().bits : 0);
  if (config().cooperative) workspace = make_workspace(launch->device);
  cells[kWorkspaceHigh].fill(workspace.object.start >> 32);
  cells[kWorkspaceLow].fill(static_cast<uint32_t>(workspace.object.start));
  cells[kAggregateSharedSize].fill(kReservedSharedBytes + packed_shared_bytes());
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
