#include "replay/query/dataflow.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/bits.h"

namespace ptxemu::trace {
namespace {

using ptx::Dataflow;
using ptx::Type;

// The type of `size` bytes out of a value.
Type part_type(Type whole, unsigned size) {
  if (bytes_of(whole) == size) return whole;
  return bytes_of(ptx::element_of(whole)) == size ? ptx::element_of(whole) : untyped(size);
}

class Tracer {
 public:
  Tracer(const Step& step, const Output& output, Type read_as)
      : step_(step), op_(*step.op), output_(output), lane_(output.lane), read_as_(read_as) {}

  Flow run() && {
    if (output_.kind == Output::Kind::Move) {
      moved();
    } else if (output_.kind == Output::Kind::Element) {
      op_.flow == Dataflow::Store ? stored() : updated();
      set_value(op_.flow == Dataflow::Store ? op_.sources[1 + output_.index] : op_.extras.front(),
                written_column(step_, output_.index));
    } else {
      result();
      set_value(op_.results[output_.index], step_.results[output_.index]);
      if (output_.index == 0 && answering_lanes(step_, LaneMask::only(lane_))) answered();
    }
    if (op_.access && !flow_.is_plumbing) steer(0);
    return std::move(flow_);
  }

 private:
  // ---- Inputs ----

  Input& source(size_t index, unsigned lane, unsigned offset, unsigned size) {
    const Operand& operand = op_.sources[index];
    if (offset >= bytes_of(operand)) {  // the bytes are an extension of the source
      offset = 0;
      size = bytes_of(operand);
    }
    size = std::min(size, bytes_of(operand) - offset);
    Input input{.lane = lane,
                .size = size,
                .type = part_type(operand.type, size),
                .operand = &operand,
                .offset = offset};
    if (step_.executed.has(lane))
      input.bits = step_.sources[index].at(lane) >> offset * 8 & low_bits(size * 8);
    return flow_.inputs.emplace_back(std::move(input));
  }
  Input& source(size_t index, unsigned lane) { return source(index, lane, 0, sizeof(uint64_t)); }
  void steer(size_t index) { source(index, lane_).steers = true; }
  void move_source(size_t index, unsigned lane) {
    flow_.moves = true;
    source(index, lane, output_.offset, output_.size);
  }

  void memory(ptx::Space space, uint64_t address, unsigned size, Type type, std::optional<uint64_t> bits) {
    flow_.inputs.push_back({.kind = Input::Kind::Memory,
                            .lane = lane_,
                            .size = size,
                            .type = type,
                            .bits = bits,
                            .space = space,
                            .address = address});
  }

  // The wanted bytes of an element of the op's access.
  void accessed(unsigned elements, const Column& column, Type type) {
    const unsigned share = op_.access->bytes / elements;
    const unsigned offset = output_.offset < share ? output_.offset : 0;
    const unsigned size = std::min({output_.size, share - offset, 8 - offset});
    if (size == 0) return;
    memory(op_.access->space, step_.address(lane_) + uint64_t{output_.index} * share + offset, size,
           part_type(type, size), column.at(lane_) >> offset * 8 & low_bits(size * 8));
  }

  void set_value(const Operand& operand, const Column& column) {
    if (flow_.value) return;
    const unsigned size = output_.size;
    Type type = part_type(operand.type, size);
    const bool is_vague =
        ptx::is_untyped(type) || (flow_.moves && (ptx::is_float(read_as_) || !ptx::is_float(type)));
    if (is_vague && bytes_of(read_as_) == size && !ptx::is_untyped(read_as_)) type = read_as_;
    flow_.value = {type, column.at(lane_) >> output_.offset * 8 & low_bits(size * 8)};
    for (Input& input : flow_.inputs) {
      if (flow_.moves && !input.steers && input.size == size) input.type = type;
    }
  }

  // ---- Results ----

  void result() {
    if (op_.matrices) return matrix(*op_.matrices);
    if (op_.access) return loaded();
    if (step_.moved == MoveKind::Touch) return fetched();
    if (op_.flow == Dataflow::Copy || (op_.glue && op_.flow == Dataflow::Bytewise)) return copied();
    if (op_.flow == Dataflow::Select && op_.sources.size() == 3) return selected();
    if (op_.flow == Dataflow::CrossLane && !op_.sources.empty())
      return op_.opcode == "shfl" ? shuffled() : gathered();
    if (op_.mnemonic == "prmt.b32" && op_.sources.size() == 3 && permuted()) return;
    if ((op_.opcode == "min" || op_.opcode == "max") && picked()) return;
    flow_.partial = op_.opcode == "bar" || op_.opcode == "barrier";
    flow_.is_plumbing = op_.glue && op_.sources.empty();
    computed();
  }

  void loaded() {
    flow_.moves = true;
    flow_.is_plumbing = op_.access->space == ptx::Space::Param;
    accessed(op_.results.size(), step_.results[output_.index], op_.results[output_.index].type);
  }

