#include "emulator/machine/library/tensor_poison.h"

#include <algorithm>
#include <cstring>

#include "emulator/common/float_format.h"
#include "emulator/machine/poison/publication.h"

namespace ptxemu {
namespace {

using Role = Tensor::Role;

template <class Bits>
void find_non_finite(const Tensor& tensor, const std::byte* data, std::vector<NonFiniteRun>& runs) {
  const numerics::Format format = FloatLayout(tensor.type).format;
  // Adding this to a magnitude carries into the sign, unless it is finite.
  const auto mask = static_cast<Bits>(format.sign_bit() - 1);
  const auto carry = static_cast<Bits>(mask - format.max_finite());
  tensor.each_run([&](uint64_t rank, uint64_t at, uint64_t count) {
    const auto* values = reinterpret_cast<const Bits*>(data + static_cast<int64_t>(at - tensor.address));
    Bits carries = 0;
    for (uint64_t i = 0; i < count * tensor.parts; ++i) carries |= (values[i] & mask) + carry;
    if (carries <= mask) return;
    for (uint64_t i = 0; i < count; ++i) {
      const Bits* parts = values + i * tensor.parts;
      const uint64_t worst = std::max(parts[0] & mask, parts[tensor.parts - 1] & mask);
      if (format.is_finite(worst)) continue;
      const bool is_nan = format.is_nan(worst);
      if (runs.empty() || runs.back().rank + runs.back().count != rank + i || runs.back().is_nan != is_nan)
        runs.push_back({rank + i, 0, is_nan});
      ++runs.back().count;
    }
  });
}

}  // namespace

// What the elements of one output are computed from.
class TensorPoison::Causes {
 public:
  enum Cause : uint8_t { kInfinity = 1, kNan = 2, kGarbage = 4 };

  Causes(const TensorPoison& poison, size_t output) : poison_(poison) {
    for (size_t input = 0; input < poison.tensors_.size(); ++input) {
      if (!poison.event_.operation.feeds(input, output)) continue;
      Source source{input, {poison.tensors_[input], poison.tensors_[output]}};
      const auto note = [&](uint64_t rank, uint64_t count, Cause cause) {
        source.causes.resize(source.labels.keys());
        for (uint64_t i = 0; i < count; ++i) source.causes[source.labels.key_of_input(rank + i)] |= cause;
      };
      for (const NonFiniteRun& run : poison.tensors_[input].non_finite)
        note(run.rank, run.count, run.is_nan ? kNan : kInfinity);
      for (const PoisonedRun& run : poison.inputs_[input].poisoned) {
        if (run.poison.taint >= Taint::Unwritten) note(run.rank, run.count, kGarbage);
        if (run.poison.taint == Taint::Infinity && !source.infinity) source.infinity = run.poison;
        has_garbage |= run.poison.taint >= Taint::Unwritten;
      }
      if (!source.causes.empty()) sources_.push_back(std::move(source));
    }
  }

  uint8_t of(uint64_t rank) const {
    uint8_t all = 0;
    for (const Source& source : sources_) all |= source.causes[source.labels.key_of_output(rank)];
    return all;
  }

  // The poison of an infinity that the element may have inherited.
  Poison infinity_behind(uint64_t rank) const {
    for (const Source& source : sources_) {
      if (source.infinity && (source.causes[source.labels.key_of_output(rank)] & kInfinity) != 0)
        return source.infinity;
    }
    return {};
  }

  void name_infinite_input(uint64_t rank, LibraryBirth& birth) const {
    for (const Source& source : sources_) {
      const Tensor& input = poison_.tensors_[source.input];
      const uint64_t key = source.labels.key_of_output(rank);
      for (const NonFiniteRun& run : input.non_finite) {
        for (uint64_t at = run.rank; at < run.rank + run.count; ++at) {
          if (source.labels.key_of_input(at) != key) continue;
          birth.infinite_input = input.element_name(at);
          for (const PoisonedRun& poisoned : poison_.inputs_[source.input].poisoned) {
            if (at - poisoned.rank < poisoned.count) birth.ancestor = poisoned.poison;
          }
          return;
        }
      }
    }
  }

  bool has_garbage = false;

 private:
  struct Source {
    size_t input;
    SharedLabels labels;
    std::vector<uint8_t> causes;  // by key
    Poison infinity;              // the first
  };

