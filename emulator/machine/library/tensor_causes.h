// The worst that each element of a library operation's output is computed from.
#pragma once

#include <span>
#include <vector>

#include "emulator/machine/events/library_event.h"

namespace ptxemu {

// Elements of an input that share one poison.
struct PoisonedRun {
  uint64_t rank = 0;
  uint64_t count = 0;
  uint64_t position = 0;  // counts the elements before it that take part
  Poison poison;
};

// Each cause has a code, and a worse one a higher code. So an element's is a maximum of bytes.
class TensorCauses {
 public:
  struct Cause {
    Taint taint = Taint::None;  // Infinity, Nan, or Excused for any garbage
    Poison poison;              // none for the program's own infinities and NaNs
  };

  // `poisoned` has a list for each tensor.
  TensorCauses(const LibraryEvent& event, std::span<const std::vector<PoisonedRun>> poisoned, size_t output);

  bool has_garbage() const { return causes_.back().taint == Taint::Excused; }

  // Calls visit(rank, count, cause) for each stretch of these elements that has one cause.
  template <class Visit>
  void each(uint64_t rank, uint64_t count, Visit visit) const {
    for (const uint64_t end = rank + count; rank < end;) {
      const std::vector<uint8_t> codes = codes_of(rank, std::min(end - rank, kAtOnce));
      for (auto first = codes.begin(); first != codes.end();) {
        const auto next = std::find_if(first, codes.end(), [&](uint8_t code) { return code != *first; });
        visit(rank, next - first, causes_[*first]);
        rank += next - first;
        first = next;
      }
    }
  }

  void name_infinite_input(uint64_t rank, LibraryBirth& birth) const;

 private:
  static constexpr uint64_t kAtOnce = 1 << 16;
  struct Source {
    size_t input;
    SharedLabels labels;
    std::vector<uint8_t> codes;  // by key
  };

  std::vector<uint8_t> codes_of(uint64_t rank, uint64_t count) const;

  const LibraryOperation& operation_;
  std::span<const std::vector<PoisonedRun>> poisoned_;
  std::vector<Cause> causes_{{}};
  std::vector<Source> sources_;
};

}  // namespace ptxemu
