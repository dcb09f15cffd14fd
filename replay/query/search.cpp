#include "replay/query/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <set>

#include "emulator/common/float_format.h"
#include "emulator/ir/dependence.h"
#include "numerics/convert.h"
#include "replay/query/datum.h"

namespace ptxemu::trace {
namespace {

template <class T, class... Base>
bool read_whole(std::string_view text, T& number, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc{} && end == text.end();
}

class Search final : public Visitor {
 public:
  Search(const ValueQuery& target, Listing listing, const std::function<bool(const Match&)>& found)
      : target_(target), listing_(listing), found_(found) {
    for (size_t type = 0; type < patterns_.size(); ++type)
      patterns_[type] = target.pattern_in(static_cast<ptx::Type>(type));
  }

  Tally tally() const { return tally_; }

  bool on_step(const Visit& visit) override {
    const Step& step = visit.step;
    const Op& op = *step.op;
    if (!visit.lanes) return true;
    if (target_.is_flush()) {
      const LaneMask flushed = flushing_lanes(step, visit.lanes);
      return !flushed || count({visit, flushed, true, true});
    }
    const LaneMask answered = op.answer && target_.is_non_finite() ? answers(step, visit.lanes) : LaneMask{};
    const LaneMask given = answered | lanes_with(op.results, step.results, visit.lanes, true);
    // A constant that is only compared with, or not chosen, has not appeared.
    LaneMask held = lanes_with(op.sources, step.sources, visit.lanes, op.access.has_value());
    LaneMask written;
    LaneMask born;
    for (size_t i = 0; op.dataflow() == Dataflow::Atomic && i + 1 < op.extras.size(); i += 2) {
      const LaneMask before = lanes_with(op.extras[i], step.extras[i], visit.lanes);
      const LaneMask after = lanes_with(op.extras[i], step.extras[i + 1], visit.lanes);
      const auto made = [&](unsigned lane) {
        const ptx::Type type = op.extras[i].type;
        const size_t operand = op.sources.size() - std::min(op.sources.size(), (op.extras.size() - i) / 2);
        return is_born(
            {type, step.extras[i + 1].at(lane)}, target_.float_class(),
            std::array<Datum, 2>{{{type, step.extras[i].at(lane)}, {type, step.sources[operand].at(lane)}}});
      };
      born |=
          target_.is_non_finite() && !op.sources.empty() ? lanes_where(after, made) : after - before - held;
      written |= after;
      held |= before;
    }
    if (!given && !held && !written) return true;

    if (given) born |= answered | (given - inherited(step, given));
    // Glue stands in for the instruction that it serves, which has the value too.
    if (op.glue && !(born && op.dataflow() == Dataflow::Compute && !op.is(Opcode::Scratch))) return true;
    const bool computes = op.dataflow() == Dataflow::Compute || op.is(Opcode::Mma);
    const LaneMask computed = born ? born : written | (computes ? given : LaneMask{});
    return count(
        {visit, computed ? computed : given | held, static_cast<bool>(born), static_cast<bool>(computed)});
  }

 private:
  bool count(const Match& match) {
    const Step& step = match.visit.step;
    ++tally_.appearances;
    if (match.born) ++tally_.births;
    // Unrolling makes many ops of one instruction, and a library's function serves many callers.
    const bool is_new =
        match.born ? places_.emplace(step.program, step.op->instruction.line, match.visit.stack).second
                   : tally_.appearances == 1;
    return (!is_new && listing_ == Listing::Births) || found_(match);
  }

  const Pattern& pattern_in(ptx::Type type) const { return patterns_[static_cast<size_t>(type)]; }

  LaneMask lanes_with(const Operand& operand, const Column& column, LaneMask among) const {
    const Pattern& pattern = pattern_in(operand.type);
    if (pattern.elements == 0) return {};
    if (column.form == ValueForm::Uniform) return pattern.matches(column.nth(0)) ? among : LaneMask{};
    LaneMask lanes;
    unsigned k = 0;
    for (const unsigned lane : column.executed) {
      if (pattern.matches(column.nth(k++))) lanes |= LaneMask::only(lane);
    }
    return lanes & among;
  }

  LaneMask lanes_with(const std::vector<Operand>& operands, const std::vector<Column>& columns,
                      LaneMask among, bool count_constants) const {
    LaneMask lanes;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].home != Home::Constant || count_constants)
        lanes |= lanes_with(operands[i], columns[i], among);
    }
    return lanes;
  }

  LaneMask answers(const Step& step, LaneMask among) const {
    return lanes_where(answering_lanes(step, among), [&](unsigned lane) {
      const auto [type, bits] = answer_in(step, lane);
      return pattern_in(type).matches(bits);
    });
  }

  // Those of the lanes with a matching result that did not make it themselves.
  LaneMask inherited(const Step& step, LaneMask given) const {
    const Op& op = *step.op;
    if (op.dataflow() == Dataflow::Compute && target_.is_non_finite()) {
      std::vector<Datum> sources(op.sources.size());
      return lanes_where(given, [&](unsigned lane) {
        for (size_t i = 0; i < sources.size(); ++i)
          sources[i] = {op.sources[i].type, step.sources[i].at(lane)};
        return !is_born({op.results[0].type, step.results[0].at(lane)}, target_.float_class(), sources);
      });
    }
    if (op.dataflow() == Dataflow::Compute || op.dataflow() == Dataflow::Bytewise) {
      return lanes_with(op.sources, step.sources, given, true);
    }
    const bool made = op.dataflow() == Dataflow::CrossLane && !op.is(Opcode::Shfl) &&
                      !lanes_with(op.sources, step.sources, step.executed, false);
    return made ? LaneMask{} : given;
  }

  const ValueQuery& target_;
  const Listing listing_;
  const std::function<bool(const Match&)>& found_;
  std::array<Pattern, static_cast<size_t>(ptx::Type::Surfref) + 1> patterns_;
  Tally tally_;
  std::set<std::tuple<Id, uint32_t, Id>> places_;
};

}  // namespace

