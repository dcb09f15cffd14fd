// What cudaDeviceSetLimit sets, rounded and refused as by an H100.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

#include "emulator/ir/program.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

// In CUDA's order.
enum class Limit : unsigned {
  StackBytes,
  PrintBufferBytes,
  HeapBytes,
  SyncDepth,
  PendingLaunches,
  L2FetchBytes,
  PersistingL2Bytes,
  SharedBytes,
  IsGraphicsContext,
  FallsBackOnSharedMemory,
};

// A context's. Safe from any thread.
class Limits {
 public:
  Limits() { reset(); }

  ApiResult<uint64_t> get(Limit limit) const;
  ApiResult<uint64_t> settle(Limit limit, uint64_t wanted) const;  // the value that a device would take
  void set(Limit limit, uint64_t settled) { values_.at(static_cast<size_t>(limit)) = settled; }
  void reset();

  // A launch fixes the size of the buffers that its kernel may use.
  void note_launch(const std::shared_ptr<const Program>& program);

 private:
  std::array<std::atomic<uint64_t>, static_cast<size_t>(Limit::FallsBackOnSharedMemory)> values_;
  std::atomic<bool> print_buffer_is_fixed_;
  std::atomic<bool> heap_is_fixed_;
  std::mutex mutex_;
  std::set<std::weak_ptr<const Program>, std::owner_less<>> launched_;
};

}  // namespace ptxemu::runtime
