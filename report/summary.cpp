#include "report/summary.h"

#include <algorithm>
#include <iterator>

namespace ptxemu {

void RunSummary::add(const RunSummary& part) {
  launches = launches && part.launches ? std::optional(*launches + *part.launches) : std::nullopt;
  library_calls += part.library_calls;
  if (program.empty()) program = part.program;
  reached_emulator |= part.reached_emulator;
  checks_off = checks_off | part.checks_off;
  notes.insert(part.notes.begin(), part.notes.end());
  dropped_nans.insert(part.dropped_nans.begin(), part.dropped_nans.end());
  suppressed += part.suppressed;
  finished &= part.finished;
  ran_out_of_memory |= part.ran_out_of_memory;
}

void RunResults::add(RunResults part) {
  std::ranges::move(part.findings, std::back_inserter(findings));
  summary.add(part.summary);
}

}  // namespace ptxemu
