#include "report/page/page.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "report/page/assets.h"
#include "report/places.h"
#include "report/report.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using Json = nlohmann::ordered_json;
using namespace page;

constexpr uint32_t kLinesAround = 400;  // of each line that the page points to
constexpr size_t kLongestLine = 400;
constexpr size_t kMostSourceBytes = 1 << 20;

Json json_of(const Picture& picture) {
  std::string cells;
  for (const uint8_t cell : picture.cells) cells += static_cast<char>('0' + cell);
  Json json = {{"title", picture.title},
               {"caption", picture.caption},
               {"palette", picture.palette == Picture::Palette::Memory ? "memory" : "heat"},
               {"legend", picture.legend},
               {"cells", cells},
               {"unit", picture.unit},
               {"unitsPerCell", picture.units_per_cell},
               {"unitsPerRow", picture.units_per_row}};
  if (picture.marker) json["marker"] = *picture.marker;
  return json;
}

Json json_of(const Illustration& illustration) {
  Json json = {{"label", illustration.label},
               {"graph", Json::array()},
               {"pictures", Json::array()},
               {"listing", Json::array()}};
  if (illustration.launch) json["launch"] = *illustration.launch;
  for (const GraphNode& node : illustration.graph) {
    json["graph"].push_back({{"file", node.file},
                             {"line", node.line},
                             {"value", node.value},
                             {"details", node.details},
                             {"inputs", node.inputs},
                             {"notable", node.is_notable}});
  }
  for (const Picture& picture : illustration.pictures) json["pictures"].push_back(json_of(picture));
  for (const PtxLine& line : illustration.listing)
    json["listing"].push_back({line.number, line.text.substr(0, kLongestLine), line.file, line.line});
  return json;
}

// The lines around each place that the page points to, by file and number.
Json sources_of(const Report& report, const Extras& extras) {
  std::map<std::string, std::set<uint32_t>> wanted;
  const auto want = [&](const Place& place) {
    if (has_source_line(place)) wanted[own_frame(place)->file].insert(own_frame(place)->line);
  };
  for (const Finding& finding : report.findings) {
    want(finding.location);
    for (const Related& note : finding.related) want(note.place);
  }
  for (const Illustration& illustration : extras.illustrations) {
    for (const GraphNode& node : illustration.graph) wanted[node.file].insert(node.line);
  }

  SourceLines sources(report.sources);
  Json json = Json::object();
  size_t bytes = 0;
  for (const auto& [file, centres] : wanted) {
    Json lines = Json::array();
    uint32_t next = 1;
    for (const uint32_t centre : centres) {
      const uint32_t around = bytes < kMostSourceBytes ? kLinesAround : 2;
      for (next = std::max(next, centre - std::min(centre, around)); next <= uint64_t{centre} + around;
           ++next) {
        const auto text = sources.line(file, next);
        if (!text) break;
        lines.push_back({next, printable(text->substr(0, kLongestLine))});
        bytes += std::min(text->size(), kLongestLine);
      }
    }
    json[file] = {{"name", display_path(file)}, {"lines", std::move(lines)}};
  }
  return json;
}

// Inside a script element, only `<` can end the data or start a comment.
std::string for_script(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    c == '<' ? text += "\\u003c" : text += c;
  return text;
}

}  // namespace

std::string to_html(const Report& report, const Extras& extras) {
  Json data = Json::parse(to_json(report));
  data["title"] = extras.title;
  data["summary"] = extras.summary;
  data["notices"] = extras.notices;
  data["heading"] = extras.heading;
  data["illustrations"] = data["timeline"] = data["tables"] = Json::array();
  for (const Table& table : extras.tables) data["tables"].push_back({table.title, table.rows});
  for (const Illustration& illustration : extras.illustrations)
    data["illustrations"].push_back(json_of(illustration));
  for (const TimelineLaunch& launch : extras.timeline)
    data["timeline"].push_back({launch.number, launch.stream, launch.kernel, launch.shape});
  data["sources"] = sources_of(report, extras);

  std::string html(kFrame);
  // The data comes last in the frame and is filled in last, so that nothing in it is taken for a slot.
  for (const auto& [slot, text] : {std::pair{"/*STYLE*/", std::string(kStyle)},
                                   {"/*SCRIPT*/", std::string(kScript)},
                                   {"/*DATA*/", for_script(data)}}) {
    html.replace(html.find(slot), std::string_view(slot).size(), text);
  }
  return html;
}

}  // namespace ptxemu
