// out-of-bounds, use-after-free, misaligned and host-pointer, inside kernels.
#include <fmt/core.h>

#include <cstring>
#include <mutex>

#include "emulator/checks/address_notes.h"
#include "emulator/checks/describe.h"
#include "emulator/checks/registry.h"
#include "emulator/common/address_map.h"
#include "emulator/machine/memory/device_heap.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using BadKind = BadAccess::Kind;

constexpr uint64_t kFarthestFromPointer = uint64_t{1} << 32;

FindingKind kind_of(BadKind kind) {
  switch (kind) {
    case BadKind::EndedCta:
    case BadKind::EndedCall:
    case BadKind::Released: return FindingKind::UseAfterFree;
    case BadKind::Misaligned: return FindingKind::Misaligned;
    case BadKind::HostPointer: return FindingKind::HostPointer;
    default: return FindingKind::OutOfBounds;
  }
}

std::string action_of(const BadAccess& access) {
  const Dataflow dataflow = access.site.op->info->dataflow();
  const std::string_view verb = !access.writes || dataflow == Dataflow::Load ? "read"
                                : dataflow == Dataflow::Atomic               ? "atomic update"
                                                                             : "write";
  return fmt::format("{} of {}", verb, count_of(access.bytes, "byte"));
}

bool is_copy(const BadAccess& access) { return access.site.op->info->has(kAsyncCopy); }

struct ArgumentPlace {
  size_t index = 0;
  uint32_t offset = 0;
  bool in_struct = false;
};

// The pointer among the launch's arguments that lies closest below an address.
std::optional<ArgumentPlace> argument_behind(const Launch& launch, uint64_t address) {
  std::optional<ArgumentPlace> best;
  uint64_t distance = kFarthestFromPointer;
  const std::vector<Placement>& parameters = launch.program->parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const size_t end =
        std::min<size_t>(parameters[i].address + parameters[i].bytes, launch.config.arguments.size());
    for (uint32_t offset = 0; parameters[i].address + offset + sizeof address <= end;
         offset += sizeof address) {
      uint64_t pointer = 0;
      std::memcpy(&pointer, &launch.config.arguments[parameters[i].address + offset], sizeof pointer);
      if (address - pointer >= distance) continue;
      distance = address - pointer;
      best = {i, offset,
              parameters[i].bytes != sizeof pointer || !parameters[i].variable->dimensions.empty()};
    }
  }
  return best;
}

void explain_host_pointer(const BadAccess& access, Finding& finding) {
  const Launch& launch = *access.site.launch;
  finding.message =
      fmt::format("{} at {:#x}, which is ordinary host memory", action_of(access), access.address);
  finding.hint = "a kernel can only reach memory from cudaMalloc, cudaMallocManaged or cudaMallocHost";
  const std::optional<ArgumentPlace> argument = argument_behind(launch, access.address);
  if (!argument) {
    finding.hint +=
        "; this pointer was read from memory, and copying a struct does not copy what it points to";
    finding.related.push_back(launch_note(launch));
    return;
  }
  const std::string where = argument->in_struct
                                ? fmt::format("argument {}, at offset {}", argument->index, argument->offset)
                                : fmt::format("argument {}", argument->index);
  finding.message += fmt::format("; the pointer came in {}", where);
  finding.related.push_back(
      launch_note(launch, fmt::format("the host pointer is passed here, in {}", where)));
}

void explain_stray(const BadAccess& access, Finding& finding) {
  const ptx::Space space = space_at(access.address);
  if (access.address < kNullPageBytes) {
    finding.message =
        fmt::format("{} through a null pointer (address {:#x})", action_of(access), access.address);
    finding.hint = "check that the pointer was allocated, and that the allocation succeeded";
  } else if (space != ptx::Space::Global) {
    finding.message = fmt::format("{} at {} address {:#x}, where there is no variable", action_of(access),
                                  ptx::name_of(space), access.address - base_of(space));
    finding.hint =
        space == ptx::Space::Local ? "a local variable ends when its function returns" : "check the index";
  } else {
    finding.message =
        fmt::format("{} at {:#x}, which is near no allocation", action_of(access), access.address);
    finding.hint = "the pointer or the index is wild: was it set, and did its arithmetic overflow?";
  }
}

