// The listener that captures an emulated run.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "emulator/capture/change_listener.h"
#include "emulator/capture/writer.h"
#include "emulator/machine/memory/memory.h"
#include "emulator/record/selection.h"

namespace ptxemu::capture {

// It stores an allocation just before a kernel first touches it, so memory that no kernel uses costs nothing,
// and a launch that never ends can still be replayed.
class Capturer final : public ChangeListener {
 public:
  Capturer(std::unique_ptr<Writer> writer, trace::Selection selection, const DeviceMemory& memory);

  void finish();
  void abandon();  // for a child of fork

  void on_allocate(const AllocationRef& allocation) override;
  void on_release(const AllocationRef& allocation) override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_library_start(const LibraryEvent& event) override;
  void on_library_end(const LibraryEvent& event) override;
  void on_load(const ModuleLoad& load) override;
  void on_launch(const std::shared_ptr<const Launch>& launch) override;
  void on_reach(const AllocationRef& allocation, const Storage& storage) override;
  void on_launch_end(const Launch& launch, const LaunchResult& result) override;
  // So that blocks take turns, and a replay gives the same bits even if they race.
  Subscription subscribe(const Launch& launch) override {
    return {.changes = true, .in_order = selects(launch)};
  }

 private:
  struct Known {
    Id id = 0;
    Blob image{};  // as it was last stored, with its parts
    std::vector<Blob> pages;
    std::vector<Shadow::Run> unwritten;
  };
  struct Loaded {
    std::string assembler_options;
    std::vector<Id> variables;
    std::optional<Id> id;  // once it is stored
  };
  struct Running {
    uint64_t number = 0;
    bool selected = false;
    std::map<Id, AllocationRef> reached;
  };

  bool selects(const Launch& launch) const;
  Id module_of(const Launch& launch);
  void store_tensors(const LibraryEvent& event, Tensor::Role role);
  void reach(Running& launch, const AllocationRef& allocation);
  void store(const Running& launch, const AllocationRef& allocation, Writer::When when);

  const std::unique_ptr<Writer> writer_;
  const trace::Selection selection_;
  const DeviceMemory& memory_;
  std::mutex mutex_;
  std::map<AllocationRef, Known> allocations_;
  std::map<std::weak_ptr<const ptx::Module>, Loaded, std::owner_less<>> modules_;
  std::vector<Running> running_;  // innermost last: a kernel that waits lets others run
  std::vector<Blob> tensors_;     // of the library operation that is running
};

}  // namespace ptxemu::capture
