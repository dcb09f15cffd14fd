// The device memory of a replay.
#pragma once

#include <boost/icl/interval_set.hpp>
#include <unordered_map>

#include "emulator/capture/capture.h"
#include "emulator/capture/change_listener.h"
#include "emulator/session.h"

namespace ptxemu::capture {

// A byte is **current** if a replayed launch left it. It may rightly differ from the capture's, if that
// launch was changed. All other bytes are read from the capture before a launch sees them.
class ReplayMemory {
 public:
  ReplayMemory(const Capture& capture, DeviceMemory& memory, bool tracks_unwritten,
               std::optional<Fill> refill)
      : capture_(capture), memory_(memory), tracks_unwritten_(tracks_unwritten), refill_(refill) {}

  Result<void> allocate(Id allocation);
  void release(Id allocation, const HostCallRef& call);
  // Without `moves`, the transfer is only announced, since no later launch will see its effect.
  void copy(const Copy& copy, bool moves);
  void set(const Memset& memset, bool moves);

  // An input of a library call, from its packed bytes. False if a replayed launch has left other ones there.
  bool restore(const Tensor& tensor, std::span<const std::byte> packed,
               std::span<const Shadow::Run> unwritten);
  void keep(const Tensor& output);
  void skip(const CapturedCall& call);  // only announces it

  Result<void> restore(const Buffer& buffer);  // as it was before its launch
  void keep(const Buffer& buffer);             // as its launch has just left it
  void invalidate();                           // a launch was skipped, or is to be run again
  // Whether it holds what was captured after its launch, where that was written.
  Result<bool> matches(const Buffer& buffer);
  Listener& listener() { return changes_; }  // for the emulator

  AllocationRef allocation(Id id) const;  // null unless it is live
  DeviceMemory::Mapping mapping(Id id) const;
  bool is_captured(
      const Allocation& allocation) const;  // as opposed to one that the emulator made for itself

 private:
  using Range = boost::icl::right_open_interval<uint64_t>;
  using Addresses = boost::icl::interval_set<uint64_t, std::less, Range>;

  Result<void> restore_range(const Capture::Memory& stored, const Storage& storage, uint64_t start,
                             uint64_t end);
  // The runs count from `shift` bytes before the storage.
  void restore_poison(std::span<const Shadow::Run> unwritten, uint64_t shift, const Storage& storage,
                      uint64_t start, uint64_t end);
  Result<void> take_host_writes(const Buffer& buffer, const Capture::Memory& stored, const Storage& storage);
  TransferSide side(const Strided& side) const { return {memory_.find(DeviceAddress{side.address})}; }
  std::vector<std::optional<Blob>>& compared_pages(Id id, const Allocation& live);
  Addresses current_in(const Range& range) const;
  bool knows_poison_of(const Copy& download) const;
  Strided relocated(Strided side) const;

  const Capture& capture_;
  DeviceMemory& memory_;
  const bool tracks_unwritten_;
  const std::optional<Fill> refill_;
  std::unordered_map<Id, AllocationRef> live_;
  std::map<uint64_t, Id> moved_;            // by captured address
  std::unordered_map<Id, Blob> last_seen_;  // of memory that the host can touch
  ChangeListener changes_;
  // By page: the blob that it equalled when its changes were last forgotten, if that is known.
  std::unordered_map<Id, std::vector<std::optional<Blob>>> compared_;
  Addresses current_;
  bool was_invalidated_ = false;
};

}  // namespace ptxemu::capture
