#include "emulator/checks/host_nans.h"

#include <fmt/core.h>

#include <cstring>

#include "emulator/checks/describe.h"
#include "emulator/common/float_format.h"
#include "emulator/machine/library/non_finite.h"
#include "emulator/machine/memory/storage.h"
#include "frontend/mangled_names.h"

namespace ptxemu {
namespace {

using ptx::Type;

constexpr unsigned kFarthestFloat = 6;  // in ops that only move or convert it

struct FloatLoad {
  const OpInfo* op;
  Type type;
};

// The loads that a float comes from, with no arithmetic between.
void find_loads(const Routine& routine, const Value& value, Type type, unsigned depth,
                std::vector<FloatLoad>& loads) {
  if (ptx::is_float(value.type)) type = ptx::element_of(value.type);
  for (const uint32_t index : depth != 0 ? routine.def_use.writers(value) : DefUse::Ops{}) {
    const OpInfo& writer = routine.infos[index];
    if (writer.dataflow() == Dataflow::Load) {
      loads.push_back({&writer, type});
    } else if (routine.ops[index].watch == 0 &&
               (!writer.is(Opcode::Cvt) || ptx::is_float(writer.source_type))) {
      for (const Value& source : writer.sources) {
        if (source.width != Width::Predicate) find_loads(routine, source, type, depth - 1, loads);
      }
    }
  }
}

// The type of the floats in a value that is moved or stored as mere bits; or none.
Type float_in(const Routine& routine, const Value& value, unsigned depth) {
  if (ptx::is_float(value.type)) return ptx::element_of(value.type);
  for (const uint32_t index : depth != 0 ? routine.def_use.writers(value) : DefUse::Ops{}) {
    const OpInfo& writer = routine.infos[index];
    if (ptx::is_float(writer.results.front().type)) return ptx::element_of(writer.results.front().type);
    if (writer.dataflow() != Dataflow::Copy && writer.dataflow() != Dataflow::Select &&
        !writer.is(Opcode::Shfl, Opcode::Prmt))
      continue;
    if (const Type type = float_in(routine, writer.sources.front(), depth - 1); type != Type::None)
      return type;
  }
  return Type::None;
}

bool may_be_global(const OpInfo& op) {
  return op.memory && (op.memory->space == ptx::Space::Global || op.memory->space == ptx::Space::Generic);
}

Type pointee_behind(const Program& program, const OpInfo& access) {
  const ArgumentCell* argument = argument_behind(program, access);
  if (argument == nullptr) return Type::None;
  const auto parameter = std::ranges::find(program.parameters, argument->offset, &Placement::address);
  return ptx::pointee_of(program.kernel().function->name, parameter - program.parameters.begin());
}

Finding first_use_at(Finding finding, std::string what, const Related& upload) {
  finding.severity = Severity::Warning;
  finding.message = std::move(what);
  finding.hint =
      "the device made no NaN: look at the host's data, or at whether these elements should be read at all";
  finding.related = {upload};
  return finding;
}

}  // namespace

void HostNans::on_release(const Allocation& allocation) {
  const std::lock_guard lock(mutex_);
  if (allocation.kind != MemoryKind::Piece) buffers_.erase(raw(allocation.start));
  history_.forget(allocation);
}

void HostNans::note_upload(const AllocationRef& allocation, TransferredBytes write) {
  const uint64_t start = write.side.address - raw(allocation->start);
  const uint64_t end = start + span_of(write.side, write.extent).value_or(0);
  Buffer& buffer = buffers_[raw(allocation->start)];
  buffer.allocation = allocation;
  if (write.extent.bytes() == allocation->bytes) buffer.nans.clear();
  const auto [first, last] = buffer.fresh.value_or(std::pair(start, end));
  buffer.fresh = {std::min(first, start), std::max(last, end)};
  history_.remember(*allocation, std::move(write));
}

void HostNans::on_memset(const Memset& memset, const TransferSide& to) {
  constexpr uint8_t kLeastTopOfNan = 0x7c;
  const std::lock_guard lock(mutex_);
  if (to.allocation && (memset.value_bytes != 1 || (memset.value & 0x7f) >= kLeastTopOfNan))
    note_upload(to.allocation, {memset.call, memset.to, memset.extent, true});
}

void HostNans::pass_on(const Buffer& from, const AllocationRef& to) {
  if (from.nans.empty() || from.allocation == to) return;
  Buffer& target = buffers_[raw(to->start)];
  target.allocation = to;
  target.nans.insert(from.nans.begin(), from.nans.end());
}

std::optional<Finding> HostNans::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  const std::lock_guard lock(mutex_);
  const auto source = from.allocation ? buffers_.find(raw(from.allocation->start)) : buffers_.end();
  if (to.allocation && (from.is_hosts() || (source != buffers_.end() && source->second.fresh)))
    note_upload(to.allocation, {copy.call, copy.to, copy.extent});
  if (source == buffers_.end()) return std::nullopt;
  Buffer& buffer = source->second;
  if (!to.is_hosts()) pass_on(buffer, to.allocation);
  if (!to.is_hosts() || buffer.storage == nullptr) return std::nullopt;

