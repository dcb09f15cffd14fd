// Takes the place of a framework's caching allocator.
//
// Each array is an allocation of its own, with its own bounds, and starts unwritten. But it lives as long as
// a block of the cache would stay untouched: one that is freed goes only when its stream next allocates, in
// that stream's order. So nothing waits, and a late use is a finding just where the cache might have given
// the block to another array.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "runtime/core/device.h"

namespace ptxemu::runtime {

// Safe from any thread.
class ArrayCache {
 public:
  struct Figures {
    uint64_t bytes = 0;
    uint64_t most_bytes = 0;
    uint64_t arrays = 0;
  };

  explicit ArrayCache(Device& device) : device_(device) {}

  ApiResult<uint64_t> allocate(uint64_t bytes, const std::shared_ptr<Stream>& stream, const HostCallRef& call,
                               const std::shared_ptr<std::byte>& filled);
  void free(uint64_t address, const HostCallRef& call);
  void share(uint64_t address);  // with other streams, which its release then waits for
  void empty();
  // What is allocated in a capture stays for as long as any graph might use it.
  void count_graphs(int change);
  Figures figures(bool resets_peak);

 private:
  struct Block {
    AllocationRef allocation;
    std::shared_ptr<Stream> stream;
    bool is_in_graph = false;
    bool is_shared = false;
    HostCallRef freed_by;
  };

  void release(const std::vector<Block>& blocks, bool after_all);

  Device& device_;
  std::mutex mutex_;
  std::map<uint64_t, Block> live_;
  std::map<uint64_t, std::vector<Block>> idle_;  // by stream
  std::vector<Block> kept_;                      // for graphs
  int graphs_ = 0;
  Figures figures_;
};

}  // namespace ptxemu::runtime
