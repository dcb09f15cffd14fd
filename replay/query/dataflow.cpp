#include "replay/query/dataflow.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/ir/dependence.h"
#include "support/bits.h"

namespace ptxemu::trace {
namespace {

using ptx::Type;

// The type of `size` bytes out of a value.
Type part_type(Type whole, unsigned size) {
  if (bytes_of(whole) == size) return whole;
  return bytes_of(ptx::element_of(whole)) == size ? ptx::element_of(whole) : untyped(size);
}

class Deriver {
 public:
  Deriver(const Step& step, const Output& output, Type read_as)
      : step_(step), op_(*step.op), output_(output), lane_(output.lane), read_as_(read_as) {}

  Derivation run() && {
    if (output_.kind == Output::Kind::Move) {
      step_.moved == MoveKind::Product ? multiplied() : moved();
    } else if (output_.kind == Output::Kind::Element) {
      op_.dataflow() == Dataflow::Store ? stored() : updated();
      set_value(op_.dataflow() == Dataflow::Store ? op_.sources[1 + output_.index] : op_.extras.front(),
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
    if (op_.matrix) return matrix(*op_.matrix);
    if (op_.access) return loaded();
    if (step_.moved == MoveKind::Touch) return fetched();
    if (op_.is(Opcode::Min, Opcode::Max) && picked()) return;
    flow_.partial = op_.is(Opcode::Bar);
    follow();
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
      if (move.bytes % size == 0 && output_.index < move.bytes / size && !op_.is(Opcode::Tld4) &&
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

  // Those that reach the wanted bytes.
  Dependences wanted_dependences() const {
    LaneOperands operands{
        .lane = lane_,
        .shuffled_from = op_.extras.empty() ? lane_ : static_cast<unsigned>(step_.extras.front().at(lane_))};
    for (size_t i = 0; i < op_.sources.size(); ++i)
      operands.sources.push_back({op_.sources[i].type, step_.sources[i].at(lane_)});
    for (const Operand& result : op_.results) operands.results.push_back(result.type);
    Dependences all = dependences(op_, operands, output_.index);
    const auto misses = [this](const Dependence& it) {
      return it.to.end() <= output_.offset || it.to.offset >= output_.offset + output_.size;
    };
    all.erase(std::ranges::remove_if(all, misses).begin(), all.end());
    return all;
  }

  void follow() {
    using enum Dependence::Kind;
    const Dependences all = wanted_dependences();
    const bool only_copies = op_.dataflow() == Dataflow::Copy || op_.is(Opcode::Resize);
    const auto is_data = [](const Dependence& it) { return it.kind != Steers; };
    flow_.moves = only_copies || (std::ranges::count_if(all, is_data) == 1 && all.front().kind == Copies);
    flow_.is_plumbing =
        only_copies || (flow_.moves && op_.is(Opcode::Prmt)) || (op_.glue && op_.sources.empty());
    if (!flow_.moves) return computed(all);
    for (const Dependence& it : all) {
      if (it.kind == Copies) {
        copied(it);
      } else if (it.kind == Computes ? flow_.inputs.empty() : !flow_.is_plumbing) {
        // A constant that was selected has no other explanation.
        source(it.source, lane_).steers =
            it.kind == Steers &&
            (op_.is(Opcode::Shfl) || op_.sources[all.front().source].home != Home::Constant);
      }
    }
  }

  void copied(const Dependence& it) {
    const unsigned first = std::max<unsigned>(output_.offset, it.to.offset);
    const unsigned size = std::min<unsigned>(output_.offset + output_.size, it.to.end()) - first;
    Input& input = source(it.source, it.lanes.first(), it.from.offset + first - it.to.offset, size);
    if (input.bits) return;
    input.kind = Input::Kind::ShuffleSource;
    input.bits = step_.results[0].at(lane_) >> first * 8 & low_bits(size * 8);
  }

  // A source is shown whole, unless only one of its elements matters.
  void computed(const Dependences& all) {
    const bool picks = op_.is(Opcode::Redux) && (op_.combine == Combine::Min || op_.combine == Combine::Max);
    for (unsigned i = 0; i < op_.sources.size(); ++i) {
      const auto it = std::ranges::find(all, i, &Dependence::source);
      if (it == all.end() && op_.is(Opcode::Prmt)) source(i, lane_);  // its selector counts the bytes of both
      if (it == all.end()) continue;
      const bool in_part =
          it->kind == Dependence::Kind::Computes && std::ranges::count(all, i, &Dependence::source) == 1;
      for (const unsigned lane : it->lanes& step_.executed) {
        if (picks && step_.sources[i].at(lane) != step_.results[0].at(lane_)) continue;
        in_part ? source(i, lane, it->from.offset, it->from.size) : source(i, lane);
      }
    }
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

  // ---- Matrices ----

  void matrix(const matrix::Operation& operation) {
    const matrix::Fragment& d = operation.result();
    const bool multiplies = operation.product() != nullptr;
    const auto read = [this](unsigned index, unsigned lane) {
      return step_.executed.has(lane) ? step_.sources[index].at(lane) : 0;
    };
    flow_.moves = flow_.is_plumbing = !multiplies;
    for (unsigned row = 0; row < d.rows.size(); ++row) {
      for (unsigned column = 0; column < d.columns.size(); ++column) {
        const matrix::Place place = d.at(row, column);
        if (place.lane != lane_ || place.operand != output_.index) continue;
        const uint64_t from = std::max<uint64_t>(output_.offset, place.bit / 8);
        const uint64_t to = std::min<uint64_t>(output_.offset + output_.size, (place.bit + d.bits() + 7) / 8);
        if (from >= to) continue;
        if (multiplies) flow_.cell += fmt::format("{}D[{}][{}]", flow_.cell.empty() ? "" : ", ", row, column);
        for (const matrix::Element& it :
             matrix::origins(operation, {'D', row, column, d.type, place}, read)) {
          const unsigned byte = it.place.bit / 8 + (multiplies ? 0 : from - place.bit / 8);
          Input& input =
              source(it.place.operand, it.place.lane, byte, multiplies ? bytes_of(it.type) : to - from);
          if (!multiplies) continue;
          if (bytes_of(it.type) == input.size && ptx::bits_of(it.type) >= 8) input.type = it.type;
          input.name = fmt::format("{}[{}][{}]", it.matrix, it.row, it.column);
        }
      }
    }
    if (multiplies && bytes_of(d.type) == output_.size) read_as_ = d.type;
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
    const bool swaps = op_.combine == Combine::Exch || op_.combine == Combine::Cas;
    const bool picks = swaps || op_.combine == Combine::Min || op_.combine == Combine::Max;
    const bool replaced =
        picks && written_column(step_, output_.index).at(lane_) == step_.sources[operand].at(lane_);
    accessed(elements, before, op_.extras.front().type);
    if (!flow_.inputs.empty()) flow_.inputs.back().steers = replaced;
    source(operand, lane_, output_.offset, output_.size).steers = picks && !replaced;
  }

  // See MoveKind::Product.
  void multiplied() {
    constexpr unsigned kRunRows = 16;
    const std::vector<Move>& moves = step_.moves;
    const auto is_end = [](const Move& it) { return it.bytes == 0; };
    const auto first_run = std::ranges::find_if(moves, [](const Move& it) { return it.to != 0; });
    const size_t rows = std::max<size_t>(std::count_if(moves.begin(), first_run, is_end), kRunRows);
    const size_t element =
        (output_.index - (first_run - moves.begin())) * kRunRows + output_.offset / sizeof(uint32_t);
    const Move& run = moves[output_.index];
    if (run.from != 0)
      memory(ptx::Space::Generic, run.from + output_.offset, output_.size, part_type(read_as_, output_.size),
             std::nullopt);
    size_t line = 0;
    for (const Move& move : moves) {
      if (is_end(move)) {
        ++line;
      } else if (move.to == 0 && (line == element % rows || line == rows + element / rows)) {
        const unsigned bytes = std::min(move.bytes, 4U);
        memory(ptx::Space::Generic, move.from, bytes, untyped(bytes), std::nullopt);
      }
    }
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
    if (step_.moved != MoveKind::Touch || !step_.executed.has(lane_)) return;
    // The values of an st.async lie between its two addresses.
    for (size_t i = 0; i < op_.sources.size(); ++i)
      source(i, lane_).steers =
          op_.is(Opcode::StAsync, Opcode::RedAsync) && (i == 0 || i + 1 == op_.sources.size());
  }

  const Step& step_;
  const Op& op_;
  const Output output_;
  const unsigned lane_;
  Type read_as_;
  Derivation flow_;
};

}  // namespace

unsigned elements_written(const Op& op) {
  if (!op.access) return 0;
  const size_t count = op.dataflow() == Dataflow::Store    ? op.sources.size() - 1
                       : op.dataflow() == Dataflow::Atomic ? op.extras.size() / 2
                                                           : 0;
  return count != 0 && count < op.sources.size() && op.access->bytes / count - 1 < sizeof(uint64_t) ? count
                                                                                                    : 0;
}

const Column& written_column(const Step& step, unsigned element) {
  return step.op->dataflow() == Dataflow::Store ? step.sources[1 + element] : step.extras[2 * element + 1];
}

Derivation derivation_of(const Step& step, const Output& output, ptx::Type read_as) {
  return Deriver(step, output, read_as).run();
}

}  // namespace ptxemu::trace
