#include "runtime/libraries/step.h"

#include <cmath>
#include <cstring>

namespace ptxemu::libraries {
namespace {

constexpr uint64_t kElementsWorthThreads = 1 << 16;

Tensor with_role(const Operand& operand, Tensor::Role role) {
  Tensor tensor = operand.tensor;
  tensor.role = role;
  return tensor;
}

}  // namespace

std::string why_read(const Scalar& scalar, Complex factor) {
  return factor.imag() == 0 ? fmt::format("{} is {:g}", scalar.name, factor.real())
                            : fmt::format("{} is not 0", scalar.name);
}

View Step::shape_of(const Operand& operand) {
  const std::vector<Axis>& axes = operand.tensor.axes;
  View view{.type = operand.type(), .band = operand.tensor.band.value_or(Band{})};
  if (!axes.empty()) std::tie(view.rows, view.row_step) = std::tie(axes[0].count, axes[0].stride);
  if (axes.size() > 1) std::tie(view.columns, view.column_step) = std::tie(axes[1].count, axes[1].stride);
  return view;
}

Views Step::declare(const Operand& operand, Tensor tensor) {
  const Batched& place = operand.place;
  Views views{shape_of(operand), operand.offset, place.stride};
  auto address = reinterpret_cast<uint64_t>(place.pointer);
  if (place.is_table) {
    tensor.name += fmt::format("[{}]", first_);
    const std::byte* entry = context_.declare({.name = "the pointer to " + tensor.name,
                                               .type = ptx::Type::U64,
                                               .address = address + first_ * sizeof address});
    if (entry == nullptr) return stands_ = false, views;
    std::memcpy(&address, entry, sizeof address);
  }
  tensor.address = address + (first_ * place.stride + operand.offset) * tensor.element_bytes();
  // Every index of an axis without a stride is the same element.
  std::erase_if(tensor.axes,
                [&](const Axis& axis) { return axis.stride == 0 && axis.count != 0 && !tensor.band; });
  if (count_ > 1 && tensor.role == Tensor::Role::Output)
    outputs_are_apart_ &= std::abs(place.stride) * tensor.element_bytes() >= tensor.span().bytes;
  if (count_ > 1 && place.stride != 0) {
    tensor.axes.push_back({'z', static_cast<uint64_t>(count_), place.stride});
    tensor.sizing +=
        fmt::format("{}a batch of {}, {} apart", tensor.sizing.empty() ? "" : " and ", count_, place.stride);
  }
  elements_ += tensor.ranks();
  views.first.data = context_.declare(std::move(tensor));
  stands_ &= views.first.data != nullptr;
  return views;
}

Complex Step::value(const Scalar& scalar) {
  if (scalar.on_device != nullptr) {
    const View view = input(single(scalar.name, scalar.type, scalar.on_device))[0];
    return view.data != nullptr ? view.get() : 0;
  }
  // Only so that a result that inherits it is not taken for a birth.
  if (!std::isfinite(scalar.value.real()) || !std::isfinite(scalar.value.imag())) {
    Operand given = single(scalar.name, kZ, &host_scalars_.emplace_back(scalar.value));
    given.tensor.on_host = true;
    input(given);
  }
  return scalar.value;
}

Views Step::input(const Operand& operand, std::string reason) {
  Tensor tensor = with_role(operand, Tensor::Role::Input);
  tensor.reason = std::move(reason);
  return declare(operand, std::move(tensor));
}

Views Step::output(const Operand& operand) {
  return declare(operand, with_role(operand, Tensor::Role::Output));
}

std::pair<Views, Views> Step::copy(const Operand& to, const Operand& from) {
  const Views source = input(from);
  Tensor tensor = with_role(to, Tensor::Role::Output);
  const auto repeats = [](const Operand& it) {
    return std::ranges::count(it.tensor.axes, 0, &Axis::stride) != 0;
  };
  if (!repeats(to) && !repeats(from) && to.type() == from.type()) tensor.copy_of = context_.declared() - 1;
  return {declare(to, std::move(tensor)), source};
}

void Step::scratch(const Operand& operand) {
  if (operand.place.pointer != nullptr) declare(operand, with_role(operand, Tensor::Role::Scratch));
}

Views Step::input_unless_zero(const Operand& operand, Complex factor) {
  return factor != 0. ? input(operand) : Views{shape_of(operand)};
}

Views Step::update_unless_zero(const Operand& operand, const Scalar& scalar, Complex factor) {
  if (factor != 0.) input(operand, why_read(scalar, factor));
  return output(operand);
}

void Step::refuse(Complaint complaint) {
  stands_ = false;
  context_.refuse(std::move(complaint));
}

void Step::compute(const std::function<void(int64_t)>& body) {
  context_.compute([&] {
    is_parallel_ = count_ > 1 && outputs_are_apart_ && elements_ >= kElementsWorthThreads;
    if (is_parallel_) return context_.in_parallel(count_, body);
    for (int64_t z = 0; z < count_; ++z) body(z);
  });
}

void Step::in_parallel(int64_t count, const std::function<void(uint64_t)>& task) const {
  if (!is_parallel_) return context_.in_parallel(count, task);
  for (int64_t index = 0; index < count; ++index) task(index);
}

}  // namespace ptxemu::libraries