void explain_overrun(const BadAccess& access, Finding& finding) {
  const Object& object = access.object;
  const Launch* launch = access.site.launch.get();
  finding.message =
      fmt::format("{} at {}", action_of(access),
                  element_in(object, access.address, is_copy(access) ? 1 : access.bytes, launch));
  if (access.neighbour)
    finding.message += fmt::format(", which lands in {}", name_of(access.neighbour, launch));

  if (object.space == ptx::Space::Shared && (object.variable == nullptr || object.variable->bytes == 0)) {
    finding.hint = "the size of dynamic shared memory is the third launch parameter, in bytes";
  } else if (access.address < object.start) {
    finding.hint = "the index is negative";
  } else if (object.allocation && access.site.op->info->has(Flag::Tensor)) {
    finding.hint =
        "the tensor map describes more than was allocated: its sizes are in elements, and its strides in "
        "bytes";
  } else if (is_copy(access)) {
    finding.hint = "the copy runs past the end: shorten the last one, or give a cp.async its source size";
  } else if (object.allocation && !launch->config.names.empty()) {
    finding.hint =
        "check the index and what guards it, and that the array has the dtype and strides that the kernel "
        "assumes";
  } else {
    finding.hint =
        fmt::format("there is room for {}: check the index, and the size",
                    count_of(object.bytes / element_bytes_in(object, access.bytes, launch), "element"));
  }
}

void explain_protected(const BadAccess& access, Finding& finding) {
  const Object& object = access.object;
  const std::string name = name_of(object, access.site.launch.get());
  if (object.space != ptx::Space::Global) {
    finding.message = fmt::format("{} to {}, which is read-only", action_of(access), name);
    finding.hint = "only the host can change constants and kernel arguments";
    return;
  }
  finding.message = fmt::format("{} at {}, which the device may not {}", action_of(access),
                                element_in(object, access.address, access.bytes, access.site.launch.get()),
                                access.writes ? "write" : "read");
  switch (object.allocation->kind) {
    case MemoryKind::Registered: finding.hint = "it was registered with cudaHostRegisterReadOnly"; break;
    case MemoryKind::Pinned: finding.hint = "open its pool to the device with cudaMemPoolSetAccess"; break;
    default: finding.hint = "grant the access with cuMemSetAccess, after each cuMemMap";
  }
}

Finding bad_free_finding(const BadAccess& access) {
  Finding finding = finding_at(kind_of(access.kind), access.site, access.lane);
  finding.count = access.count;
  if (access.kind == BadKind::Released) {
    finding.message = fmt::format("{} is freed a second time", name_of(access.object, nullptr));
    finding.hint = "only one thread may free a block, and only once";
    if (const HostCallRef& first = access.object.allocation->released_by)
      finding.related.push_back({"free", "first freed here", place_of(first)});
  } else {
    finding.message =
        fmt::format("{:#x} is freed, but no block of the device's heap starts there", access.address);
    finding.hint = "a kernel can only free the very pointer that a kernel's malloc or new returned";
  }
  note_allocation(access.object, finding);
  finding.related.push_back(launch_note(*access.site.launch));
  return finding;
}

void explain_peer(const BadAccess& access, Finding& finding) {
  const Launch& launch = *access.site.launch;
  const std::string action = fmt::format("{} in the shared memory of the block of rank {}", action_of(access),
                                         shared_rank_of(access.address));
  if (access.kind == BadKind::OtherCta) {
    finding.message = action + ", by an instruction that reaches only its own block's";
    finding.hint = "use .shared::cluster, or a generic address";
  } else if (access.kind == BadKind::NoSuchCta) {
    finding.message = fmt::format("{}, in a cluster of {}", action,
                                  count_of(launch.config.cluster.value_or(Dim3{}).count(), "block"));
    finding.hint = "check the rank, and that the kernel was launched with clusters";
  } else {
    finding.message = fmt::format("{}, which has exited: {}", action,
                                  element_in(access.object, access.address, access.bytes, &launch));
    finding.hint = "sync the cluster before a block exits, if others may still be using its shared memory";
  }
}

