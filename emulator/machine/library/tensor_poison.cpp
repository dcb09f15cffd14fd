#include "emulator/machine/library/tensor_poison.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "emulator/machine/library/non_finite.h"
#include "emulator/machine/poison/publication.h"

namespace ptxemu {
namespace {

using Role = Tensor::Role;

}  // namespace

TensorPoison::TensorPoison(LibraryEvent& event, const PoisonPolicy& policy)
    : event_(event),
      tensors_(event.operation.tensors),
      policy_(policy),
      poisoned_(tensors_.size()),
      is_scanned_(tensors_.size()) {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].role != Role::Input || event.places[i].problem) continue;
    read_shadow(i);
    if (is_overwritten(i)) scan(i);
  }
}

void TensorPoison::read_shadow(size_t input) {
  const Tensor& tensor = tensors_[input];
  const TensorPlace& place = event_.places[input];
  if (place.shadow == nullptr) return;
  place.shadow->refresh();
  if (place.shadow->clean_up_to(place.span.start + place.span.bytes - place.shadow_start)) return;

  std::vector<PoisonedRun>& runs = poisoned_[input];
  const uint64_t size = tensor.element_bytes();
  uint64_t position = 0;
  tensor.each_run([&](uint64_t rank, uint64_t at, uint64_t count) {
    const uint64_t start = at - place.shadow_start;
    for (Shadow::TaggedRun& run : place.shadow->poisoned(start, start + count * size)) {
      const uint64_t end = (run.offset + run.bytes - start + size - 1) / size;
      uint64_t first = (run.offset - start) / size;
      const uint64_t known_to = runs.empty() ? 0 : runs.back().rank + runs.back().count;
      if (rank + first < known_to) ++first;  // an element has the poison of its first byte that has any
      if (first == end) continue;
      if (runs.empty() || known_to != rank + first || !runs.back().poison.same_origin(run.tag))
        runs.push_back({rank + first, 0, position + first, std::move(run.tag).on(UINT8_MAX)});
      runs.back().count += end - first;
    }
    position += count;
  });

  const auto copies_it = [&](const Tensor& output) { return output.copy_of == input; };
  if (event_.operation.is_operator || std::ranges::any_of(tensors_, copies_it)) return;
  LibraryEvent::UnwrittenInput unwritten{input};
  for (const PoisonedRun& run : runs) {
    if (run.poison.taint == Taint::Garbage && !run.poison.birth->library)
      event_.garbage.push_back(run.poison);
    if (run.poison.taint != Taint::Unwritten) continue;
    if (unwritten.count == 0) std::tie(unwritten.rank, unwritten.poison) = std::tie(run.rank, run.poison);
    unwritten.count += run.count;
  }
  if (unwritten.count != 0) event_.unwritten.push_back(std::move(unwritten));
}

bool TensorPoison::is_overwritten(size_t input) const {
  const Tensor::Span& read = event_.places[input].span;
  for (size_t output = 0; output < tensors_.size(); ++output) {
    const Tensor::Span& written = event_.places[output].span;
    if (tensors_[output].role == Role::Output && read.start < written.start + written.bytes &&
        written.start < read.start + read.bytes)
      return true;
  }
  return false;
}

void TensorPoison::scan(size_t index) {
  Tensor& tensor = tensors_[index];
  if (is_scanned_[index] || !policy_.non_finite || !ptx::is_float(tensor.type)) return;
  is_scanned_[index] = true;
  tensor.non_finite = non_finite_in(tensor, event_.places[index].data);
}

// Only what lies inside the allocation has a shadow.
void TensorPoison::mark(size_t output, uint64_t address, uint64_t count, const Poison& poison) const {
  const TensorPlace& place = event_.places[output];
  if (place.shadow == nullptr) return;
  const Tensor& tensor = tensors_[output];
  const uint64_t first = std::max(address, raw(place.allocation->start));
  const uint64_t end = std::min(address + count * tensor.element_bytes(),
                                raw(place.allocation->start + place.allocation->bytes));
  if (first < end) place.shadow->assign(first - place.shadow_start, end - first, poison);
}

void TensorPoison::mark_ranks(size_t output, uint64_t rank, uint64_t count, const Poison& poison) const {
  const Tensor& tensor = tensors_[output];
  uint64_t row = 1;  // how many ranks at a time lie side by side
  for (auto axis = tensor.axes.begin(); axis != tensor.axes.end() && std::cmp_equal(axis->stride, row);
       ++axis)
    row *= axis->count;
  for (const uint64_t end = rank + count; rank < end;) {
    const uint64_t here = std::min(end - rank, row - rank % row);
    mark(output, tensor.address_of(rank), here, poison);
    rank += here;
  }
}

void TensorPoison::pass_on() {
  const bool is_spoiled =
      !event_.operation.was_computed ||
      std::ranges::any_of(event_.places, [](const TensorPlace& place) { return place.problem.has_value(); });
  bool are_finite = true;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].role != Role::Output) continue;
    tensors_[i].each_run(
        [&](uint64_t, uint64_t at, uint64_t count) { mark(i, at, count, is_spoiled ? kExcused : Poison{}); });
    if (!is_spoiled && !tensors_[i].copy_of) scan(i);
    are_finite &= tensors_[i].non_finite.empty();
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (are_finite) tensors_[i].non_finite.clear();
    if (!are_finite && tensors_[i].role == Role::Input) scan(i);
  }
  for (size_t i = 0; i < tensors_.size() && !is_spoiled; ++i) {
    if (tensors_[i].role == Role::Output) tensors_[i].copy_of ? pass_to_copy(i) : pass_to_result(i);
  }
}

