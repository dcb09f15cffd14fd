#include "emulator/checks/describe.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "emulator/common/address_map.h"
#include "emulator/common/value_text.h"
#include "emulator/machine/memory/device_heap.h"
#include "frontend/mangled_names.h"
#include "frontend/printer.h"
#include "support/text.h"

namespace ptxemu {
namespace {

std::vector<SourceFrame> stack_of(const ptx::Module& module, const OpInfo& info) {
  return source_stack(module, *info.function, *info.instruction);
}

Place with_calls(Place place, const Site& site) {
  if (site.launch->config.is_operator) return {.ptx = std::move(place.ptx), .call = site.launch->config.call};
  for (const Op* call : site.calls) {
    const std::vector<SourceFrame> outer = stack_of(*site.launch->program->module, *call->info);
    place.stack.insert(place.stack.end(), outer.begin(), outer.end());
  }
  return place;
}

std::optional<size_t> argument_pointing_to(const Object& object, const Launch& launch) {
  const std::vector<Placement>& parameters = launch.program->parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    uint64_t pointer = 0;
    if (parameters[i].bytes != sizeof pointer ||
        parameters[i].address + sizeof pointer > launch.config.arguments.size())
      continue;
    std::memcpy(&pointer, &launch.config.arguments[parameters[i].address], sizeof pointer);
    if (object.distance_to(pointer) == 0) return i;
  }
  return std::nullopt;
}

// Several may be views of one allocation.
const NamedArgument* array_in(const Object& object, const Launch* launch, uint64_t address) {
  if (launch == nullptr || !object.allocation) return nullptr;
  const NamedArgument* nearest = nullptr;
  for (const NamedArgument& named : launch->config.names) {
    if (!named.array || object.distance_to(named.array->address) != 0) continue;
    if (named.array->holds(address)) return &named;
    if (nearest == nullptr || address - named.array->address < address - nearest->array->address)
      nearest = &named;
  }
  return nearest;
}

std::string element_at(const Object& object, uint64_t address, unsigned element_bytes) {
  const auto offset = static_cast<int64_t>(address - object.start);
  if (element_bytes == 1 || offset % element_bytes != 0) return fmt::format("byte {}", offset);
  return fmt::format("element {} (byte {})", offset / element_bytes, offset);
}

std::string allocation_name(const Object& object, const Launch* launch) {
  const Allocation& allocation = *object.allocation;
  if (DeviceHeap::contains(object.start)) return "a block of the device's heap";
  if (allocation.kind == MemoryKind::Array) return "a CUDA array";
  if (!allocation.name.empty()) {
    return fmt::format("the {} '{}'", allocation.kind == MemoryKind::Constant ? "constant" : "variable",
                       ptx::variable_name(allocation.name));
  }
  const std::string_view noun = allocation.kind == MemoryKind::Piece     ? "piece of a pool"
                                : allocation.kind == MemoryKind::Device  ? "buffer"
                                : allocation.kind == MemoryKind::Managed ? "managed buffer"
                                                                         : "pinned buffer";
  const std::optional<size_t> argument =
      launch != nullptr ? argument_pointing_to(object, *launch) : std::nullopt;
  return argument ? fmt::format("the {} of argument {}", noun, *argument) : fmt::format("a {}", noun);
}

}  // namespace

Place place_of(const Site& site, const OpInfo& info) {
  const ptx::Module& module = *site.launch->program->module;
  const PtxPlace ptx{module.name, info.instruction->line,
                     ptx::print_instruction(module, *info.function, *info.instruction)};
  return with_calls({stack_of(module, info), ptx}, site);
}

Place place_of(const Site& site) { return place_of(site, *site.op->info); }

Place place_of_product(const Site& site) {
  const ptx::Module& module = *site.launch->program->module;
  const OpInfo& info = *site.op->info;
  const PtxPlace ptx{module.name, info.fused_with->line,
                     ptx::print_instruction(module, *info.function, *info.fused_with)};
  return with_calls({inline_stack(module, *info.function, *info.fused_with), ptx}, site);
}

Place place_of(const HostCallRef& call) { return {.call = call}; }

Finding finding_at(FindingKind kind, const Site& site, unsigned lane) {
  const LaunchConfig& config = site.launch->config;
  Finding finding;
  finding.kind = kind;
  finding.location = place_of(site);
  finding.thread = {site.launch->program->kernel().function->name, config.number, site.block(),
                    site.thread(lane), config.child};
  finding.cause = config.call ? config.call->sequence : 0;
  return finding;
}

Finding finding_at(FindingKind kind, const HostCallRef& call) {
  return {.kind = kind, .location = place_of(call), .cause = call ? call->sequence : 0};
}

Related launch_note(const Launch& launch, std::string message) {
  if (message.empty())
    message =
        fmt::format("launched here, as {} blocks of {} threads", launch.config.grid, launch.config.block);
  return {"launch", std::move(message), place_of(launch.config.call)};
}

Related arrival_note(const Arrival& arrival, std::string_view what) {
  const Launch& launch = *arrival.site.launch;
  std::string message = fmt::format("{} reaches the kernel {} here", what,
                                    bare_name(demangle(launch.program->kernel().function->name)));
  if (arrival.object.allocation)
    message += ", from " + element_in(arrival.object, arrival.address,
                                      arrival.site.op->info->memory->element_bytes, &launch);
  return {"use", std::move(message), place_of(arrival.site)};
}

