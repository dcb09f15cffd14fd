// uninitialized: unwritten bytes that a kernel computed with, or that the host was handed. It remembers
// each allocation's last few copies and memsets, to name the one that stopped short.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "emulator/checks/describe.h"
#include "emulator/checks/downloads.h"
#include "emulator/checks/float_reason.h"
#include "emulator/checks/registry.h"
#include "emulator/common/address_map.h"
#include "emulator/common/host_stack.h"
#include "emulator/machine/memory/shadow.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr size_t kWritesRemembered = 16;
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

// Thrust and CUB fill the rest of a partial tile with variables that were never set, and work on them like
// any other. The outcome is dropped, or goes to their own scratch memory. In a user's kernel, a store still
// counts.
bool is_library_habit(const PoisonUse& use) {
  const Birth& birth = *use.poison.birth;
  const std::string& kernel = birth.site.launch->program->kernel().function->name;
  const bool library_kernel = kernel.starts_with("_ZN6thrust") || kernel.starts_with("_ZN3cub");
  if (birth.object.allocation || (use.kind == PoisonUse::Kind::Store && !library_kernel)) return false;
  const auto mentions = [](std::string_view text, std::string_view word) {
    return text.find(word) != std::string_view::npos;
  };
  const std::vector<SourceFrame> stack = place_of(birth.site).stack;
  if (stack.empty()) return library_kernel;
  const auto users = std::ranges::find_if(
      stack, [](const SourceFrame& frame) { return !frame.file.empty() && !is_library_file(frame.file); });
  return std::any_of(stack.begin(), users, [&](const SourceFrame& frame) {
    return mentions(frame.file, "/thrust/") || mentions(frame.file, "/cub/");
  });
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
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_poison_use(const PoisonUse& use) override;
  void on_arrival(const Arrival& arrival) override;
  void on_library_end(const LibraryEvent& event) override;

 private:
  struct Write {
    HostCallRef call;
    uint64_t offset = 0;
    Strided side;
    Extent extent;
    bool is_memset = false;
    std::vector<Related> source;  // why the bytes that it copied were unwritten, if some were

    uint64_t end() const;
    bool covers(uint64_t byte) const;
    bool row_ends_at(uint64_t byte) const;
  };
  struct History {
    std::deque<Write> writes;  // oldest first
    bool reported = false;
  };
  struct Gaps {
    uint64_t first = 0;
    uint64_t bytes = 0;
  };

  void remember(const Allocation& allocation, Write write);
  void explain(const AllocationRef& allocation, uint64_t offset, Finding& finding);
  void trace_back(const Poison& poison, const AllocationRef& allocation, uint64_t offset, Finding& finding);
  void report_operator(const LibraryBirth& birth, std::vector<Related> uses);
  void check_download(const Copy& copy, const TransferSide& from);
  void find_gaps(const TransferSide& side, uint64_t start, uint64_t end, Gaps& gaps);

  const bool checks_races_;
  FindingSink& sink_;
  std::mutex mutex_;
  std::unordered_map<const Allocation*, History> histories_;
};

uint64_t UnwrittenCheck::Write::end() const {
  return offset + (extent.slices - 1) * side.slice_pitch + (extent.rows - 1) * side.row_pitch +
         extent.row_bytes;
}

bool UnwrittenCheck::Write::covers(uint64_t byte) const {
  if (byte < offset || byte >= end()) return false;
  return extent.rows == 1 || side.row_pitch == 0 || (byte - offset) % side.row_pitch < extent.row_bytes;
}

bool UnwrittenCheck::Write::row_ends_at(uint64_t byte) const {
  return extent.rows > 1 && byte > offset && covers(byte - 1) && !covers(byte);
}

void UnwrittenCheck::remember(const Allocation& allocation, Write write) {
  if (!write.call) return;
  if (write.extent.bytes() == 0) write.extent = {};
  write.offset = write.side.address - raw(allocation.start);
  std::deque<Write>& writes = histories_[&allocation].writes;
  if (writes.size() == kWritesRemembered) writes.pop_front();
  writes.push_back(std::move(write));
}

void UnwrittenCheck::on_release(const AllocationRef& allocation) {
  const std::lock_guard lock(mutex_);
  histories_.erase(allocation.get());
}

void UnwrittenCheck::on_memset(const Memset& memset, const TransferSide& to) {
  const std::lock_guard lock(mutex_);
  if (to.shadow != nullptr) remember(*to.allocation, {memset.call, 0, memset.to, memset.extent, true});
}

void UnwrittenCheck::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  if (copy.extent.bytes() == 0) return;
  const std::lock_guard lock(mutex_);
  if (to.shadow == nullptr) {
    for (const Poison& poison : deferred_in_download(copy, to, from)) {
      if (poison.taint == Taint::Garbage)
        report_operator(*poison.birth->library,
                        {{"use", "what comes of it reaches the host here", place_of(copy.call)}});
    }
    if (from.shadow != nullptr) check_download(copy, from);
    return;
  }
  Finding source;
  if (from.shadow != nullptr) {
    const Write read{nullptr, copy.from.address - raw(from.allocation->start), copy.from, copy.extent};
    const uint64_t first = from.shadow->find(read.offset, read.end(), false);
    if (first != read.end() && is_unwritten(*from.shadow, first)) explain(from.allocation, first, source);
    source.related.resize(std::min(source.related.size(), kLongestChain));
  }
  remember(*to.allocation, {copy.call, 0, copy.to, copy.extent, false, std::move(source.related)});
}

// Adds the write that should have covered a byte, and the allocation.
void UnwrittenCheck::explain(const AllocationRef& allocation, uint64_t offset, Finding& finding) {
  const Write* culprit = nullptr;
  const auto distance = [&](const Write& write) {
    if (write.covers(offset)) return uint64_t{0};
    return offset < write.offset ? write.offset - offset + allocation->bytes
                                 : offset - std::min(offset, write.end()) + 1;
  };
  if (const auto history = histories_.find(allocation.get()); history != histories_.end()) {
    for (const Write& write : history->second.writes) {
      // A write that covered the byte is to blame only if it brought unwritten bytes along.
      if (write.covers(offset) && write.source.empty()) continue;
      if (culprit == nullptr || distance(write) <= distance(*culprit)) culprit = &write;
    }
  }

  finding.hint =
      is_from_script(allocation->call)
          ? "an empty array holds whatever was there before: make it of zeros, or write all of it first"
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
  const std::deque<Write>& writes = histories_[&allocation].writes;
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
  if (histories_[from.allocation.get()].reported) return;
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
    histories_[allocation.get()].reported = true;
    sink_.add(std::move(finding));
  }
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

void UnwrittenCheck::on_poison_use(const PoisonUse& use) {
  if (use.poison.taint < Taint::Unwritten || is_library_habit(use)) return;
  const Birth& birth = *use.poison.birth;
  if (birth.copy_in_flight && checks_races_) return;  // which tell the same story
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
      const std::lock_guard lock(mutex_);
      explain(object.allocation, address - object.start, finding);
      if (!object.allocation->released) histories_[object.allocation.get()].reported = true;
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
  sink_.add(std::move(finding));
}

}  // namespace

std::unique_ptr<Listener> make_unwritten_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<UnwrittenCheck>(kinds, sink);
}

}  // namespace ptxemu
