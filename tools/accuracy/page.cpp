// The page of `ptxemu accuracy`: an entry for each line that loses too much, with a map of the errors.
#include <fmt/core.h>
#include <unistd.h>

#include "report/report.h"
#include "tools/accuracy/printing.h"
#include "tools/accuracy/wording.h"
#include "tools/illustrate/illustrate.h"

namespace ptxemu::accuracy {
namespace {

// These keep the page to a few megabytes.
constexpr size_t kMostPageEntries = 20;
constexpr size_t kMostPageOutputs = 100;

page::Picture map_of(const Output& output) {
  page::Picture picture{.title = "Errors in " + name_of(output),
                        .caption = fmt::format("At worst, {}: in the ring.", worst_text(output)),
                        .legend = {"within the tolerance, or not computed"},
                        .unit = "element",
                        .units_per_cell = output.map.elements_per_cell,
                        .marker = output.worst_index};
  // Five equal steps of the logarithm, from the tolerance to 1.
  std::array<double, 5> levels{};
  for (size_t i = 0; i < levels.size(); ++i) {
    levels[i] = std::pow(output.tolerance, 1 - static_cast<double>(i) / levels.size());
    picture.legend.push_back("over " + error_text(levels[i]));
  }
  for (const float error : output.map.cells)
    picture.cells.push_back(std::ranges::count_if(levels, [&](double level) { return error > level; }));
  return picture;
}

// The page lists findings, so a line takes the shape of one. Its label stands for the kind.
Finding entry_for(const Loss& loss, const Accuracy& accuracy) {
  Finding entry{.severity = Severity::Warning,
                .message = message_of(loss),
                .hint = hint_for(loss),
                .location = loss.place,
                .thread = thread_of(loss.example),
                .related = {{"effect", effect_text(loss, accuracy)}}};
  for (const auto& [role, value] : values_of(loss.example)) entry.related.push_back({role, value});
  if (loss.origin) entry.related.push_back({"origin", "made most of the operands' error", *loss.origin});
  if (loss.magnifier) entry.related.push_back({"grows", "in a function here", *loss.magnifier});
  return entry;
}

page::Table table_of(std::span<const Output> outputs) {
  page::Table table{"Outputs", {{"array", "elements", "error", "in the norm", "tolerance", "at worst"}}};
  for (const Output& output : outputs.first(std::min(outputs.size(), kMostPageOutputs))) {
    table.rows.push_back({name_of(output),
                          fmt::format("{} {}, {}", output.elements, ptx::name_of(output.type), output.fate),
                          error_text(output.error), error_text(output.norm_error),
                          error_text(output.tolerance), output.error != 0 ? worst_text(output) : ""});
  }
  return table;
}

}  // namespace

Result<void> write_pages(const Accuracy& accuracy, const capture::Capture& capture, ReportOptions options) {
  if (options.files.empty()) return {};
  Report report{.sources = options.sources};
  std::vector<page::Illustration> illustrations;
  std::vector<std::string> notices = caveats_of(accuracy);
  for (const Loss& loss : accuracy.losses) {
    if (!loss.matters() || illustrations.size() == kMostPageEntries) break;
    const Finding& entry = report.findings.emplace_back(entry_for(loss, accuracy));
    illustrations.push_back(
        {.label = std::string(name_of(loss.cause)), .listing = listing_of(capture, entry)});
    if (loss.effect) illustrations.back().pictures.push_back(map_of(accuracy.outputs[loss.effect->output]));
  }
  if (illustrations.size() == kMostPageEntries || accuracy.outputs.size() > kMostPageOutputs)
    notices.emplace_back("Only the worst lines and outputs are here. --json has all.");
  options.illustrate = [&](const Report& /*report*/, page::Extras& extras) {
    extras = outline_of(capture, report);
    extras.summary = extras.heading = verdict_of(accuracy);
    extras.illustrations = illustrations;
    if (!accuracy.outputs.empty()) extras.tables = {table_of(accuracy.outputs)};
    extras.notices.insert(extras.notices.end(), notices.begin(), notices.end());
  };
  return write_reports(report, options, getpid());
}

}  // namespace ptxemu::accuracy
