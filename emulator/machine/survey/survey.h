// Proves in bulk that most of a launch's accesses cannot race, so that AccessListeners need not hear of them.
//
// The launch runs as if nobody listened: compiled, and on all cores. Each CTA only logs what it touches, and
// its Surveyor reads the log at each barrier. The proof knows three orders: a thread's own, a warp's and a
// whole CTA's barrier. Where those do not suffice, it says nothing about a race. The launch is undone and run
// again, with more Scrutiny for that object, and the last degree is to tell the listeners of every access to
// it. So findings are always the listeners' own, from a run in order, and do not depend on the number of
// threads.
//
// What one attempt has learnt serves the kernel's later launches too.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "emulator/common/per_program.h"
#include "emulator/machine/events/footprint.h"
#include "emulator/machine/memory/region.h"
#include "emulator/machine/survey/kernel_facts.h"
#include "emulator/machine/survey/undo.h"

namespace ptxemu {

struct LaunchContext;

enum class Scrutiny : uint8_t {
  Whole,   // it is only read, or only updated, so nothing is logged
  Bytes,   // who touched which is worked out where bytes are touched twice
  Stamps,  // and always where a CTA runs so long between barriers that its log is read in parts
  Exact,   // the listeners hear
};

// The survey has three kinds of access. Updates commute with each other: they are atomics, or else stores of
// one constant.
constexpr unsigned kAccessKinds = 3;
constexpr uint8_t bit_of(AccessKind kind) { return 1U << static_cast<unsigned>(kind); }
constexpr bool may_conflict(uint8_t kinds) {
  return (kinds & bit_of(AccessKind::Write)) != 0 || (kinds & (kinds - 1)) != 0;
}

// An object in global memory, in one attempt.
struct SurveyedObject {
  Region region;
  uint64_t lesson = 0;
  Scrutiny scrutiny = Scrutiny::Whole;
  uint8_t kinds = 0;
  std::optional<UpdateName> update;
  std::array<ByteMap, kAccessKinds> bytes;  // by kind, of the CTAs that have ended
  std::map<std::pair<const Op*, AccessKind>, FirstAccess> first_accesses;
};

class Survey {
 public:
  // What the attempts at a kernel have shown.
  struct Lessons {
    explicit Lessons(const Program& program);

    KernelFacts facts;
    std::map<uint64_t, Scrutiny> scrutiny;  // see Survey::lesson_for
    OpSet heard;                            // compiled code leaves these to their handlers
    bool needs_listeners;                   // for some object
    bool is_hopeless;                       // they must hear all: it cannot be undone
  };

  // Settles whether the context's access listeners hear anything.
  Survey(LaunchContext& context, Lessons& lessons, UndoStore& store);

  const LaunchContext& context() const { return context_; }
  const KernelFacts& facts() const { return lessons_.facts; }
  const OpSet& heard_ops() const { return lessons_.heard; }  // before the attempt
  bool has_listeners() const { return has_listeners_; }
  Undo* undo() { return undo_ ? &*undo_ : nullptr; }

  // ---- For surveyors, from any thread ----

  struct Admission {
    SurveyedObject* object = nullptr;  // null in shared memory
    AccessKind kind = AccessKind::Read;
    bool is_logged = false;
    bool is_heard = false;
  };
  // For each op and object, before their first access in each CTA that a thread runs.
  Admission admit(FirstAccess access, const Region& region, AccessKind kind);
  Scrutiny scrutiny_of_shared(uint32_t index);
  void raise_shared(uint32_t index, Scrutiny scrutiny);
  void raise(const SurveyedObject& object, Scrutiny scrutiny);
  void expect_to_hear(const Op& op);
  void give_up();
  bool has_failed() const { return has_failed_.load(std::memory_order_relaxed); }
  std::atomic_flag& lock_of_page(uint64_t page) { return page_locks_[page % page_locks_.size()]; }

  // ---- Once all CTAs have ended ----

  void take_back();
  void publish_footprints() const;

 private:
  uint64_t lesson_for(const Object& object) const;
  void learn(uint64_t lesson, Scrutiny scrutiny);
  Scrutiny needed_for(SurveyedObject& object, const OpInfo& info, AccessKind& kind);

  const LaunchContext& context_;
  Lessons& lessons_;
  const bool has_listeners_;
  std::optional<Undo> undo_;
  std::atomic<bool> has_failed_ = false;
  std::array<std::atomic_flag, 509> page_locks_{};

  std::mutex mutex_;                            // for the lessons, and the rest
  std::map<uint64_t, SurveyedObject> objects_;  // by address
};

// One device's.
class Surveys {
 public:
  // Null if the listeners have to hear all.
  std::unique_ptr<Survey> begin(LaunchContext& context, unsigned attempts_so_far);

 private:
  PerProgram<Survey::Lessons> lessons_;
  UndoStore store_;
};

}  // namespace ptxemu