Related use_note(const PoisonUse& use, std::string_view what) {
  if (use.kind != PoisonUse::Kind::Store)
    return {"use",
            fmt::format("{} is {} here", what,
                        use.kind == PoisonUse::Kind::Print ? "printed" : "used as an address"),
            place_of(use.site)};
  const Launch* launch = use.site.launch.get();
  const std::optional<MemoryOperand>& memory = use.site.op->info->memory;
  const unsigned bytes = element_bytes_in(use.object, memory ? memory->element_bytes : 1, launch);
  // A store may hold several elements.
  const uint64_t address = use.address + (memory ? std::countr_zero(use.poison.bytes) / bytes * bytes : 0);
  return {"store",
          fmt::format("{} is stored here, to {}", what, element_in(use.object, address, bytes, launch)),
          place_of(use.site)};
}

void add_once(Finding& finding, Related note) {
  const auto same = [&](const Related& other) {
    if (other.place.call || note.place.call) return other.place.call == note.place.call;
    return other.place.stack == note.place.stack &&
           (!note.place.stack.empty() || other.place.ptx->line == note.place.ptx->line);
  };
  if (std::ranges::none_of(finding.related, same)) finding.related.push_back(std::move(note));
}

void note_allocation(const Object& object, Finding& finding) {
  if (!object.allocation || !object.allocation->call || !object.allocation->name.empty()) return;
  const Allocation& allocation = *object.allocation;
  finding.related.push_back(
      {"allocation",
       fmt::format("{} allocated {} here", allocation.call->api, count_of(allocation.bytes, "byte")),
       place_of(allocation.call)});
}

std::string name_of(const Object& object, const Launch* launch) {
  if (const NamedArgument* named = array_in(object, launch, object.start))
    return named->array->text(named->name);
  if (is_tensor_memory(object.start)) return "tensor memory";
  std::string name;
  if (object.allocation) {
    name = allocation_name(object, launch);
  } else if (object.space == ptx::Space::Shared) {
    const bool dynamic = object.variable == nullptr || object.variable->bytes == 0;
    name = object.variable == nullptr ? "dynamic shared memory"
                                      : fmt::format("the {}shared array '{}'", dynamic ? "dynamic " : "",
                                                    ptx::variable_name(object.variable->name));
  } else if (object.variable != nullptr && object.variable->offset) {
    name = fmt::format("the local array '{}' of {}", object.variable->name,
                       bare_name(demangle(object.owner->name)));
  } else {
    const std::string_view part = object.space == ptx::Space::Param ? "parameters" : "local memory";
    name = fmt::format("the {} of {}", part, bare_name(demangle(object.owner->name)));
  }
  return fmt::format("{} ({})", name, count_of(object.bytes, "byte"));
}

std::string allocation_text(const Allocation& allocation) {
  const std::string size = count_of(allocation.bytes, "byte");
  if (!allocation.name.empty()) return fmt::format("the variable {} of {}", demangle(allocation.name), size);
  switch (allocation.kind) {
    case MemoryKind::Managed: return "a managed allocation of " + size;
    case MemoryKind::Pinned: return "a pinned allocation of " + size;
    case MemoryKind::Registered: return "registered host memory of " + size;
    case MemoryKind::Array: return "a CUDA array of " + size;
    case MemoryKind::Piece: return "a pool's piece of " + size;
    default: return "a device allocation of " + size;
  }
}

std::string element_in(const Object& object, uint64_t address, unsigned element_bytes, const Launch* launch) {
  if (const NamedArgument* named = array_in(object, launch, address))
    return named->array->element_text(named->name, address);
  if (const uint64_t offset = address - object.start; is_tensor_memory(object.start)) {
    return fmt::format("lane {}, column {} of tensor memory", offset % kTensorColumnBytes / kTensorCellBytes,
                       offset / kTensorColumnBytes);
  }
  return fmt::format("{} of {}", element_at(object, address, element_bytes_in(object, element_bytes, launch)),
                     name_of(object, launch));
}

unsigned element_bytes_in(const Object& object, unsigned otherwise, const Launch* launch) {
  const std::optional<size_t> argument =
      launch != nullptr && object.allocation ? argument_pointing_to(object, *launch) : std::nullopt;
  if (!argument) return otherwise;
  const std::vector<ptx::SourceParameter> parameters =
      ptx::source_parameters(launch->program->kernel().function->name);
  const bool is_known =
      parameters.size() == launch->program->parameters.size() && parameters[*argument].element_bytes != 0;
  return is_known ? parameters[*argument].element_bytes : otherwise;
}

const ArgumentCell* argument_behind(const Program& program, const OpInfo& access) {
  if (!access.memory || !access.memory->anchor) return nullptr;
  const auto cell = std::ranges::find(program.argument_cells, access.memory->anchor->address.slot,
                                      [](const ArgumentCell& each) { return each.value.slot; });
  return cell != program.argument_cells.end() ? &*cell : nullptr;
}

std::string thread_text(const Site& site, unsigned lane) {
  return fmt::format("thread {} of block {}", site.thread(lane), site.block());
}

OperandValue operand_value(const Site& site, const Value& value, uint64_t bits) {
  const std::string name =
      value.operand != nullptr
          ? ptx::print_operand(*site.launch->program->module, *site.op->info->function, *value.operand)
          : "memory";
  return {name, std::string(ptx::name_of(value.type)), bits, value_text(value.type, bits)};
}

}  // namespace ptxemu
