#include "runtime/core/array_cache.h"

#include <utility>

#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kBlockBytes = 512;  // in which PyTorch and CuPy count

}  // namespace

void ArrayCache::release(const std::vector<Block>& blocks, bool after_all) {
  for (const Block& block : blocks) {
    const auto free = [&memory = device_.emulator().memory(), allocation = block.allocation,
                       call = block.freed_by] { memory.release(allocation, call); };
    OperationRef operation = make_operation(Work::Brief, free, block.freed_by);
    after_all || block.is_shared
        ? device_.submit_after_all(DriverContexts::current_or_primary(), std::move(operation))
        : device_.scheduler().submit(*block.stream, std::move(operation));
  }
}

ApiResult<uint64_t> ArrayCache::allocate(uint64_t bytes, const std::shared_ptr<Stream>& stream,
                                         const HostCallRef& call, const std::shared_ptr<std::byte>& filled) {
  const bool is_in_graph = device_.captures().is_capturing(*stream);
  std::unique_lock lock(mutex_);
  const std::vector<Block> idle = is_in_graph ? std::vector<Block>() : std::exchange(idle_[stream->id], {});
  lock.unlock();
  release(idle, false);

  DeviceMemory& memory = device_.emulator().memory();
  auto allocation = memory.allocate({MemoryKind::Device, bytes, call}, DeviceMemory::ArrayBytes{filled});
  if (!allocation) {
    empty();
    device_.scheduler().settle();
    allocation = memory.allocate({MemoryKind::Device, bytes, call}, DeviceMemory::ArrayBytes{filled});
  }
  if (!allocation) return Failure{Status::OutOfMemory};
  lock.lock();
  live_[raw((*allocation)->start)] = {*allocation, stream, is_in_graph};
  ++figures_.arrays;
  figures_.bytes += align_up(bytes, kBlockBytes);
  figures_.most_bytes = std::max(figures_.most_bytes, figures_.bytes);
  return raw((*allocation)->start);
}

void ArrayCache::free(uint64_t address, const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  auto entry = live_.extract(address);
  if (!entry) return;
  Block& block = entry.mapped();
  --figures_.arrays;
  figures_.bytes -= align_up(block.allocation->bytes, kBlockBytes);
  block.freed_by = call;
  (block.is_in_graph ? kept_ : idle_[block.stream->id]).push_back(std::move(block));
}

void ArrayCache::share(uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (const auto found = live_.find(address); found != live_.end()) found->second.is_shared = true;
}

void ArrayCache::empty() {
  std::unique_lock lock(mutex_);
  const auto idle = std::exchange(idle_, {});
  lock.unlock();
  for (const auto& [stream, blocks] : idle) release(blocks, true);
}

void ArrayCache::count_graphs(int change) {
  std::unique_lock lock(mutex_);
  graphs_ += change;
  if (graphs_ != 0) return;
  for (auto& [address, block] : live_) block.is_shared |= std::exchange(block.is_in_graph, false);
  const std::vector<Block> kept = std::exchange(kept_, {});
  lock.unlock();
  release(kept, true);
}

ArrayCache::Figures ArrayCache::figures(bool resets_peak) {
  const std::lock_guard lock(mutex_);
  if (resets_peak) figures_.most_bytes = figures_.bytes;
  return figures_;
}

}  // namespace ptxemu::runtime