void TensorPoison::pass_to_copy(size_t output) {
  const Tensor& tensor = tensors_[output];
  const std::vector<PoisonedRun>& runs = poisoned_[*tensor.copy_of];
  if (runs.empty()) return;
  auto run = runs.begin();
  uint64_t position = 0;
  tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    for (; run != runs.end() && run->position < position + count; ++run) {
      const uint64_t first = std::max(run->position, position);
      const uint64_t end = std::min(run->position + run->count, position + count);
      mark(output, at + (first - position) * tensor.element_bytes(), end - first, run->poison);
      if (end != run->position + run->count) break;
    }
    position += count;
  });
}

// The first unwritten element among the inputs stands for all.
Poison TensorPoison::taken_from_unwritten(size_t output, bool is_moved) const {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    for (const PoisonedRun& run : poisoned_[i]) {
      if (run.poison.taint == Taint::Garbage) return run.poison;
      if (run.poison.taint != Taint::Unwritten) continue;
      if (is_moved && (tensors_[i].address == tensors_[output].address || is_deferred(run.poison)))
        return run.poison;
      const AllocationRef& allocation = event_.places[i].allocation;
      const LibraryBirth birth{.call = event_.call,
                               .element = tensors_[i].element_name(run.rank),
                               .in_operator = true,
                               .ancestor = run.poison,
                               .allocation = allocation,
                               .offset = tensors_[i].address_of(run.rank) - raw(allocation->start)};
      return {std::make_shared<const Birth>(Birth{.library = std::make_shared<LibraryBirth>(birth)}),
              is_moved ? Taint::Unwritten : Taint::Garbage, UINT8_MAX};
    }
  }
  return {};
}

std::shared_ptr<LibraryBirth> TensorPoison::birth_at(size_t output, uint64_t rank,
                                                     const TensorCauses& causes) const {
  const Tensor& tensor = tensors_[output];
  const auto birth = std::make_shared<LibraryBirth>(
      LibraryBirth{event_.call, tensor.element_name(rank), tensor.type, event_.operation.is_operator});
  causes.name_infinite_input(rank, *birth);
  for (size_t i = 0; i < tensors_.size() && birth->in_operator; ++i) {
    const Tensor& input = tensors_[i];
    if (!event_.operation.feeds(i, output) || input.parts != 1 || is_overwritten(i)) continue;
    // Keys count as an input's ranks do, if all of its labels are shared.
    const SharedLabels labels(input, tensor);
    if (labels.keys != input.ranks()) continue;
    const auto offset = static_cast<int64_t>(input.address_of(labels.output.of(rank)) - input.address);
    birth->operands.push_back({input.name, input.type});
    std::memcpy(&birth->operands.back().bits, event_.places[i].data + offset, input.element_bytes());
  }
  return birth;
}

void TensorPoison::pass_to_result(size_t output) {
  using Cause = TensorCauses::Cause;
  Tensor& tensor = tensors_[output];
  if (tensor.non_finite.empty() && std::ranges::all_of(poisoned_, &std::vector<PoisonedRun>::empty)) return;
  const TensorCauses causes(event_, poisoned_, output);

  std::array<std::shared_ptr<LibraryBirth>, 2> births;  // of infinities, and of NaNs
  std::array<Poison, 2> born;
  for (const NonFiniteRun& run : std::exchange(tensor.non_finite, {})) {
    const Taint taint = run.is_nan ? Taint::Nan : Taint::Infinity;
    std::shared_ptr<LibraryBirth>& birth = births[run.is_nan ? 1 : 0];
    Poison& own = born[run.is_nan ? 1 : 0];
    causes.each(run.rank, run.count, [&](uint64_t rank, uint64_t count, const Cause& cause) {
      const bool is_born = cause.taint < taint;
      if (rank == run.rank || tensor.non_finite.back().is_born != is_born)
        tensor.non_finite.push_back({rank, 0, run.is_nan, is_born});
      tensor.non_finite.back().count += count;
      if (is_born && !birth) {
        birth = birth_at(output, rank, causes);
        own = {std::make_shared<const Birth>(Birth{.library = birth}), taint, UINT8_MAX};
        if (!birth->in_operator) event_.births.push_back(own);
      }
      if (is_born) birth->count += count;
      const Poison& poison = is_born ? own : cause.poison;
      if (poison.taint == taint && (!run.is_nan || is_deferred(poison)))
        mark_ranks(output, rank, count, poison);
    });
  }

  if (causes.has_garbage()) {
    tensor.each_run([&](uint64_t first, uint64_t, uint64_t all) {
      causes.each(first, all, [&](uint64_t rank, uint64_t count, const Cause& cause) {
        if (cause.taint == Taint::Excused) mark_ranks(output, rank, count, kExcused);
      });
    });
  }
  if (tensor.unwritten.empty()) return;
  const std::array taken{taken_from_unwritten(output, false), taken_from_unwritten(output, true)};
  for (const UnwrittenRun& run : tensor.unwritten)
    mark_ranks(output, run.rank, run.count, taken[run.is_moved ? 1 : 0]);
}

}  // namespace ptxemu
