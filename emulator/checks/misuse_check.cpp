#include "emulator/checks/misuse_check.h"

#include <fmt/core.h>

#include "emulator/checks/describe.h"

namespace ptxemu {

FindingKind kind_of(Misuse::Kind kind) {
  switch (kind) {
    case Misuse::Kind::Unwritten: return FindingKind::Uninitialized;
    case Misuse::Kind::Range: return FindingKind::OutOfBounds;
    case Misuse::Kind::Alignment: return FindingKind::Misaligned;
    case Misuse::Kind::TensorMap:
    case Misuse::Kind::PrintFormat: return FindingKind::ApiError;
    default: return FindingKind::Barrier;
  }
}

void MisuseCheck::on_misuse(const Misuse& misuse) {
  if (!kinds_.has(kind_of(misuse.kind))) return;
  // The race check tells the same story, and knows who wrote.
  if (misuse.kind == Misuse::Kind::EarlyReuse && kinds_.has(FindingKind::Race)) return;
  const Launch& launch = *misuse.site.launch;
  Finding finding = finding_at(kind_of(misuse.kind), misuse.site, misuse.lane);
  if (misuse.kind == Misuse::Kind::PrintFormat) finding.severity = Severity::Warning;
  finding.count = misuse.count;
  finding.message = misuse.message;
  if (misuse.object) {
    finding.message =
        fmt::format("{} at {} of {} {}", misuse.subject, element_at(misuse.object, misuse.address, 1),
                    name_of(misuse.object, &launch), misuse.message);
  }
  if (misuse.fault) finding.message += "; the kernel stops here";
  finding.hint = misuse.hint;
  note_allocation(misuse.object, finding);
  finding.related.push_back(launch_note(launch));
  sink_.add(std::move(finding));
}

}  // namespace ptxemu
