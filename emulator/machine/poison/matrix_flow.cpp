#include "emulator/machine/poison/matrix_flow.h"

#include <algorithm>
#include <cmath>

#include "emulator/common/float_format.h"
#include "emulator/machine/poison/float_poison.h"
#include "emulator/machine/poison/step.h"
#include "numerics/convert.h"

namespace ptxemu {
namespace {

using matrix::Element;
using matrix::Fragment;
using matrix::Place;
using matrix::Product;

const Poison kNeverWritten{nullptr, Taint::Unwritten, UINT8_MAX};

uint8_t bytes_at(const Place& place, unsigned bits) { return byte_mask((bits + 7) / 8) << place.bit / 8; }

// Null if the element is clean. It lacks the lane of its birth.
const Poison* poison_at(const Step& step, const Place& place, unsigned bits) {
  if (!step.lanes.has(place.lane)) return step.policy.unwritten ? &kNeverWritten : nullptr;
  if (!step.poisoned(place.operand).has(place.lane)) return nullptr;
  const Poison& poison =
      step.frame.poison.in(step.info.sources[place.operand].slot).group_of(place.lane).poison;
  return (poison.bytes & bytes_at(place, bits)) != 0 ? &poison : nullptr;
}

// All of it, for an element that has some.
Poison whole_poison_at(const Step& step, const Place& place) {
  if (!step.lanes.has(place.lane)) return kNeverWritten;
  return step.frame.poison.at(step.info.sources[place.operand].slot, place.lane);
}

void rearrange(Step& step, const matrix::Rearrangement& move) {
  const unsigned bits = move.from.bits();
  for (unsigned row = 0; row < move.to.rows.size(); ++row) {
    for (unsigned column = 0; column < move.to.columns.size(); ++column) {
      const Place from = move.from.at(row, column);
      const Place to = move.to.at(row, column);
      const Poison* poison = poison_at(step, from, bits);
      if (poison == nullptr || !step.lanes.has(to.lane)) continue;
      step.give_also(to.operand, to.lane,
                     whole_poison_at(step, from)
                         .on((poison->bytes & bytes_at(from, bits)) >> from.bit / 8 << to.bit / 8));
    }
  }
}

// What some elements bring to a sum.
struct Share {
  const Poison* poison = nullptr;  // the worst, and of those the first
  Element culprit;
  bool nan = false;
  bool infinite = false;

  Taint taint() const { return poison != nullptr ? poison->taint : Taint::None; }
  void merge(const Share& other) {
    nan |= other.nan;
    infinite |= other.infinite;
    if (other.taint() <= taint()) return;
    poison = other.poison;
    culprit = other.culprit;
  }
};

class ProductFlow {
 public:
  ProductFlow(Step& step, const Product& product)
      : step_(step),
        product_(product),
        floats_(ptx::is_float(product.d.type) && step.policy.non_finite),
        rows_(product.d.rows.size()),
        columns_(product.d.columns.size()) {
    for (unsigned row = 0; row < rows_.size(); ++row) {
      for (unsigned term = 0; term < product.a.columns.size(); ++term) {
        rows_[row].merge(share_of(element('A', row, term)));
        if (product.metadata) rows_[row].merge(share_of(element('S', row, term)));
      }
    }
    for (unsigned column = 0; column < columns_.size(); ++column) {
      for (unsigned row = 0; row < product.b.rows.size(); ++row)
        columns_[column].merge(share_of(element('B', row, column)));
    }
  }

  void run() {
    for (unsigned row = 0; row < rows_.size(); ++row) {
      for (unsigned column = 0; column < columns_.size(); ++column) {
        const Element result = element('D', row, column);
        if (!step_.lanes.has(result.place.lane)) continue;
        const Poison poison = poison_of(result);
        if (poison) step_.give_also(result.place.operand, result.place.lane, poison);
      }
    }
  }

 private:
  const Fragment& fragment(char matrix) const {
    switch (matrix) {
      case 'A': return product_.a;
      case 'B': return product_.b;
      case 'C': return product_.c;
      case 'D': return product_.d;
      default: return *product_.metadata;
    }
  }

  Element element(char matrix, unsigned row, unsigned column) const {
    const Fragment& of = fragment(matrix);
    return {matrix, row, column, of.type, of.at(row, column)};
  }

