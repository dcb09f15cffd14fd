// NaNs that the host made have no poison, so that they cost nothing. They are followed from buffer to buffer
// instead. A buffer is searched for them once, when it is first used after an upload. If a launch then
// computes with a NaN that it has loaded from there, the floats that it stores may hold some; and that is
// reported if a download does find one.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "emulator/checks/transfer_history.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu {

class HostNans {
 public:
  void on_release(const Allocation& allocation);
  void on_memset(const Memset& memset, const TransferSide& to);
  std::optional<Finding> on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from);
  void on_reach(const AllocationRef& allocation, const Storage& storage);
  // Returns a note on the upload, if the launch has computed with NaNs from one.
  std::optional<Related> on_launch_end(std::span<const AnyIncident* const> incidents);
  void on_library_end(const LibraryEvent& event);

 private:
  struct Origin {
    Related upload;
    std::optional<Finding> first_use;  // if they were computed from the host's
    bool is_canonical = false;         // as all are that a kernel computes, but for doubles
  };
  struct Buffer {
    AllocationRef allocation;
    const Storage* storage = nullptr;                    // once it has been used
    std::optional<std::pair<uint64_t, uint64_t>> fresh;  // what has been uploaded since
    std::map<ptx::Type, Origin> nans;                    // that it may hold, by their type
  };

  void note_upload(const AllocationRef& allocation, TransferredBytes write);
  void search(Buffer& buffer);
  void pass_on(const Buffer& from, const AllocationRef& to);
  std::vector<Buffer*> buffers_of(const Launch& launch, const OpInfo& access);
  std::optional<Origin> origin_of(const NanSighting& sighting);

  std::mutex mutex_;
  TransferHistory history_;
  std::map<uint64_t, Buffer> buffers_;  // by address
  std::set<uint64_t> reached_;          // by the operation under way
};

}  // namespace ptxemu
