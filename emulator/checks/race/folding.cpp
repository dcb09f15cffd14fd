#include "emulator/checks/race/folding.h"

#include <algorithm>
#include <map>
#include <set>

#include "emulator/checks/describe.h"

namespace ptxemu::race {
namespace {

constexpr size_t kMostOtherReads = 3;

bool is_read_only_load(const RacingAccess& side) { return side.site.op->info->has(Flag::NonCoherent); }

std::string line_of(const Site& site) {
  const Place place = place_of(site);
  const SourceFrame* frame = user_frame(place.stack);
  return frame != nullptr ? fmt::format("{}:{}", frame->file, frame->line) : std::to_string(place.ptx->line);
}

}  // namespace

std::vector<RaceFinding> fold(const std::vector<Race>& races, const KindSet& kinds) {
  std::set<uint64_t> harmed;
  for (const Race& race : races) {
    if (race.excuse == Excuse::None) harmed.insert(race.object.start);
  }

  std::vector<RaceFinding> folded;
  std::map<std::tuple<uint64_t, std::string, bool>, size_t> by_write;
  std::set<std::pair<size_t, std::string>> lines;
  for (const Race& race : races) {
    // The compiler moves a read-only load across barriers, so a race of one may come of that.
    const bool is_read_only = kinds.has(FindingKind::ReadOnly) &&
                              (is_read_only_load(race.later) || is_read_only_load(race.earlier));
    const bool is_race = kinds.has(FindingKind::Race) && race.missing != MissingSync::Nothing;
    if ((!is_read_only && !is_race) || (race.excuse != Excuse::None && harmed.contains(race.object.start)))
      continue;

    const bool reads_later = race.later.kind == AccessKind::Read;
    const RacingAccess& write = reads_later ? race.earlier : race.later;
    const RacingAccess& other = reads_later ? race.later : race.earlier;
    const auto [entry, is_new] =
        by_write.try_emplace({race.object.start, line_of(write.site), is_read_only}, folded.size());
    const bool is_new_line = lines.emplace(entry->second, line_of(other.site)).second;
    if (is_new) {
      folded.push_back({is_read_only ? explain_read_only(race) : explain(race), race});
      continue;
    }
    Finding& finding = folded[entry->second].finding;
    finding.count += race.count;
    const auto notes =
        static_cast<size_t>(std::ranges::count(finding.related, "consequence", &Related::role));
    if (!is_new_line || notes == kMostOtherReads) continue;
    finding.related.insert(finding.related.end() - 1,
                           {"consequence", "this access meets the same write", place_of(other.site)});
  }
  return folded;
}

}  // namespace ptxemu::race