  uint64_t bits_of(const Element& element) const {
    const auto& registers = element.matrix == 'D' ? step_.results : step_.sources;
    const uint64_t bits = registers[element.place.operand][element.place.lane] >> element.place.bit;
    return bits & (element.type == ptx::Type::Tf32 ? 0xffff'e000 : low_bits(ptx::bits_of(element.type)));
  }

  double value_of(const Element& element) const {
    return numerics::to_double(FloatLayout(element.type).format, bits_of(element));
  }

  Share share_of(const Element& element) const {
    Share share{poison_at(step_, element.place, ptx::bits_of(element.type)), element};
    if (!floats_ || element.matrix == 'S') return share;
    const numerics::Format format = FloatLayout(element.type).format;
    share.nan = format.is_nan(bits_of(element));
    share.infinite = format.is_infinite(bits_of(element));
    return share;
  }

  std::vector<Element> origins_of(const Element& result) const {
    return matrix::origins(*step_.info.matrix, result,
                           [&](unsigned source, unsigned lane) { return step_.sources[source][lane]; });
  }

  Share shares_of(const Element& result) const {
    Share all;
    if (!product_.use_c || step_.sources[*product_.use_c][result.place.lane] != 0)
      all = share_of(element('C', result.row, result.column));
    all.merge(rows_[result.row]);
    const Share& column = columns_[result.column];
    const bool whole_column = product_.b.rows.size() == product_.a.columns.size();
    if (whole_column) {
      all.merge(column);
    } else if (column.poison != nullptr || column.nan || column.infinite) {
      for (const Element& origin : origins_of(result)) all.merge(share_of(origin));
    }
    return all;
  }

  Poison poison_of(const Element& result) {
    const uint8_t bytes = bytes_at(result.place, ptx::bits_of(result.type));
    const unsigned lane = result.place.lane;
    if (product_.use_c && step_.poisoned(*product_.use_c).has(lane)) {
      if (Poison steering = step_.spoiled(step_.source_poison(*product_.use_c, lane), bytes, lane))
        return steering;
    }
    const Share from = shares_of(result);
    if (from.taint() == Taint::Unwritten) return step_.spoiled(with_story(from), bytes, lane);
    if (from.taint() > Taint::Unwritten) return whole_poison_at(step_, from.culprit.place).on(bytes);
    if (!floats_) return {};

    // As in float_poison, a NaN or infinity that has no poison is the program's own.
    const numerics::Format format = FloatLayout(result.type).format;
    const Taint outcome = format.is_nan(bits_of(result)) ? Taint::Nan : Taint::Infinity;
    if (format.is_finite(bits_of(result))) {
      if (from.taint() == Taint::Infinity && is_exponential(*from.poison)) return {};
    } else if (!from.nan && (outcome == Taint::Nan || !from.infinite)) {
      return bear(outcome, result).on(bytes);
    }
    return from.taint() == outcome ? whole_poison_at(step_, from.culprit.place).on(bytes) : Poison{};
  }

  // ---- Unwritten elements ----

  bool is_unwritten(char matrix, bool by_rows, unsigned line) const {
    const Fragment& of = fragment(matrix);
    const std::vector<Place>& lines = by_rows ? of.rows : of.columns;
    return line < lines.size() &&
           std::ranges::all_of(by_rows ? of.columns : of.rows, [&](const Place& across) {
             const Poison* poison = poison_at(step_, lines[line] + across, of.bits());
             return poison != nullptr && poison->taint == Taint::Unwritten;
           });
  }

  ProductStory story_of(const Element& culprit) const {
    using enum ProductStory::Reach;
    ProductStory story{step_.warp.site(&step_.op), culprit};
    if (!step_.lanes.has(culprit.place.lane)) {
      story.reach = Lane;
      return story;
    }
    for (const bool by_rows : {culprit.matrix != 'B', culprit.matrix == 'B'}) {
      story.first = story.last = by_rows ? culprit.row : culprit.column;
      if (!is_unwritten(culprit.matrix, by_rows, story.first)) continue;
      while (is_unwritten(culprit.matrix, by_rows, story.first - 1)) --story.first;
      while (is_unwritten(culprit.matrix, by_rows, story.last + 1)) ++story.last;
      story.reach = by_rows ? Rows : Columns;
      break;
    }
    return story;
  }

  // The birth stays that of the load, where the finding belongs, but learns what the bytes were taken for.
  const Poison& with_story(const Share& share) {
    const Element& culprit = share.culprit;
    const Op* read_at = share.poison->birth ? share.poison->birth->site.op : &step_.op;
    const auto same = [&](const Poison& told) {
      const ProductStory& story = *told.birth->product;
      if (story.element.matrix != culprit.matrix || told.birth->site.op != read_at) return false;
      switch (story.reach) {
        case ProductStory::Reach::Rows: return culprit.row >= story.first && culprit.row <= story.last;
        case ProductStory::Reach::Columns:
          return culprit.column >= story.first && culprit.column <= story.last;
        default: return story.element.place == culprit.place;
      }
    };
    if (const auto known = std::ranges::find_if(told_, same); known != told_.end()) return *known;

    Poison poison = whole_poison_at(step_, culprit.place);
    Birth birth = poison.birth ? *poison.birth : Birth{step_.warp.site(&step_.op)};
    if (!poison.birth)
      poison.lane = step_.lanes.has(culprit.place.lane) ? culprit.place.lane : step_.lanes.first();
    birth.product = std::make_shared<const ProductStory>(story_of(culprit));
    poison.birth = std::make_shared<const Birth>(std::move(birth));
    return told_.emplace_back(std::move(poison));
  }

  // ---- NaN and infinity ----

  // The factors of the terms that explain a result, and C if it has a part in that.
  std::vector<Element> witnesses_of(Taint taint, const Element& result) const {
    const std::vector<Element> origins = origins_of(result);
    const size_t first = origins.size() % 2;  // C comes before the pairs
    const auto term = [&](size_t i) {
      return value_of(origins[i]) * (i < first ? 1 : value_of(origins[i + 1]));
    };
    size_t least = first;
    size_t greatest = first;
    for (size_t i = first; i < origins.size(); i += 2) {
      if (std::isnan(term(i))) return {origins[i], origins[i + 1]};
      if (term(i) < term(least)) least = i;
      if (term(i) > term(greatest)) greatest = i;
    }
    if (taint == Taint::Nan && std::isinf(term(least)) && term(least) == -term(greatest))
      return {origins[greatest], origins[greatest + 1], origins[least], origins[least + 1]};
    const bool upward = taint == Taint::Nan ? first == 0 || term(0) < 0 : value_of(result) > 0;
    const size_t chosen = upward ? greatest : least;
    std::vector witnesses{origins[chosen], origins[chosen + 1]};
    if (first != 0) witnesses.push_back(origins.front());
    return witnesses;
  }

  Poison bear(Taint taint, const Element& result) const {
    const unsigned lane = result.place.lane;
    Birth birth{step_.warp.site(&step_.op)};
    ProductStory story{.site = birth.site, .element = result, .operands = witnesses_of(taint, result)};
    for (const Element& operand : story.operands) {
      Witness& witness = birth.operands.emplace_back(Witness{step_.info.sources[operand.place.operand]});
      witness.value.type = operand.type;
      witness.bits[lane] = bits_of(operand);
      if (const Share share = share_of(operand); share.poison != nullptr && share.taint() < taint) {
        auto poisons = std::make_shared<LanePoisons>();
        (*poisons)[lane] = whole_poison_at(step_, operand.place);
        witness.poisons = std::move(poisons);
      }
    }
    birth.product = std::make_shared<const ProductStory>(std::move(story));
    return {std::make_shared<const Birth>(std::move(birth)), taint, UINT8_MAX, static_cast<uint8_t>(lane)};
  }

  Step& step_;
  const Product& product_;
  bool floats_;
  std::vector<Share> rows_;     // of A
  std::vector<Share> columns_;  // of B
  std::vector<Poison> told_;
};

}  // namespace

void move_matrix_poison(Step& step) {
  if (const Product* product = step.info.matrix->product()) {
    ProductFlow(step, *product).run();
  } else {
    rearrange(step, *step.info.matrix->rearrangement());
  }
}

}  // namespace ptxemu
