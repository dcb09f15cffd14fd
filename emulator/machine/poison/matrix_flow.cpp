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

class RegisterCells final : public ProductCells {
 public:
  explicit RegisterCells(Step& step) : step_(step) {}

  const Poison* poison_at(const Place& place, unsigned bits) const override {
    if (!step_.lanes.has(place.lane)) return step_.policy.unwritten ? &kNeverWritten : nullptr;
    if (!step_.poisoned(place.operand).has(place.lane)) return nullptr;
    const Poison& poison = step_.frame.poison.in(operand_at(place).slot).group_of(place.lane).poison;
    return (poison.bytes & bytes_at(place, bits)) != 0 ? &poison : nullptr;
  }
  Poison whole_poison_at(const Place& place) const override {
    return step_.lanes.has(place.lane) ? step_.frame.poison.at(operand_at(place).slot, place.lane)
                                       : kNeverWritten;
  }
  uint64_t source_at(const Place& place) const override { return step_.sources[place.operand][place.lane]; }
  uint64_t result_at(const Place& place) const override { return step_.results[place.operand][place.lane]; }
  Value operand_at(const Place& place) const override { return step_.info.sources[place.operand]; }
  void give(const Place& place, const Poison& poison) override {
    step_.give_also(place.operand, place.lane, poison);
  }

 private:
  Step& step_;
};

