#include "emulator/record/steps.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace ptxemu::trace {
namespace {

constexpr size_t kMostValueControlBytes = 5 + 2 * kMostVarintBytes;
constexpr size_t kMostStepControlBytes = 9 * kMostVarintBytes;  // apart from its values
constexpr uint32_t kDeepestCall = 1U << 20;

template <class... T>
char* put(char* out, T... numbers) {
  ((out = put_varint(out, static_cast<uint64_t>(numbers))), ...);
  return out;
}

void make_room(std::string& buffer, size_t bytes) {
  if (buffer.size() < bytes) buffer.resize(std::max(bytes, buffer.size() * 2));
}

template <class Count>
bool is_affine(const uint64_t* values, Count count, uint64_t stride) {
  uint64_t expected = values[0];
  if (values[count - 1] != expected + stride * (count - 1)) return false;
  uint64_t differences = 0;
  for (unsigned k = 0; k < count; ++k, expected += stride) differences |= values[k] ^ expected;
  return differences == 0;
}

template <class Count>
bool is_near(const uint64_t* values, Count count, uint64_t base) {
  uint64_t biased = 0;
  for (unsigned k = 0; k < count; ++k) biased |= values[k] - base + (uint64_t{1} << 31);
  return biased >> 32 == 0;
}

// Whether each lane has the value of lane (k >> kShift) % kCount, as when a warp spans rows of a block.
template <unsigned kShift, unsigned kCount>
bool is_spread(const uint64_t* values) {
  constexpr unsigned kRun = 1U << kShift;
  if (values[0] != values[kShift == 0 ? kCount : kRun - 1]) return false;
  uint64_t differences = 0;
  for (unsigned first = 0; first < kWarpSize; first += kShift == 0 ? kCount : kRun) {
    for (unsigned k = 0; k < (kShift == 0 ? kCount : kRun); ++k)
      differences |= values[first + k] ^ values[kShift == 0 ? k : first];
  }
  return differences == 0;
}

template <class T, class Count>
void list(char* __restrict to, const uint64_t* __restrict values, Count count, uint64_t base) {
  for (unsigned k = 0; k < count; ++k) {
    const auto offset = static_cast<T>(values[k] - base);
    std::memcpy(to + k * sizeof(T), &offset, sizeof(T));
  }
}

template <class T, class Count>
bool is_listed(const char* at, const uint64_t* values, Count count, uint64_t base) {
  T differences = 0;
  for (unsigned k = 0; k < count; ++k)
    differences |= load<T>(at + k * sizeof(T)) ^ static_cast<T>(values[k] - base);
  return differences == 0;
}

}  // namespace

// ---- Encoding ----

__attribute__((flatten, target_clones("avx2", "default"))) void StepEncoder::add(
    const Runner& runner, LaneMask active, LaneMask executed, uint32_t index, const Op& op, Values sources,
    Values results, Values extras) {
  const size_t values = sources.size() + results.size() + extras.size();
  make_room(control_, header_.control_bytes + kMostStepControlBytes + values * kMostValueControlBytes);
  make_room(lanes_, lane_bytes_ + values * sizeof(Lanes<uint64_t>));

  char* out = &control_[header_.control_bytes];
  const bool first = header_.steps++ == 0;
  if (first || runner != runner_) {
    runner_ = runner;
    ++stint_;
    out = put(out, kWarpCode, runner.program, runner.cta, runner.warp, runner.call_depth);
    header_.least_cta = first ? runner.cta : std::min(header_.least_cta, runner.cta);
    header_.greatest_cta = std::max(header_.greatest_cta, runner.cta);
  }
  if (std::exchange(function_, op.function) != op.function) ++stint_;
  if (first || active != active_ || executed != executed_) {
    active_ = active;
    executed_ = executed;
    out = put(out, kLanesCode, active.bits, executed.bits);
  }
  out = put(out, kFirstOpCode + index);
  if (executed) {
    for (size_t i = 0; i < sources.size(); ++i) {
      if (op.sources[i].home != Home::Constant) out = put_value(out, op.sources[i], sources[i], true);
    }
    for (size_t i = 0; i < results.size(); ++i) out = put_value(out, op.results[i], results[i], false);
    for (size_t i = 0; i < extras.size(); ++i) out = put_value(out, op.extras[i], extras[i], false);
  }
  header_.control_bytes = out - control_.data();
}

void StepEncoder::add_moves(MoveKind kind, std::span<const Move> moves) {
  make_room(control_, header_.control_bytes + (1 + moves.size()) * 4 * kMostVarintBytes);
  char* out = put(&control_[header_.control_bytes], kLanesCode, 0, kind, moves.size());
  Move last;
  for (const Move& move : moves) {
    out = put(out, move.lane, zigzag(move.to - last.to), zigzag(move.from - last.from), move.bytes);
    last = move;
  }
  header_.control_bytes = out - control_.data();
}

