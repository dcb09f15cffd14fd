// uninitialized: unwritten bytes that decided an address or a branch, or that the host was handed. What a
// kernel computes from them and only stores is held back, until it comes to one of those.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "emulator/checks/describe.h"
#include "emulator/checks/downloads.h"
#include "emulator/checks/float_reason.h"
#include "emulator/checks/registry.h"
#include "emulator/checks/transfer_history.h"
#include "emulator/common/address_map.h"
#include "emulator/common/host_stack.h"
#include "emulator/machine/memory/storage.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr size_t kLongestChain = 8;
constexpr uint64_t kShortestGap = 64;  // anything less may be a struct's padding

std::string_view use_text(PoisonUse::Kind kind) {
  switch (kind) {
    case PoisonUse::Kind::Address: return "the value is used as an address here";
    case PoisonUse::Kind::Branch: return "the value decides a branch here";
    case PoisonUse::Kind::Print: return "the value is printed here";
    default: return "a result computed from it is stored here";
  }
}

// The bytes that the program asked for, without the padding of pitched rows.
uint64_t payload_of(const Allocation& allocation) {
  return allocation.pitch != 0 ? allocation.bytes / allocation.pitch * allocation.row_bytes
                               : allocation.bytes;
}

bool is_unwritten(const Shadow& shadow, uint64_t offset) {
  return shadow.read(offset, 1).taint == Taint::Unwritten;
}

// An op with no plain address, such as a copy, gives the generic one as its first witness.
uint64_t address_of(const Birth& load, unsigned lane) {
  const OpInfo& info = *load.site.op->info;
  const uint64_t operand = load.operands.front().bits[lane];
  if (!info.memory) return operand;
  const uint64_t address = generic_address(info, operand);
  return load.object.space == ptx::Space::Shared
             ? with_shared_rank(address, shared_rank_of(load.object.start))
             : address;
}

// The first cp.async that fills a shared array, preferably one that has a guard.
const OpInfo* copy_into(const Birth& load) {
  const Program& program = *load.site.launch->program;
  const OpInfo* found = nullptr;
  for (const OpInfo& info : load.site.op->info->routine->infos) {
    if (!info.is(Opcode::CpAsync) || info.addresses.size() != 2 || info.space != ptx::Space::Shared) continue;
    const std::optional<Anchor>& anchor = info.addresses.front().anchor;
    const ptx::Operand* symbol = anchor ? anchor->address.operand : nullptr;
    const ptx::Variable* variable =
        symbol != nullptr ? ptx::variable_of(*program.module, *info.function, *symbol) : nullptr;
    if (variable == nullptr || variable->name != load.object.variable->name) continue;
    if (found == nullptr || (info.guard && !found->guard)) found = &info;
  }
  return found;
}

void explain_shared(const Birth& load, Finding& finding) {
  finding.hint =
      "shared memory starts out unwritten in every block: write all of it that is read, and then "
      "__syncthreads()";
  const OpInfo* copy = load.object.variable != nullptr ? copy_into(load) : nullptr;
  if (copy == nullptr) return;
  finding.related.push_back(
      {"last-write", "this cp.async fills the array, and left these bytes out", place_of(load.site, *copy)});
  finding.hint =
      "a cp.async that is skipped writes nothing: run it with a source size of 0, and it writes zeros";
}

void explain_early_read(const Site& copy, Finding& finding) {
  finding.related.push_back(
      {"last-write", "the copy starts here, and nothing had waited for it", place_of(copy)});
  if (copy.op->info->has(Flag::CompleteTx)) {
    finding.hint =
        "wait for the copy's mbarrier first: is the parity right, and does expect_tx count all the bytes?";
  } else if (copy.op->info->has(Flag::Bulk)) {
    finding.hint = "put cp.async.bulk.commit_group and cp.async.bulk.wait_group before the read";
  } else {
    finding.hint =
        "the thread that copies must commit its group and wait for it, and then __syncthreads(): "
        "cp.async.wait_group N leaves the newest N groups in flight";
  }
}

