// The bytes of global memory that one CTA has touched. When it ends they join the launch's, where no other CTA
// may have been.
#pragma once

#include "emulator/machine/survey/probe.h"
#include "emulator/machine/survey/sparse_table.h"

namespace ptxemu {

class CtaBytes {
 public:
  // What the bytes had been used for.
  struct Overlap {
    uint8_t kinds = 0;
    bool by_others = false;  // in conflict, and maybe not by the same thread
  };

  Overlap add(const LogEntry& entry, const Probe& probe);
  void add(const Probe& probe, int64_t offset, uint64_t bytes);  // by no thread in particular
  void hand_over(Survey& survey);
  size_t pages() const { return pages_.items().size(); }

 private:
  static constexpr uint64_t kWords = ByteMap::kPageBytes / 64;

  // Says which thread has touched each byte of a word of bits, if they are a row's or one thread's.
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

  template <class OwnersOf>
  void mark(const Probe& probe, int64_t offset, uint64_t bytes, OwnersOf owners_of, Overlap& overlap);
  static bool join(Page& page);

  SparseTable<Page> pages_;
  Page* last_ = nullptr;
};

}  // namespace ptxemu
