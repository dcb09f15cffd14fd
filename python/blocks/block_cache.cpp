// Operators' results live in what PyTorch's CPU kernels allocate, and the page faults of a fresh block cost
// more than most operators do. Loaded before libc10, this keeps freed blocks for reuse, as PyTorch does on a
// GPU.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>

#include "support/bits.h"

namespace {

constexpr size_t kSmallestKept = 64 << 10;
constexpr size_t kLeastRoom = 256 << 20;

template <typename Function>
Function* of_c10(const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD), symbol));
}

void* allocate_afresh(size_t bytes) {
  static auto* const allocate = of_c10<void*(size_t)>("_ZN3c109alloc_cpuEm");
  return allocate(bytes);
}

void free_for_good(void* block) {
  static auto* const free = of_c10<void(void*)>("_ZN3c108free_cpuEPv");
  free(block);
}

class BlockCache {
 public:
  static BlockCache& get() {
    static BlockCache& cache = *new BlockCache;  // tensors are freed at exit too
    return cache;
  }

  void* take(size_t bytes) {
    bytes = ptxemu::align_up(bytes, std::bit_floor(bytes) / 8);  // so that tensors that grow find one too
    const std::lock_guard lock(mutex_);
    const auto fit = by_size_.lower_bound(bytes);
    if (fit != by_size_.end() && fit->first == bytes) return lend(remove(fit));
    // All blocks together stay within half as much again as was ever in use.
    const size_t peak = std::max(peak_bytes_, lent_bytes_ + bytes);
    while (!by_age_.empty() && kept_bytes_ + lent_bytes_ + bytes > peak + std::max(peak / 2, kLeastRoom))
      give_back(remove(by_age_.front().entry));
    return lend({allocate_afresh(bytes), bytes});
  }

  // False if it is not one of these.
  bool keep(void* start) {
    const std::lock_guard lock(mutex_);
    const auto lent = lent_.extract(start);
    if (lent.empty()) return false;
    const size_t bytes = lent.mapped();
    lent_bytes_ -= bytes;
    kept_bytes_ += bytes;
    const auto kept = by_age_.insert(by_age_.end(), {start, {}});
    kept->entry = by_size_.emplace_hint(by_size_.lower_bound(bytes), bytes, kept);  // the warmest comes first
    return true;
  }

 private:
  struct Block {
    void* start;
    size_t bytes;
  };
  struct Kept;
  using BySize = std::multimap<size_t, std::list<Kept>::iterator>;
  struct Kept {
    void* start;
    BySize::iterator entry;
  };

  // Data loaders fork.
  BlockCache() {
    const auto unlock = [] { get().mutex_.unlock(); };
    pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
  }

  // The heap would keep its pages, in a hole that may never fit again.
  static void give_back(Block block) {
    constexpr uintptr_t kPageBytes = 4096;
    const uintptr_t skipped = -reinterpret_cast<uintptr_t>(block.start) % kPageBytes;
    madvise(static_cast<char*>(block.start) + skipped, (block.bytes - skipped) / kPageBytes * kPageBytes,
            MADV_DONTNEED);
    free_for_good(block.start);
  }

  void* lend(Block block) {
    lent_.emplace(block.start, block.bytes);
    lent_bytes_ += block.bytes;
    peak_bytes_ = std::max(peak_bytes_, lent_bytes_);
    return block.start;
  }

  Block remove(BySize::iterator entry) {
    const Block block{entry->second->start, entry->first};
    kept_bytes_ -= block.bytes;
    by_age_.erase(entry->second);
    by_size_.erase(entry);
    return block;
  }

  std::mutex mutex_;
  std::unordered_map<void*, size_t> lent_;
  std::list<Kept> by_age_;
  BySize by_size_;
  size_t lent_bytes_ = 0;
  size_t kept_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

}  // namespace

namespace c10 {

// NOLINTBEGIN(misc-use-internal-linkage): libc10 calls these
[[gnu::visibility("default")]] void* alloc_cpu(size_t bytes) {
  return bytes < kSmallestKept ? allocate_afresh(bytes) : BlockCache::get().take(bytes);
}

[[gnu::visibility("default")]] void free_cpu(void* block) {
  if (!BlockCache::get().keep(block)) free_for_good(block);
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace c10