  const TensorPoison& poison_;
  std::vector<Source> sources_;
};

TensorPoison::TensorPoison(LibraryEvent& event, const PoisonPolicy& policy)
    : event_(event), tensors_(event.operation.tensors), policy_(policy), inputs_(tensors_.size()) {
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

  std::vector<PoisonedRun>& runs = inputs_[input].poisoned;
  const uint64_t size = tensor.element_bytes();
  const uint64_t part = size / tensor.parts;
  uint64_t position = 0;
  tensor.each_run([&](uint64_t rank, uint64_t at, uint64_t count) {
    const uint64_t start = at - place.shadow_start;
    const uint64_t end = start + count * size;
    for (uint64_t byte = place.shadow->find(start, end, false); byte < end;) {
      const uint64_t index = (byte - start) / size;
      Poison poison = place.shadow->read(byte - (byte - start) % part, part);
      if (runs.empty() || runs.back().rank + runs.back().count != rank + index ||
          !runs.back().poison.same_origin(poison))
        runs.push_back({rank + index, 0, position + index, std::move(poison)});
      ++runs.back().count;
      byte = place.shadow->find(start + (index + 1) * size, end, false);
    }
    position += count;
  });

  const auto copies_it = [&](const Tensor& output) { return output.copy_of == input; };
  if (std::ranges::any_of(tensors_, copies_it)) return;
  LibraryEvent::UnwrittenInput unwritten{input};
  for (const PoisonedRun& run : runs) {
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
  if (std::exchange(inputs_[index].is_scanned, true) || !policy_.non_finite || !ptx::is_float(tensor.type))
    return;
  const std::byte* data = event_.places[index].data;
  switch (ptx::bits_of(tensor.type)) {
    case 8: return find_non_finite<uint8_t>(tensor, data, tensor.non_finite);
    case 16: return find_non_finite<uint16_t>(tensor, data, tensor.non_finite);
    case 32: return find_non_finite<uint32_t>(tensor, data, tensor.non_finite);
    default: return find_non_finite<uint64_t>(tensor, data, tensor.non_finite);
  }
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
  const std::vector<PoisonedRun>& runs = inputs_[*tensor.copy_of].poisoned;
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

void TensorPoison::pass_to_result(size_t output) {
  Tensor& tensor = tensors_[output];
  const auto is_poisoned = [](const Input& input) { return !input.poisoned.empty(); };
  if (tensor.non_finite.empty() && std::ranges::none_of(inputs_, is_poisoned)) return;
  const Causes causes(*this, output);
  if (causes.has_garbage) {
    tensor.each_run([&](uint64_t rank, uint64_t at, uint64_t count) {
      for (uint64_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && (causes.of(rank + end) & Causes::kGarbage) != 0) ++end;
        mark(output, at + first * tensor.element_bytes(), end - first, kExcused);
      }
    });
  }

  std::array<std::shared_ptr<LibraryBirth>, 2> births;  // of infinities, and of NaNs
  std::array<Poison, 2> born;
  for (const NonFiniteRun& run : std::exchange(tensor.non_finite, {})) {
    for (uint64_t rank = run.rank; rank < run.rank + run.count; ++rank) {
      const uint8_t cause = causes.of(rank);
      const bool is_born = (run.is_nan ? cause & ~Causes::kInfinity : cause) == 0;
      if (rank == run.rank || tensor.non_finite.back().is_born != is_born)
        tensor.non_finite.push_back({rank, 0, run.is_nan, is_born});
      ++tensor.non_finite.back().count;
      std::shared_ptr<LibraryBirth>& birth = births[run.is_nan ? 1 : 0];
      if (is_born && !birth) {
        birth =
            std::make_shared<LibraryBirth>(LibraryBirth{event_.call, tensor.element_name(rank), tensor.type});
        causes.name_infinite_input(rank, *birth);
        born[run.is_nan ? 1 : 0] = {std::make_shared<const Birth>(Birth{.library = birth}),
                                    run.is_nan ? Taint::Nan : Taint::Infinity, UINT8_MAX};
      }
      if (is_born) ++birth->count;
      if (!run.is_nan && (cause & Causes::kGarbage) == 0)
        mark(output, tensor.address_of(rank), 1, is_born ? born[0] : causes.infinity_behind(rank));
    }
  }
  std::ranges::copy_if(born, std::back_inserter(event_.births),
                       [](const Poison& it) { return static_cast<bool>(it); });
}

}  // namespace ptxemu
