#include "emulator/record/timeline.h"

#include "emulator/common/address_map.h"
#include "support/bytes.h"

namespace ptxemu::trace {
namespace {

const char* name_of(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Device: break;
    case MemoryKind::Managed: return "managed";
    case MemoryKind::Pinned: return "pinned";
    case MemoryKind::Registered: return "registered";
    case MemoryKind::Variable: return "variable";
    case MemoryKind::Constant: return "constant";
    case MemoryKind::Piece: return "piece";
    case MemoryKind::Array: return "array";
    case MemoryKind::Internal: return "internal";
  }
  return "device";
}

Endpoint describe(const Strided& place, const Allocation* allocation) {
  return {allocation != nullptr ? name_of(allocation->kind) : "host", place.address, place.row_pitch,
          place.slice_pitch};
}

Extent describe(const ptxemu::Extent& extent) { return {extent.row_bytes, extent.rows, extent.slices}; }

}  // namespace

Run describe_run(std::string options, std::vector<std::string> command, const GpuModel& gpu) {
  Run run{PTXEMU_VERSION, std::move(options), std::move(command), {}, gpu.key};
  for (const ptx::Space space : {ptx::Space::Shared, ptx::Space::Local, ptx::Space::Const}) {
    run.windows.push_back({space, base_of(space), kSpaceBytes});
  }
  run.windows.push_back(
      {ptx::Space::Param, kLocalBase + kKernelArgumentsStart, kSpaceBytes - kKernelArgumentsStart});
  return run;
}

Allocate describe_allocation(const Allocation& it) {
  return {name_of(it.kind), raw(it.start), it.bytes, it.name, it.pitch, it.row_bytes};
}

Free describe_release(const Allocation& it) { return {name_of(it.kind), raw(it.start), it.bytes}; }

Copy describe_copy(const ptxemu::Copy& copy, const Allocation* to, const Allocation* from) {
  return {describe(copy.to, to), describe(copy.from, from), describe(copy.extent)};
}

Set describe_memset(const Memset& set, const Allocation* to) {
  return {describe(set.to, to), describe(set.extent), set.value, set.value_bytes};
}

decltype(Event::what) describe_transfer(const KernelTransfer& transfer) {
  if (const auto* copy = std::get_if<ptxemu::Copy>(&transfer.what))
    return describe_copy(*copy, transfer.to.get(), transfer.from.get());
  return describe_memset(std::get<Memset>(transfer.what), transfer.to.get());
}

Launch describe_launch(const LaunchConfig& config, Id kernel) {
  return {.number = config.number,
          .kernel = kernel,
          .grid = config.grid,
          .block = config.block,
          .dynamic_shared_bytes = config.dynamic_shared_bytes,
          .arguments = std::string(as_text(config.arguments)),
          .cluster = config.cluster,
          .child = config.child,
          .argument_buffer = config.argument_buffer,
          .names = config.names};
}

std::optional<uint64_t> parent_of(const LaunchConfig& config) {
  return config.child != 0 ? std::optional(config.parent) : std::nullopt;
}

LaunchEnd describe_end(const LaunchConfig& config, std::optional<Fault> fault) {
  return {config.number, fault ? ptxemu::name_of(*fault) : ""};
}

void Initialisers::note(const Allocation& it) {
  if (it.kind == MemoryKind::Variable || it.kind == MemoryKind::Constant ||
      (it.kind == MemoryKind::Managed && !it.name.empty())) {
    bytes_left_[it.start] = it.bytes;
  }
}

bool Initialisers::is_one(const Allocation* to, const HostCallRef& call, const ptxemu::Extent& extent) {
  const auto left = to != nullptr ? bytes_left_.find(to->start) : bytes_left_.end();
  if (left == bytes_left_.end() || (call ? call->sequence : 0) != (to->call ? to->call->sequence : 0))
    return false;
  if ((left->second -= std::min(left->second, extent.row_bytes)) == 0) bytes_left_.erase(left);
  return true;
}

}  // namespace ptxemu::trace
