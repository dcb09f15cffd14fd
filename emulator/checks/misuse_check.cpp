// The broken rules of asynchronous copies, mbarriers and clusters, each as the kind of finding nearest to it.

#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "emulator/checks/registry.h"

namespace ptxemu {

FindingKind kind_of(Misuse::Kind kind) {
  switch (kind) {
    case Misuse::Kind::Unwritten: return FindingKind::Uninitialized;
    case Misuse::Kind::Range: return FindingKind::OutOfBounds;
    case Misuse::Kind::Alignment: return FindingKind::Misaligned;
    case Misuse::Kind::TensorMap:
    case Misuse::Kind::TensorMemory:
    case Misuse::Kind::LibraryCall: return FindingKind::ApiError;
    default: return FindingKind::Barrier;
  }
}

namespace {

class MisuseCheck final : public ListensAs<IncidentListener> {
 public:
  MisuseCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_misuse(const Misuse& misuse) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
};

void MisuseCheck::on_misuse(const Misuse& misuse) {
  if (!kinds_.has(kind_of(misuse.kind))) return;
  // The race check tells the same story, and knows who wrote.
  if (misuse.kind == Misuse::Kind::EarlyReuse && kinds_.has(FindingKind::Race)) return;
  const Launch& launch = *misuse.site.launch;
  Finding finding = finding_at(kind_of(misuse.kind), misuse.site, misuse.lane);
  if (misuse.kind == Misuse::Kind::LibraryCall ||
      (misuse.kind == Misuse::Kind::TensorMemory && !misuse.fault))
    finding.severity = Severity::Warning;
  finding.count = misuse.count;
  finding.message = misuse.message;
  if (misuse.object) {
    finding.message = fmt::format("{} at {} {}", misuse.subject,
                                  element_in(misuse.object, misuse.address, 1, &launch), misuse.message);
  }
  if (misuse.fault) finding.message += "; the kernel stops here";
  finding.hint = misuse.hint;
  note_allocation(misuse.object, finding);
  finding.related.push_back(launch_note(launch));
  sink_.add(std::move(finding));
}

}  // namespace

std::unique_ptr<Listener> make_misuse_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<MisuseCheck>(kinds, sink);
}

}  // namespace ptxemu
