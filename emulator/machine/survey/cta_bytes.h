// The bytes of global memory that one CTA has touched. When it ends they join the launch's, where no other
// CTA may have been.
#pragma once

#include "emulator/machine/survey/probe.h"
#include "emulator/machine/survey/sparse_table.h"

namespace ptxemu {

class CtaBytes {
 public:
  // Doubts the object if another thread may have been there. Returns the kinds of access that the bytes have
  // had, if the object has read-only loads.
  uint8_t add(const LogEntry& entry, const Probe& probe);
  void flush();                                                  // before doubts are looked at
  void add(const Probe& probe, int64_t offset, uint64_t bytes);  // by no thread in particular
  void hand_over(Survey& survey);

  // Bytes that have all had the same kinds of access.
  struct Stretch {
    const ObjectUse* use = nullptr;
    uint64_t address = 0;
    uint64_t bytes = 0;
    uint8_t kinds = 0;
  };
  std::vector<Stretch> stretches() const;
  static void hand_over(const Stretch& stretch, Survey& survey);
  bool empty() const { return pages_.items().empty() && used_stripes_ == 0; }

 private:
  static constexpr uint64_t kWords = ByteMap::kPageBytes / 64;

  // Says which thread has touched each byte of a word of bits, if they are one thread's, or evenly spaced in
  // a warp.
  using Owners = uint32_t;
  static constexpr Owners kUnknown = UINT32_MAX;

  struct Word {
    std::array<uint64_t, kAccessKinds> bits{};
    Owners owners = 0;
  };
  struct Page {
    const ObjectUse* use = nullptr;
    uint64_t number = 0;
    uint64_t used = 0;  // a bit for each word; the others are all zeros
    uint8_t kinds = 0;
    std::array<Word, kWords> words;
  };

  // Scattered lanes mostly go on where they stopped, along a row or through a struct. So such accesses are
  // joined first.
  struct Stripe {
    ObjectUse* use = nullptr;
    AccessKind kind = AccessKind::Read;
    uint32_t bytes = 0;  // of each lane
    LogEntry entry;
    std::array<uint32_t, kWarpSize> offsets;
  };

  uint8_t mark_word(ObjectUse& use, AccessKind kind, uint64_t address, uint64_t bits, Owners owners);
  template <class OwnersOf>
  uint8_t mark(ObjectUse& use, AccessKind kind, int64_t offset, uint64_t bytes, OwnersOf owners_of);
  uint8_t mark_spaced(ObjectUse& use, AccessKind kind, const LogEntry& entry, Spacing spacing,
                      uint32_t bytes);
  uint8_t mark_runs(ObjectUse& use, AccessKind kind, const LogEntry& entry, uint32_t bytes);
  void add_to_stripe(const Probe& probe, const LogEntry& entry, int64_t offset, const uint32_t* offsets);
  void flush(Stripe& stripe);

  SparseTable<Page> pages_;
  Page* last_ = nullptr;
  std::array<Stripe, 8> stripes_{};
  uint32_t used_stripes_ = 0;  // a bit for each
};

}  // namespace ptxemu
