#include "tools/illustrate/diff_page.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "report/report.h"
#include "support/text.h"
#include "tools/gpu/diff/print.h"
#include "tools/illustrate/illustrate.h"

namespace ptxemu {
namespace {

using namespace gpu;

// These keep the page to a few megabytes.
constexpr size_t kMostEntries = 50;
constexpr size_t kMostMaps = 8;

// The greatest distance of each colour but the first, which is for the same bits, and the last.
constexpr std::array<uint64_t, 4> kLevels = {1, 4, 64, 1 << 16};

page::Picture map_of(const BufferDiff& buffer) {
  page::Picture picture{.title = "Errors in " + buffer.name,
                        .caption = extent_of(buffer) + ", in the ring.",
                        .legend = {"the same"},
                        .unit = "element",
                        .units_per_cell = buffer.map.elements_per_cell,
                        .marker = buffer.worst->index};
  const std::string_view unit = ptx::is_float(buffer.type) ? " ULP" : "";
  for (const uint64_t level : kLevels) picture.legend.push_back(fmt::format("up to {}{}", level, unit));
  picture.legend.emplace_back(ptx::is_float(buffer.type) ? "more, or NaN" : "more");
  for (const ErrorMap::Cell& cell : buffer.map.cells) {
    const auto level = std::ranges::lower_bound(kLevels, cell.worst_distance) - kLevels.begin();
    picture.cells.push_back(cell.differing == 0 ? 0 : level + 1);
  }
  return picture;
}

void tell(const Divergence& divergence, const LaunchDiff& launch, Finding& entry) {
  entry.location = divergence.place;
  entry.thread = {launch.kernel, launch.number, divergence.block, divergence.thread};
  entry.operands = divergence.operands;
  entry.related.push_back({"emulator", with_bits(divergence.emulator)});
  entry.related.push_back({"device", with_bits(divergence.device)});
  for (const std::string_view caveat : caveats_of(divergence))
    entry.related.push_back({"note", std::string(caveat)});
  if (const auto& product = divergence.product)
    entry.related.push_back(
        {"product", fmt::format("ptxas can fuse `{}` into it", product->ptx->instruction), *product});
}

void tell(const Diagnosis& diagnosis, const LaunchDiff& launch, Finding& entry) {
  entry.message += fmt::format("; the cause is {}", title_of(diagnosis.cause));
  if (diagnosis.divergence) {
    tell(*diagnosis.divergence, launch, entry);
  } else {
    entry.related.push_back({"note", "no instruction is named: " + diagnosis.why_no_divergence});
  }
  entry.related.push_back({"evidence", diagnosis.reason});
  for (const Finding& finding : diagnosis.findings) {
    entry.related.push_back({std::string(name_of(finding.kind)), finding.message, finding.location});
    entry.related.insert(entry.related.end(), finding.related.begin(), finding.related.end());
  }
}

// The page lists findings, so a launch takes the shape of one. Its label stands for the kind.
Finding entry_for(const LaunchDiff& launch) {
  const bool differs = launch.verdict == Verdict::Different;
  Finding entry{.severity = differs ? Severity::Error : Severity::Warning,
                .message = fmt::format("launch {}, {}, {}", launch.number, bare_name(demangle(launch.kernel)),
                                       differs ? "differs from the device" : "is within the tolerance")};
  if (launch.diagnosis) tell(*launch.diagnosis, launch, entry);
  if (launch.emulator_fault != launch.device_fault) entry.related.push_back({"ending", endings_of(launch)});
  const auto buffer = std::ranges::find_if(launch.buffers, &BufferDiff::differing);
  if (buffer == launch.buffers.end()) return entry;
  for (const ElementDiff& element : buffer->first)
    entry.related.push_back({"elements", text_of(element, buffer->type)});
  return entry;
}

page::Illustration illustration_for(const LaunchDiff& launch, const Finding& entry,
                                    const capture::Capture& capture) {
  page::Illustration illustration{.label = entry.severity == Severity::Error ? "different" : "close",
                                  .launch = launch.number};
  for (const BufferDiff& buffer : launch.buffers) {
    if (buffer.worst && illustration.pictures.size() < kMostMaps)
      illustration.pictures.push_back(map_of(buffer));
  }
  if (entry.thread && entry.location.ptx) illustration.listing = listing_of(capture, entry);
  return illustration;
}

}  // namespace

Result<void> write_diff_pages(const Comparison& comparison, const capture::Capture& capture,
                              ReportOptions options) {
  if (options.files.empty()) return {};
  Report report{.sources = options.sources};
  std::vector<page::Illustration> illustrations;
  std::vector<std::string> notices;
  size_t unequal = 0;
  for (const LaunchDiff& launch : comparison.launches) {
    if (launch.verdict == Verdict::NotCompared && notices.size() < kMostEntries)
      notices.push_back(
          fmt::format("Launch {} could not be compared: {}.", launch.number, launch.why_not_compared));
    const bool is_unequal =
        launch.verdict == Verdict::Different || std::ranges::any_of(launch.buffers, &BufferDiff::tolerated);
    if (!is_unequal || ++unequal > kMostEntries) continue;
    illustrations.push_back(
        illustration_for(launch, report.findings.emplace_back(entry_for(launch)), capture));
  }
  if (unequal > kMostEntries)
    notices.push_back(
        fmt::format("Of {} launches whose bits differ, these are the first {}.", unequal, kMostEntries));
  options.illustrate = [&](const Report& /*report*/, page::Extras& extras) {
    extras = outline_of(capture, report);
    extras.summary = summary_of(comparison);
    extras.heading = "No differences";
    extras.illustrations = illustrations;
    extras.notices.insert(extras.notices.end(), notices.begin(), notices.end());
  };
  return write_reports(report, options, getpid());
}

}  // namespace ptxemu