  const uint64_t start = copy.from.address - source->first;
  for (const auto& [type, origin] : buffer.nans) {
    if (!origin.first_use) continue;
    const TransferredBytes read{nullptr, copy.from, copy.extent, false, {}, start};
    const std::span all(buffer.storage->data(), read.end());
    for (uint64_t at = start; (at = find_nan(all, at, type)) < all.size(); at += bytes_of(type)) {
      uint64_t bits = 0;
      std::memcpy(&bits, &all[at], bytes_of(type));
      if (!read.covers(at) || (origin.is_canonical && bits != FloatLayout(type).format.canonical_nan()))
        continue;
      Finding finding = *origin.first_use;
      finding.related.push_back(
          {"use",
           fmt::format("a NaN that comes of it reaches the host here, from {}",
                       element_in(object_of(from.allocation), source->first + at, bytes_of(type), nullptr)),
           place_of(copy.call)});
      buffer.nans.erase(type);
      return finding;
    }
  }
  return std::nullopt;
}

// The top of a NaN of any of these types is a NaN or an infinity of the one before, so no byte is seen twice.
void HostNans::search(Buffer& buffer) {
  auto [at, end] = *std::exchange(buffer.fresh, std::nullopt);
  const std::span all(buffer.storage->data(), end);
  for (const Type type : {Type::F16, Type::Bf16, Type::F32, Type::F64}) {
    const uint64_t found = find_nan(all, at - at % bytes_of(type), type);
    if (found == end && type != Type::Bf16) return;
    if (found == end) continue;
    if (type != Type::Bf16) at = found;
    if (const TransferredBytes* write = history_.last_to(*buffer.allocation, found)) {
      buffer.nans[type] = {
          {"last-write",
           fmt::format("{} puts NaNs there, the first at {}", write->call->api,
                       element_in(object_of(buffer.allocation), raw(buffer.allocation->start) + found,
                                  bytes_of(type), nullptr)),
           place_of(write->call)}};
    }
  }
}

void HostNans::on_reach(const AllocationRef& allocation, const Storage& storage) {
  const std::lock_guard lock(mutex_);
  Buffer& buffer = buffers_[raw(allocation->start)];
  if (buffer.allocation != allocation) buffer = {allocation};
  buffer.storage = &storage;
  reached_.insert(raw(allocation->start));
  if (buffer.fresh) search(buffer);
}

// Of those that the launch has reached, the ones that an access may have.
std::vector<HostNans::Buffer*> HostNans::buffers_of(const Launch& launch, const OpInfo& access) {
  const ArgumentCell* argument = argument_behind(*launch.program, access);
  DeviceAddress pointer{};
  if (argument != nullptr) std::memcpy(&pointer, &launch.config.arguments[argument->offset], sizeof pointer);
  std::vector<Buffer*> found;
  for (const uint64_t start : reached_) {
    const auto buffer = buffers_.find(start);
    if (buffer != buffers_.end() && (argument == nullptr || buffer->second.allocation->contains(pointer)))
      found.push_back(&buffer->second);
  }
  return found;
}

