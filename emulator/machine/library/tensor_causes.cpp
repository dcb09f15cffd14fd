#include "emulator/machine/library/tensor_causes.h"

#include <algorithm>

namespace ptxemu {
namespace {

using Cause = TensorCauses::Cause;

constexpr size_t kMostBirths = 250;  // further ones pass for the first of their taint

// Calls visit(rank, count, cause) for all that is amiss in an input.
template <class Visit>
void each_cause(const LibraryOperation& operation, size_t input, std::span<const PoisonedRun> poisoned,
                Visit visit) {
  for (const NonFiniteRun& run : operation.tensors[input].non_finite)
    visit(run.rank, run.count, Cause{run.is_nan ? Taint::Nan : Taint::Infinity});
  for (const PoisonedRun& run : poisoned) {
    const Taint taint = run.poison.taint;
    if (taint == Taint::Infinity || taint == Taint::Nan) visit(run.rank, run.count, Cause{taint, run.poison});
    // An operator says itself where unwritten elements have gone.
    if (taint >= (operation.is_operator ? Taint::Excused : Taint::Unwritten))
      visit(run.rank, run.count, Cause{Taint::Excused});
  }
}

// Of two births, the earlier is the better one to tell of.
auto badness(const Cause& cause) {
  const Birth* birth = cause.poison.birth.get();
  const HostCall* call =
      birth == nullptr ? nullptr
                       : (birth->library ? birth->library->call : birth->site.launch->config.call).get();
  return std::tuple(cause.taint, birth != nullptr, call != nullptr ? ~call->sequence : 0);
}

}  // namespace

TensorCauses::TensorCauses(const LibraryEvent& event, std::span<const std::vector<PoisonedRun>> poisoned,
                           size_t output)
    : operation_(event.operation), poisoned_(poisoned) {
  const auto find = [&](const Cause& cause) {
    return std::ranges::find_if(causes_, [&](const Cause& it) {
      return it.taint == cause.taint && it.poison.same_origin(cause.poison);
    });
  };
  for (size_t input = 0; input < poisoned.size(); ++input) {
    bool is_amiss = false;
    if (!operation_.feeds(input, output)) continue;
    each_cause(operation_, input, poisoned[input], [&](uint64_t, uint64_t, const Cause& cause) {
      is_amiss = true;
      const bool has_room =
          causes_.size() < kMostBirths || std::ranges::count(causes_, cause.taint, &Cause::taint) == 0;
      if (has_room && find(cause) == causes_.end()) causes_.push_back(cause);
    });
    if (is_amiss) sources_.push_back({input, {operation_.tensors[input], operation_.tensors[output]}});
  }
  std::ranges::stable_sort(causes_, {}, badness);

  for (Source& source : sources_) {
    source.codes.resize(source.labels.keys);
    each_cause(operation_, source.input, poisoned[source.input],
               [&](uint64_t rank, uint64_t count, const Cause& cause) {
                 auto known = find(cause);
                 if (known == causes_.end())
                   known = std::ranges::upper_bound(causes_, cause.taint, {}, &Cause::taint) - 1;
                 const auto code = static_cast<uint8_t>(known - causes_.begin());
                 source.labels.input.each(rank, count,
                                          [code, codes = source.codes.data()](uint64_t, uint64_t key) {
                                            codes[key] = std::max(codes[key], code);
                                          });
               });
  }
}

std::vector<uint8_t> TensorCauses::codes_of(uint64_t rank, uint64_t count) const {
  std::vector<uint8_t> worst(count);
  for (const Source& source : sources_) {
    source.labels.output.each(
        rank, count, [rank, to = worst.data(), from = source.codes.data()](uint64_t at, uint64_t key) {
          to[at - rank] = std::max(to[at - rank], from[key]);
        });
  }
  return worst;
}

void TensorCauses::name_infinite_input(uint64_t rank, LibraryBirth& birth) const {
  for (const Source& source : sources_) {
    const Tensor& input = operation_.tensors[source.input];
    const uint64_t wanted = source.labels.output.of(rank);
    // One that has a birth says more than one that the program spelled out.
    each_cause(operation_, source.input, poisoned_[source.input],
               [&](uint64_t first, uint64_t count, const Cause& cause) {
                 source.labels.input.each(first, count, [&](uint64_t at, uint64_t key) {
                   if (key != wanted || birth.ancestor || (!cause.poison && !birth.infinite_input.empty()))
                     return;
                   birth.infinite_input = input.element_name(at);
                   birth.ancestor = cause.poison;
                 });
               });
  }
}

}  // namespace ptxemu
