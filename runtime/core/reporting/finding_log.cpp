#include "runtime/core/reporting/finding_log.h"

#include <algorithm>

#include "report/places.h"

namespace ptxemu::runtime {
namespace {

constexpr size_t kMaxFailures = 256;

bool names_allocation(const Finding& finding, const AllocationRef& allocation) {
  return std::ranges::any_of(finding.related, [&](const Related& note) {
    return note.role == "allocation" && note.place.call == allocation->call;
  });
}

// An access that missed every object, as one through a null pointer does.
bool is_wild_access(const Finding& finding) {
  return (finding.kind == FindingKind::OutOfBounds || finding.kind == FindingKind::HostPointer) &&
         std::ranges::none_of(finding.related, [](const Related& note) { return note.role == "allocation"; });
}

bool leads_to(const FailedCall& failure, const Finding& finding) {
  if (failure.gave_null) return is_wild_access(finding);
  const bool may_follow = finding.kind == FindingKind::Uninitialized || failure.stand_in != EntryId::None;
  return may_follow && std::ranges::any_of(failure.not_written, [&](const AllocationRef& allocation) {
           return names_allocation(finding, allocation);
         });
}

}  // namespace

FindingLog::Key FindingLog::key_of(const Finding& finding) {
  const Place& place = finding.location;
  const std::string what = finding.kind == FindingKind::Unsupported ? finding.message : "";
  if (place.call) return {finding.kind, finding.severity, what, 0, place.call->return_addresses};
  if (place.ptx) return {finding.kind, finding.severity, what + place.ptx->module, place.ptx->line, {}};
  return {finding.kind, finding.severity, finding.message, 0, {}};
}

void FindingLog::add(Finding finding) {
  const std::lock_guard lock(mutex_);
  EntryId consequence_of = EntryId::None;
  if (FailedCall* failure = failure_behind(finding)) {
    finding.related.push_back({"failed-call", failure->message, {.call = failure->call}});
    withdraw(std::exchange(failure->stand_in, EntryId::None));
    consequence_of = failure->cause;
  }
  const EntryId id = append(finding, consequence_of);
  if (finding.severity == Severity::Error) last_error_ = id;
}

void FindingLog::add_dropped_nan(const Finding& birth) {
  if (lists_dropped_nans) return add(birth);
  const std::lock_guard lock(mutex_);
  if (const auto inserted = dropped_nans_.insert(identity_of(birth.location)); inserted.second)
    write_([&](const Journal& journal) { return journal.add_summary({.dropped_nans = {*inserted.first}}); });
}

// The host runs ahead of the device, so the newest failures may come after the operation.
FailedCall* FindingLog::failure_behind(const Finding& finding) {
  const auto found = std::find_if(failures_.rbegin(), failures_.rend(), [&](const FailedCall& failure) {
    return failure.call->sequence < operation_ && leads_to(failure, finding);
  });
  return found == failures_.rend() ? nullptr : &*found;
}

void FindingLog::begin_operation(const HostCall& call) {
  const std::lock_guard lock(mutex_);
  operation_ = call.sequence;
  last_error_ = EntryId::None;
}

EntryId FindingLog::last_error_in_operation() const {
  const std::lock_guard lock(mutex_);
  return last_error_;
}

EntryId FindingLog::record(const Finding& finding) {
  if (!checks(finding.kind)) return EntryId::None;
  const std::lock_guard lock(mutex_);
  return append(finding, EntryId::None);
}

EntryId FindingLog::append(const Finding& finding, EntryId consequence_of) {
  const auto inserted = known_.try_emplace(key_of(finding), static_cast<EntryId>(known_.size() + 1));
  const EntryId id = inserted.first->second;
  write_([&](const Journal& journal) {
    return inserted.second ? journal.add(id, finding, consequence_of)
                           : journal.add_count(id, static_cast<int64_t>(finding.count));
  });
  if (inserted.second && known_.size() == 1) on_first_finding_();
  return id;
}

void FindingLog::withdraw(EntryId id, uint64_t count) {
  if (id == EntryId::None) return;
  const std::lock_guard lock(mutex_);
  write_([&](const Journal& journal) { return journal.add_count(id, -static_cast<int64_t>(count)); });
}

void FindingLog::annotate(EntryId id, const Related& note) {
  if (id == EntryId::None) return;
  const std::lock_guard lock(mutex_);
  write_([&](const Journal& journal) { return journal.add_related(id, note); });
}

void FindingLog::remember(FailedCall failure) {
  const std::lock_guard lock(mutex_);
  if (failures_.size() == kMaxFailures) failures_.erase(failures_.begin());
  failures_.push_back(std::move(failure));
}

void FindingLog::note(std::string text) {
  const std::lock_guard lock(mutex_);
  if (const auto inserted = notes_.insert(std::move(text)); inserted.second)
    write_([&](const Journal& journal) { return journal.add_summary({.notes = {*inserted.first}}); });
}

void FindingLog::count(Counted what) {
  const std::lock_guard lock(mutex_);
  std::optional<Counter>& counter = counters_[static_cast<size_t>(what)];
  if (!counter)
    write_([&](const Journal& journal) { return (counter = journal.add_counter(what)).has_value(); });
  if (counter) counter->add_one();
}

void FindingLog::note_device_used() {
  const std::lock_guard lock(mutex_);
  write_([](const Journal& journal) { return journal.add_summary({.reached_emulator = true}); });
}

}  // namespace ptxemu::runtime
