#include "tools/gpu/diff/buffers.h"

#include <algorithm>

#include "emulator/checks/describe.h"
#include "frontend/mangled_names.h"
#include "support/bytes.h"
#include "tools/gpu/diff/elements.h"
#include "tools/gpu/diff/writers.h"

namespace ptxemu::gpu {
namespace {

using ptx::Type;

bool changes(const JobResult& outcome, const Region& region) {
  return std::ranges::any_of(outcome.changes,
                             [&](const Patch& it) { return it.address - region.address < region.bytes; });
}

// None unless every argument that points into the region says the same.
Type declared_type(const Job& job, const Region& region) {
  std::optional<Type> type;
  for (size_t i = 0; i < job.arguments.size(); ++i) {
    const std::string& argument = job.arguments[i];
    if (argument.size() != sizeof(uint64_t) || bits_at(argument, 0) - region.address >= region.bytes)
      continue;
    const Type pointee = ptx::pointee_of(job.kernel, i);
    type = type.value_or(pointee) == pointee ? pointee : Type::None;
  }
  return type.value_or(Type::None);
}

Type comparable(Type type, const Region& region) {
  if (type == Type::B128) return Type::B64;
  if (type != Type::None && ptx::bits_of(type) >= 8) return type;
  return region.bytes % 4 == 0 ? Type::B32 : Type::B8;
}

}  // namespace

BufferComparer::BufferComparer(const Subject& subject, const EmulatorOptions& emulator,
                               std::optional<uint64_t> tolerance)
    : subject_(subject), emulator_(emulator), tolerance_(tolerance) {
  const Type only = only_stored_type(*subject.launch()->program);
  for (const Region& region : subject.job().memory) {
    const Type declared = declared_type(subject.job(), region);
    types_.push_back(declared != Type::None ? declared : only);
  }
}

Result<void> BufferComparer::learn_types(const std::vector<size_t>& regions, const JobResult& emulator,
                                         const JobResult& device) {
  std::vector<RegionOffset> targets;
  for (const size_t index : regions) {
    if (types_[index] != Type::None) continue;
    const Region& region = subject_.job().memory[index];
    const std::string ours = contents_after(region, emulator.changes),
                      theirs = contents_after(region, device.changes);
    const uint64_t offset = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
    if (offset != ours.size()) targets.push_back({index, offset});
  }
  if (targets.empty()) return {};
  const auto writers = find_writers(subject_, emulator_, targets);
  if (!writers) return writers.error();
  for (size_t i = 0; i < targets.size(); ++i) {
    const size_t index = targets[i].region;
    types_[index] = comparable((*writers)[i].type, subject_.job().memory[index]);
  }
  return {};
}

Result<std::vector<BufferDiff>> BufferComparer::compare(const JobResult& emulator, const JobResult& device) {
  const std::vector<Region>& memory = subject_.job().memory;
  std::vector<size_t> changed;
  for (size_t i = 0; i < memory.size(); ++i) {
    const bool left_out = std::ranges::count(device.left_out, memory[i].address) != 0;
    if (!left_out && (changes(emulator, memory[i]) || changes(device, memory[i]))) changed.push_back(i);
  }
  if (auto learnt = learn_types(changed, emulator, device); !learnt) return learnt.error();

  std::vector<BufferDiff> buffers;
  for (const size_t index : changed) {
    const Region& region = memory[index];
    BufferDiff& buffer = buffers.emplace_back(
        compare_elements(comparable(types_[index], region), contents_after(region, emulator.changes),
                         contents_after(region, device.changes), tolerance_));
    buffer.name =
        name_of(object_of(std::make_shared<Allocation>(subject_.allocation(index))), subject_.launch().get());
    buffer.address = region.address;
  }
  return buffers;
}

Result<bool> BufferComparer::agree(const JobResult& emulator, const JobResult& device) {
  if (!emulator.fault.empty() || !device.fault.empty()) return emulator.fault == device.fault;
  const auto buffers = compare(emulator, device);
  if (!buffers) return buffers.error();
  return std::ranges::none_of(*buffers, &BufferDiff::differing);
}

size_t BufferComparer::region_of(const BufferDiff& buffer) const {
  const std::vector<Region>& memory = subject_.job().memory;
  return std::ranges::find(memory, buffer.address, &Region::address) - memory.begin();
}

}  // namespace ptxemu::gpu
