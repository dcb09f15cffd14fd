// Why bytes were unwritten, in the words of a finding.
#pragma once

#include "emulator/checks/transfer_history.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu {

// Adds the write that should have covered a byte, and the allocation.
void explain_unwritten(TransferHistory& history, const AllocationRef& allocation, uint64_t offset,
                       Finding& finding);
// The same, where a kernel or an operator may have carried the bytes here from somewhere else.
void trace_unwritten(TransferHistory& history, const Poison& poison, const AllocationRef& allocation,
                     uint64_t offset, Finding& finding);

Related unwritten_use_note(const PoisonUse& use);
Finding unwritten_read_finding(TransferHistory& history, const PoisonUse& use);

}  // namespace ptxemu
