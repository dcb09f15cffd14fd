#include "report/summary.h"

#include <algorithm>
#include <iterator>

namespace ptxemu {

void RunSummary::add_note(std::string note) {
  if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
}

void RunSummary::add(const RunSummary& part) {
  launches = launches && part.launches ? std::optional(*launches + *part.launches) : std::nullopt;
  reached_emulator |= part.reached_emulator;
  for (const FindingKind kind : kinds_in(part.checks_off)) checks_off.add(kind);
  for (const std::string& note : part.notes) add_note(note);
  suppressed += part.suppressed;
  finished &= part.finished;
}

void RunResults::add(RunResults part) {
  std::ranges::move(part.findings, std::back_inserter(findings));
  summary.add(part.summary);
}

std::vector<FindingKind> kinds_in(const KindSet& kinds) {
  std::vector<FindingKind> list;
  for (size_t i = 0; i < kFindingKinds; ++i) {
    if (const auto kind = static_cast<FindingKind>(i); kinds.has(kind)) list.push_back(kind);
  }
  return list;
}

KindSet kinds_not_in(const KindSet& kinds) {
  KindSet others;
  for (size_t i = 0; i < kFindingKinds; ++i) {
    if (const auto kind = static_cast<FindingKind>(i); !kinds.has(kind)) others.add(kind);
  }
  return others;
}

}  // namespace ptxemu
