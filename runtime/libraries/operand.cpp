#include "runtime/libraries/operand.h"

namespace ptxemu::libraries {
namespace {

Axis axis_of(char label, int64_t count, int64_t stride) {
  return {static_cast<uint8_t>(label), static_cast<uint64_t>(std::max<int64_t>(count, 0)), stride};
}

}  // namespace

Operand Operand::within(const Band& band) const {
  Operand part = *this;
  part.tensor.band = band;
  return part;
}

Operand Operand::labelled(std::string_view labels) const {
  Operand other = *this;
  for (size_t i = 0; i < labels.size(); ++i) other.tensor.axes[i].label = labels[i];
  return other;
}

Operand single(std::string name, ElementType type, Batched place) {
  return {{.name = std::move(name), .type = type.part, .parts = type.parts}, place};
}

Operand array(std::string name, ElementType type, Batched place, char label, int64_t count) {
  Operand operand = single(std::move(name), type, place);
  operand.tensor.axes = {axis_of(label, count, 1)};
  return operand;
}

Operand vector(std::string name, ElementType type, Batched place, char label, int64_t count, Named step) {
  Operand operand = single(std::move(name), type, place);
  operand.tensor.axes = {axis_of(label, count, step)};
  if (step != 1) operand.tensor.sizing = fmt::format("{} = {}", step.name, step.value);
  if (step < 0) operand.offset = (1 - count) * step;
  return operand;
}

Operand matrix(std::string name, ElementType type, Batched place, std::string_view labels, int64_t rows,
               int64_t columns, Named ld) {
  Operand operand = single(std::move(name), type, place);
  operand.tensor.axes = {axis_of(labels[0], rows, 1), axis_of(labels[1], columns, ld)};
  operand.tensor.sizing = fmt::format("{} = {}", ld.name, ld.value);
  return operand;
}

Operand matrix_for(char operation, std::string name, ElementType type, Batched place, std::string_view labels,
                   int64_t rows, int64_t columns, Named ld) {
  if (operation == 'N') return matrix(std::move(name), type, place, labels, rows, columns, ld);
  return matrix(std::move(name), type, place, std::string{labels[1], labels[0]}, columns, rows, ld);
}

}  // namespace ptxemu::libraries
