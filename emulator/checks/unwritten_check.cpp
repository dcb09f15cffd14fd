// uninitialized: unwritten bytes that decided an address or a branch, or that the host was handed. What a
// kernel computes from them and only stores is held back, until it comes to one of those.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "emulator/checks/describe.h"
#include "emulator/checks/downloads.h"
#include "emulator/checks/registry.h"
#include "emulator/checks/unwritten_causes.h"
#include "emulator/machine/memory/storage.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr size_t kLongestChain = 8;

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
  struct Held {
    Finding finding;
    std::shared_ptr<const Birth> birth;  // keeps the op
    AllocationRef unread;                // where it was stored last, until any of that is used
  };

  void report(const Birth& birth, Finding finding);
  void note_use_of(const Allocation* allocation);
  void confirm(const Poison& poison, const Related& use);
  void report_operator(const LibraryBirth& birth, std::vector<Related> uses);
  void check_download(const Copy& copy, const TransferSide& from);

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
    const TransferredBytes read{nullptr, copy.from, copy.extent,
                                false,   {},        copy.from.address - raw(from.allocation->start)};
    const uint64_t first = from.shadow->find(read.offset, read.end(), false);
    if (first != read.end() && from.shadow->read(first, 1).taint == Taint::Unwritten)
      explain_unwritten(history_, from.allocation, first, source);
    source.related.resize(std::min(source.related.size(), kLongestChain));
  }
  history_.remember(*to.allocation, {copy.call, copy.to, copy.extent, false, std::move(source.related)});
}

void UnwrittenCheck::check_download(const Copy& copy, const TransferSide& from) {
  if (reported_.contains(from.allocation.get())) return;
  const Object object = object_of(from.allocation);
  const Gaps gaps = gaps_in_download(copy, from, history_);
  if (gaps.bytes == 0) return;

  Finding finding = finding_at(FindingKind::Uninitialized, copy.call);
  finding.severity = Severity::Warning;
  finding.message =
      fmt::format("{} of the {} copied to the host were never written, from byte {} of {}", gaps.bytes,
                  count_of(copy.extent.bytes(), "byte"), gaps.first, name_of(object, nullptr));
  trace_unwritten(history_, from.shadow->read(gaps.first, 1), from.allocation, gaps.first, finding);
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
    trace_unwritten(history_, poison, allocation, tensor.address_of(rank) - raw(allocation->start), finding);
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
  trace_unwritten(history_, birth.ancestor, birth.allocation, birth.offset, finding);
  sink_.add(std::move(finding));
}

void UnwrittenCheck::on_arrival(const Arrival& arrival) {
  if (arrival.poison.taint < Taint::Unwritten) return;
  const std::lock_guard lock(mutex_);
  report_operator(*arrival.poison.birth->library,
                  {arrival_note(arrival, "what comes of it"), launch_note(*arrival.site.launch)});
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
    held_[key] = {unwritten_read_finding(history_, use), use.poison.birth, use.object.allocation};
  } else if (held != held_.end()) {
    confirm(use.poison, unwritten_use_note(use));
  } else {
    report(birth, unwritten_read_finding(history_, use));
  }
}

}  // namespace

std::unique_ptr<Listener> make_unwritten_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<UnwrittenCheck>(kinds, sink);
}

}  // namespace ptxemu
