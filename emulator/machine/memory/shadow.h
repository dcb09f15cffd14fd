// The poison in one run of memory.
//
// A bitmap says which bytes are clean. It is all that loads and stores normally look at, and since it
// starts as zeros, memory that is never touched costs nothing. A byte that is not clean is unwritten,
// unless a sparse table gives it a tag. Tags under clean bytes are stale, and mean nothing.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "emulator/common/lanes.h"
#include "emulator/machine/memory/pages.h"
#include "emulator/machine/poison/poison.h"

namespace ptxemu {

class Shadow {
 public:
  enum class Sharing : uint8_t { OneThread, ManyThreads };

  Shadow(uint64_t bytes, Sharing sharing,
         Pages::Placement placement = Pages::Placement::Anywhere);  // all unwritten

  // Whether [0, end) is known to be clean, without a look at the bitmap. `refresh` finds out anew.
  bool clean_up_to(uint64_t end) const { return end <= clean_prefix_.load(std::memory_order_relaxed); }
  const std::atomic<uint64_t>& clean_prefix() const { return clean_prefix_; }
  void refresh();

  bool clean(uint64_t offset, uint64_t bytes) const {
    return each_word(offset, bytes,
                     [](uint64_t& word, uint64_t bits) { return (load(word) & bits) == bits; });
  }
  // Some of the 64 bytes from an offset on.
  struct Patch {
    uint32_t offset = 0;
    uint64_t bytes = 0;
  };
  bool clean(uint64_t base, std::span<const Patch> patches) const {
    uint64_t soiled = 0;
    for (const auto& [offset, bytes] : patches) {
      const uint64_t shift = (base + offset) % 64;
      uint64_t* word = &words()[(base + offset) / 64];
      soiled |= bytes << shift & ~load(*word);
      if (const uint64_t beyond = bytes >> 1 >> (63 - shift)) soiled |= beyond & ~load(word[1]);
    }
    return soiled == 0;
  }
  void mark_clean(uint64_t offset, uint64_t bytes) {
    each_word(offset, bytes, [this](uint64_t& word, uint64_t bits) {
      if (sharing_ == Sharing::OneThread) {
        word |= bits;
      } else if (bits == UINT64_MAX) {
        std::atomic_ref(word).store(bits, std::memory_order_relaxed);
      } else if ((load(word) & bits) != bits) {
        std::atomic_ref(word).fetch_or(bits, std::memory_order_relaxed);
      }
      return true;
    });
  }
  // The same for `bytes` at each of the chosen offsets from `base`. Each must be aligned to that power of
  // two.
  bool each_clean(uint64_t base, const uint32_t* offsets, LaneMask which, unsigned bytes) const;
  void mark_each_clean(uint64_t base, const uint32_t* offsets, LaneMask which, unsigned bytes);
  void mark_unwritten(uint64_t offset, uint64_t bytes);
  void assign(uint64_t offset, uint64_t bytes, Poison poison);  // to each byte; none makes them clean
  void reset();                                                 // to all unwritten

  // These take one value, of up to 8 bytes.
  Poison read(uint64_t offset, unsigned bytes) const;
  void write(uint64_t offset, unsigned bytes, const Poison& poison);

  void copy(uint64_t to, const Shadow& source, uint64_t from, uint64_t bytes);
  // The first offset in [from, end) whose byte is clean, or is not; `end` if there is none.
  uint64_t find(uint64_t from, uint64_t end, bool clean) const;
  // The runs in [from, end) that nothing has written. Bytes with other poison were written.
  struct Run {
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };
  std::vector<Run> unwritten(uint64_t from, uint64_t end) const;
  // The runs that are not clean, each as long as its poison stays the same.
  struct TaggedRun : Run {
    Poison tag;
  };
  std::vector<TaggedRun> poisoned(uint64_t from, uint64_t end) const;
  struct Saved {
    std::vector<uint64_t> words;  // of the bitmap; none if all was clean
    std::vector<TaggedRun> tags;
  };
  Saved save(uint64_t offset, uint64_t bytes) const;
  void restore(uint64_t offset, uint64_t bytes, const Saved& saved);
  uint64_t* bitmap() const { return words(); }         // a bit that is set makes its byte clean
  bool has_had_tags() const { return has_had_tags_; }  // if not, all of its poison is plain unwritten bytes
  bool has_had_floats() const { return has_had_floats_; }  // NaNs or infinities

 private:
  static constexpr uint64_t kPageBytes = 256;
  struct Page {
    std::array<uint8_t, kPageBytes> choice{};
    std::vector<Poison> tags{{nullptr, Taint::Unwritten}};

    uint8_t choice_for(const Poison& tag);
  };

  std::unique_lock<std::mutex> guard() const {
    return sharing_ == Sharing::ManyThreads ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  }
  static uint64_t load(uint64_t& word) { return std::atomic_ref(word).load(std::memory_order_relaxed); }
  uint64_t* words() const { return reinterpret_cast<uint64_t*>(bitmap_.data()); }

  // Calls `visit` with each word of the bitmap and the range's bits in it, while it returns true.
  template <class Visit>
  bool each_word(uint64_t offset, uint64_t bytes, Visit visit) const {
    while (bytes != 0) {
      const uint64_t here = std::min(bytes, 64 - offset % 64);
      if (!visit(words()[offset / 64], ~uint64_t{0} >> (64 - here) << offset % 64)) return false;
      offset += here;
      bytes -= here;
    }
    return true;
  }

  void mark_poisoned(uint64_t offset, uint64_t bytes, const Poison& tag);
  const Poison& tag_at(uint64_t offset) const;

  std::atomic<uint64_t> clean_prefix_ = 0;
  std::atomic<bool> has_had_tags_ = false;  // until then, the bitmap says all and needs no lock
  std::atomic<bool> has_had_floats_ = false;
  uint64_t bytes_;
  Sharing sharing_;
  Pages bitmap_;
  mutable std::mutex mutex_;  // guards the pages, and every change from clean to not clean
  std::map<uint64_t, Page> pages_;
};

}  // namespace ptxemu
