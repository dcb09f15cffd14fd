#include "replay/bisect/bisect.h"

#include <algorithm>
#include <map>

#include "frontend/source_map.h"
#include "support/command_error.h"

namespace ptxemu::bisect {
namespace {

using Reaches = std::function<bool(const Candidates&)>;

constexpr size_t kMostTriedAlone = 256;

// Zeller and Hildebrandt's ddmin.
Candidates minimise(Candidates set, const Reaches& reaches) {
  for (size_t parts = 2; set.size() > 1;) {
    std::optional<Candidates> smaller;
    for (const bool complement : {false, true}) {
      for (size_t part = 0; part < parts && !smaller; ++part) {
        Candidates tried;
        for (size_t i = 0; i < set.size(); ++i) {
          if ((i * parts / set.size() == part) != complement) tried.push_back(set[i]);
        }
        if (!reaches(tried)) continue;
        smaller = std::move(tried);
        parts = complement ? std::max<size_t>(parts - 1, 2) : 2;
      }
    }
    if (!smaller && parts >= set.size()) break;
    if (smaller) set = *smaller;
    parts = std::min(smaller ? parts : parts * 2, set.size());
  }
  return set;
}

// More changes are not always better: unfusing the math library's own sums spoils it. So after whole kinds of
// change, as a compiler's flag would make them, come single source lines, and then single instructions.
std::vector<Candidates> starting_points(const std::vector<Candidate>& all, bool other_roundings) {
  using enum Change;
  std::vector<std::vector<Change>> kinds = {{NoFtz},
                                            {Exact},
                                            {Unfuse},
                                            {Pow},
                                            {Rn},
                                            {NoFtz, Exact},
                                            {NoFtz, Unfuse},
                                            {Exact, Unfuse},
                                            {NoFtz, Exact, Pow},
                                            {NoFtz, Exact, Unfuse, Pow},
                                            {NoFtz, Exact, Unfuse, Pow, Rn}};
  if (other_roundings) kinds.insert(kinds.end(), {{Rz}, {Rm}, {Rp}});
  std::vector<Candidates> sets;
  for (const std::vector<Change>& changes : kinds) {
    Candidates& set = sets.emplace_back();
    for (const Candidate& candidate : all) {
      if (std::ranges::count(changes, candidate.change) != 0) set.push_back(&candidate);
    }
  }

  std::map<std::pair<std::string, uint32_t>, Candidates> by_line;
  Candidates alone;
  for (const Candidate& candidate : all) {
    const bool is_directed = candidate.change > Rn;
    if (!is_directed || other_roundings) alone.push_back(&candidate);
    const auto frame = user_frame(*candidate.module, *candidate.function, *candidate.instruction);
    if (frame && !is_directed) by_line[{frame->file, frame->line}].push_back(&candidate);
  }
  for (auto& [line, set] : by_line) sets.push_back(std::move(set));
  if (alone.size() <= kMostTriedAlone) {
    for (const Candidate* candidate : alone) sets.push_back({candidate});
  }
  return sets;
}

Candidates search(const std::vector<Candidate>& all, bool other_roundings, const Reaches& reaches) {
  std::map<Candidates, bool> known{{{}, false}};
  const Reaches remembered = [&](const Candidates& set) {
    const auto found = known.find(set);
    return found != known.end() ? found->second : known.emplace(set, reaches(set)).first->second;
  };
  for (const Candidates& set : starting_points(all, other_roundings)) {
    if (remembered(set)) return minimise(set, remembered);
  }
  return {};
}

}  // namespace

Bisection bisect(const ChosenLaunches& launches, const EmulatorOptions& options, Goal& goal,
                 const std::function<void()>& on_trial) {
  const auto captured = goal.judge(options);
  const std::vector<Candidate> candidates = find_candidates(launches, options);
  Bisection result{captured.shortfall, candidates.size(), 1};
  if (result.shortfall.empty()) return result;
  const Candidates blamed = search(candidates, goal.may_need_other_rounding(), [&](const Candidates& set) {
    ++result.runs;
    on_trial();
    try {
      return goal.judge(with_candidates(options, set)).shortfall.empty();
    } catch (const CommandError&) {
      return false;
    }
  });
  if (blamed.empty()) return result;
  const auto evidence = gather_evidence(launches, options, blamed, captured.focus);
  for (size_t i = 0; i < blamed.size(); ++i) result.blamed.push_back({*blamed[i], evidence[i]});
  return result;
}

}  // namespace ptxemu::bisect