std::optional<HostNans::Origin> HostNans::origin_of(const NanSighting& sighting) {
  const Launch& launch = *sighting.site.launch;
  const OpInfo& op = *sighting.site.op->info;
  std::vector<FloatLoad> loads;
  for (const Value& source : std::span(op.sources).subspan(op.memory ? 1 : 0))
    find_loads(*op.routine, source, ptx::element_of(op.source_type != Type::None ? op.source_type : op.type),
               kFarthestFloat, loads);
  // One that came by shared memory, the stack or a call may have begun at any load of such floats.
  if (const auto staged =
          std::ranges::find_if(loads, [](const FloatLoad& it) { return !may_be_global(*it.op); });
      staged != loads.end()) {
    const Type type = staged->type;
    for (const Routine& routine : launch.program->routines) {
      for (const OpInfo& load : routine.infos) {
        if (!load.is(Opcode::Ld) || !may_be_global(load)) continue;
        const Type pointee = pointee_behind(*launch.program, load);
        if (pointee == type || (pointee == Type::None && (load.type == type || bytes_of(type) == 2)))
          loads.push_back({&load, type});
      }
    }
  }
  for (const auto& [load, type] : loads) {
    for (const Buffer* buffer : may_be_global(*load) ? buffers_of(launch, *load) : std::vector<Buffer*>{}) {
      const auto known = buffer->nans.find(type);
      if (known == buffer->nans.end()) continue;
      Origin origin = known->second;
      if (origin.first_use) return origin;
      Site site = sighting.site;
      site.op = &load->routine->ops[load->index()];
      if (load->routine != op.routine) site.calls.clear();
      origin.first_use = first_use_at(
          finding_at(FindingKind::Nan, site, sighting.lane),
          "a NaN from the host is loaded here, from " + name_of(object_of(buffer->allocation), &launch),
          origin.upload);
      origin.first_use->related.push_back(launch_note(launch));
      return origin;
    }
  }
  return std::nullopt;
}

std::optional<Related> HostNans::on_launch_end(std::span<const AnyIncident* const> incidents) {
  const std::lock_guard lock(mutex_);
  std::optional<Origin> origin;
  const Launch* launch = nullptr;
  for (const AnyIncident* incident : incidents) {
    const auto* sighting = std::get_if<NanSighting>(incident);
    if (sighting == nullptr || sighting->born || origin) continue;
    origin = origin_of(*sighting);
    launch = sighting->site.launch.get();
  }
  for (size_t i = 0; origin && i < launch->program->routines.size(); ++i) {
    const Routine& routine = launch->program->routines[i];
    for (const OpInfo& store : routine.infos) {
      if (!store.writes_memory() || !may_be_global(store)) continue;
      Type type = pointee_behind(*launch->program, store);
      if (!ptx::is_float(type)) type = float_in(routine, store.sources.back(), kFarthestFloat);
      if (type == Type::None || bytes_of(type) == 1) continue;
      origin->is_canonical = type != Type::F64;
      for (Buffer* buffer : buffers_of(*launch, store)) buffer->nans[type] = *origin;
    }
  }
  reached_.clear();
  return origin ? std::optional(origin->upload) : std::nullopt;
}

void HostNans::on_library_end(const LibraryEvent& event) {
  const std::lock_guard lock(mutex_);
  reached_.clear();
  const std::vector<Tensor>& tensors = event.operation.tensors;
  const auto has_others_nans = [](const Tensor& tensor) {
    return std::ranges::any_of(tensor.non_finite,
                               [](const NonFiniteRun& run) { return run.is_nan && !run.is_born; });
  };
  for (size_t out = 0; out < tensors.size(); ++out) {
    const AllocationRef& target = event.places[out].allocation;
    if (tensors[out].role != Tensor::Role::Output || !target ||
        (!tensors[out].copy_of && !has_others_nans(tensors[out])))
      continue;
    for (size_t in = 0; in < tensors.size(); ++in) {
      const AllocationRef& allocation = event.places[in].allocation;
      const auto source = allocation && tensors[in].role == Tensor::Role::Input
                              ? buffers_.find(raw(allocation->start))
                              : buffers_.end();
      if (source == buffers_.end()) continue;
      if (tensors[out].copy_of == in) pass_on(source->second, target);
      const auto known = source->second.nans.find(tensors[in].type);
      if (tensors[out].copy_of || known == source->second.nans.end() || !has_others_nans(tensors[in]))
        continue;
      Origin origin{known->second.upload, known->second.first_use};
      if (!origin.first_use) {
        const auto run = std::ranges::find(tensors[in].non_finite, true, &NonFiniteRun::is_nan);
        origin.first_use = first_use_at(finding_at(FindingKind::Nan, event.call),
                                        fmt::format("{} reads a NaN from the host, in {}", event.call->api,
                                                    tensors[in].element_name(run->rank)),
                                        origin.upload);
      }
      if (const auto buffer = buffers_.find(raw(target->start));
          buffer != buffers_.end() && bytes_of(tensors[out].type) != 1)
        buffer->second.nans[tensors[out].type] = std::move(origin);
      break;
    }
  }
}

}  // namespace ptxemu
