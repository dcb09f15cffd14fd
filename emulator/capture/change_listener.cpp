#include "emulator/capture/change_listener.h"

#include "emulator/capture/format.h"
#include "emulator/machine/memory/device_heap.h"
#include "support/bits.h"

namespace ptxemu::capture {
namespace {

using AddressRange = boost::icl::right_open_interval<uint64_t>;

// Few enough for the set to stay small, whatever is written.
constexpr uint64_t kGranuleBytes = 4096;

AddressRange range_of(const Allocation& allocation) {
  return {raw(allocation.start), raw(allocation.start) + allocation.bytes};
}

// The host writes its memory unseen, and the machine its own.
bool changes_unseen(const Allocation& allocation) {
  return allocation.host_can_touch() || allocation.kind == MemoryKind::Internal ||
         DeviceHeap::contains(raw(allocation.start));
}

}  // namespace

std::vector<Shadow::Run> ChangeListener::changes_in(const Allocation& allocation) const {
  if (changes_unseen(allocation)) return {{0, allocation.bytes}};
  const AddressRange whole = range_of(allocation);
  std::vector<Shadow::Run> runs;
  const std::lock_guard lock(changes_mutex_);
  for (auto [each, last] = changed_.equal_range(whole); each != last && allocation.bytes != 0; ++each) {
    const uint64_t start = (std::max(each->lower(), whole.lower()) - whole.lower()) / kPageBytes * kPageBytes;
    const uint64_t end = std::min(align_up(each->upper() - whole.lower(), kPageBytes), allocation.bytes);
    if (runs.empty() || runs.back().offset + runs.back().bytes < start) runs.push_back({start, 0});
    runs.back().bytes = end - runs.back().offset;
  }
  return runs;
}

void ChangeListener::forget_changes_in(const Allocation& allocation) {
  if (allocation.kind == MemoryKind::Piece) return;  // its bytes are its pool's
  const std::lock_guard lock(changes_mutex_);
  changed_ -= range_of(allocation);
}

void ChangeListener::note_change(uint64_t address, uint64_t bytes) {
  if (bytes == 0 || address >> 62 != 0 || bytes >> 62 != 0) return;
  const AddressRange range(address / kGranuleBytes * kGranuleBytes, align_up(address + bytes, kGranuleBytes));
  const std::lock_guard lock(changes_mutex_);
  if (!boost::icl::contains(changed_, range)) changed_ += range;
}

void ChangeListener::note_transfer(const Strided& to, const Extent& extent) {
  note_change(to.address, span_of(to, extent).value_or(0));
}

void ChangeListener::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& /*from*/) {
  if (to.allocation) note_transfer(copy.to, copy.extent);
}

void ChangeListener::on_memset(const Memset& memset, const TransferSide& /*to*/) {
  note_transfer(memset.to, memset.extent);
}

void ChangeListener::on_library_end(const LibraryEvent& event) {
  for (size_t i = 0; i < event.places.size(); ++i) {
    if (event.operation.tensors[i].role != Tensor::Role::Input)
      note_change(event.places[i].span.start, event.places[i].span.bytes);
  }
}

void ChangeListener::on_kernel_transfer(const KernelTransfer& transfer) {
  std::visit([this](const auto& each) { note_transfer(each.to, each.extent); }, transfer.what);
}

}  // namespace ptxemu::capture
