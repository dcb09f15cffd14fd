// What the blamed instructions computed, without the changes and with them.
#pragma once

#include "emulator/checks/finding.h"
#include "replay/bisect/candidates.h"
#include "replay/bisect/goal.h"

namespace ptxemu::bisect {

struct Execution {
  std::vector<OperandValue> operands;
  OperandValue result;
};

struct Evidence {
  ThreadName thread;
  Execution before;
  Execution after;
};

// For each change, where its instruction's result moved most: in the focus, if it moved there. Nothing if it
// never did, as for a product that is fused away.
std::vector<std::optional<Evidence>> gather_evidence(const ChosenLaunches& launches,
                                                     const EmulatorOptions& options, const Candidates& blamed,
                                                     const std::optional<Focus>& focus);

}  // namespace ptxemu::bisect
