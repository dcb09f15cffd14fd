#include "replay/accuracy/accuracy.h"

#include <numeric>

#include "replay/accuracy/tracker.h"
#include "report/places.h"

namespace ptxemu::accuracy {
namespace {

// What a comparison does to the threads that it misleads is not known, so it is ranked by their number.
constexpr double kToleratedMisled = 1e-3;
constexpr double kMostSevereMisleading = 100;
constexpr double kTellingPart = 0.25;  // of a line's roundings, for them to be named after it

double tolerance_for(const Tally& tally, std::optional<double> given) {
  if (given) return *given;
  switch (tally.precision->type) {
    case ptx::Type::F64: return 1e-12;
    case ptx::Type::F32: return 1e-5;
    case ptx::Type::Tf32:
    case ptx::Type::F16: return 3e-3;
    case ptx::Type::Bf16: return 2e-2;
    default: return 2e-1;
  }
}

Output output_of(const Tally& tally, std::optional<double> tolerance) {
  const long double squares = tally.error_squares == 0 ? 0 : tally.error_squares / tally.exact_squares;
  return {tally.name,
          tally.kernel,
          tally.precision->type,
          tally.fate,
          tally.elements,
          tally.error / tally.elements,
          static_cast<double>(std::min(1.0L, std::sqrt(squares))),
          tolerance_for(tally, tolerance),
          tally.worst.index,
          tally.worst.launch,
          tally.worst.reading,
          tally.map};
}

Cause cause_of(Source source, const Account& account) {
  switch (source) {
    case Source::Rounding: break;
    case Source::Conversion: return Cause::Conversion;
    case Source::Approximation: return Cause::Approximation;
    case Source::Flush: return Cause::Flush;
    case Source::Underflow: return Cause::Underflow;
    case Source::Overflow: return Cause::Overflow;
    case Source::Comparison: return Cause::Comparison;
    case Source::Cancellation: return Cause::Cancellation;
    case Source::Conditioning: return Cause::Conditioning;
  }
  if (account.lost_whole > kTellingPart * account.lost) return Cause::Absorption;
  return account.lost_accumulating > kTellingPart * account.lost ? Cause::Accumulator : Cause::Rounding;
}

// The output that a line harms most, and in which way.
std::pair<Source, Loss> worst_effect(Line line, std::span<const Tally* const> tallies,
                                     std::span<const Output> outputs) {
  std::pair<Source, Loss> worst{Source::Comparison, {}};
  for (size_t i = 0; i < tallies.size(); ++i) {
    const auto found = tallies[i]->lines.find(line);
    if (found == tallies[i]->lines.end()) continue;
    const auto& [caused, mended] = found->second;
    const double error = std::accumulate(caused.begin(), caused.end(), 0.0) / outputs[i].elements;
    if (error / outputs[i].tolerance <= worst.second.severity) continue;
    worst.first = static_cast<Source>(std::ranges::max_element(caused) - caused.begin());
    worst.second.severity = error / outputs[i].tolerance;
    worst.second.effect = {i, error, std::max(0.0, outputs[i].error - mended / outputs[i].elements)};
  }
  return worst;
}

std::optional<Loss> loss_of(Line line, const Ledger& ledger, std::span<const Tally* const> tallies,
                            std::span<const Output> outputs) {
  auto [source, loss] = worst_effect(line, tallies, outputs);
  const Account& comparison = ledger[plane_of(line, Source::Comparison)];
  const double misleading =
      std::min(comparison.misled / (kToleratedMisled * std::max<uint64_t>(comparison.threads, 1)),
               kMostSevereMisleading);
  if (misleading > loss.severity) {
    loss = {.effect = source == Source::Comparison ? loss.effect : std::nullopt, .severity = misleading};
    source = Source::Comparison;
  }
  if (source == Source::Comparison)
    std::tie(loss.misled, loss.threads) = std::pair(comparison.misled, comparison.threads);

  const Account& account = ledger[plane_of(line, source)];
  loss.cause = cause_of(source, account);
  loss.example = loss.cause == Cause::Absorption ? account.vanished : account.worst;
  if (loss.severity == 0 || !loss.example) return std::nullopt;
  loss.place = place_of(loss.example.site);
  const std::optional<Plane> origin = loss.example.origin;
  if (source >= Source::Comparison && origin && line_of(*origin) != line && ledger[*origin].worst)
    loss.origin = place_of(ledger[*origin].worst.site);
  // __expf and __powf magnify the rounding of their own first steps.
  if (source == Source::Conditioning && !loss.origin && loss.example.site.op->info->has(Flag::Approx))
    loss.cause = Cause::Approximation;
  return loss;
}

Accuracy summarise(const Tracker& tracker, std::optional<double> tolerance) {
  std::vector<const Tally*> tallies;
  for (const Tally& tally : tracker.outputs()) tallies.push_back(&tally);
  std::ranges::stable_sort(tallies, std::greater(), [&](const Tally* tally) {
    return tally->error / tally->elements / tolerance_for(*tally, tolerance);
  });
  Accuracy accuracy{.library_writers = {tracker.library_writers.begin(), tracker.library_writers.end()}};
  for (const Tally* tally : tallies) accuracy.outputs.push_back(output_of(*tally, tolerance));
  for (Line line = 0; line < tracker.ledger.lines(); ++line) {
    if (auto loss = loss_of(line, tracker.ledger, tallies, accuracy.outputs))
      accuracy.losses.push_back(*std::move(loss));
  }
  std::ranges::stable_sort(accuracy.losses, std::greater(), &Loss::severity);

  std::map<std::string, Place> unfollowed;
  for (const auto& [op, site] : tracker.ledger.unfollowed) {
    const Place place = place_of(site);
    const auto [found, is_new] = unfollowed.try_emplace(identity_of(place), place);
    if (place.ptx->line < found->second.ptx->line) found->second = place;
  }
  for (auto& [identity, place] : unfollowed) accuracy.unfollowed.push_back(std::move(place));
  return accuracy;
}

}  // namespace

Accuracy measure(const ChosenLaunches& launches, EmulatorOptions options, std::optional<double> tolerance,
                 const std::function<void()>& on_launch) {
  options.track_non_finite = options.track_unwritten = false;
  Tracker tracker;
  capture::Replayer replayer(launches.capture, options, {&tracker}, launches.refill);
  const std::vector<capture::CapturedLaunch>& all = launches.capture.launches();
  for (size_t i = 0; i < launches.launches.size(); ++i) {
    const capture::CapturedLaunch* launch = launches.launches[i];
    must(replayer.run(*launch, {.only_cta = launches.only_cta(*launch)}));
    const auto* next = i + 1 < launches.launches.size() ? launches.launches[i + 1] : all.data() + all.size();
    if (next != launch + 1) tracker.hand_over();
    on_launch();
  }
  must(replayer.finish());
  tracker.finish();
  return summarise(tracker, tolerance);
}

}  // namespace ptxemu::accuracy