  void fetched() {
    for (const Move& move : step_.moves) {
      if (move.lane != lane_ || move.from == 0) continue;
      // A texel's channels become results in order, if they are as wide.
      const Type type = op_.results[output_.index].type;
      const unsigned size = bytes_of(type);
      if (move.bytes % size == 0 && output_.index < move.bytes / size && op_.opcode != "tld4" &&
          move.bytes > size) {
        memory(ptx::Space::Generic, move.from + output_.index * size, size, type, std::nullopt);
        continue;
      }
      for (unsigned at = 0; at < std::min(move.bytes, 16U); at += sizeof(uint64_t)) {
        const unsigned bytes = std::min(move.bytes - at, 8U);
        memory(ptx::Space::Generic, move.from + at, bytes, part_type(type, bytes), std::nullopt);
      }
    }
    for (size_t i = 0; i < op_.sources.size(); ++i) steer(i);
  }

  // The sources' bytes, end to end, are the results' bytes.
  void copied() {
    flow_.moves = flow_.is_plumbing = true;
    if (op_.sources.size() == op_.results.size()) return move_source(output_.index, lane_);
    unsigned start = output_.offset;
    for (size_t i = 0; i < output_.index; ++i) start += bytes_of(op_.results[i]);
    for (unsigned i = 0, at = 0; i < op_.sources.size(); at += bytes_of(op_.sources[i++])) {
      const unsigned from = std::max(start, at);
      const unsigned to = std::min(start + output_.size, at + bytes_of(op_.sources[i]));
      if (from < to) source(i, lane_, from - at, to - from);
    }
  }

  void selected() {
    const Datum selector{op_.sources[2].type, step_.sources[2].at(lane_)};
    const size_t chosen = (selector.type == Type::Pred ? selector.bits != 0 : selector.number() >= 0) ? 0 : 1;
    move_source(chosen, lane_);
    // A constant has no other explanation.
    source(2, lane_).steers = op_.sources[chosen].home != Home::Constant;
  }

  // PTX ISA, "Data Movement and Conversion Instructions: prmt". Only a run of bytes that is moved whole
  // counts.
  bool permuted() {
    const auto pick = [&](uint64_t byte) {
      return static_cast<unsigned>(step_.sources[2].at(lane_) >> (output_.offset + byte) * 4 & 0xf);
    };
    for (unsigned byte = 0; byte < output_.size; ++byte) {
      if (pick(byte) != pick(0) + byte || pick(byte) / 4 != pick(0) / 4 || pick(byte) >= 8) return false;
    }
    flow_.moves = flow_.is_plumbing = true;
    source(pick(0) / 4, lane_, pick(0) % 4, output_.size);
    return true;
  }

  bool picked() {
    for (size_t i = 0; i < op_.sources.size(); ++i) {
      if (op_.sources[i].home == Home::Constant || step_.sources[i].at(lane_) != step_.results[0].at(lane_))
        continue;
      for (size_t each = 0; each < op_.sources.size(); ++each)
        source(each, lane_, output_.offset, output_.size).steers = each != i;
      return true;
    }
    return false;
  }

  // Packed elements do not mix.
  void computed() {
    const Datum whole{op_.results[output_.index].type};
    const unsigned size = bytes_of(ptx::element_of(whole.type));
    const bool is_element = whole.elements() > 1 && output_.size == size;
    const unsigned element = is_element ? output_.offset / size : 0;
    if (is_element && op_.opcode == "cvt" && op_.sources.size() == 2 && element < 2) {
      source(1 - element, lane_);
      return;
    }
    for (size_t i = 0; i < op_.sources.size(); ++i) {
      const Type type = op_.sources[i].type;
      const unsigned theirs = bytes_of(ptx::element_of(type));
      is_element&& Datum{type}.elements() == whole.elements() ? source(i, lane_, element * theirs, theirs)
                                                              : source(i, lane_);
    }
  }

  void answered() {
    flow_ = {.value = answer_in(step_, lane_), .answers = true};
    for (const Operand& argument : op_.answer->arguments) {
      const unsigned size = std::clamp(bytes_of(argument), 1U, 8U);
      flow_.inputs.push_back({.kind = Input::Kind::Register,
                              .lane = lane_,
                              .size = size,
                              .type = argument.type,
                              .operand = &argument});
    }
  }

  // ---- Across lanes ----

  void shuffled() {
    if (output_.index == 0 && !op_.extras.empty()) {
      const unsigned from = step_.extras.front().at(lane_) % kWarpSize;
      move_source(0, from);
      if (!step_.executed.has(from)) {
        flow_.inputs.back().kind = Input::Kind::ShuffleSource;
        flow_.inputs.back().bits =
            step_.results[0].at(lane_) >> output_.offset * 8 & low_bits(output_.size * 8);
      }
    }
    for (size_t i = 1; i < op_.sources.size(); ++i) source(i, lane_).steers = flow_.moves;
  }

