#include "emulator/ir/dependence.h"

#include <algorithm>

namespace ptxemu {
namespace {

// It may be asked about an op from a damaged trace, so it trusts no count of operands.
class DependenceFinder {
 public:
  using enum Dependence::Kind;

  DependenceFinder(const OpForm& form, const LaneOperands& operands, size_t result, Dependences& found)
      : form_(form),
        operands_(operands),
        sources_(operands.sources.data(), operands.sources.size()),
        result_(result),
        whole_{0, std::min(bytes_of(operands.results[result]), 8U)},
        found_(found) {}

  void run() {
    if (sources_.empty()) return;
    if (form_.dataflow() == Dataflow::Copy || form_.is(Opcode::Resize)) {
      copy();
    } else if (form_.dataflow() == Dataflow::CrossLane) {
      exchange();
    } else if (form_.dataflow() == Dataflow::Select && sources_.size() == 3) {
      select();
    } else if (form_.is(Opcode::Prmt) && is_exact(form_) && sources_.size() == 3) {
      permute();
    } else {
      compute();
    }
  }

 private:
  ByteRange all_of(size_t source) const { return {0, std::min(bytes_of(sources_[source].type), 8U)}; }

  Dependence& add(Dependence::Kind kind, size_t source, ByteRange from, ByteRange to) {
    return found_.emplace_back(
        Dependence{kind, static_cast<unsigned>(source), from, to, LaneMask::only(operands_.lane)});
  }

  void steer_from(size_t first) {
    for (size_t i = first; i < sources_.size(); ++i) add(Steers, i, all_of(i), whole_);
  }

  // The result's bytes beyond the source's extend it.
  void move(size_t source) {
    const ByteRange moved{0, std::min(whole_.size, all_of(source).size)};
    add(Copies, source, moved, moved);
    if (moved.size < whole_.size) add(Computes, source, moved, {moved.size, whole_.size - moved.size});
  }

  void copy() {
    if (sources_.size() == operands_.results.size()) return move(result_);
    unsigned start = 0;
    for (size_t i = 0; i < result_; ++i) start += bytes_of(operands_.results[i]);
    for (unsigned i = 0, at = 0; i < sources_.size(); at += all_of(i++).size) {
      const unsigned from = std::max(start, at);
      const unsigned to = std::min(start + whole_.size, at + all_of(i).size);
      if (from < to) add(Copies, i, {from - at, to - from}, {from - start, to - from});
    }
  }

  void select() {
    const Datum& selector = sources_[2];
    const bool flushed = form_.has(Flag::Ftz) && selector.float_class() == FloatClass::Subnormal;
    move((selector.type == ptx::Type::Pred ? selector.bits != 0 : flushed || selector.number() >= 0) ? 0 : 1);
    steer_from(2);
  }

  // PTX ISA, "Data Movement and Conversion Instructions: prmt". The top bit of a choice spreads a byte's
  // sign.
  void permute() {
    for (unsigned byte = 0; byte < whole_.size; ++byte) {
      const unsigned choice = sources_[2].bits >> byte * 4 & 0xf;
      Dependence* last = found_.empty() ? nullptr : &found_.back();
      if (last != nullptr && last->kind == Copies && last->source == choice / 4 &&
          last->from.end() == choice % 4) {
        last->to.size = ++last->from.size;
      } else {
        add(choice < 8 ? Copies : Computes, choice / 4 % 2, {choice % 4, 1}, {byte, 1});
      }
    }
    steer_from(2);
  }

  void compute() {
    const unsigned elements = Datum{operands_.results[result_]}.elements();
    const unsigned size = whole_.size / elements;
    const size_t data = std::min(form_.data_sources(), sources_.size());
    for (unsigned element = 0; element < elements; ++element) {
      for_each_part(sources_.first(data), element, elements,
                    [&](size_t source, const Datum&, ByteRange from) {
                      add(Computes, source, from, {element * size, size});
                    });
    }
    steer_from(data);
  }

  // A shuffle's second result says only whether the lane was in range.
  void exchange() {
    const bool shuffles = form_.is(Opcode::Shfl);
    if (!shuffles || result_ == 0)
      add(shuffles ? Copies : Computes, 0, all_of(0), whole_).lanes =
          lanes_read(form_, sources_.back().bits, operands_.shuffled_from);
    if (shuffles) steer_from(1);
  }

  const OpForm& form_;
  const LaneOperands& operands_;
  const std::span<const Datum> sources_;
  const size_t result_;
  const ByteRange whole_;
  Dependences& found_;
};

}  // namespace

Dependences dependences(const OpForm& form, const LaneOperands& operands, size_t result) {
  Dependences found;
  DependenceFinder(form, operands, result, found).run();
  return found;
}

}  // namespace ptxemu