char* StepEncoder::put_value(char* out, const Operand& operand, const Lanes<uint64_t>& values,
                             bool is_source) {
  // The first stands for all that are no register, and is never believed.
  const bool is_register = operand.home == Home::Register;
  const size_t index = is_register ? operand.number + 1 : 0;
  if (index >= registers_.size()) [[unlikely]]
    registers_.resize(index + 1);
  Known& known = registers_[index];
  if (!is_source || !is_register || known.stint != stint_ || known.executed != executed_ ||
      known.bits != operand.bits) {
    known.stint = stint_;
    known.executed = executed_;
    known.bits = operand.bits;
    describe(known.description, operand, values);
  }
  Description& it = known.description;
  if (it.count != 0) out = put(out, ValueForm::Spread, it.shift, it.count);
  switch (it.form) {
    case ValueForm::Affine: return put(out, it.form, it.base, zigzag(it.stride));
    case ValueForm::Repeated: return put(out, it.form, it.width, it.base, lane_bytes_ - it.list);
    case ValueForm::Listed: return put(out, std::exchange(it.form, ValueForm::Repeated), it.width, it.base);
    default: return put(out, it.form, it.base);
  }
}

void StepEncoder::describe(Description& it, const Operand& operand, const Lanes<uint64_t>& values) {
  const auto spread = [&](uint8_t shift, auto count) {
    it.shift = shift;
    it.count = count;
    for (unsigned k = 0; k < count; ++k) dense_[k] = values[k << shift];
    describe_lanes(it, operand, dense_.data(), count);
  };
  it.count = 0;
  if (executed_ != LaneMask::all()) {
    unsigned count = 0;
    for (const unsigned lane : executed_) dense_[count++] = values[lane];
    describe_lanes(it, operand, dense_.data(), count);
  } else if (operand.bits > 1 && values[0] != values[16] && is_spread<4, 2>(values.data())) {
    spread(4, std::integral_constant<unsigned, 2>());
  } else if (operand.bits > 1 && values[0] != values[1] && is_spread<0, 16>(values.data())) {
    spread(0, std::integral_constant<unsigned, 16>());
  } else {
    describe_lanes(it, operand, values.data(), std::integral_constant<unsigned, kWarpSize>());
  }
}

template <class Count>
void StepEncoder::describe_lanes(Description& it, const Operand& operand, const uint64_t* values,
                                 Count count) {
  it.base = values[0];
  it.stride = count > 1 ? values[1] - values[0] : 0;
  if (is_affine(values, count, it.stride)) {
    it.form = it.stride == 0 ? ValueForm::Uniform : ValueForm::Affine;
    return;
  }
  if (operand.bits == 1) {
    it.form = ValueForm::Bits;
    for (unsigned k = 1; k < count; ++k) it.base |= values[k] << k;
    return;
  }
  if (ptx::is_float(operand.type)) it.base = 0;
  if (operand.bits <= 16) return describe_list<uint16_t>(it, values, count);
  if (operand.bits <= 32 || is_near(values, count, it.base))
    return describe_list<uint32_t>(it, values, count);
  describe_list<uint64_t>(it, values, count);
}

template <class T, class Count>
void StepEncoder::describe_list(Description& it, const uint64_t* values, Count count) {
  constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  const uint64_t base = it.base;
  uint64_t hash = 0;
  for (const unsigned k : {0U, 1U, count / 2, count - 1}) hash = std::rotl(hash, 16) + (values[k] - base);
  const auto tag = static_cast<uint32_t>(hash * kGoldenRatio >> 32);
  Seen& seen = seen_[tag >> (32 - kHashBits)];

  const size_t bytes = count * sizeof(T);
  const bool is_repeat = seen.hash == tag && seen.list + bytes <= lane_bytes_ &&
                         is_listed<T>(&lanes_[seen.list], values, count, base);
  if (!is_repeat) {
    seen = {tag, static_cast<uint32_t>(lane_bytes_)};
    list<T>(&lanes_[lane_bytes_], values, count, base);
    lane_bytes_ += bytes;
  }
  it.form = is_repeat ? ValueForm::Repeated : ValueForm::Listed;
  it.width = sizeof(T);
  it.list = seen.list;
}

void StepEncoder::next_chunk(uint64_t first_step) {
  header_ = {.kind = ChunkKind::Steps, .first_step = first_step};
  lane_bytes_ = 0;
}

// ---- Decoding ----

uint64_t Step::address(unsigned lane) const {
  return (sources.front().at(lane) + op->access->offset) & low_bits(op->access->address_bits);
}

