#include "tools/offline/schedule_report.h"

#include <fmt/core.h>

#include <set>

#include "report/json.h"
#include "report/places.h"
#include "support/text.h"

namespace ptxemu {
namespace {

// Unrolling makes many instructions of one line.
std::vector<const OrderCause*> one_for_each_line(const ScheduleVerdict& verdict) {
  std::vector<const OrderCause*> causes;
  std::set<std::pair<OrderCause::Kind, std::string>> seen;
  for (const OrderCause& cause : verdict.causes) {
    if (seen.emplace(cause.kind, identity_of(cause.place)).second) causes.push_back(&cause);
  }
  return causes;
}

}  // namespace

std::string text_of(const ScheduleVerdict& verdict, uint64_t launch, const std::string& kernel) {
  std::string text = fmt::format("launch {} of {}: ", launch, printable(bare_name(demangle(kernel))));
  const std::string tried = count_of(verdict.tried, "other schedule");
  if (verdict.differing_seeds.empty()) return text + fmt::format("the same result in {}\n", tried);
  text += fmt::format("the result depends on the order, in {} of {}\n  with --schedule-seed {}, {}\n",
                      verdict.differing_seeds.size(), tried, verdict.differing_seeds.front(),
                      printable(verdict.difference));
  for (const OrderCause* cause : one_for_each_line(verdict)) {
    text += fmt::format("  {}: {}\n    {}\n", printable(file_and_line(cause->place)),
                        printable(cause->message), printable(cause->place.ptx->instruction));
  }
  if (verdict.causes.empty())
    text +=
        "  no race or atomic explains it: does the kernel read a clock, or test an mbarrier without "
        "waiting?\n";
  return text;
}

void to_json(Json& json, const ScheduleVerdict& verdict) {
  json = {{"tried", verdict.tried},
          {"order_dependent", !verdict.differing_seeds.empty()},
          {"differing_seeds", verdict.differing_seeds}};
  if (!verdict.differing_seeds.empty()) json["difference"] = verdict.difference;
  json["causes"] = Json::array();
  for (const OrderCause* cause : one_for_each_line(verdict)) {
    Json entry = {
        {"kind", name_of(cause->kind)}, {"message", cause->message}, {"location", json_of(cause->place)}};
    if (cause->other) entry["conflict"] = json_of(*cause->other);
    json["causes"].push_back(std::move(entry));
  }
}

}  // namespace ptxemu
