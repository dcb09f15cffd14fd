#include "emulator/machine/survey/survey.h"

#include <algorithm>
#include <cstring>

#include "emulator/machine/exec/launch_context.h"

namespace ptxemu {
namespace {

// Each object may need three more.
constexpr unsigned kMostAttempts = 8;

constexpr uint64_t kSharedLessons = uint64_t{1} << 63;
constexpr uint64_t kLessonOfTheRest = kSharedLessons - 1;

// The host may be waiting to see it, and what it has seen cannot be taken back.
bool may_signal_host(const OpInfo& info, const Allocation& allocation) {
  const bool is_sum = allocation.kind == MemoryKind::Managed && info.dataflow() == Dataflow::Atomic &&
                      info.combine != Combine::Exch && info.scope != MemoryScope::System;
  return info.is_strong() && allocation.host_can_touch() && !is_sum;
}

// It orders nothing.
bool is_plain_update(const OpInfo& info) {
  return is_wide_update(info) && info.order <= MemoryOrder::Relaxed &&
         !info.routine->def_use.result_is_used(info);
}

}  // namespace

Survey::Lessons::Lessons(const Program& program)
    : facts(program), needs_listeners(facts.signals), is_hopeless(program.uses_heap || facts.fences_system) {
  for (const Routine& routine : program.routines) {
    for (const Op& op : routine.ops) {
      const OpInfo& info = *op.info;
      if (info.memory &&
          (info.is_strong() || (facts.is_asynchronous && info.memory->space == ptx::Space::Shared)))
        heard.insert(&op);
    }
  }
}

Survey::Survey(LaunchContext& context, Lessons& lessons, UndoStore& store)
    : context_(context),
      lessons_(lessons),
      has_listeners_(lessons.needs_listeners || (context.wants_conflicts && (lessons.facts.is_asynchronous ||
                                                                             context.shape.ctas() > 1))) {
  if (!lessons.facts.can_repeat(context)) undo_.emplace(store);
  context.survey = this;
  if (!has_listeners_) context.access_listeners.clear();
}

// What is learnt of an object must hold for its counterpart in another launch. So a variable goes by its
// address, and a buffer by the argument that points into it.
uint64_t Survey::lesson_for(const Object& object) const {
  if (!object.allocation->name.empty()) return object.start;
  const std::vector<std::byte>& arguments = context_.config().arguments;
  for (size_t at = 0; at + sizeof(uint64_t) <= arguments.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &arguments[at], sizeof word);
    if (object.holds(word, 1)) return at;
  }
  return kLessonOfTheRest;
}

void Survey::learn(uint64_t lesson, Scrutiny scrutiny) {
  Scrutiny& known = lessons_.scrutiny[lesson];
  known = std::max(known, scrutiny);
  lessons_.needs_listeners |= scrutiny == Scrutiny::Exact;
}

void Survey::raise(const SurveyedObject& object, Scrutiny scrutiny) {
  const std::lock_guard lock(mutex_);
  if (lessons_.scrutiny[object.lesson] < scrutiny && scrutiny == Scrutiny::Exact) {
    for (const auto& [key, first] : object.first_accesses) lessons_.heard.insert(key.first);
  }
  learn(object.lesson, scrutiny);
  has_failed_ = true;
}

void Survey::raise_shared(uint32_t index, Scrutiny scrutiny) {
  const std::lock_guard lock(mutex_);
  learn(kSharedLessons + index, scrutiny);
  has_failed_ = true;
}

Scrutiny Survey::scrutiny_of_shared(uint32_t index) {
  if (context_.shape.ctas() > 1) return Scrutiny::Exact;
  const std::lock_guard lock(mutex_);
  const auto known = lessons_.scrutiny.find(kSharedLessons + index);
  return known != lessons_.scrutiny.end() ? known->second : Scrutiny::Bytes;
}

void Survey::expect_to_hear(const Op& op) {
  const std::lock_guard lock(mutex_);
  if (op.info->memory) lessons_.heard.insert(&op);
}

void Survey::give_up() {
  const std::lock_guard lock(mutex_);
  lessons_.is_hopeless = has_failed_ = true;
}