Result<ValueQuery> ValueQuery::parse(const std::string& text) {
  if (text == "nan") return ValueQuery(Kind::Nan);
  if (text == "subnormal") return ValueQuery(Kind::Subnormal);
  if (text == "flushed") return ValueQuery(Kind::Flushed);

  const bool has_sign = text.starts_with('-') || text.starts_with('+');
  const std::string_view magnitude = std::string_view(text).substr(has_sign ? 1 : 0);
  ValueQuery target(magnitude == "inf" ? Kind::Infinity : Kind::Number);
  if (has_sign) target.negative_ = text.starts_with('-');
  if (target.kind_ == Kind::Infinity) return target;

  uint64_t integer = 0;
  if (text.starts_with("0x") || (text.starts_with("0f") && text.size() == 10) ||
      (text.starts_with("0d") && text.size() == 18)) {
    if (read_whole(magnitude.substr(2), integer, 16)) {
      target.kind_ = Kind::Bits;
      target.integer_ = integer;
      return target;
    }
  } else if (read_whole(magnitude, target.as_double_) && std::isfinite(target.as_double_) &&
             !std::signbit(target.as_double_)) {
    if (read_whole(magnitude, integer)) target.integer_ = integer;
    read_whole(magnitude, target.as_float_);
    if (target.as_double_ != 0 && !has_sign) target.negative_ = false;  // a plain 0 finds both zeros
    return target;
  }
  return Error{ErrorKind::BadInput,
               {},
               fmt::format("expected nan, inf, subnormal, flushed, a number, bits such as 0x7fc00000, or an "
                           "element such as arg0:f32[7], not '{}'",
                           text)};
}

Pattern ValueQuery::pattern_in(ptx::Type type) const {
  if (kind_ == Kind::Flushed) return {};
  if (ptx::is_float(type) && kind_ != Kind::Bits) return pattern_in_float(type);
  const unsigned width = std::min(ptx::bits_of(type), 64U);
  if (!integer_ || width <= 1) return {};

  const bool negative = negative_.value_or(false) && integer_ != 0U;
  const bool is_signed =
      kind_ == Kind::Number && (ptx::is_signed(type) || (negative && ptx::is_untyped(type)));
  const uint64_t most = is_signed ? low_bits(width - 1) + (negative ? 1 : 0) : negative ? 0 : low_bits(width);
  if (*integer_ > most) return {};
  const uint64_t bits = (negative ? 0 - *integer_ : *integer_) & low_bits(width);
  return {1, width, low_bits(width), {bits, bits}};
}

Pattern ValueQuery::pattern_in_float(ptx::Type type) const {
  const FloatLayout layout(type);
  const numerics::Format format = layout.format;
  Range magnitudes{1, format.min_normal() - 1};
  if (kind_ == Kind::Nan) {
    magnitudes = {format.max_finite() + (format.has_infinity ? 2 : 1), format.canonical_nan()};
  } else if (kind_ == Kind::Infinity) {
    if (!format.has_infinity) return {};
    magnitudes = {format.infinity(), format.infinity()};
  } else if (kind_ == Kind::Number) {
    const auto exact = std::bit_cast<uint64_t>(as_double_);
    const uint64_t rounded = format == numerics::kF64   ? exact
                             : format == numerics::kF32 ? std::bit_cast<uint32_t>(as_float_)
                                                        : numerics::convert(format, numerics::kF64, exact);
    // A number beyond the format's range is in no register of that format.
    if (!format.is_finite(rounded) || (rounded == 0 && exact != 0)) return {};
    magnitudes = {rounded, rounded};
  }
  const uint64_t sign = format.sign(negative_.value_or(false));
  const unsigned width = format.width();
  return {layout.count,
          width,
          low_bits(negative_ ? width : width - 1),
          {sign | magnitudes.first, sign | magnitudes.last}};
}

Result<Tally> search(Trace& trace, Filter filter, const ValueQuery& target, Listing listing,
                     const std::function<bool(const Match&)>& found) {
  filter.glue = true;
  Search visitor(target, listing, found);
  if (const auto walked = walk(trace, filter, visitor); !walked) return walked.error();
  return visitor.tally();
}

Result<void> search_libraries(Trace& trace, const Filter& filter, const ValueQuery& target,
                              const std::function<bool(const LibraryMatch&)>& found) {
  if (!target.is_non_finite() || filter.leaves_out_grids() || filter.thread || filter.line ||
      filter.steps != Range{})
    return {};
  uint64_t events = 0;
  return each_event(trace, [&](const Event& event) {
    ++events;
    const auto* operation = std::get_if<LibraryOperation>(&event.what);
    for (size_t i = 0; operation != nullptr && i < operation->tensors.size(); ++i) {
      for (const NonFiniteRun& run : operation->tensors[i].non_finite) {
        if (run.is_born && run.is_nan == (target.float_class() == FloatClass::Nan))
          return found({event, events, i, run.rank});
      }
    }
    return true;
  });
}

}  // namespace ptxemu::trace
