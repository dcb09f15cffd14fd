#include "report/summary.h"

#include <algorithm>
#include <iterator>

namespace ptxemu {
namespace {

std::vector<FindingKind> kinds_in(const KindSet& kinds) {
  std::vector<FindingKind> list;
  for (size_t i = 0; i < kFindingKinds; ++i) {
    if (const auto kind = static_cast<FindingKind>(i); kinds.has(kind)) list.push_back(kind);
  }
  return list;
}

}  // namespace

void RunSummary::add(const RunSummary& part) {
  launches = launches && part.launches ? std::optional(*launches + *part.launches) : std::nullopt;
  if (program.empty()) program = part.program;
  reached_emulator |= part.reached_emulator;
  for (const FindingKind kind : kinds_in(part.checks_off)) checks_off.add(kind);
  notes.insert(part.notes.begin(), part.notes.end());
  suppressed += part.suppressed;
  finished &= part.finished;
  ran_out_of_memory |= part.ran_out_of_memory;
}

void RunResults::add(RunResults part) {
  std::ranges::move(part.findings, std::back_inserter(findings));
  summary.add(part.summary);
}

std::vector<std::string_view> names_of(const KindSet& kinds) {
  std::vector<std::string_view> names;
  for (const FindingKind kind : kinds_in(kinds)) names.push_back(name_of(kind));
  return names;
}

KindSet kinds_not_in(const KindSet& kinds) {
  KindSet others;
  for (size_t i = 0; i < kFindingKinds; ++i) {
    if (const auto kind = static_cast<FindingKind>(i); !kinds.has(kind)) others.add(kind);
  }
  return others;
}

}  // namespace ptxemu