void describe_register(const Birth& birth, Finding& finding) {
  const OpInfo& info = *birth.site.op->info;
  if (info.is(Opcode::Shfl)) {
    finding.message = "a shuffle reads from a lane that does not take part in it";
    finding.hint = "the value from a lane outside the mask, or one that has exited, is undefined";
  } else {
    finding.message = "a variable is read before it is set";
    finding.hint = "give it a value on every path to this line; a device holds whatever was in the register";
  }
}

class UnwrittenCheck final : public ListensAs<MemoryListener, IncidentListener> {
 public:
  UnwrittenCheck(const KindSet& kinds, FindingSink& sink)
      : checks_races_(kinds.has(FindingKind::Race)), sink_(sink) {}

  void on_release(const AllocationRef& allocation) override;
  void on_reach(const AllocationRef& allocation, const Storage& storage) override;
  void on_incidents(std::span<const AnyIncident* const> incidents) override;
  void on_finish() override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_poison_use(const PoisonUse& use) override;
  void on_arrival(const Arrival& arrival) override;
  void on_library_end(const LibraryEvent& event) override;

 private:
  using Write = TransferredBytes;
  struct Gaps {
    uint64_t first = 0;
    uint64_t bytes = 0;
  };

  struct Held {
    Finding finding;
    std::shared_ptr<const Birth> birth;  // keeps the op
    AllocationRef unread;                // where it was stored last, until any of that is used
  };

  Finding finding_of(const PoisonUse& use);
  void report(const Birth& birth, Finding finding);
  void note_use_of(const Allocation* allocation);
  void confirm(const Poison& poison, const Related& use);
  void explain(const AllocationRef& allocation, uint64_t offset, Finding& finding);
  void trace_back(const Poison& poison, const AllocationRef& allocation, uint64_t offset, Finding& finding);
  void report_operator(const LibraryBirth& birth, std::vector<Related> uses);
  void check_download(const Copy& copy, const TransferSide& from);
  void find_gaps(const TransferSide& side, uint64_t start, uint64_t end, Gaps& gaps);

  const bool checks_races_;
  FindingSink& sink_;
  std::mutex mutex_;
  TransferHistory history_;
  std::set<const Allocation*> reported_;
  std::set<const Allocation*> reached_;  // by the operation under way, of those that hold garbage
  std::map<std::pair<const Op*, uint64_t>, Held> held_;  // by the op that read, and the start of its object
};

void UnwrittenCheck::on_release(const AllocationRef& allocation) {
  const std::lock_guard lock(mutex_);
  history_.forget(*allocation);
  reported_.erase(allocation.get());
}

void UnwrittenCheck::on_reach(const AllocationRef& allocation, const Storage& storage) {
  if (storage.shadow() == nullptr || !storage.shadow()->has_had_tags()) return;
  const std::lock_guard lock(mutex_);
  reached_.insert(allocation.get());
}

void UnwrittenCheck::note_use_of(const Allocation* allocation) {
  for (auto& [key, held] : held_) {
    if (held.unread.get() == allocation) held.unread = nullptr;
  }
}

void UnwrittenCheck::on_incidents(std::span<const AnyIncident* const> /*incidents*/) {
  const std::lock_guard lock(mutex_);
  for (const Allocation* allocation : std::exchange(reached_, {})) note_use_of(allocation);
}

// A result that nothing looks at is no workspace: the program may only be timing its kernels.
void UnwrittenCheck::on_finish() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, held] : std::exchange(held_, {})) {
    if (!held.unread || !held.birth->object.allocation) continue;
    held.finding.severity = Severity::Warning;
    held.finding.message += "; the program never uses the result";
    sink_.add(std::move(held.finding));
  }
}

void UnwrittenCheck::on_memset(const Memset& memset, const TransferSide& to) {
  const std::lock_guard lock(mutex_);
  if (to.shadow != nullptr) history_.remember(*to.allocation, {memset.call, memset.to, memset.extent, true});
}