  // Votes, matches and reductions take the first source of every lane that the last one names.
  void gathered() {
    const LaneMask members =
        op_.has("sync") ? LaneMask{static_cast<uint32_t>(step_.sources.back().at(lane_))} : LaneMask::all();
    const bool picks = op_.opcode == "redux" && (op_.has("min") || op_.has("max"));
    for (const unsigned lane : members& step_.executed) {
      if (!picks || step_.sources[0].at(lane) == step_.results[0].at(lane_)) source(0, lane);
    }
  }

  void cell(char name, const Fragment& fragment, size_t row, size_t column) {
    const Place place = fragment.at(row, column);
    Input& input = source(place.operand, place.lane, place.bit / 8, (fragment.bits + 7) / 8);
    if (bytes_of(fragment.type) == input.size && fragment.bits >= 8) input.type = fragment.type;
    input.name = fmt::format("{}[{}][{}]", name, row, column);
  }

  void terms(const Matrices& it, size_t row, size_t column) {
    const size_t count = it.a.columns.size();
    if (!it.use_c || step_.sources[*it.use_c].at(lane_) != 0) cell('C', *it.c, row, column);
    for (size_t term = 0; term < count; ++term) {
      uint64_t choice = 0;
      if (const Place place = it.metadata ? it.metadata->at(row, term) : Place{};
          it.metadata && step_.executed.has(place.lane)) {
        choice = (step_.sources[place.operand].at(place.lane) >> place.bit) % Matrices::kChoices;
      }
      cell('A', it.a, row, term);
      cell('B', *it.b,
           it.rows_of_b.empty() ? term : it.rows_of_b[(row * count + term) * Matrices::kChoices + choice],
           column);
    }
  }

  void matrix(const Matrices& it) {
    flow_.moves = flow_.is_plumbing = !it.b;
    for (size_t row = 0; row < it.d.rows.size(); ++row) {
      for (size_t column = 0; column < it.d.columns.size(); ++column) {
        const Place place = it.d.at(row, column);
        if (place.lane != lane_ || place.operand != output_.index) continue;
        const uint64_t from = std::max<uint64_t>(output_.offset, place.bit / 8);
        const uint64_t to =
            std::min<uint64_t>(output_.offset + output_.size, (place.bit + it.d.bits + 7) / 8);
        if (from >= to) continue;
        if (it.b) {
          flow_.cell += fmt::format("{}D[{}][{}]", flow_.cell.empty() ? "" : ", ", row, column);
          terms(it, row, column);
        } else {
          const Place origin = it.a.at(row, column);
          source(origin.operand, origin.lane, origin.bit / 8 + from - place.bit / 8, to - from);
        }
      }
    }
    if (it.b && bytes_of(it.d.type) == output_.size) read_as_ = it.d.type;
  }

  // ---- Memory ----

  void stored() {
    flow_.is_plumbing = op_.access->space == ptx::Space::Param;
    move_source(1 + output_.index, lane_);
  }

  void updated() {
    const unsigned elements = elements_written(op_);
    const Column& before = step_.extras[2 * output_.index];
    const size_t operand = op_.sources.size() - elements + output_.index;
    const bool swaps = op_.has("exch") || op_.has("cas");
    const bool picks = swaps || op_.has("min") || op_.has("max");
    const bool replaced =
        picks && written_column(step_, output_.index).at(lane_) == step_.sources[operand].at(lane_);
    accessed(elements, before, op_.extras.front().type);
    if (!flow_.inputs.empty()) flow_.inputs.back().steers = replaced;
    source(operand, lane_, output_.offset, output_.size).steers = picks && !replaced;
  }

  void moved() {
    const Move& move = step_.moves[output_.index];
    const Type type = part_type(read_as_, output_.size);
    flow_.moves = step_.moved == MoveKind::Copy || step_.moved == MoveKind::Pass;
    flow_.is_plumbing = step_.moved == MoveKind::Pass;
    if (step_.moved == MoveKind::Reduce)
      memory(ptx::Space::Generic, move.to + output_.offset, output_.size, type, std::nullopt);
    if (move.from != 0)
      memory(ptx::Space::Generic, move.from + output_.offset, output_.size, type, std::nullopt);
    for (size_t i = 0; step_.moved == MoveKind::Touch && step_.executed.has(lane_) && i < op_.sources.size();
         ++i)
      source(i, lane_);
  }

  const Step& step_;
  const Op& op_;
  const Output output_;
  const unsigned lane_;
  Type read_as_;
  Flow flow_;
};

}  // namespace

unsigned elements_written(const Op& op) {
  if (!op.access) return 0;
  const size_t count = op.flow == Dataflow::Store    ? op.sources.size() - 1
                       : op.flow == Dataflow::Atomic ? op.extras.size() / 2
                                                     : 0;
  return count != 0 && count < op.sources.size() && op.access->bytes / count - 1 < sizeof(uint64_t) ? count
                                                                                                    : 0;
}

const Column& written_column(const Step& step, unsigned element) {
  return step.op->flow == Dataflow::Store ? step.sources[1 + element] : step.extras[2 * element + 1];
}

Flow flow_of(const Step& step, const Output& output, ptx::Type read_as) {
  return Tracer(step, output, read_as).run();
}

}  // namespace ptxemu::trace
