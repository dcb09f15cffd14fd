#include "emulator/machine/memory/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "support/bits.h"

namespace ptxemu {
namespace {

constexpr uint64_t kLargestOnHeap = 64 << 10;
constexpr uint64_t kLargestReused = 32 << 20;  // by glibc, which maps anything larger afresh
constexpr uint64_t kHugePageBytes = 2 << 20;
constexpr uint64_t kGapBytes = 4096;  // keeps one mapping's end from being the next one's start
constexpr std::align_val_t kCacheLine{64};
constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

}  // namespace

void expect_to_fill(std::byte* start, uint64_t bytes) {
  const uint64_t first = align_up(reinterpret_cast<uintptr_t>(start), kHugePageBytes);
  const uint64_t end = (reinterpret_cast<uintptr_t>(start) + bytes) / kHugePageBytes * kHugePageBytes;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
}

Pages::Pages(uint64_t bytes, Placement placement) {
  if (placement != Placement::OwnMapping && bytes <= kLargestOnHeap) {
    data_ = static_cast<std::byte*>(std::memset(::operator new(bytes, kCacheLine), 0, bytes));
    return;
  }
  if (placement == Placement::Heap && bytes <= kLargestReused) {
    constexpr auto kAlignment = static_cast<uint64_t>(kCacheLine);
    owner_.reset(std::calloc(bytes + kAlignment, 1), std::free);
    if (!owner_) throw std::bad_alloc();
    data_ = reinterpret_cast<std::byte*>(align_up(reinterpret_cast<uintptr_t>(owner_.get()), kAlignment));
    return;
  }
  if (bytes > UINT64_MAX - kGapBytes) throw std::bad_alloc();
  void* mapping = mmap(nullptr, bytes + kGapBytes, PROT_READ | PROT_WRITE, kFlags, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(mapping);
  mapped_bytes_ = bytes + kGapBytes;
  if (placement == Placement::Heap) expect_to_fill(data_, bytes);
}

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      mapped_bytes_(std::exchange(other.mapped_bytes_, 0)),
      owner_(std::move(other.owner_)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(mapped_bytes_, other.mapped_bytes_);
  std::swap(owner_, other.owner_);
  return *this;
}

Pages::~Pages() {
  if (mapped_bytes_ != 0) {
    munmap(data_, mapped_bytes_);
  } else if (!owner_) {
    ::operator delete(data_, kCacheLine);
  }
}

// A private mapping of a file has the file's pages until it is written.
void Pages::preset(const std::function<void(std::span<std::byte>)>& fill) const {
  const int file = memfd_create("ptxemu-fill", MFD_CLOEXEC);
  const bool has_room = file >= 0 && ftruncate(file, static_cast<off_t>(mapped_bytes_)) == 0;
  const auto map = [&](int flags) {
    return mmap(data_, mapped_bytes_, PROT_READ | PROT_WRITE, flags | MAP_FIXED | MAP_NORESERVE, file, 0) !=
           MAP_FAILED;
  };
  bool is_mapped = has_room && map(MAP_SHARED);
  if (is_mapped) fill({data_, mapped_bytes_});
  is_mapped = is_mapped && map(MAP_PRIVATE);
  close(file);
  if (!is_mapped) throw std::bad_alloc();
}

// See proc_pid_pagemap(5). Where that cannot be read, every page counts.
std::vector<bool> Pages::touched(uint64_t first, uint64_t count) const {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kSwapped = uint64_t{1} << 62;
  constexpr uint64_t kOfFile = uint64_t{1} << 61;
  std::vector<uint64_t> entries(count, kPresent);
  if (const int file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC); file >= 0) {
    const uint64_t page = reinterpret_cast<uintptr_t>(data_) / kBytes + first;
    [[maybe_unused]] const ssize_t read =
        pread(file, entries.data(), count * sizeof(uint64_t), static_cast<off_t>(page * sizeof(uint64_t)));
    close(file);
  }
  std::vector<bool> result(count);
  for (uint64_t i = 0; i < count; ++i)
    result[i] = (entries[i] & (kPresent | kSwapped)) != 0 && (entries[i] & kOfFile) == 0;
  return result;
}

void Pages::retire() const {
  if (mapped_bytes_ != 0) static_cast<void>(mmap(data_, mapped_bytes_, PROT_NONE, kFlags | MAP_FIXED, -1, 0));
}

}  // namespace ptxemu
