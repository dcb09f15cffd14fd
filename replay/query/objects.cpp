#include "replay/query/objects.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/cluster_shape.h"
#include "frontend/mangled_names.h"
#include "replay/query/datum.h"
#include "support/bits.h"
#include "support/text.h"

namespace ptxemu::trace {
namespace {

using ptx::Space;

bool holds(const Bytes& bytes, uint64_t address) { return address - bytes.address < bytes.count; }

Array array_of(const Allocate& allocation) {
  return {allocation.name.empty() ? fmt::format("{:#x}", allocation.address)
                                  : ptx::variable_name(allocation.name),
          Space::Global,
          {allocation.address, allocation.bytes}};
}

}  // namespace

Location locate(const Definitions& definitions, const Launch& launch, const Runner& runner, unsigned lane,
                Space space, uint64_t address) {
  if (space == Space::Global || !definitions.run) return {Space::Global, 0, address};
  const std::vector<Window>& windows = definitions.run->windows;
  const Space named = space == Space::Param           ? Space::Local
                      : space == Space::SharedCluster ? Space::Shared
                                                      : space;
  for (const Window& window : windows) address += window.space == named ? window.base : 0;

  // A later window may lie inside an earlier one.
  for (size_t i = windows.size(); i-- > 0;) {
    const Window* window = &windows[i];
    const uint64_t offset = address - window->base;
    if (offset >= window->bytes || window->space == Space::Const) continue;
    if (window->space == Space::Param) return {Space::Param, 0, offset};
    if (window->space == Space::Local) return {Space::Local, thread_of(runner, lane), offset};
    if (!launch.cluster) return {Space::Shared, runner.cta, offset};
    const ClusterShape shape(launch.grid, *launch.cluster);
    return {Space::Shared,
            space == Space::Shared ? runner.cta : shape.peer_of(runner.cta, offset >> kRankShift),
            offset & low_bits(kRankShift)};
  }
  return {Space::Global, 0, address};
}

uint64_t Rows::end() const {
  const uint64_t bytes = extent.row_bytes * extent.rows * extent.slices;
  return bytes == 0 ? side.address : address_of(bytes - 1) + 1;
}

std::optional<uint64_t> Rows::rank_of(uint64_t address) const {
  uint64_t offset = address - side.address;
  const uint64_t slice = extent.slices > 1 && side.slice_pitch != 0 ? offset / side.slice_pitch : 0;
  offset -= slice * side.slice_pitch;
  const uint64_t row = extent.rows > 1 && side.row_pitch != 0 ? offset / side.row_pitch : 0;
  offset -= row * side.row_pitch;
  if (address < side.address || slice >= extent.slices || row >= extent.rows || offset >= extent.row_bytes)
    return std::nullopt;
  return (slice * extent.rows + row) * extent.row_bytes + offset;
}

uint64_t Rows::address_of(uint64_t rank) const {
  const uint64_t row = rank / extent.row_bytes;
  return side.address + row / extent.rows * side.slice_pitch + row % extent.rows * side.row_pitch +
         rank % extent.row_bytes;
}

Element element_of(const Array* array, const Location& location, ptx::Type type) {
  const unsigned size = std::max(1U, bytes_of(type));
  if (array == nullptr || (location.address - array->bytes.address) % size != 0)
    return {"", type, 0, {0, 0}, location};
  const uint64_t index = (location.address - array->bytes.address) / size;
  return {array->name, type, index, {index, index}, location};
}

std::string to_string(const Element& element) {
  const auto& [array, type, index, indices, location] = element;
  if (!array.empty()) return fmt::format("{}:{}[{}]", array, ptx::name_of(type), index);
  return fmt::format("{}{}{:#x}:{}", location.space == Space::Global ? "" : ptx::name_of(location.space),
                     location.space == Space::Global ? "" : " ", location.address, ptx::name_of(type));
}

void Objects::apply(const Event& event) {
  if (const auto* made = std::get_if<Allocate>(&event.what)) table_of(made->memory)[made->address] = *made;
  if (const auto* freed = std::get_if<Free>(&event.what)) table_of(freed->memory).erase(freed->address);
}

void Objects::undo(const Event& event) {
  if (const auto* made = std::get_if<Allocate>(&event.what)) table_of(made->memory).erase(made->address);
  if (const auto* freed = std::get_if<Free>(&event.what)) {
    table_of(freed->memory)[freed->address] = {freed->memory, freed->address, freed->bytes};
  }
}

// PTX declares a pointer as an integer, and a struct as bytes. Whatever points into an allocation is one.
void Objects::enter(const Launch& launch) {
  arrays_.clear();
  const Kernel& kernel = definitions_.kernels[launch.kernel];
  // Of two names for one address, the first is shown.
  for (const NamedArgument& named : launch.names) {
    const Allocate* allocation = named.array ? allocation_at(named.array->address) : nullptr;
    if (allocation == nullptr) continue;
    const uint64_t address = named.array->address;
    arrays_.push_back(
        {named.name, Space::Global, {address, allocation->address + allocation->bytes - address}});
  }
  for (size_t at = 0; at + sizeof(uint64_t) <= launch.arguments.size(); at += sizeof(uint64_t)) {
    const auto address = load<uint64_t>(&launch.arguments[at]);
    const Allocate* allocation = allocation_at(address);
    if (allocation == nullptr) continue;
    std::string name = fmt::format("{:#x}", address);
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      const Variable& parameter = kernel.parameters[i];
      if (!holds({parameter.address, parameter.bytes}, at)) continue;
      name = at == parameter.address ? fmt::format("arg{}", i)
                                     : fmt::format("arg{}.{}", i, at - parameter.address);
    }
    arrays_.push_back({name, Space::Global, {address, allocation->address + allocation->bytes - address}});
  }
  for (const Variable& variable : kernel.shared) {
    const bool is_dynamic = &variable == &kernel.shared.back();
    arrays_.push_back({variable.name.empty() ? "shared" : ptx::variable_name(variable.name),
                       Space::Shared,
                       {variable.address, is_dynamic ? launch.dynamic_shared_bytes : variable.bytes}});
  }
}