void UnwrittenCheck::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  if (copy.extent.bytes() == 0) return;
  const std::lock_guard lock(mutex_);
  if (from.allocation) note_use_of(from.allocation.get());
  if (to.is_hosts()) {
    for (const Poison& poison : poison_in_download(copy, to, from)) {
      if (poison.taint != Taint::Garbage) continue;
      const Related use{"use", "what comes of it reaches the host here", place_of(copy.call)};
      poison.birth->library ? report_operator(*poison.birth->library, {use}) : confirm(poison, use);
    }
    if (from.shadow != nullptr && !from.is_hosts()) check_download(copy, from);
    return;
  }
  Finding source;
  if (from.shadow != nullptr) {
    const Write read{nullptr, copy.from, copy.extent,
                     false,   {},        copy.from.address - raw(from.allocation->start)};
    const uint64_t first = from.shadow->find(read.offset, read.end(), false);
    if (first != read.end() && is_unwritten(*from.shadow, first)) explain(from.allocation, first, source);
    source.related.resize(std::min(source.related.size(), kLongestChain));
  }
  history_.remember(*to.allocation, {copy.call, copy.to, copy.extent, false, std::move(source.related)});
}

// Adds the write that should have covered a byte, and the allocation.
void UnwrittenCheck::explain(const AllocationRef& allocation, uint64_t offset, Finding& finding) {
  const Write* culprit = nullptr;
  const auto distance = [&](const Write& write) {
    if (write.covers(offset)) return uint64_t{0};
    return offset < write.offset ? write.offset - offset + allocation->bytes
                                 : offset - std::min(offset, write.end()) + 1;
  };
  if (!allocation->released) {
    for (const Write& write : history_.writes_to(*allocation)) {
      // A write that covered the byte is to blame only if it brought unwritten bytes along.
      if (write.covers(offset) && write.source.empty()) continue;
      if (culprit == nullptr || distance(write) <= distance(*culprit)) culprit = &write;
    }
  }

  finding.hint =
      is_from_script(allocation->call)
          ? "an empty array holds whatever was there before: make it of zeros, or write all of it first"
      : allocation->host_can_touch()
          ? "fresh managed and pinned memory is not promised to be zero: write it on the host, or cudaMemset "
            "it"
          : "fresh device memory holds whatever was there before: copy to it, cudaMemset it, or have a "
            "kernel "
            "write it";
  if (culprit != nullptr && culprit->covers(offset)) {
    finding.related.push_back(
        {"last-write",
         fmt::format("{} copied these bytes here from memory that was itself unwritten", culprit->call->api),
         place_of(culprit->call)});
    finding.related.insert(finding.related.end(), culprit->source.begin(), culprit->source.end());
  } else if (culprit != nullptr) {
    const Extent& extent = culprit->extent;
    const uint64_t wanted = payload_of(*allocation);
    std::string text = fmt::format("{} wrote {} of {} bytes", culprit->call->api, extent.bytes(), wanted);
    if (extent.rows > 1)
      text +=
          fmt::format(": {} of {} each", count_of(extent.rows, "row"), count_of(extent.row_bytes, "byte"));
    if (culprit->offset != 0) text += fmt::format(", from byte {}", culprit->offset);
    finding.related.push_back({"last-write", std::move(text), place_of(culprit->call)});
    if (extent.bytes() == 0) {
      finding.hint =
          fmt::format("{} was given a size of 0: are its arguments in the right order?", culprit->call->api);
    } else if (wanted % extent.bytes() == 0 && wanted != extent.bytes()) {
      finding.hint = fmt::format(
          "{} covered exactly 1/{} of the buffer: its size is in bytes, so is a sizeof or a factor missing?",
          culprit->call->api, wanted / extent.bytes());
    }
  }
  note_allocation(object_of(allocation), finding);
}

// Adds up the runs of unwritten bytes in [start, end) that look like a mistake.
void UnwrittenCheck::find_gaps(const TransferSide& side, uint64_t start, uint64_t end, Gaps& gaps) {
  const Shadow& shadow = *side.shadow;
  const Allocation& allocation = *side.allocation;
  const std::deque<Write>& writes = history_.writes_to(allocation);
  for (uint64_t at = shadow.find(start, end, false); at < end; at = shadow.find(at, end, false)) {
    uint64_t limit = end;
    if (allocation.pitch != 0) {
      const uint64_t row = at - at % allocation.pitch;
      if (at - row >= allocation.row_bytes) {
        at = row + allocation.pitch;
        continue;
      }
      if (allocation.row_bytes < allocation.pitch) limit = std::min(end, row + allocation.row_bytes);
    }
    const uint64_t stop = shadow.find(at, limit, true);
    const bool is_scripts = stop - at == end - start && is_from_script(allocation.call);
    const bool suspect =
        stop - at >= kShortestGap || is_scripts || std::ranges::any_of(writes, [&](const Write& write) {
          return write.is_memset && write.row_ends_at(at);
        });
    // Bytes that are not clean may also hold what a reported bug left behind.
    if (suspect && is_unwritten(shadow, at) && is_unwritten(shadow, stop - 1)) {
      if (gaps.bytes == 0) gaps.first = at;
      gaps.bytes += stop - at;
    }
    at = stop;
  }
}