std::pair<uint64_t, uint64_t> Step::address_range() const {
  std::pair<uint64_t, uint64_t> range{UINT64_MAX, 0};
  const uint64_t mask = low_bits(op->access->address_bits);
  for (unsigned k = 0, count = executed.count(); k < count; ++k) {
    const uint64_t address = (sources.front().nth(k) + op->access->offset) & mask;
    range = {std::min(range.first, address), std::max(range.second, address)};
  }
  return range;
}

StepDecoder::StepDecoder(const ChunkHeader& header, std::string_view contents,
                         const std::deque<Program>& programs)
    : programs_(programs),
      control_(contents.substr(0, header.control_bytes)),
      lanes_(contents.substr(header.control_bytes)),
      next_number_(header.first_step) {}

const Step* StepDecoder::next() {
  step_.moved = MoveKind::None;
  step_.moves.clear();
  uint64_t code = control_.varint();
  for (; code < kFirstOpCode && !control_.failed(); code = control_.varint()) {
    if (code == kWarpCode) {
      control_.get(step_.program);
      control_.get(step_.cta);
      control_.get(step_.warp);
      control_.get(step_.call_depth);
      control_.require(step_.call_depth <= kDeepestCall);
    } else if (const uint64_t active = control_.varint(); active != 0) {
      step_.active.bits = static_cast<uint32_t>(active);
      control_.get(step_.executed.bits);
    } else {
      get_moves();
    }
  }
  control_.require(step_.program < programs_.size() && step_.active && !(step_.executed - step_.active) &&
                   code - kFirstOpCode < programs_[step_.program].ops.size());
  if (control_.failed()) return nullptr;

  step_.number = next_number_++;
  step_.op = &programs_[step_.program].ops[code - kFirstOpCode];
  get_columns(step_.op->sources, true, step_.sources);
  get_columns(step_.op->results, false, step_.results);
  get_columns(step_.op->extras, false, step_.extras);
  return control_.failed() ? nullptr : &step_;
}

const Step* StepDecoder::next(Mark& mark) {
  mark.control = control_;
  mark.lane_bytes = lane_bytes_;
  const Step* step = next();
  mark.head = step_;
  return step;
}

const Step* StepDecoder::again(const Mark& mark) {
  static_cast<StepHead&>(step_) = mark.head;
  control_ = mark.control;
  lane_bytes_ = mark.lane_bytes;
  next_number_ = mark.head.number;
  return next();
}

void StepDecoder::get_moves() {
  const uint64_t kind = control_.varint();
  control_.require(kind != 0 && kind <= static_cast<uint64_t>(MoveKind::Product));
  step_.moved = static_cast<MoveKind>(kind);
  Move move;
  for (uint64_t count = control_.varint(); count != 0 && !control_.failed(); --count) {
    control_.get(move.lane);
    move.to += unzigzag(control_.varint());
    move.from += unzigzag(control_.varint());
    control_.get(move.bytes);
    control_.require(move.lane < kWarpSize);
    step_.moves.push_back(move);
  }
}

void StepDecoder::get_columns(const std::vector<Operand>& operands, bool has_constants,
                              std::vector<Column>& columns) {
  columns.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    Column& column = columns[i] = {.mask = low_bits(operand.bits), .executed = step_.executed};
    if (has_constants && operand.home == Home::Constant) {
      column.base = operand.number;
    } else if (step_.executed) {
      get_column(column);
    }
  }
}

void StepDecoder::get_column(Column& column) {
  unsigned count = column.executed.count();
  column.form = static_cast<ValueForm>(control_.varint());
  if (column.form == ValueForm::Spread) {
    control_.get(column.shift);
    control_.get(count);
    control_.require(column.shift < kWarpSize && count <= kWarpSize && std::has_single_bit(count));
    column.period = count - 1;
    column.form = static_cast<ValueForm>(control_.varint());
  }
  switch (column.form) {
    case ValueForm::Uniform:
    case ValueForm::Bits: column.base = control_.varint(); break;
    case ValueForm::Affine:
      column.base = control_.varint();
      column.stride = unzigzag(control_.varint());
      break;
    case ValueForm::Listed:
    case ValueForm::Repeated: get_list(column, count); break;
    default: control_.require(false);
  }
}

void StepDecoder::get_list(Column& column, unsigned count) {
  control_.get(column.width);
  column.base = control_.varint();
  const uint64_t distance = column.form == ValueForm::Repeated ? control_.varint() : 0;
  const size_t bytes = size_t{column.width} * count;
  control_.require((column.width == 2 || column.width == 4 || column.width == 8) && distance <= lane_bytes_ &&
                   bytes <= lanes_.size() - (lane_bytes_ - distance));
  if (control_.failed()) return;
  column.list = &lanes_[lane_bytes_ - distance];
  if (column.form == ValueForm::Listed) lane_bytes_ += bytes;
}

}  // namespace ptxemu::trace
