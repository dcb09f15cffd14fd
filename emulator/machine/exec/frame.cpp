#include "emulator/machine/exec/frame.h"

#include "emulator/common/address_map.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

constexpr uint32_t kReturnAddressBytes = 8;
constexpr uint32_t kWidestAccess = 32;

Region local_region(ptx::Space space, const Placement& placement, const Routine& routine,
                    const PoisonPolicy& policy) {
  const uint32_t stride = align_up(placement.bytes, kWidestAccess);
  // Most frames have no parameters. They share one storage, and no count of its owners.
  static Storage* const nothing = new Storage(nullptr, 0);
  return {{space, 0, placement.bytes, nullptr, placement.variable, routine.function.get()},
          stride == 0
              ? std::shared_ptr<Storage>(std::shared_ptr<Storage>(), nothing)
              : std::make_shared<Storage>(uint64_t{stride} * kWarpSize, policy, Shadow::Sharing::OneThread),
          0,
          true};
}

void recycle(const Region& region, const PoisonPolicy& policy, uint64_t seed) {
  if (region.object.bytes == 0) return;
  region.storage->recycle(policy, seed);
  if (policy.fill != Fill::Random) return;
  // Stored captures depend on each lane's bytes following one another in the random sequence.
  const std::vector<std::byte> random(region.storage->data(),
                                      region.storage->data() + region.storage->bytes());
  const size_t stride = random.size() / kWarpSize;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    region.write(region.object.start, lane, &random[lane * stride], stride);
}

}  // namespace

Frame::Frame(const Routine& called, const PoisonPolicy& policy)
    : routine(called), registers(called.register_cells), poison(called.register_cells) {
  locals.push_back(local_region(ptx::Space::Param, routine.frame.parameters, routine, policy));
  for (const Placement& variable : routine.frame.locals) {
    locals.push_back(local_region(ptx::Space::Local, variable, routine, policy));
  }
  for (const Region& region : locals) rows.emplace_back(region);
}

void Frame::open(Frame* from, const Op* call_op, LaneMask entering, const PoisonPolicy& policy) {
  const FrameLayout& layout = routine.frame;
  caller = from;
  call = call_op;
  lanes = entering;
  in_lockstep = true;
  suspended_at = nullptr;
  depth = from != nullptr ? from->depth + 1 : 0;
  start = from != nullptr ? align_up(from->end, kFrameAlignment) : kStackStart;
  end = start + layout.address_span;
  stack_bytes = layout.bytes + (from != nullptr ? from->stack_bytes + kReturnAddressBytes : 0);
  device_stack.used.fill(0);
  device_stack.most_used = 0;
  device_stack.blocks.clear();
  device_stack.overhanging = {};

  if (locals.size() != rows.size()) locals.resize(rows.size());
  for (size_t i = 0; i < locals.size(); ++i) {
    Region& region = locals[i];
    region.object.start = kLocalBase + start + (i == 0 ? layout.parameters : layout.locals[i - 1]).address;
    recycle(region, policy, region.object.start);
  }
  is_bare_ = layout.locals.empty() && layout.parameters.bytes == 0 && routine.read_before_written.empty();

  for (const Value& value : routine.read_before_written) {
    const std::span cells(&registers[value.slot.cell()], cells_of(value.width));
    fill_bytes(std::as_writable_bytes(cells), policy.fill, value.reg);
    if (!policy.unwritten) continue;
    poison.set(value.slot, lanes, {nullptr, Taint::Unwritten, byte_mask(bytes_of(value))});
  }
}

uint32_t Frame::allocate(uint32_t bytes, uint32_t alignment, const PoisonPolicy& policy) {
  is_bare_ = false;
  const uint32_t address = align_up(end, std::max(alignment, kWidestAccess));
  Region& region =
      locals.emplace_back(local_region(ptx::Space::Local, {nullptr, address, bytes}, routine, policy));
  region.object.start = kLocalBase + address;
  recycle(region, policy, address);
  end = address + bytes + kWidestAccess;
  stack_bytes += bytes;
  return address;
}

void Frame::free_from(uint32_t address) {
  while (locals.size() > 1 + routine.frame.locals.size() &&
         locals.back().object.start >= kLocalBase + address) {
    stack_bytes -= locals.back().object.bytes;
    end = locals.back().object.start - kLocalBase;
    locals.pop_back();
  }
}

}  // namespace ptxemu
