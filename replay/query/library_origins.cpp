// The part of the slicer that goes through a library operation. A trace has none of its values, but knows
// which were not finite, and by the tensors' labels which elements each result was computed from.
#include <unordered_map>

#include "emulator/common/float_format.h"
#include "replay/query/slicer.h"

namespace ptxemu::trace {
namespace {

using ptx::Space;

// Of one input, for one operation.
constexpr uint64_t kMostElementsFollowed = 20'000;
constexpr uint64_t kMostNonFiniteFollowed = 256;

// Calls `visit` with each use of a tensor's elements, and the element's rank and position.
template <class Visit>
void take_uses(LiveMemory& memory, const Tensor& tensor, Visit visit) {
  const Tensor::Span span = tensor.span();
  if (!memory.any_in({Space::Global, 0, span.start}, span.bytes)) return;
  uint64_t position = 0;
  tensor.each_run([&](uint64_t rank, uint64_t at, uint64_t count) {
    for (const MemoryUse& use : memory.take({Space::Global, 0, at}, count * tensor.element_bytes())) {
      const uint64_t offset = use.location.address - at;
      visit(use, rank + offset / tensor.element_bytes(), position + offset);
    }
    position += count * tensor.element_bytes();
  });
}

}  // namespace

NodeId Slicer::add_result(const Event& event, const Tensor& output, const MemoryUse& use,
                          const NonFiniteRun* run) {
  const bool is_whole = use.size == bytes_of(output.type);
  std::optional<Datum> value;
  if (use.bits) value = is_whole ? Datum{output.type, *use.bits} : use.value();
  if (!value && run != nullptr && run->is_nan)
    value = {output.type, FloatLayout(output.type).format.canonical_nan()};
  const Array array{output.name, Space::Global, {output.address}};
  std::optional<FloatClass> birth;
  if (run != nullptr && run->is_born) birth = run->is_nan ? FloatClass::Nan : FloatClass::Infinity;
  return builder_.add({.kind = Node::Kind::Library,
                       .stack = event.stack,
                       .api = event.api,
                       .subject = output.name,
                       .element = element_of(&array, use.location, output.type),
                       .birth = birth},
                      value, use.node);
}

void Slicer::undo(const Event& event, const LibraryOperation& operation) {
  std::vector<MemoryUse> inputs;  // live only once all outputs are done, since they may lie in one place
  for (size_t o = 0; o < operation.tensors.size() && operation.was_computed; ++o) {
    const Tensor& output = operation.tensors[o];
    if (output.role != Tensor::Role::Output) continue;
    std::vector<WantedElement> wanted;
    std::multimap<uint64_t, MemoryUse> copied;  // by position
    take_uses(memory_, output, [&](MemoryUse use, uint64_t rank, uint64_t position) {
      const NonFiniteRun* run = output.non_finite_at(rank);
      use.node = add_result(event, output, use, run);
      output.copy_of ? void(copied.emplace(position, use)) : wanted.push_back({rank, use.node, run});
    });
    for (size_t i = 0; i < operation.tensors.size(); ++i) {
      const Tensor& input = operation.tensors[i];
      if (!operation.feeds(i, o) || input.on_host) continue;
      if (!wanted.empty()) want_elements(input, output, wanted, inputs);
      if (copied.empty()) continue;
      uint64_t position = 0;
      input.each_run([&](uint64_t, uint64_t at, uint64_t count) {
        const uint64_t end = position + count * input.element_bytes();
        for (auto use = copied.lower_bound(position); use != copied.end() && use->first < end; ++use)
          inputs.emplace_back(use->second).location.address = at + (use->first - position);
        position = end;
      });
    }
  }
  for (const MemoryUse& use : inputs) {
    if (has_room_for(use)) memory_.add(use);
  }
}

void Slicer::want_elements(const Tensor& input, const Tensor& output, std::span<const WantedElement> wanted,
                           std::vector<MemoryUse>& uses) {
  const SharedLabels labels(input, output);
  std::unordered_map<uint64_t, std::vector<const WantedElement*>> by_key;
  for (const WantedElement& element : wanted) {
    auto& users = by_key[labels.output.of(element.rank)];
    if (std::ranges::count(users, element.node, &WantedElement::node) == 0) users.push_back(&element);
  }
  // As in a kernel, a NaN or an infinity that was only passed on is explained by those of its own kind.
  const auto is_passed_on = [&](const WantedElement& it) {
    return it.run != nullptr && !it.run->is_born && !options_.all_operands;
  };
  uint64_t followed = 0;
  uint64_t non_finite = 0;
  const auto want = [&](uint64_t rank) {
    const auto users = by_key.find(labels.input.of(rank));
    if (users == by_key.end()) return;
    const NonFiniteRun* run = input.non_finite_at(rank);
    for (const WantedElement* user : users->second) {
      if (is_passed_on(*user) && (run == nullptr || run->is_nan != user->run->is_nan)) continue;
      if (run != nullptr ? ++non_finite > kMostNonFiniteFollowed : ++followed > kMostElementsFollowed) {
        builder_.mark_partial(user->node);
        continue;
      }
      const auto size = static_cast<uint8_t>(bytes_of(input.type));
      for (uint64_t part = 0; part < input.parts; ++part) {
        uses.push_back({{.node = user->node, .type = input.type, .size = size, .urgent = run != nullptr},
                        {Space::Global, 0, input.address_of(rank) + part * size},
                        std::nullopt,
                        taken_});
      }
    }
  };
  input.each_run([&](uint64_t rank, uint64_t, uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) want(rank + i);
  });
}

}  // namespace ptxemu::trace
