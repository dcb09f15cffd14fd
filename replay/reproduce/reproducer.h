// Watches a launch again, to learn what a finding leaves out: every thread that it happened to, the step at
// which it first did, and the buffer that it is about.
#pragma once

#include <map>

#include "emulator/checks/finding.h"
#include "emulator/session.h"
#include "replay/reproduce/hits.h"

namespace ptxemu {

class Reproducer final
    : public ListensAs<LaunchListener, IncidentListener, OccurrenceListener, InstructionListener> {
 public:
  // The first time that it happened, if that was in the finding's block.
  struct FirstHit {
    uint64_t step = 0;    // in its block
    std::string operand;  // the register that was wrong, unless it is what was stored
    bool is_address = false;
    std::optional<uint64_t> element;  // the address of the wrong one, if a vector was stored or a run copied
  };

  explicit Reproducer(const Finding& finding) : finding_(finding), place_(finding) {}

  std::optional<LaunchConfig> config;  // of the first grid that runs the finding's kernel
  Hits hits;                           // none for a race: see hits_of_race()
  std::optional<FirstHit> first_hit;
  Dim3 thread;  // of the first hit
  AllocationRef buffer;
  std::string buffer_name;
  uint64_t address = 0;
  ptx::Type type = ptx::Type::B32;  // of the elements there

 private:
  void on_launch(const std::shared_ptr<const Launch>& launch) override;
  Subscription subscribe(const Launch& launch) override;
  bool steps_through(uint64_t cta) override { return cta == cta_; }
  void on_instruction(const InstructionEvent& /*event*/) override { ++steps_; }
  void on_async_copy(const AsyncCopyEvent& event) override;
  void on_occurrence(const AnyIncident& incident, uint64_t cta, uint32_t thread_index) override;
  void on_stop(const Stop& stop) override;

  void count(std::span<const Stop::Waiter> waiters);
  bool matches(const BadSync& sync);
  bool matches(const BadAccess& access) const;
  bool matches(const PoisonUse& use) const;
  void note_first(const BadAccess& access);
  void note_first(const PoisonUse& use);

  const Finding& finding_;
  FindingPlace place_;
  std::map<std::pair<BadSync::Kind, std::vector<const Op*>>, bool> verdicts_;  // by the ops that take part
  std::optional<uint64_t> cta_;
  uint64_t steps_ = 0;
};

}  // namespace ptxemu
