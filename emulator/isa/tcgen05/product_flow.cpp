// What each element of a tcgen05.mma's D is made of: for poison, and for traces.
#include "emulator/isa/tcgen05/product_operands.h"
#include "emulator/machine/poison/matrix_flow.h"
#include "emulator/machine/poison/step.h"

namespace ptxemu::isa::tcgen05 {
namespace {

using matrix::Fragment;
using matrix::Place;

// Shows a quarter's elements as if each were a register of the thread that issued the product.
class MemoryCells final : public ProductCells {
 public:
  MemoryCells(Step& step, const QuarterOperands& operands, const uint32_t* results)
      : step_(step), lane_(operands.reach.lane), results_(results), given_(operands.rows * operands.columns) {
    const ProductShape& shape = operands.shape;
    first_row = operands.reach.cta.rank() % shape.ctas * shape.rows + operands.first_row;
    first_column = operands.first_column;
    const auto add = [&](ptx::Type type, unsigned rows, unsigned columns,
                         Spot (QuarterOperands::*at)(unsigned, unsigned) const) {
      Fragment fragment{type};
      for (unsigned row = 0; row < rows; ++row)
        fragment.rows.push_back({static_cast<uint32_t>(cells_.size()) + row, lane_});
      for (unsigned column = 0; column < columns; ++column) {
        fragment.columns.push_back({column * rows});
        for (unsigned row = 0; row < rows; ++row) read((operands.*at)(row, column));
      }
      return fragment;
    };
    matrix::Product& product = std::get<matrix::Product>(operation_.what);
    product.c = product.d = add(shape.d_type, operands.rows, operands.columns, &QuarterOperands::d_at);
    product.a = add(shape.a.type, operands.rows, shape.terms, &QuarterOperands::a_at);
    product.b = add(shape.b.type, shape.depth(), operands.columns, &QuarterOperands::b_at);
    if (shape.is_sparse)
      product.metadata = add(ptx::Type::U2, operands.rows, shape.terms, &QuarterOperands::metadata_at);
    if (shape.scales != 0) {
      product.a_scales = add(shape.scale_type, operands.rows, shape.scales, &QuarterOperands::a_scale_at);
      product.b_scales = add(shape.scale_type, shape.scales, operands.columns, &QuarterOperands::b_scale_at);
    }
    product.use_c = cells_.size();
    cells_.push_back({.bits = operands.uses_d ? 1U : 0});
    if (operands.stored_type() != shape.a.type && shape.a.type == ptx::Type::E2m1) pad(product.a);
  }

  std::vector<Poison> run() && {
    move_product_poison(step_, operation_, *this);
    return std::move(given_);
  }

 private:
  struct Element {
    Spot spot;
    uint32_t bits = 0;
    Poison poison;
  };

  void read(const Spot& spot) {
    Element& element = cells_.emplace_back(Element{spot, spot.read()});
    if (spot.region != nullptr)
      element.poison = spot.region->storage->shadow()->read(spot.offset, spot.bytes());
  }

  // A fragment tells by an element's place that it is padded.
  void pad(Fragment& a) {
    for (Place& row : a.rows) {
      row.bit = 2;
      for (const Place& column : a.columns) cells_[(row + column).operand].bits <<= 2;
    }
  }

  const Poison* poison_at(const Place& place, unsigned /*bits*/) const override {
    return cells_[place.operand].poison ? &cells_[place.operand].poison : nullptr;
  }
  // Bytes that nothing wrote and nothing has read get their birth here, as they would from a load.
  Poison whole_poison_at(const Place& place) const override {
    const auto& [spot, bits, poison] = cells_[place.operand];
    if (poison.taint != Taint::Unwritten || poison.birth) return poison;
    Lanes<uint64_t> address{};
    address[lane_] = spot.address();
    step_.forget_witnesses();
    step_.add_witness({{}, Width::Double, ptx::Type::U64}, address);
    return step_.dated(poison, lane_, spot.region->object);
  }
  uint64_t source_at(const Place& place) const override { return cells_[place.operand].bits; }
  uint64_t result_at(const Place& place) const override { return results_[place.operand]; }
  Value operand_at(const Place& /*place*/) const override { return {}; }
  void give(const Place& place, const Poison& poison) override { given_[place.operand] = poison; }

  Step& step_;
  unsigned lane_;
  const uint32_t* results_;
  matrix::Operation operation_;
  std::vector<Element> cells_;  // D first, so that its places number the results too
  std::vector<Poison> given_;
};

}  // namespace

std::vector<Poison> poison_of_results(const QuarterOperands& operands, const uint32_t* results) {
  const Issue& issue = operands.reach.issue;
  for (WriteListener* listener : issue.cta.context().write_listeners)
    listener->on_suspect_float(issue.cta.index());
  Step step(issue.cta.stepper(), issue.warp, issue.op);
  return MemoryCells(step, operands, results).run();
}

void tell_listeners(const QuarterOperands& operands) {
  constexpr unsigned kRunRows = 16;
  const Issue& issue = operands.reach.issue;
  const ProductShape& shape = operands.shape;
  const auto lane = static_cast<uint8_t>(operands.reach.lane);
  std::vector<CopyPiece> pieces;
  const auto add_source = [&](const Spot& spot) {
    if (spot.region != nullptr)
      pieces.push_back({0, spot.address(), spot.bytes(), lane, false, nullptr, spot.region});
  };
  for (unsigned row = 0; row < operands.rows; ++row) {
    for (unsigned term = 0; term < shape.terms; ++term) add_source(operands.a_at(row, term));
    for (unsigned part = 0; part < shape.scales; ++part) add_source(operands.a_scale_at(row, part));
    pieces.push_back({.lane = lane});
  }
  for (unsigned column = 0; column < operands.columns; ++column) {
    for (unsigned row = 0; row < operands.rows; row += kRunRows) {
      const Spot run = operands.d_at(row, column);
      pieces.push_back({run.address(), operands.uses_d ? run.address() : 0, kRunRows * kTensorCellBytes, lane,
                        false, run.region, operands.uses_d ? run.region : nullptr});
    }
  }
  for (unsigned column = 0; column < operands.columns; ++column) {
    for (unsigned k = 0; k < shape.depth(); ++k) add_source(operands.b_at(k, column));
    for (unsigned part = 0; part < shape.scales; ++part) add_source(operands.b_scale_at(part, column));
    pieces.push_back({.lane = lane});
  }
  const AsyncCopyEvent event{AsyncCopyEvent::Stage::Landed,
                             0,
                             issue.op,
                             issue.cta.index(),
                             issue.warp.index(),
                             operands.uses_d,
                             pieces,
                             true};
  for (InstructionListener* listener : issue.cta.instruction_listeners()) listener->on_async_copy(event);
}

}  // namespace ptxemu::isa::tcgen05
