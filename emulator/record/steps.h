// The contents of a Steps chunk, in both directions.
#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <span>

#include "emulator/common/lanes.h"
#include "emulator/record/wire.h"

namespace ptxemu::trace {

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

constexpr size_t kChunkBytes = 256 << 10;  // small enough to stay in the cache

// Of zstd. Lane bytes are mostly the noise of mantissas, on which entropy coding spends much and gains
// little. Control bytes would shrink, but at a fifth of all the time that tracing takes.
constexpr int kStepLevel = -200;

// Who runs a step.
struct Runner {
  Id program = 0;
  uint64_t cta = 0;  // counts the grid's CTAs, x fastest
  uint32_t warp = 0;
  uint32_t call_depth = 0;

  bool operator==(const Runner&) const = default;
};

struct Move {
  uint64_t to = 0;
  uint64_t from = 0;
  uint32_t bytes = 0;
  uint8_t lane = 0;
};

// Most sources are registers that the same lanes have just written or read, and are described as they were
// then. Most other values are uniform or affine. Of the rest, many were seen a moment ago, in another warp or
// as the same pattern of offsets from another base. A small hash table finds those, far quicker than zstd
// would.
class StepEncoder {
 public:
  using Values = std::span<const Lanes<uint64_t>>;

  void add(const Runner& runner, LaneMask active, LaneMask executed, uint32_t index, const Op& op,
           Values sources, Values results, Values extras);
  void add_moves(MoveKind kind, std::span<const Move> moves);  // of the next step

  uint64_t steps() const { return header_.first_step + header_.steps; }  // in all chunks so far
  size_t bytes() const { return header_.control_bytes + lane_bytes_; }

  const ChunkHeader& header() const { return header_; }
  std::string_view control() const { return {control_.data(), header_.control_bytes}; }
  std::string_view lanes() const { return {lanes_.data(), lane_bytes_}; }
  void next_chunk(uint64_t first_step);

 private:
  static constexpr unsigned kHashBits = 11;

  struct Description {
    ValueForm form = ValueForm::Uniform;
    uint8_t shift = 0;
    uint8_t count = 0;  // of a value that is spread
    uint8_t width = 0;
    uint32_t list = 0;  // an offset in `lanes_`
    uint64_t base = 0;
    uint64_t stride = 0;
  };
  struct Seen {
    uint32_t hash = 0;
    uint32_t list = 0;  // perhaps stale
  };
  struct Known {
    uint64_t stint = 0;
    LaneMask executed;
    uint32_t bits = 0;
    Description description;
  };

  char* put_value(char* out, const Operand& operand, const Lanes<uint64_t>& values, bool is_source);
  void describe(Description& it, const Operand& operand, const Lanes<uint64_t>& values);
  template <class Count>
  void describe_lanes(Description& it, const Operand& operand, const uint64_t* values, Count count);
  template <class T, class Count>
  void describe_list(Description& it, const uint64_t* values, Count count);

  Lanes<uint64_t> dense_{};  // the executed lanes of one value
  ChunkHeader header_{ChunkKind::Steps};
  std::string control_;
  std::string lanes_;
  size_t lane_bytes_ = 0;
  std::array<Seen, 1U << kHashBits> seen_{};
  std::vector<Known> registers_;  // by number
  uint64_t stint_ = 0;            // counts the changes of chunk, runner and function
  uint32_t function_ = 0;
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
  uint8_t width = 0;
  uint8_t shift = 0;
  uint8_t period = kWarpSize - 1;  // less one
  LaneMask executed;

  uint64_t at(unsigned lane) const { return nth((executed & LaneMask::below(lane)).count()); }
  // Of the executed lanes.
  uint64_t nth(unsigned k) const {
    k = k >> shift & period;
    if (list == nullptr) return (form == ValueForm::Bits ? base >> k : base + k * stride) & mask;
    const char* item = list + k * width;
    return (base + (width == 4   ? load<int32_t>(item)
                    : width == 2 ? load<int16_t>(item)
                                 : load<int64_t>(item))) &
           mask;
  }
};

// A step without its values.
struct StepHead : Runner {
  uint64_t number = 0;
  const Op* op = nullptr;
  LaneMask active;
  LaneMask executed;  // the active lanes whose guard was true
  MoveKind moved = MoveKind::None;

  bool is_landing() const { return moved >= MoveKind::Copy; }
};

struct Step : StepHead {
  std::vector<Column> sources;  // these three match the op's
  std::vector<Column> results;
  std::vector<Column> extras;
  std::vector<Move> moves;

  uint64_t address(unsigned lane) const;                // in the space of the op's access
  std::pair<uint64_t, uint64_t> address_range() const;  // the least and the greatest of the executed lanes'
};

class StepDecoder {
 public:
  // Where a step starts. It lets a reader go through a chunk backwards.
  struct Mark {
    StepHead head;
    RecordReader control;
    size_t lane_bytes = 0;
  };

  // Both must outlive the decoder.
  StepDecoder(const ChunkHeader& header, std::string_view contents, const std::deque<Program>& programs);

  uint64_t next_number() const { return next_number_; }
  // Each gives a step that is valid until the next call, or null if the chunk is damaged.
  const Step* next();
  const Step* next(Mark& mark);
  const Step* again(const Mark& mark);

 private:
  void get_moves();
  void get_columns(const std::vector<Operand>& operands, bool has_constants, std::vector<Column>& columns);
  void get_column(Column& column);
  void get_list(Column& column, unsigned count);

  const std::deque<Program>& programs_;
  RecordReader control_;
  std::string_view lanes_;
  size_t lane_bytes_ = 0;
  uint64_t next_number_;
  Step step_;
};

}  // namespace ptxemu::trace