// For an access that the machine has put in words.
Finding worded_finding(const BadAccess& access, TransferHistory& history) {
  Finding finding = finding_at(kind_of(access.kind), access.site, access.lane);
  finding.count = access.count;
  finding.message = access.message + (access.fatal ? "; a device stops the kernel here" : "");
  finding.hint = access.hint;
  note_origins(access, history, finding);
  if (const AllocationRef& object = access.object.allocation;
      object && object->kind == MemoryKind::Internal) {
    if (object->released_by)
      finding.related.push_back({"free", "destroyed here", place_of(object->released_by)});
    if (object->call) finding.related.push_back({"allocation", "created here", place_of(object->call)});
  } else {
    note_allocation(access.object, finding);
  }
  finding.related.push_back(launch_note(*access.site.launch));
  return finding;
}

void explain_ended_call(const BadAccess& access, Finding& finding) {
  const Launch& launch = *access.site.launch;
  const std::string function = bare_name(demangle(access.object.owner->name));
  finding.message = fmt::format("{} at {}, after {} has returned", action_of(access),
                                element_in(access.object, access.address, access.bytes, &launch), function);
  finding.hint =
      "a local variable ends when its function returns, and later calls use its memory: let the caller own "
      "it";
  note_ended_variable(access, finding);
}

class AccessCheck final : public ListensAs<IncidentListener, MemoryListener> {
 public:
  AccessCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_bad_access(const BadAccess& access) override;
  void on_release(const AllocationRef& allocation) override {
    const std::lock_guard lock(mutex_);
    history_.forget(*allocation);
  }
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& /*from*/) override {
    const std::lock_guard lock(mutex_);
    if (to.allocation) history_.remember(*to.allocation, {copy.call, copy.to, copy.extent});
  }
  void on_memset(const Memset& memset, const TransferSide& to) override {
    const std::lock_guard lock(mutex_);
    if (to.allocation) history_.remember(*to.allocation, {memset.call, memset.to, memset.extent, true});
  }

 private:
  KindSet kinds_;
  FindingSink& sink_;
  std::mutex mutex_;
  TransferHistory history_;
};

void AccessCheck::on_bad_access(const BadAccess& access) {
  if (!kinds_.has(kind_of(access.kind))) return;
  const std::lock_guard lock(mutex_);
  if (!access.message.empty()) return sink_.add(worded_finding(access, history_));
  if (access.bytes == 0) return sink_.add(bad_free_finding(access));
  const Launch& launch = *access.site.launch;
  const Object& object = access.object;
  Finding finding = finding_at(kind_of(access.kind), access.site, access.lane);
  finding.count = access.count;

  switch (access.kind) {
    case BadKind::HostPointer: explain_host_pointer(access, finding); break;
    case BadKind::OutOfBounds:
      object ? explain_overrun(access, finding) : explain_stray(access, finding);
      break;
    case BadKind::Released:
      finding.message = fmt::format("{} at {}, after it was freed", action_of(access),
                                    element_in(object, access.address, access.bytes, &launch));
      finding.hint = DeviceHeap::contains(object.start)
                         ? "free a block only when no thread will use it again"
                         : "keep the memory until the last kernel that uses it has been launched";
      if (object.allocation->released_by)
        finding.related.push_back({"free", "freed here", place_of(object.allocation->released_by)});
      break;
    case BadKind::Misaligned:
      finding.message = fmt::format("{} at byte {} of {}, which is not aligned to {} bytes",
                                    action_of(access), static_cast<int64_t>(access.address - object.start),
                                    name_of(object, &launch), access.alignment);
      finding.hint = is_copy(access) ? "align the array with __align__, and each offset into it"
                                     : "a pointer cast to a wider type must be aligned for that type";
      break;
    case BadKind::OtherCta:
    case BadKind::NoSuchCta:
    case BadKind::EndedCta: explain_peer(access, finding); break;
    case BadKind::EndedCall: explain_ended_call(access, finding); break;
    case BadKind::ReadOnly: explain_protected(access, finding); break;
    case BadKind::WrongSpace:
      finding.message = fmt::format("{} in global memory, through a pointer into {} memory",
                                    action_of(access), ptx::name_of(space_at(access.address)));
      finding.hint = "a pointer to shared or local memory means nothing to another kernel";
      break;
  }
  if (access.fatal) finding.message += "; a device stops the kernel here";
  note_origins(access, history_, finding);
  note_allocation(object, finding);
  if (access.kind != BadKind::HostPointer) finding.related.push_back(launch_note(launch));
  sink_.add(std::move(finding));
}

}  // namespace

std::unique_ptr<Listener> make_access_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<AccessCheck>(kinds, sink);
}

}  // namespace ptxemu