const Allocate* Objects::allocation_at(uint64_t address) const {
  for (const Allocations* table : {&pieces_, &wholes_}) {
    const auto after = table->upper_bound(address);
    if (after == table->begin()) continue;
    const Allocate& allocation = std::prev(after)->second;
    if (holds({allocation.address, allocation.bytes}, address)) return &allocation;
  }
  return nullptr;
}

bool Objects::is_argument(uint64_t address) const {
  const Allocate* allocation = allocation_at(address);
  return allocation != nullptr && std::ranges::any_of(arrays_, [&](const Array& array) {
           return array.space == Space::Global &&
                  holds({allocation->address, allocation->bytes}, array.bytes.address);
         });
}

const Array* Objects::array_at(const Location& location) {
  const Array* nearest = nullptr;
  for (const Array& array : arrays_) {
    if (array.space != location.space || !holds(array.bytes, location.address)) continue;
    if (nearest == nullptr || array.bytes.address > nearest->bytes.address) nearest = &array;
  }
  if (nearest != nullptr || location.space != Space::Global) return nearest;
  const Allocate* allocation = allocation_at(location.address);
  return allocation != nullptr ? &arrays_.emplace_back(array_of(*allocation)) : nullptr;
}

std::optional<Array> Objects::array_named(const std::string& name) const {
  if (const auto found = std::ranges::find(arrays_, name, &Array::name); found != arrays_.end())
    return *found;
  for (const auto& [address, allocation] : wholes_) {
    if (allocation.name.empty()) continue;
    if (Array array = array_of(allocation); array.name == name || allocation.name == name) return array;
  }
  return std::nullopt;
}

}  // namespace ptxemu::trace
