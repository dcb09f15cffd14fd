#include "emulator/checks/checks.h"

#include "emulator/checks/access_check.h"
#include "emulator/checks/barrier_check.h"
#include "emulator/checks/float_check.h"
#include "emulator/checks/misuse_check.h"
#include "emulator/checks/race/race_check.h"
#include "emulator/checks/stop_check.h"
#include "emulator/checks/unwritten_check.h"

namespace ptxemu {

std::vector<std::unique_ptr<Observer>> make_checks(const KindSet& kinds, FindingSink& sink) {
  std::vector<std::unique_ptr<Observer>> checks;
  // These two come first, since what they find is often the cause of what the others do.
  if (kinds.has(FindingKind::Barrier)) checks.push_back(std::make_unique<BarrierCheck>(sink));
  if (kinds.has(FindingKind::Race)) checks.push_back(make_race_check(sink));
  checks.push_back(std::make_unique<StopCheck>(kinds, sink));
  checks.push_back(std::make_unique<AccessCheck>(kinds, sink));
  checks.push_back(std::make_unique<MisuseCheck>(kinds, sink));
  checks.push_back(std::make_unique<FloatCheck>(kinds, sink));
  if (kinds.has(FindingKind::Uninitialized)) checks.push_back(std::make_unique<UnwrittenCheck>(sink));
  return checks;
}

}  // namespace ptxemu
