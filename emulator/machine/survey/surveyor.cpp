#include "emulator/machine/survey/surveyor.h"

#include <algorithm>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/survey/hashing.h"

namespace ptxemu {
namespace {

constexpr size_t kFirstEntries = 2 * AccessLog::kSlackEntries;
constexpr size_t kMostEntries = 1 << 15;
// A CTA goes on a little after a failure, so that the next attempt has learnt of all its arrays.
constexpr uint32_t kPartsAfterFailure = 64;

bool stores_one_value(const AccessEvent& event) {
  const unsigned first = event.lanes.first();
  for (const unsigned lane : event.lanes) {
    if (event.offset_of(lane) != event.offset_of(first)) return false;
    for (const Value& value : std::span(event.op.info->sources).subspan(1)) {
      if (event.warp.read(value, lane) != event.warp.read(value, first)) return false;
    }
  }
  return true;
}

}  // namespace

void Surveyor::attach(Survey* survey) {
  survey_ = survey;
  probes_.clear();
  displaced_.clear();
  uses_.clear();
  use_of_.clear();
  parts_since_failure_ = 0;
  precedent_.forget();
  has_read_log_ = false;
  log_ = {};
  if (survey == nullptr) return;
  recent_.assign(survey->context().program().memory_sites + 1, 0);
  buffer_.resize(std::max(buffer_.size(), kFirstEntries));
  log_ = {reinterpret_cast<std::byte*>(buffer_.data()),
          reinterpret_cast<std::byte*>(&buffer_[buffer_.size() - AccessLog::kSlackEntries]), this};
}

// ---- Probes ----

const Probe* Surveyor::find_probe(const Op& op, const Region& region, AccessKind kind) {
  uint32_t& recent = recent_[op.site];
  if (recent == 0) return nullptr;
  const Probe& last = probes_[recent - 1];
  if (last.op == &op && last.region == &region && last.asked == kind) return &last;
  displaced_.try_emplace({last.op, last.region, last.asked}, recent);
  const auto known = displaced_.find({&op, &region, kind});
  return known != displaced_.end() ? &probes_[(recent = known->second) - 1] : nullptr;
}

bool Surveyor::ignores_reads(const Op& op, const Region& region) {
  const Probe* known = find_probe(op, region, AccessKind::Read);
  return known != nullptr && known->tap.step == 0 && !known->is_heard;
}

const Probe& Surveyor::probe(const Warp& warp, const Op& op, const Region& region, AccessKind kind,
                             unsigned lane, uint64_t address) {
  if (const Probe* known = find_probe(op, region, kind)) return *known;
  recent_[op.site] = probes_.size() + 1;
  return add_probe(warp, op, region, kind, lane, address);
}

const Probe& Surveyor::add_probe(const Warp& warp, const Op& op, const Region& region, AccessKind kind,
                                 unsigned lane, uint64_t address) {
  const OpInfo& info = *op.info;
  const auto id = static_cast<uint32_t>(probes_.size());
  precedent_.forget();
  Probe& probe =
      probes_.emplace_back(Probe{&op, &region, kind, kind, nullptr, info.memory ? info.memory->bytes : 1,
                                 info.has(kMatrix), info.has(Flag::NonCoherent)});
  probe.tap.probe = id << LogEntry::kWarpBits;
  if (region.object.allocation) {
    const Survey::Admission admission =
        survey_->admit(FirstAccess::of(warp, op, lane, address), region, kind);
    if (admission.object == nullptr) {
      stop();
      return probe;
    }
    probe.use = &use_of(region, admission.object);
    probe.kind = admission.kind;
    probe.is_heard = admission.is_heard;
    probe.tap.step = admission.is_logged ? sizeof(LogEntry) : 0;
  } else if (survey_->context().wants_conflicts && !is_tensor_memory(region.object.start)) {
    admit_shared(probe);
  } else {
    return probe;
  }
  if (probe.is_heard) survey_->expect_to_hear(op);
  probe.use->all_sizes |= probe.bytes;
  probe.use->has_read_only_loads |= probe.is_read_only;
  probe.signature = fold_hash(uint64_t{probe.use->id} << 32 | probe.bytes,
                              2 * static_cast<uint64_t>(probe.kind) + (probe.is_warp_wide ? 1 : 0));
  return probe;
}

// A strong access may be a signal, which orders others. So listeners hear of it wherever it goes.
void Surveyor::admit_shared(Probe& probe) {
  const OpInfo& info = *probe.op->info;
  const bool is_new = !use_of_.contains(probe.region);
  ObjectUse& use = *(probe.use = &use_of(*probe.region, nullptr));
  if (is_irregular(info) && use.scrutiny != Scrutiny::Exact) {
    // Another thread's CTA may have begun otherwise, but no attempt with listeners has other threads.
    if (!is_new || !survey_->has_listeners()) raise(use, Scrutiny::Exact);
    use.scrutiny = Scrutiny::Exact;
  }
  const std::optional<UpdateName> name = probe.asked == AccessKind::Update
                                             ? std::optional(UpdateName{})
                                             : survey_->facts().constant_stored_by(info);
  if (name && !use.update) use.update = name;
  if (name) probe.kind = name == use.update ? AccessKind::Update : AccessKind::Write;
  const bool is_exact = use.scrutiny == Scrutiny::Exact;
  probe.is_heard = survey_->has_listeners() && (is_exact || info.is_strong() || probe.is_warp_wide);
  probe.tap.step = is_exact ? 0 : sizeof(LogEntry);
}

ObjectUse& Surveyor::use_of(const Region& region, SurveyedObject* global) {
  ObjectUse*& known = use_of_[&region];
  if (known != nullptr) return *known;
  ObjectUse& use = *(known = &uses_.emplace_back());
  use.id = uses_.size();
  use.global = global;
  use.origin = region.object.start - region.storage_offset;
  if (global == nullptr) {
    const std::span<const Region> shared = cta_.memory().shared();
    use.shared_index =
        std::ranges::find(shared, region.object.start, [](const Region& each) { return each.object.start; }) -
        shared.begin();
  }
  use.scrutiny = global != nullptr ? global->scrutiny : survey_->scrutiny_of_shared(use.shared_index);
  return use;
}

void Surveyor::raise(const ObjectUse& use, Scrutiny scrutiny) {
  if (scrutiny == Scrutiny::Exact && !std::exchange(uses_[use.id - 1].is_contested, true)) {
    for (const Probe& each : probes_) {
      if (each.use == &use) survey_->expect_to_hear(*each.op);
    }
  }
  use.global != nullptr ? survey_->raise(*use.global, scrutiny)
                        : survey_->raise_shared(use.shared_index, scrutiny);
}

// The outcome of a failed attempt is dropped, so any fault will do.
void Surveyor::stop() { cta_.outcome().result.fault = Fault::Unsupported; }

// ---- The log ----

void Surveyor::add(const AccessEvent& event, const Probe& probe) {
  using Shape = AccessEvent::Shape;
  if (probe.tap.step == 0) return;
  if (!event.op.info->memory) {
    return event.for_each_run(
        [&](uint64_t offset, uint64_t bytes) { bytes_.add(probe, static_cast<int64_t>(offset), bytes); });
  }
  const uint32_t source = probe.tap.probe | event.warp.index();
  const auto offset_of = [&](unsigned lane) { return static_cast<int64_t>(event.offset_of(lane)); };
  const unsigned first = event.lanes.first();
  if (event.shape == Shape::Single)
    return log_.add(AccessPattern::kUniform, offset_of(first), event.lanes, source);
  if (event.kind == AccessKind::Write && offset_of(first) == offset_of(event.lanes.last()) &&
      stores_one_value(event))
    return log_.add(AccessPattern::kOneValue, offset_of(first), event.lanes, source);
  if (event.shape == Shape::Scattered)
    return log_.add_scattered(static_cast<int64_t>(event.base), event.lanes, source, event.offsets);

  const bool rises = event.shape == Shape::Contiguous;
  const auto start_of = [&](unsigned lane) {
    return offset_of(lane) - (rises ? int64_t{lane} * event.bytes : 0);
  };
  for (unsigned lane = 0, end = 0; lane < kWarpSize; lane = end) {
    while (end < kWarpSize && start_of(end) == start_of(lane)) end += AccessEvent::kSegmentLanes;
    log_.add(rises ? AccessPattern::kRow : AccessPattern::kUniform, start_of(lane),
             LaneMask::below(end) - LaneMask::below(lane), source);
  }
}

void Surveyor::make_room() {
  if (buffer_.size() >= kMostEntries) return read_log(false);
  const auto used = log_.cursor - reinterpret_cast<std::byte*>(buffer_.data());
  buffer_.resize(2 * buffer_.size());
  log_.cursor = reinterpret_cast<std::byte*>(buffer_.data()) + used;
  log_.limit = reinterpret_cast<std::byte*>(&buffer_[buffer_.size() - AccessLog::kSlackEntries]);
}

void Surveyor::end_phase() {
  if (log_.cursor != reinterpret_cast<std::byte*>(buffer_.data()) || !in_phase_.empty()) read_log(true);
}

void Surveyor::end_cta() {
  // With offsets between the entries, this has the wrong length. But then it is no precedent, nor like one.
  const std::span log(buffer_.data(),
                      (log_.cursor - reinterpret_cast<std::byte*>(buffer_.data())) / sizeof(LogEntry));
  const bool is_whole = !has_read_log_ && bytes_.empty() && !log.empty();
  if (is_whole && precedent_.applies_to(log, *survey_)) {
    log_.cursor = reinterpret_cast<std::byte*>(buffer_.data());
  } else {
    end_phase();
    if (is_whole && !survey_->has_failed() && precedent_.wants_another())
      precedent_.set(log, probes_, bytes_);
    bytes_.hand_over(*survey_);
  }
  has_read_log_ = false;
  if (survey_->has_failed()) stop();
}

inline void Surveyor::take_in(const LogEntry& entry) {
  const Probe& probe = probes_[entry.probe()];
  ObjectUse& use = *probe.use;
  if (use.kinds == 0) {
    in_part_.push_back(&use);
    const bool is_scattered = entry.pattern->kind == AccessPattern::Kind::Scattered;
    use.first_offset = entry.offset + (is_scattered ? entry.offsets()[entry.lanes.first()] : 0);
  }
  use.kinds |= bit_of(probe.kind);
  use.sizes |= probe.bytes;
  if (use.global == nullptr) return;
  const uint8_t earlier = bytes_.add(entry, probe);
  if (use.scrutiny == Scrutiny::Whole || use.scrutiny == Scrutiny::Exact) return;
  // The cache that serves such a read does not learn of writes.
  const bool is_stale = probe.is_read_only && (earlier & ~bit_of(AccessKind::Read)) != 0;
  const bool overwrites =
      use.has_read_only_loads && probe.kind != AccessKind::Read && (earlier & bit_of(AccessKind::Read)) != 0;
  if (is_stale || (overwrites && survey_->context().wants_harmless_conflicts)) raise(use, Scrutiny::Exact);
}

void Surveyor::read_log(bool ends_phase) {
  const LogPart log{buffer_.data(), reinterpret_cast<const LogEntry*>(log_.cursor), probes_};
  has_read_log_ = true;
  log_.cursor = reinterpret_cast<std::byte*>(buffer_.data());
  for (const LogEntry* entry = log.begin; entry != log.end; entry = entry->next()) {
    if (!entry->is_sync() && entry->lanes) take_in(*entry);
  }

  bytes_.flush();

  bool doubts = false;
  const bool is_whole = ends_phase && in_phase_.empty();
  for (ObjectUse* use : in_part_) {
    if (use->global == nullptr) use->is_doubted = may_conflict(use->kinds | use->unstamped_kinds);
    if (use->scrutiny == Scrutiny::Whole || use->scrutiny == Scrutiny::Exact) use->is_doubted = false;
    use->is_doubted |= use->cell_shift || (!ends_phase && use->scrutiny == Scrutiny::Stamps);
    if (use->is_doubted && use->unstamped_kinds != 0) raise(*use, Scrutiny::Stamps);
    if (!is_whole && !use->cell_shift && use->unstamped_kinds == 0) in_phase_.push_back(use);
    if (!ends_phase) use->sizes = use->all_sizes;
    doubts |= use->is_doubted;
  }
  // A part with no access to a stamped object may still order its earlier ones.
  if (doubts ||
      std::ranges::any_of(in_phase_, [](const ObjectUse* use) { return use->cell_shift.has_value(); })) {
    if (const ObjectUse* contested = is_whole ? phase_.check_whole(log) : phase_.check_part(log))
      raise(*contested, Scrutiny::Exact);
    if (ends_phase) phase_.end_phase();
  }

  for (ObjectUse* use : in_part_) {
    if (!use->is_doubted && !ends_phase) use->unstamped_kinds |= use->kinds;
    if (ends_phase) use->cell_shift.reset();
    use->kinds = use->sizes = 0;
    use->is_doubted = false;
  }
  in_part_.clear();
  if (ends_phase) {
    for (ObjectUse* use : in_phase_) {
      use->unstamped_kinds = 0;
      use->cell_shift.reset();
    }
    in_phase_.clear();
  }
  if (survey_->has_failed() && ++parts_since_failure_ > kPartsAfterFailure) stop();
}

}  // namespace ptxemu
