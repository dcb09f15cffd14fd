#include "replay/accuracy/accuracy.h"

#include <numeric>

#include "replay/accuracy/tracker.h"
#include "report/places.h"
#include "support/progress.h"

namespace ptxemu::accuracy {
namespace {

// What a comparison does to the threads that it misleads is not known, so it is ranked by their number.
constexpr double kToleratedMisled = 1e-3;
constexpr double kMostSevereMisleading = 100;
constexpr double kIncidentalFrom = 0.05;
constexpr double kNegligiblePart = 0.01;  // of an output's error, however large that is
constexpr double kTellingPart = 0.25;     // of a line's roundings, for them to be named after it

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
          tally.non_finite,
          tally.error / tally.elements,
          static_cast<double>(std::min(1.0L, std::sqrt(squares))),
          tolerance_for(tally, tolerance),
          tally.worst.index,
          tally.worst.launch,
          tally.worst.reading,
          tally.map};
}

bool accumulates(const Account& account) { return account.lost_accumulating > kTellingPart * account.lost; }

// Any sum of mixed signs cancels now and then. That is the cause only where the line does little harm
// otherwise.
Cause main_cause(const LineTally& tally, const Account& roundings) {
  const auto caused = [&](Cause cause) { return tally.caused[static_cast<size_t>(cause)]; };
  const auto most = static_cast<Cause>(std::ranges::max_element(tally.caused) - tally.caused.begin());
  const bool is_incidental = most == Cause::Cancellation && accumulates(roundings) &&
                             caused(Cause::Rounding) > kIncidentalFrom * caused(most);
  return is_incidental ? Cause::Rounding : most;
}

Cause refined(Cause cause, const Account& account, double caused) {
  if (cause != Cause::Rounding) return cause;
  // Such as a Kahan sum, which makes up for all but its last rounding.
  if (!account.worst || caused <= precision_of(account.worst.result->type)->roundoff) return Cause::Rounding;
  if (account.lost_whole > kTellingPart * account.lost) return Cause::Absorption;
  return accumulates(account) ? Cause::Accumulator : Cause::Rounding;
}

// The output that a line harms most, and its tally there.
const LineTally* find_worst_effect(Line line, std::span<const Tally* const> tallies,
                                   std::span<const Output> outputs, Loss& loss) {
  const LineTally* worst = nullptr;
  for (size_t i = 0; i < tallies.size(); ++i) {
    const auto found = tallies[i]->lines.find(line);
    if (found == tallies[i]->lines.end()) continue;
    const LineTally& tally = found->second;
    const double error = std::accumulate(tally.caused.begin(), tally.caused.end(), 0.0) / outputs[i].elements;
    const double severity =
        std::min(error / outputs[i].tolerance, error < kNegligiblePart * outputs[i].error ? 1 : HUGE_VAL);
    if (severity <= loss.severity) continue;
    worst = &tally;
    loss.severity = severity;
    loss.effect = {i, error, std::max(0.0, outputs[i].error - tally.mended / outputs[i].elements)};
  }
  return worst;
}

void name_function(const Example& function, bool is_same_line, Loss& loss) {
  if (!is_same_line) loss.magnifier = place_of(function.site);
  if (loss.cause != Cause::Rounding) return;
  // __expf and __powf magnify the rounding of their own first steps.
  const bool is_intrinsic =
      is_same_line && function.site.op->info->has(Flag::Approx) && !function.is_in_library;
  loss.cause = is_intrinsic ? Cause::Approximation : Cause::Conditioning;
  if (is_intrinsic) loss.example = function;
}

std::optional<Loss> loss_of(Line line, const Ledger& ledger, std::span<const Tally* const> tallies,
                            std::span<const Output> outputs) {
  Loss loss;
  const LineTally* tally = find_worst_effect(line, tallies, outputs, loss);
  Cause cause =
      tally != nullptr ? main_cause(*tally, ledger[plane_of(line, Cause::Rounding)]) : Cause::Comparison;

  const Account& comparison = ledger[plane_of(line, Cause::Comparison)];
  uint64_t threads = 0;
  for (const uint32_t launch : comparison.launches) threads += ledger.threads_by_launch[launch];
  const double misleading = std::min(comparison.misled / (kToleratedMisled * std::max<uint64_t>(threads, 1)),
                                     kMostSevereMisleading);
  if (misleading > loss.severity) {
    loss = {.effect = cause == Cause::Comparison ? loss.effect : std::nullopt, .severity = misleading};
    cause = Cause::Comparison;
  }
  if (cause == Cause::Comparison) std::tie(loss.misled, loss.threads) = std::pair(comparison.misled, threads);

  const Account& account = ledger[plane_of(line, cause)];
  loss.cause = refined(cause, account, loss.effect ? loss.effect->caused : 0);
  loss.example = loss.cause == Cause::Absorption ? account.vanished : account.worst;
  if (loss.severity == 0 || !loss.example) return std::nullopt;
  if (cause >= Cause::Comparison) {
    const std::optional<Plane> origin = loss.example.origin;
    if (origin && line_of(*origin) != line && ledger[*origin].worst)
      loss.origin = place_of(ledger[*origin].worst.site);
  } else if (tally->through_function > loss.effect->caused * outputs[loss.effect->output].elements / 2) {
    name_function(ledger[tally->function].worst, line_of(tally->function) == line, loss);
  }
  loss.place = place_of(loss.example.site);
  return loss;
}

Accuracy summarise(const Tracker& tracker, std::optional<double> tolerance) {
  std::vector<const Tally*> tallies;
  for (const Tally& tally : tracker.outputs()) tallies.push_back(&tally);
  std::ranges::stable_sort(tallies, std::greater(), [&](const Tally* tally) {
    return tally->error / tally->elements / tolerance_for(*tally, tolerance);
  });
  Accuracy accuracy{.library_writers = {tracker.library_writers.begin(), tracker.library_writers.end()},
                    .blocks = tracker.blocks,
                    .blocks_followed = tracker.blocks_followed};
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

// False if the tracker's sample fails.
bool replay(const ChosenLaunches& launches, const EmulatorOptions& options, Tracker& tracker) {
  capture::Replayer replayer(launches.capture, options, {&tracker}, launches.refill);
  Progress progress("measuring", launches.launches.size());
  const std::vector<capture::CapturedLaunch>& all = launches.capture.launches();
  for (size_t i = 0; i < launches.launches.size(); ++i) {
    const capture::CapturedLaunch* launch = launches.launches[i];
    must(replayer.run(*launch, {.only_cta = launches.only_cta(*launch)}));
    if (tracker.sample_fails()) return false;
    const auto* next = i + 1 < launches.launches.size() ? launches.launches[i + 1] : all.data() + all.size();
    if (next != launch + 1) tracker.hand_over();
    progress.advance();
  }
  must(replayer.finish());
  tracker.finish();
  return true;
}

}  // namespace

// A sample of a launch's blocks will do if no later launch reads what it wrote. That is sure of the last one.
Accuracy measure(const ChosenLaunches& launches, EmulatorOptions options, const AccuracyOptions& asked) {
  options.track_non_finite = options.track_unwritten = false;
  for (const uint64_t first_sampled : {uint64_t{0}, launches.launches.back()->config.number}) {
    if (asked.every_block) break;
    Tracker tracker(first_sampled);
    if (replay(launches, options, tracker)) return summarise(tracker, asked.tolerance);
  }
  Tracker tracker(UINT64_MAX);
  replay(launches, options, tracker);
  return summarise(tracker, asked.tolerance);
}

}  // namespace ptxemu::accuracy
