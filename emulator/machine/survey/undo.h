// Keeps what global memory held before a launch wrote to it.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "emulator/machine/memory/byte_map.h"
#include "emulator/machine/memory/region.h"

namespace ptxemu {

// Buffers from the last launch that needed any. Fresh memory is slow to come by.
using UndoStore = std::vector<std::unique_ptr<std::byte[]>>;

class Undo {
 public:
  explicit Undo(UndoStore& store) : store_(store) {}
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  ~Undo();

  // From any thread, before these bytes of the region's object are written.
  void save(const Region& region, uint64_t address, uint64_t bytes);

  // The host may have written beside the kernel, so in memory that it can reach only `changes` are put back.
  using Changes = std::array<const ByteMap*, 2>;
  void restore(const std::function<Changes(uint64_t object_start)>& changes_of) const;

 private:
  static constexpr uint64_t kPageBytes = Window::kClaimedBytes;
  struct Page {
    std::once_flag is_saved;
    std::shared_ptr<Storage> storage;
    uint64_t offset = 0;  // in it
    uint64_t bytes = 0;
    uint64_t object_start = 0;
    bool host_can_touch = false;
    std::unique_ptr<std::byte[]> data;
    Shadow::Saved shadow;
  };

  UndoStore& store_;
  std::mutex mutex_;
  std::map<uint64_t, Page> pages_;  // by address
};

}  // namespace ptxemu