void UnwrittenCheck::check_download(const Copy& copy, const TransferSide& from) {
  if (reported_.contains(from.allocation.get())) return;
  const Object object = object_of(from.allocation);
  Gaps gaps;
  for (uint64_t slice = 0; slice < copy.extent.slices; ++slice) {
    for (uint64_t row = 0; row < copy.extent.rows; ++row) {
      const uint64_t start =
          copy.from.address - object.start + slice * copy.from.slice_pitch + row * copy.from.row_pitch;
      find_gaps(from, start, start + copy.extent.row_bytes, gaps);
    }
  }
  if (gaps.bytes == 0) return;

  Finding finding = finding_at(FindingKind::Uninitialized, copy.call);
  finding.severity = Severity::Warning;
  finding.message =
      fmt::format("{} of the {} copied to the host were never written, from byte {} of {}", gaps.bytes,
                  count_of(copy.extent.bytes(), "byte"), gaps.first, name_of(object, nullptr));
  trace_back(from.shadow->read(gaps.first, 1), from.allocation, gaps.first, finding);
  sink_.add(std::move(finding));
}

void UnwrittenCheck::on_library_end(const LibraryEvent& event) {
  for (const auto& [index, rank, count, poison] : event.unwritten) {
    const Tensor& tensor = event.operation.tensors[index];
    const AllocationRef& allocation = event.places[index].allocation;
    const uint64_t elements = tensor.bytes() / tensor.element_bytes();
    Finding finding = finding_at(FindingKind::Uninitialized, event.call);
    finding.message = fmt::format("{} reads {}, {}and nothing has written {}", event.call->api, tensor.name,
                                  tensor.reason.empty() ? "" : fmt::format("since {}, ", tensor.reason),
                                  count == elements ? "it"
                                                    : fmt::format("{} of its {} elements, from {} on", count,
                                                                  elements, tensor.element_name(rank)));
    if (count != elements && !tensor.sizing.empty()) finding.message += ", with " + tensor.sizing;
    const std::lock_guard lock(mutex_);
    trace_back(poison, allocation, tensor.address_of(rank) - raw(allocation->start), finding);
    reported_.insert(allocation.get());
    sink_.add(std::move(finding));
  }
  const std::lock_guard lock(mutex_);
  for (const Allocation* allocation : std::exchange(reached_, {})) note_use_of(allocation);
  for (const Poison& poison : event.garbage)
    confirm(poison, {"use", fmt::format("{} computes with what comes of it here", event.call->api),
                     place_of(event.call)});
}

void UnwrittenCheck::report_operator(const LibraryBirth& birth, std::vector<Related> uses) {
  Finding finding = finding_at(FindingKind::Uninitialized, birth.call);
  finding.message = fmt::format("{} reads {}, which nothing has written", birth.call->api, birth.element);
  finding.related = std::move(uses);
  trace_back(birth.ancestor, birth.allocation, birth.offset, finding);
  sink_.add(std::move(finding));
}

void UnwrittenCheck::on_arrival(const Arrival& arrival) {
  if (arrival.poison.taint < Taint::Unwritten) return;
  const std::lock_guard lock(mutex_);
  report_operator(*arrival.poison.birth->library,
                  {arrival_note(arrival, "what comes of it"), launch_note(*arrival.site.launch)});
}

