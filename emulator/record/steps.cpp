#include "emulator/record/steps.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace ptxemu::trace {
namespace {

constexpr size_t kMostValueControlBytes = 2 + 2 * kMostVarintBytes;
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
    Values results) {
  const size_t values = sources.size() + results.size();
  make_room(control_, header_.control_bytes + kMostStepControlBytes + values * kMostValueControlBytes);
  make_room(lanes_, lane_bytes_ + values * sizeof(Lanes<uint64_t>));

  char* out = &control_[header_.control_bytes];
  const bool first = header_.steps++ == 0;
  if (first || runner != runner_) {
    runner_ = runner;
    out = put(out, kWarpCode, runner.program, runner.cta, runner.warp, runner.call_depth);
    header_.least_cta = first ? runner.cta : std::min(header_.least_cta, runner.cta);
    header_.greatest_cta = std::max(header_.greatest_cta, runner.cta);
  }
  if (first || active != active_ || executed != executed_) {
    active_ = active;
    executed_ = executed;
    out = put(out, kLanesCode, active.bits, executed.bits);
  }
  out = put(out, kFirstOpCode + index);
  if (executed) {
    for (size_t i = 0; i < sources.size(); ++i) {
      if (op.sources[i].home != Home::Constant) out = put_value(out, op.sources[i], sources[i]);
    }
    for (size_t i = 0; i < results.size(); ++i) out = put_value(out, op.results[i], results[i]);
  }
  header_.control_bytes = out - control_.data();
}

char* StepEncoder::put_value(char* out, const Operand& operand, const Lanes<uint64_t>& values) {
  if (executed_ == LaneMask::all()) {
    return put_lanes(out, operand, values.data(), std::integral_constant<unsigned, kWarpSize>());
  }
  unsigned count = 0;
  for (const unsigned lane : executed_) dense_[count++] = values[lane];
  return put_lanes(out, operand, dense_.data(), count);
}

template <class Count>
char* StepEncoder::put_lanes(char* out, const Operand& operand, const uint64_t* values, Count count) {
  const uint64_t stride = count > 1 ? values[1] - values[0] : 0;
  if (is_affine(values, count, stride)) {
    return stride == 0 ? put(out, ValueForm::Uniform, values[0])
                       : put(out, ValueForm::Affine, values[0], zigzag(stride));
  }
  if (operand.bits == 1) {
    uint64_t bits = 0;
    for (unsigned k = 0; k < count; ++k) bits |= values[k] << k;
    return put(out, ValueForm::Bits, bits);
  }

  const uint64_t base = ptx::is_float(operand.type) ? 0 : values[0];
  if (operand.bits <= 16) return put_list<uint16_t>(out, values, count, base);
  if (operand.bits <= 32 || is_near(values, count, base)) return put_list<uint32_t>(out, values, count, base);
  return put_list<uint64_t>(out, values, count, base);
}

template <class T, class Count>
char* StepEncoder::put_list(char* out, const uint64_t* values, Count count, uint64_t base) {
  constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  uint64_t hash = 0;
  for (const unsigned k : {0U, 1U, count / 2, count - 1}) hash = std::rotl(hash, 16) + (values[k] - base);
  uint32_t& seen = seen_[hash * kGoldenRatio >> (64 - kHashBits)];

  const size_t bytes = count * sizeof(T);
  if (seen + bytes <= lane_bytes_ && is_listed<T>(&lanes_[seen], values, count, base)) {
    return put(out, ValueForm::Repeated, sizeof(T), base, lane_bytes_ - seen);
  }
  seen = lane_bytes_;
  list<T>(&lanes_[lane_bytes_], values, count, base);
  lane_bytes_ += bytes;
  return put(out, ValueForm::Listed, sizeof(T), base);
}

void StepEncoder::next_chunk() {
  header_ = {.kind = ChunkKind::Steps, .first_step = steps()};
  lane_bytes_ = 0;
}

// ---- Decoding ----

uint64_t Step::address(unsigned lane) const {
  return (sources.front().at(lane) + op->access->offset) & low_bits(op->access->address_bits);
}

StepDecoder::StepDecoder(const ChunkHeader& header, std::string_view contents,
                         std::span<const Program> programs)
    : programs_(programs),
      control_(contents.substr(0, header.control_bytes)),
      lanes_(contents.substr(header.control_bytes)),
      next_number_(header.first_step) {}

const Step* StepDecoder::next() {
  uint64_t code = control_.varint();
  for (; code < kFirstOpCode && !control_.failed(); code = control_.varint()) {
    if (code == kWarpCode) {
      control_.get(step_.program);
      control_.get(step_.cta);
      control_.get(step_.warp);
      control_.get(step_.call_depth);
      control_.require(step_.call_depth <= kDeepestCall);
    } else {
      control_.get(step_.active.bits);
      control_.get(step_.executed.bits);
    }
  }
  control_.require(step_.program < programs_.size() && step_.active && !(step_.executed - step_.active) &&
                   code - kFirstOpCode < programs_[step_.program].ops.size());
  if (control_.failed()) return nullptr;

  step_.number = next_number_++;
  step_.op = &programs_[step_.program].ops[code - kFirstOpCode];
  get_columns(step_.op->sources, true, step_.sources);
  get_columns(step_.op->results, false, step_.results);
  return control_.failed() ? nullptr : &step_;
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
      switch (column.form = static_cast<ValueForm>(control_.varint())) {
        case ValueForm::Uniform:
        case ValueForm::Bits: column.base = control_.varint(); break;
        case ValueForm::Affine:
          column.base = control_.varint();
          column.stride = unzigzag(control_.varint());
          break;
        case ValueForm::Listed:
        case ValueForm::Repeated: get_list(column); break;
        default: control_.require(false);
      }
    }
  }
}

void StepDecoder::get_list(Column& column) {
  control_.get(column.width);
  column.base = control_.varint();
  const uint64_t distance = column.form == ValueForm::Repeated ? control_.varint() : 0;
  const size_t bytes = size_t{column.width} * column.executed.count();
  control_.require((column.width == 2 || column.width == 4 || column.width == 8) && distance <= lane_bytes_ &&
                   bytes <= lanes_.size() - (lane_bytes_ - distance));
  if (control_.failed()) return;
  column.list = &lanes_[lane_bytes_ - distance];
  if (column.form == ValueForm::Listed) lane_bytes_ += bytes;
}

}  // namespace ptxemu::trace
