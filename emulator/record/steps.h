// The contents of a Steps chunk, in both directions.
#pragma once

#include <array>
#include <cstring>
#include <span>

#include "emulator/machine/lanes.h"
#include "emulator/record/wire.h"

namespace ptxemu::trace {

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Who runs a step.
struct Runner {
  Id program = 0;
  uint64_t cta = 0;  // counts the grid's CTAs, x fastest
  uint32_t warp = 0;
  uint32_t call_depth = 0;

  bool operator==(const Runner&) const = default;
};

// Most values are uniform or affine. Of the rest, most were seen a moment ago, as the result that is now a
// source, or as the same pattern of offsets from another base. A small hash table finds those, which is far
// quicker than leaving them to zstd.
class StepEncoder {
 public:
  using Values = std::span<const Lanes<uint64_t>>;

  void add(const Runner& runner, LaneMask active, LaneMask executed, uint32_t index, const Op& op,
           Values sources, Values results);

  uint64_t steps() const { return header_.first_step + header_.steps; }  // in all chunks so far
  size_t bytes() const { return header_.control_bytes + lane_bytes_; }

  const ChunkHeader& header() const { return header_; }
  std::string_view control() const { return {control_.data(), header_.control_bytes}; }
  std::string_view lanes() const { return {lanes_.data(), lane_bytes_}; }
  void next_chunk();

 private:
  static constexpr unsigned kHashBits = 12;

  char* put_value(char* out, const Operand& operand, const Lanes<uint64_t>& values);
  template <class Count>
  char* put_lanes(char* out, const Operand& operand, const uint64_t* values, Count count);
  template <class T, class Count>
  char* put_list(char* out, const uint64_t* values, Count count, uint64_t base);

  Lanes<uint64_t> dense_{};  // the executed lanes of one value
  ChunkHeader header_{ChunkKind::Steps};
  std::string control_;
  std::string lanes_;
  size_t lane_bytes_ = 0;
  std::array<uint32_t, 1U << kHashBits> seen_{};  // offsets in `lanes_`, perhaps stale
  Runner runner_;
  LaneMask active_;
  LaneMask executed_;
};

// One operand's values in a step. They are expanded only when asked for.
struct Column {
  ValueForm form = ValueForm::Uniform;
  uint64_t base = 0;
  uint64_t stride = 0;
  uint64_t mask = 0;
  const char* list = nullptr;
  unsigned width = 0;
  LaneMask executed;

  uint64_t at(unsigned lane) const { return nth((executed & LaneMask::below(lane)).count()); }
  // Of the executed lanes.
  uint64_t nth(unsigned k) const {
    if (list == nullptr) return (form == ValueForm::Bits ? base >> k : base + k * stride) & mask;
    const char* item = list + k * width;
    return (base + (width == 4   ? load<int32_t>(item)
                    : width == 2 ? load<int16_t>(item)
                                 : load<int64_t>(item))) &
           mask;
  }
};

struct Step : Runner {
  uint64_t number = 0;
  const Op* op = nullptr;
  LaneMask active;
  LaneMask executed;            // the active lanes whose guard was true
  std::vector<Column> sources;  // these match the op's
  std::vector<Column> results;

  uint64_t address(unsigned lane) const;  // in the space of the op's access
};

class StepDecoder {
 public:
  // Both must outlive the decoder.
  StepDecoder(const ChunkHeader& header, std::string_view contents, std::span<const Program> programs);

  uint64_t next_number() const { return next_number_; }
  const Step* next();  // null if the chunk is damaged; valid until the next call

 private:
  void get_columns(const std::vector<Operand>& operands, bool has_constants, std::vector<Column>& columns);
  void get_list(Column& column);

  std::span<const Program> programs_;
  RecordReader control_;
  std::string_view lanes_;
  size_t lane_bytes_ = 0;
  uint64_t next_number_;
  Step step_;
};

}  // namespace ptxemu::trace