// A kernel or an operator may have carried the bytes here from somewhere else.
void UnwrittenCheck::trace_back(const Poison& poison, const AllocationRef& allocation, uint64_t offset,
                                Finding& finding) {
  if (poison.birth && poison.birth->library) {
    const LibraryBirth& moved = *poison.birth->library;
    finding.related.push_back(
        {"use", fmt::format("{} took them from {}", moved.call->api, moved.element), place_of(moved.call)});
    trace_back(moved.ancestor, moved.allocation, moved.offset, finding);
  } else if (poison.birth && poison.birth->object.allocation) {
    const Birth& load = *poison.birth;
    finding.related.push_back(
        {"use",
         fmt::format("they were copied from {}, by this load", name_of(load.object, load.site.launch.get())),
         place_of(load.site)});
    explain(load.object.allocation, address_of(load, poison.lane) - load.object.start, finding);
  } else {
    if (poison.birth)
      finding.related.push_back(
          {"use", "they come from this read of a value that was never set", place_of(poison.birth->site)});
    explain(allocation, offset, finding);
  }
}

void UnwrittenCheck::report(const Birth& birth, Finding finding) {
  const OpInfo& reader = *birth.site.op->info;
  reader.routine->reported[reader.index()] = true;
  if (const AllocationRef& read = birth.object.allocation; read && !read->released)
    reported_.insert(read.get());
  sink_.add(std::move(finding));
}

void UnwrittenCheck::confirm(const Poison& poison, const Related& use) {
  auto held = held_.extract({poison.birth->site.op, poison.birth->object.start});
  if (!held) return;
  Finding& finding = held.mapped().finding;
  finding.related.insert(finding.related.begin() + (finding.related.front().role == "use" ? 1 : 0), use);
  report(*poison.birth, std::move(finding));
}

void UnwrittenCheck::on_poison_use(const PoisonUse& use) {
  if (use.poison.taint < Taint::Unwritten) return;
  const Birth& birth = *use.poison.birth;
  if (birth.copy_in_flight && checks_races_) return;  // which tell the same story
  const std::lock_guard lock(mutex_);
  const std::pair key(birth.site.op, birth.object.start);
  const bool is_only_stored = use.kind == PoisonUse::Kind::Store && use.object.allocation &&
                              !use.object.allocation->host_can_touch() && sink_.follows_whole_run() &&
                              !birth.copy_in_flight && !is_reported(use.poison);
  if (const auto held = held_.find(key); held != held_.end() && is_only_stored) {
    if (birth.site.launch == use.site.launch) held->second.finding.count += use.count;
    held->second.unread = use.object.allocation;
  } else if (is_only_stored) {
    held_[key] = {finding_of(use), use.poison.birth, use.object.allocation};
  } else if (held != held_.end()) {
    confirm(use.poison, {"use", std::string(use_text(use.kind)), place_of(use.site)});
  } else {
    report(birth, finding_of(use));
  }
}

Finding UnwrittenCheck::finding_of(const PoisonUse& use) {
  const Birth& birth = *use.poison.birth;
  Finding finding = finding_at(FindingKind::Uninitialized, birth.site, use.poison.lane);
  finding.count = use.count;
  if (use.site.op != birth.site.op)
    finding.related.push_back({"use", std::string(use_text(use.kind)), place_of(use.site)});

  if (const Object& object = birth.object) {
    const std::optional<MemoryOperand>& memory = birth.site.op->info->memory;
    const uint64_t address = address_of(birth, use.poison.lane);
    finding.message = fmt::format(
        "read of {}, {}", element_in(object, address, memory ? memory->bytes : 1, birth.site.launch.get()),
        birth.copy_in_flight ? "before the asynchronous copy to it has landed" : "which nothing has written");
    if (birth.copy_in_flight) {
      explain_early_read(*birth.copy_in_flight, finding);
    } else if (object.allocation) {
      explain(object.allocation, address - object.start, finding);
    } else if (is_tensor_memory(object.start)) {
      finding.hint =
          "tensor memory starts out unwritten: the first tcgen05.mma into it must have enable-input-d false";
    } else if (object.space == ptx::Space::Shared) {
      explain_shared(birth, finding);
    } else {
      finding.hint = "a local array starts out unwritten: initialise it";
    }
  } else {
    describe_register(birth, finding);
  }
  if (birth.product) note_unwritten_elements(birth, finding);
  finding.related.push_back(launch_note(*birth.site.launch));
  return finding;
}

}  // namespace

std::unique_ptr<Listener> make_unwritten_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<UnwrittenCheck>(kinds, sink);
}

}  // namespace ptxemu
