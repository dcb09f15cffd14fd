// A CTA's part in a Survey: it hands out taps, and reads the log.
#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/survey/cta_bytes.h"
#include "emulator/machine/survey/phase_check.h"
#include "emulator/machine/survey/precedent.h"

namespace ptxemu {

class Surveyor {
 public:
  explicit Surveyor(Cta& cta) : cta_(cta) {}
  Surveyor(const Surveyor&) = delete;
  Surveyor& operator=(const Surveyor&) = delete;

  void attach(Survey* survey);  // for another launch
  AccessLog& log() { return log_; }

  // Before an op's access to an object. If the CTA has faulted after this, the access must not be made.
  const Probe& probe(const Warp& warp, const Op& op, const Region& region, AccessKind kind, unsigned lane,
                     uint64_t address);
  const Probe& probe(const LogTap& tap) const { return probes_[tap.probe >> LogEntry::kWarpBits]; }
  bool ignores_reads(const Op& op, const Region& region);  // now that it has seen the first
  void add(const AccessEvent& event, const Probe& probe);  // to the log, if the probe is tapped

  void make_room();
  void end_phase();  // all the CTA's threads have met
  void end_cta();

 private:
  const Probe* find_probe(const Op& op, const Region& region, AccessKind kind);
  const Probe& add_probe(const Warp& warp, const Op& op, const Region& region, AccessKind kind, unsigned lane,
                         uint64_t address);
  void admit_shared(Probe& probe);
  ObjectUse& use_of(const Region& region, SurveyedObject* global);
  void raise(const ObjectUse& use, Scrutiny scrutiny);
  void read_log(bool ends_phase);
  void take_in(const LogEntry& entry);
  void stop();

  Cta& cta_;
  Survey* survey_ = nullptr;
  AccessLog log_;
  std::vector<LogEntry> buffer_;
  std::vector<Probe> probes_;
  std::vector<uint32_t> recent_;  // by memory site: a probe, plus one
  std::map<std::tuple<const Op*, const Region*, AccessKind>, uint32_t> displaced_;
  std::deque<ObjectUse> uses_;
  std::map<const Region*, ObjectUse*> use_of_;
  std::vector<ObjectUse*> in_part_;   // that the log names
  std::vector<ObjectUse*> in_phase_;  // that earlier parts did
  CtaBytes bytes_;
  PhaseCheck phase_;
  Precedent precedent_;
  bool has_read_log_ = false;  // of this CTA
  uint32_t parts_since_failure_ = 0;
};

}  // namespace ptxemu