// Also settles which kind the access counts as.
Scrutiny Survey::needed_for(SurveyedObject& object, const OpInfo& info, AccessKind& kind) {
  // What the others order matters only once an object is contested, or to another stream or the host.
  const bool needs_no_order =
      !has_listeners_ && !context_.config().may_overlap && !object.region.object.allocation->host_can_touch();
  const std::optional<UpdateName> name = is_plain_update(info) || (needs_no_order && is_wide_update(info))
                                             ? std::optional(UpdateName{})
                                             : lessons_.facts.constant_stored_by(info);
  if (name && !object.update) object.update = name;
  if (name && name == object.update) {
    kind = AccessKind::Update;
  } else if (info.is_strong() || (is_irregular(info) && kind != AccessKind::Read)) {
    return Scrutiny::Exact;
  }
  object.kinds |= bit_of(kind);
  if (!context_.wants_conflicts || !may_conflict(object.kinds)) return Scrutiny::Whole;
  const auto was_irregular = [](const auto& first) { return is_irregular(*first.first.first->info); };
  return is_irregular(info) || (lessons_.facts.has_irregular_accesses &&
                                std::ranges::any_of(object.first_accesses, was_irregular))
             ? Scrutiny::Exact
             : Scrutiny::Bytes;
}

Survey::Admission Survey::admit(FirstAccess access, const Region& region, AccessKind kind) {
  const OpInfo& info = *access.site.op->info;
  const Allocation& allocation = *region.object.allocation;
  if (may_signal_host(info, allocation)) {
    give_up();
    return {};
  }
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = objects_.try_emplace(region.object.start);
  SurveyedObject& object = entry->second;
  if (is_new) object.region = region;
  const Scrutiny needed = needed_for(object, info, kind);
  if (is_new) {
    object.lesson = lesson_for(region.object);
    const auto known = lessons_.scrutiny.find(object.lesson);
    object.scrutiny = std::max(needed, known != lessons_.scrutiny.end() ? known->second : needed);
    for (ByteMap& bytes : object.bytes) bytes.cover(region.object.start, region.object.bytes);
  }
  const bool is_exact = object.scrutiny == Scrutiny::Exact;
  if (needed > object.scrutiny || (is_exact && !has_listeners_)) {
    learn(object.lesson, std::max(needed, object.scrutiny));
    has_failed_ = true;
  }

  const auto [first, is_first] = object.first_accesses.try_emplace({access.site.op, kind}, std::move(access));
  if (!is_first && access.site.cta < first->second.site.cta) first->second = std::move(access);

  // Bytes that the host can reach are always logged: an undo must leave all others alone.
  const bool wants_bytes =
      allocation.host_can_touch() ||
      (!is_exact && !context_.footprint_listeners.empty() &&
       (context_.config().may_overlap || (kind != AccessKind::Read && !info.is_strong())));
  return {&object, kind, wants_bytes || (object.scrutiny != Scrutiny::Whole && !is_exact),
          has_listeners_ && (is_exact || info.has(kMatrix))};
}

void Survey::take_back() {
  if (!undo_) return;
  undo_->restore([&](uint64_t start) {
    const auto found = objects_.find(start);
    return found == objects_.end()
               ? Undo::Changes{}
               : Undo::Changes{&found->second.bytes[static_cast<size_t>(AccessKind::Write)],
                               &found->second.bytes[static_cast<size_t>(AccessKind::Update)]};
  });
}

void Survey::publish_footprints() const {
  if (context_.footprint_listeners.empty()) return;
  std::vector<Footprint> footprints;
  for (const auto& [start, object] : objects_) {
    if (object.scrutiny == Scrutiny::Exact) continue;
    for (unsigned kind = 0; kind < kAccessKinds; ++kind) {
      Footprint footprint{object.region.object.allocation, static_cast<AccessKind>(kind), object.bytes[kind]};
      for (const auto& [key, first] : object.first_accesses) {
        if (key.second == footprint.kind) footprint.first_accesses.push_back(&first);
      }
      if (footprint.kind == AccessKind::Update && object.update != UpdateName{})
        footprint.kind = AccessKind::Write;
      if (!footprint.first_accesses.empty()) footprints.push_back(std::move(footprint));
    }
  }
  for (FootprintListener* listener : context_.footprint_listeners) listener->on_footprints(footprints);
}

std::unique_ptr<Survey> Surveys::begin(LaunchContext& context, unsigned attempts_so_far) {
  if (!context.allows_survey || attempts_so_far == kMostAttempts) return nullptr;
  Survey::Lessons& lessons = lessons_.at(context.launch->program, context.program());
  return lessons.is_hopeless ? nullptr : std::make_unique<Survey>(context, lessons, store_);
}

}  // namespace ptxemu
