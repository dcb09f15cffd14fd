#include "replay/query/family.h"

#include <algorithm>

#include "emulator/common/cluster_shape.h"
#include "emulator/isa/system_calls.h"

namespace ptxemu::trace {
namespace {

constexpr uint64_t kWrittenSpanBytes = 1 << 20;

}  // namespace

// A use that starts before the first written byte may still reach it.
bool FamilyMember::may_interest(const BackwardSearch& search) const {
  return search.shared_owner() || std::ranges::any_of(written, [&](const auto& entry) {
           const uint64_t start = entry.second.first - (sizeof(uint64_t) - 1);
           return !search.global_wants({start, entry.second.last + 1 - start}).empty();
         });
}

// Of the functions that need the heap, all but malloc and its kin are the runtime's.
bool may_have_family(const ptxemu::Program& program) {
  return program.order_matters && std::ranges::any_of(program.module->functions, [](const ptx::Function& it) {
           return !it.defined && isa::needs_device_heap(it.name) && it.name.find("cuda") != std::string::npos;
         });
}

void FamilyWatcher::on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) {
  if (family_) family_->push_back({launch});
}

void FamilyWatcher::on_launch_end(const ptxemu::Launch& /*launch*/, const LaunchResult& result) {
  if (family_) family_->back().fault = result.fault;
}

void FamilyWatcher::on_kernel_transfer(const KernelTransfer& transfer) {
  if (family_) family_->back().transfers.push_back(transfer);
}

void FamilyWatcher::on_write(uint64_t /*cta*/, uint64_t address, uint64_t bytes) {
  Range& range =
      family_->back().written.try_emplace(address / kWrittenSpanBytes, Range{address, address}).first->second;
  range = {std::min(range.first, address), std::max(range.last, address + bytes - 1)};
}

void FamilyWatcher::on_suspect_float(uint64_t cta) {
  FamilyMember& member = family_->back();
  member.suspects.insert(ClusterShape(member.launch->config).cluster_of(cta));
}

}  // namespace ptxemu::trace
