#include "runtime/core/host_epoch.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>

namespace ptxemu::runtime {
namespace {

// The hooks cannot use thread-local storage, whose first use calls malloc, which may lock. A thread that
// takes another's slot ends that one's epoch, which can only hide a finding.
struct alignas(64) EpochSlot {
  std::atomic<pthread_t> owner;
  std::atomic<HostEpoch> epoch;
  std::atomic<bool> is_inside = false;
};
constexpr uint64_t kEpochSlots = 251;
std::array<EpochSlot, kEpochSlots> epoch_slots;
std::atomic<uint64_t> epochs_begun = 0;  // 0 until they are started

thread_local HostEpoch own_epoch{};
thread_local unsigned runtime_depth = 0;

EpochSlot* own_slot() {
  EpochSlot& slot = epoch_slots[pthread_self() % kEpochSlots];
  return slot.owner.load(std::memory_order_relaxed) == pthread_self() ? &slot : nullptr;
}

void publish_depth() {
  if (EpochSlot* slot = own_slot()) slot->is_inside.store(runtime_depth != 0, std::memory_order_relaxed);
}

}  // namespace

void start_epochs() { ++epochs_begun; }

HostEpoch current_epoch() {
  if (epochs_begun == 0 || is_ongoing(own_epoch)) return own_epoch;
  thread_local const struct AtExit {
    ~AtExit() { end_epoch(); }
  } at_exit;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const uint64_t index = pthread_self() % kEpochSlots;
  epoch_slots[index].owner = pthread_self();
  publish_depth();
  return epoch_slots[index].epoch = own_epoch = HostEpoch{++epochs_begun * kEpochSlots + index};
}

bool is_current(HostEpoch epoch) { return epoch == own_epoch && is_ongoing(epoch); }

bool is_ongoing(HostEpoch epoch) {
  return epoch != HostEpoch::None && epoch_slots[static_cast<uint64_t>(epoch) % kEpochSlots].epoch == epoch;
}

void end_epoch() {
  if (EpochSlot* slot = own_slot()) slot->epoch.store(HostEpoch::None, std::memory_order_release);
}

void end_epoch_unless_inside() {
  const EpochSlot* slot = own_slot();
  if (slot != nullptr && !slot->is_inside.load(std::memory_order_relaxed)) end_epoch();
}

InsideRuntime::InsideRuntime() {
  ++runtime_depth;
  publish_depth();
}

InsideRuntime::~InsideRuntime() {
  --runtime_depth;
  publish_depth();
}

}  // namespace ptxemu::runtime
