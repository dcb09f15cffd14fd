// The typed, strided memory that a library operation reads or writes.
//
// Traces and captures store these structs by their fields(), which may therefore grow only at the end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "emulator/common/script_array.h"
#include "frontend/types.h"

namespace ptxemu {

// Labels say what depends on what, as in einsum: an output's element is computed from those elements of each
// input that agree with it on the labels that both have.
struct Axis {
  uint8_t label = 0;
  uint64_t count = 0;
  int64_t stride = 1;                           // in elements
  std::optional<std::vector<uint64_t>> chosen;  // if only these indices take part; rising

  bool operator==(const Axis&) const = default;
  static auto fields(auto& it) { return std::tie(it.label, it.count, it.stride, it.chosen); }
};

// The diagonals that take part, below and above the main one. The first axis has the rows, and the second the
// columns.
struct Band {
  static constexpr int64_t kAll = int64_t{1} << 40;

  int64_t below = kAll;
  int64_t above = kAll;

  static auto fields(auto& it) { return std::tie(it.below, it.above); }
};

// An element's rank counts the elements before it, with the first axis fastest, whether they take part or
// not.
struct NonFiniteRun {
  uint64_t rank = 0;
  uint64_t count = 0;
  bool is_nan = false;
  bool is_born = false;  // in this operation

  static auto fields(auto& it) { return std::tie(it.rank, it.count, it.is_nan, it.is_born); }
};

// Elements of an operator's result that it took from unwritten ones.
struct UnwrittenRun {
  uint64_t rank = 0;
  uint64_t count = 0;
  bool is_moved = false;  // as opposed to computed

  static auto fields(auto& it) { return std::tie(it.rank, it.count, it.is_moved); }
};

struct Tensor {
  enum class Role : uint8_t { Input, Output, Scratch };  // what is updated is both an input and an output
  struct Span {
    uint64_t start = 0;
    uint64_t bytes = 0;
  };

  std::string name;  // in the caller's terms: "C"
  Role role = Role::Input;
  ptx::Type type = ptx::Type::B8;
  uint8_t parts = 1;     // 2 for complex numbers
  uint64_t address = 0;  // of the element whose indices are all 0
  std::vector<Axis> axes;
  std::optional<Band> band;
  bool on_host = false;                  // in ordinary host memory, as it should be
  bool may_be_in_place = false;          // an output that may start where an input does
  std::optional<uint32_t> copy_of;       // an output that has this input's elements, unchanged and in order
  std::string sizing;                    // the arguments that lay it out: "lda = 40"
  std::string reason;                    // why it is read at all: "beta is 1"
  std::vector<NonFiniteRun> non_finite;  // known only if some output is not finite; in order
  std::vector<UnwrittenRun> unwritten;
  std::optional<ScriptArray> as_in_script;

  uint64_t element_bytes() const { return uint64_t{parts} * ptx::bits_of(type) / 8; }
  uint64_t ranks() const;
  uint64_t bytes() const;  // of the elements that take part
  Span span() const;       // from the first of them to the last; too long for any allocation if it overflows
  bool reaches(uint64_t start, uint64_t bytes) const;  // of the device's memory
  uint64_t address_of(uint64_t rank) const;
  std::string element_name(uint64_t rank) const;  // "C[3 + 5 * 64]"
  const NonFiniteRun* non_finite_at(uint64_t rank) const;

  // Calls visit(rank, address, count) for elements that follow each other both in rank and in memory.
  template <class Visit>
  void each_run(Visit visit) const;

  static auto fields(auto& it) {
    return std::tie(it.name, it.role, it.type, it.parts, it.address, it.axes, it.band, it.on_host,
                    it.may_be_in_place, it.copy_of, it.sizing, it.reason, it.non_finite, it.unwritten,
                    it.as_in_script);
  }

 private:
  template <class Emit>
  void walk(size_t depth, uint64_t rank, uint64_t at, uint64_t column, Emit& emit) const;
};

// Numbers the values of the labels that two tensors share. Elements with one key depend on each other.
class SharedLabels {
 public:
  // The keys of one of the two.
  class Keys {
   public:
    uint64_t of(uint64_t rank) const;

    // Calls visit(rank, key) for each of these elements, with one division a row.
    template <class Visit>
    void each(uint64_t rank, uint64_t count, Visit visit) const {
      for (const uint64_t end = rank + count; rank < end;) {
        const uint64_t stop = std::min(end, rank - rank % row_ + row_);
        // Apart, so that each can be vectorised.
        const uint64_t key = of(rank);
        const auto along_row = [=, length = stop - rank](auto step) {
          for (uint64_t i = 0; i < length; ++i) visit(rank + i, key + i * step);
        };
        step_ == 1 ? along_row(std::integral_constant<uint64_t, 1>()) : along_row(step_);
        rank = stop;
      }
    }

   private:
    friend SharedLabels;
    struct Digit {
      uint64_t divisor, count, weight;
    };

    std::vector<Digit> digits_;
    uint64_t row_ = 1;   // the length of the first axis,
    uint64_t step_ = 0;  // and how the key rises along it
  };

  SharedLabels(const Tensor& from, const Tensor& to);

  Keys input;
  Keys output;
  uint64_t keys = 1;
};

template <class Emit>
void Tensor::walk(size_t depth, uint64_t rank, uint64_t at, uint64_t column, Emit& emit) const {
  const Axis& axis = axes[depth];
  const uint64_t step = axis.stride * ptx::bits_of(type) / 8 * parts;
  uint64_t first = 0;
  uint64_t end = axis.count;
  if (depth == 0 && band) {
    const auto clamped = [&](int64_t row) {
      return std::clamp<int64_t>(row, 0, static_cast<int64_t>(axis.count));
    };
    first = clamped(static_cast<int64_t>(column) - band->above);
    end = clamped(static_cast<int64_t>(column) + band->below + 1);
  }
  const auto take = [&](uint64_t index) {
    if (depth == 0) return emit(rank * axis.count + index, at + index * step, 1);
    walk(depth - 1, rank * axis.count + index, at + index * step, index, emit);
  };
  if (axis.chosen) {
    std::ranges::for_each(*axis.chosen, take);
  } else if (depth != 0 || axis.stride != 1) {
    for (uint64_t index = first; index < end; ++index) take(index);
  } else if (first < end) {
    emit(rank * axis.count + first, at + first * step, end - first);
  }
}

template <class Visit>
void Tensor::each_run(Visit visit) const {
  if (axes.empty()) return visit(uint64_t{0}, address, uint64_t{1});
  if (ranks() == 0) return;
  uint64_t rank = 0;
  uint64_t start = 0;
  uint64_t count = 0;
  auto emit = [&, size = element_bytes()](uint64_t next_rank, uint64_t at, uint64_t more) {
    if (count != 0 && (next_rank != rank + count || at != start + count * size))
      visit(rank, start, std::exchange(count, 0));
    if (count == 0) std::tie(rank, start) = std::pair(next_rank, at);
    count += more;
  };
  walk(axes.size() - 1, 0, address, 0, emit);
  if (count != 0) visit(rank, start, count);
}

}  // namespace ptxemu