void rearrange(Step& step, const matrix::Rearrangement& move) {
  const RegisterCells cells(step);
  const unsigned bits = move.from.bits();
  for (unsigned row = 0; row < move.to.rows.size(); ++row) {
    for (unsigned column = 0; column < move.to.columns.size(); ++column) {
      const Place from = move.from.at(row, column);
      const Place to = move.to.at(row, column);
      const Poison* poison = cells.poison_at(from, bits);
      if (poison == nullptr || !step.lanes.has(to.lane)) continue;
      step.give_also(to.operand, to.lane,
                     cells.whole_poison_at(from).on((poison->bytes & bytes_at(from, bits)) >>
                                                    from.bit / 8 << to.bit / 8));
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
  ProductFlow(Step& step, const matrix::Operation& operation, ProductCells& cells)
      : step_(step),
        operation_(operation),
        product_(*operation.product()),
        cells_(cells),
        floats_(ptx::is_float(product_.d.type) && step.policy.non_finite),
        rows_(product_.d.rows.size()),
        columns_(product_.d.columns.size()) {
    const Product& product = product_;
    const size_t scales = product.a_scales ? product.a_scales->columns.size() : 0;
    for (unsigned row = 0; row < rows_.size(); ++row) {
      for (unsigned term = 0; term < product.a.columns.size(); ++term) {
        rows_[row].merge(share_of(element('A', row, term)));
        if (product.metadata) rows_[row].merge(share_of(element('S', row, term)));
      }
      for (unsigned part = 0; part < scales; ++part) rows_[row].merge(share_of(element('a', row, part)));
    }
    for (unsigned column = 0; column < columns_.size(); ++column) {
      for (unsigned row = 0; row < product.b.rows.size(); ++row)
        columns_[column].merge(share_of(element('B', row, column)));
      for (unsigned part = 0; part < scales; ++part)
        columns_[column].merge(share_of(element('b', part, column)));
    }
  }

  void run() {
    for (unsigned row = 0; row < rows_.size(); ++row) {
      for (unsigned column = 0; column < columns_.size(); ++column) {
        const Element result = element('D', row, column);
        if (!step_.lanes.has(result.place.lane)) continue;
        const Poison poison = poison_of(result);
        if (poison) cells_.give(result.place, poison);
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
      case 'a': return *product_.a_scales;
      case 'b': return *product_.b_scales;
      default: return *product_.metadata;
    }
  }

  Element element(char matrix, unsigned row, unsigned column) const {
    const Fragment& of = fragment(matrix);
    return {matrix, row, column, of.type, of.at(row, column)};
  }

  uint64_t bits_of(const Element& element) const {
    const Place& place = element.place;
    const uint64_t bits =
        (element.matrix == 'D' ? cells_.result_at(place) : cells_.source_at(place)) >> place.bit;
    return bits & (element.type == ptx::Type::Tf32 ? 0xffff'e000 : low_bits(ptx::bits_of(element.type)));
  }

  double value_of(const Element& element) const {
    return numerics::to_double(FloatLayout(element.type).format, bits_of(element));
  }

  Share share_of(const Element& element) const {
    Share share{cells_.poison_at(element.place, ptx::bits_of(element.type)), element};
    if (!floats_ || element.matrix == 'S') return share;
    const numerics::Format format = FloatLayout(element.type).format;
    share.nan = format.is_nan(bits_of(element));
    share.infinite = format.is_infinite(bits_of(element));
    return share;
  }

  std::vector<Element> origins_of(const Element& result) const {
    return matrix::origins(operation_, result, [&](unsigned source, unsigned lane) {
      return cells_.source_at({source, lane});
    });
  }

  Share shares_of(const Element& result) const {
    Share all;
    if (!product_.use_c || cells_.source_at({*product_.use_c, result.place.lane}) != 0)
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
    if (product_.use_c && cells_.poison_at({*product_.use_c, lane}, 1) != nullptr) {
      if (Poison steering = step_.spoiled(cells_.whole_poison_at({*product_.use_c, lane}), bytes, lane))
        return steering;
    }
    const Share from = shares_of(result);
    if (from.taint() == Taint::Unwritten) return step_.spoiled(with_story(from), bytes, lane);
    if (from.taint() > Taint::Unwritten) return cells_.whole_poison_at(from.culprit.place).on(bytes);
    if (!floats_) return {};

    // As in float_poison, a NaN or infinity that has no poison is the program's own.
    const numerics::Format format = FloatLayout(result.type).format;
    const Taint outcome = format.is_nan(bits_of(result)) ? Taint::Nan : Taint::Infinity;
    if (format.is_finite(bits_of(result))) {
      if (from.taint() == Taint::Infinity && is_exponential(*from.poison)) return {};
    } else if (!from.nan && (outcome == Taint::Nan || !from.infinite)) {
      return bear(outcome, result).on(bytes);
    }
    return from.taint() == outcome ? cells_.whole_poison_at(from.culprit.place).on(bytes) : Poison{};
  }

  // ---- Unwritten elements ----

  bool is_unwritten(char matrix, bool by_rows, unsigned line) const {
    const Fragment& of = fragment(matrix);
    const std::vector<Place>& lines = by_rows ? of.rows : of.columns;
    return line < lines.size() &&
           std::ranges::all_of(by_rows ? of.columns : of.rows, [&](const Place& across) {
             const Poison* poison = cells_.poison_at(lines[line] + across, of.bits());
             return poison != nullptr && poison->taint == Taint::Unwritten;
           });
  }

  ProductStory story_of(const Element& culprit) const {
    using enum ProductStory::Reach;
    ProductStory story{step_.warp.site(&step_.op), culprit};
    story.first_row = cells_.first_row;
    story.first_column = cells_.first_column;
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

    Poison poison = cells_.whole_poison_at(culprit.place);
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
    const size_t first = origins.size() % 2;  // C comes before the pairs, and scales after them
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
    ProductStory story{.site = birth.site,
                       .element = result,
                       .operands = witnesses_of(taint, result),
                       .first_row = cells_.first_row,
                       .first_column = cells_.first_column};
    for (const Element& operand : story.operands) {
      Witness& witness = birth.operands.emplace_back(Witness{cells_.operand_at(operand.place)});
      witness.value.type = operand.type;
      witness.bits[lane] = bits_of(operand);
      if (const Share share = share_of(operand); share.poison != nullptr && share.taint() < taint) {
        auto poisons = std::make_shared<LanePoisons>();
        (*poisons)[lane] = cells_.whole_poison_at(operand.place);
        witness.poisons = std::move(poisons);
      }
    }
    birth.product = std::make_shared<const ProductStory>(std::move(story));
    return {std::make_shared<const Birth>(std::move(birth)), taint, UINT8_MAX, static_cast<uint8_t>(lane)};
  }

  Step& step_;
  const matrix::Operation& operation_;
  const Product& product_;
  ProductCells& cells_;
  bool floats_;
  std::vector<Share> rows_;     // of A
  std::vector<Share> columns_;  // of B
  std::vector<Poison> told_;
};

}  // namespace

void move_product_poison(Step& step, const matrix::Operation& product, ProductCells& cells) {
  ProductFlow(step, product, cells).run();
}

void move_matrix_poison(Step& step) {
  if (const Product* product = step.info.matrix->product()) {
    RegisterCells cells(step);
    cells.first_row = product->warpgroup ? step.warp.index() % 4 * 16 : 0;  // of the instruction's 64
    move_product_poison(step, *step.info.matrix, cells);
  } else {
    rearrange(step, *step.info.matrix->rearrangement());
  }
}

}  // namespace ptxemu
