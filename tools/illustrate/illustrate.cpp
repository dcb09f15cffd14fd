#include "tools/illustrate/illustrate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "frontend/printer.h"
#include "replay/query/capture_trace.h"
#include "replay/query/why.h"
#include "replay/replay.h"
#include "replay/reproduce/reproducer.h"
#include "report/report.h"
#include "support/command_error.h"
#include "support/progress.h"
#include "support/text.h"
#include "tools/illustrate/pictures.h"
#include "tools/trace/printer.h"

namespace ptxemu {
namespace {

using capture::Capture;
using capture::CapturedLaunch;

// These keep the page to a few megabytes, whatever the run.
constexpr size_t kMostIllustrated = 12;
constexpr size_t kMostLaunches = 500;
constexpr ptrdiff_t kInstructionsAround = 400;

const CapturedLaunch* launch_of(const Capture& capture, const Finding& finding) {
  const auto found = std::ranges::find_if(capture.launches(), [&](const CapturedLaunch& launch) {
    if (!launch.module || launch.config.number != finding.thread->launch) return false;
    // A child's kernel is another one of the same module.
    return launch.kernel == finding.thread->kernel ||
           capture.modules()[*launch.module].name == finding.location.ptx->module;
  });
  return found != capture.launches().end() ? &*found : nullptr;
}

std::vector<page::PtxLine> listing_around(const ptx::Module& module, uint32_t line) {
  std::vector<page::PtxLine> listing;
  for (const ptx::Function& function : module.functions) {
    const ptrdiff_t at =
        std::ranges::find(function.body, line, &ptx::Instruction::line) - function.body.begin();
    if (at == std::ssize(function.body)) continue;
    std::multimap<ptrdiff_t, std::string_view> labels;
    for (const ptx::Label& label : function.labels) {
      if (!label.name.starts_with("$L__tmp") && !label.name.starts_with("$L__func_"))
        labels.emplace(label.instruction, label.name);
    }
    for (ptrdiff_t i = std::max<ptrdiff_t>(0, at - kInstructionsAround);
         i < std::min(std::ssize(function.body), at + kInstructionsAround); ++i) {
      const ptx::Instruction& instruction = function.body[i];
      for (auto [label, end] = labels.equal_range(i); label != end; ++label)
        listing.push_back({0, std::string(label->second) + ":"});
      const SourceFrame frame = user_frame(module, function, instruction).value_or(SourceFrame{});
      listing.push_back(
          {instruction.line, ptx::print_instruction(module, function, instruction), frame.file, frame.line});
    }
  }
  return listing;
}

Result<std::vector<page::GraphNode>> graph_of(const Capture& capture, const Finding& finding,
                                              const Reproducer& reproducer) {
  const auto trace = trace::open_capture(capture.folder());
  if (!trace) return trace.error();
  const Reproducer::FirstHit& first_hit = *reproducer.first_hit;
  auto filter = trace::Filter::of_step(*finding.thread, first_hit.step);
  filter.thread = reproducer.thread;
  const auto explanation =
      first_hit.element ? why_memory(**trace, filter, true, *first_hit.element, reproducer.type, {})
                        : why_step(**trace, filter, first_hit.operand, {.addresses = first_hit.is_address});
  if (!explanation) return explanation.error();
  return trace::graph_of(**trace, explanation->slice);
}

std::vector<page::Picture> maps_of(const Hits& hits) {
  std::vector<page::Picture> maps;
  const LaunchConfig& config = *hits.config;
  if (config.grid.count() > 1) maps.push_back(picture_of_hits("block", config.grid, hits.by_cta));
  if (config.block.count() > 1) maps.push_back(picture_of_hits("thread", config.block, hits.by_thread));
  return maps;
}

std::vector<page::Picture> maps_of(const Hits& hits, const Finding& finding, bool stopped_early) {
  std::vector<page::Picture> maps = maps_of(hits);
  for (page::Picture& map : maps) {
    if (finding.kind == FindingKind::Race)
      map.caption += " Each thread on either side of the race counts once.";
    if (hits.config->child != 0) map.caption += fmt::format(" This is child {}.", hits.config->child);
    if (hits.is_partial) map.caption += " There may be more: the accesses were too many to keep.";
    if (stopped_early) map.caption += " The kernel stopped early.";
  }
  return maps;
}

std::vector<page::Picture> maps_of_first(const LaunchConfig& config, const ThreadName& first) {
  std::vector<page::Picture> maps = maps_of({config,
                                             {{trace::index_of(first.block, config.grid).value_or(0), 1}},
                                             {{trace::index_of(first.thread, config.block).value_or(0), 1}}});
  for (page::Picture& map : maps) {
    map.caption = "Only the first is known, for this finding.";
    map.legend.front() = "not known";
    map.legend.back() = "the first";
  }
  return maps;
}

page::Illustration of_kernel(const Capture& capture, const Finding& finding, const EmulatorOptions& options) {
  page::Illustration illustration;
  const CapturedLaunch* launch = launch_of(capture, finding);
  if (launch == nullptr) throw CommandError("launch {} was not captured", finding.thread->launch);
  illustration.listing = listing_of(capture, finding);
  if (!launch->ended) return illustration;

  Reproducer reproducer(finding);
  capture::Replayer replayer(capture, options, {&reproducer});
  must(replayer.run(*launch));
  if (!reproducer.config) throw CommandError("launch {} was not captured", finding.thread->launch);
  const Hits hits =
      finding.kind == FindingKind::Race ? hits_of_race(capture, *launch, finding, options) : reproducer.hits;

  illustration.pictures = hits.config ? maps_of(hits, finding, launch->fault.has_value())
                                      : maps_of_first(*reproducer.config, *finding.thread);
  // A kernel may well overwrite the unwritten bytes that it read.
  capture::Replayer earlier(capture, options);
  const bool shows_before =
      finding.kind == FindingKind::Uninitialized && reproducer.buffer && earlier.prepare(*launch);
  const DeviceMemory& memory = (shows_before ? earlier : replayer).memory();
  if (const auto live =
          reproducer.buffer ? memory.map_whole(raw(reproducer.buffer->start)) : DeviceMemory::Mapping{}) {
    illustration.pictures.push_back(picture_of_buffer(*live.allocation, *live.storage, reproducer.type,
                                                      reproducer.address - raw(live.allocation->start)));
    illustration.pictures.back().title =
        fmt::format("{}, {} the launch", reproducer.buffer_name, shows_before ? "before" : "after");
  }
  // A value that cannot be sliced, such as a literal address, just has no graph.
  if (reproducer.first_hit) {
    if (auto graph = graph_of(capture, finding, reproducer)) illustration.graph = *std::move(graph);
  }
  return illustration;
}

// Draws the source of one copy.
class CopyPainter final : public ListensAs<MemoryListener> {
 public:
  explicit CopyPainter(uint64_t sequence) : sequence_(sequence) {}

  void on_copy(const Copy& copy, const TransferSide& /*to*/, const TransferSide& from) override {
    if (!copy.call || copy.call->sequence != sequence_ || from.shadow == nullptr) return;
    const DeviceMemory::Mapping live = replayer->memory().map_whole(copy.from.address);
    illustration.pictures = {picture_of_buffer(*live.allocation, *live.storage, ptx::Type::B8, {})};
  }

  const capture::Replayer* replayer = nullptr;
  page::Illustration illustration;

 private:
  const uint64_t sequence_;
};

page::Illustration of_copy(const Capture& capture, const Finding& finding, const EmulatorOptions& options) {
  CopyPainter painter(finding.location.call->sequence);
  capture::Replayer replayer(capture, options, {&painter});
  painter.replayer = &replayer;
  for (const CapturedLaunch& launch : capture.launches()) {
    if (!launch.module || !launch.ended || launch.config.call->sequence > finding.location.call->sequence)
      continue;
    must(replayer.run(launch));
  }
  must(replayer.finish());
  return std::move(painter.illustration);
}

page::Extras illustrate(const Report& report, const std::string& folder, const EmulatorOptions& options) {
  const auto capture = Capture::open(folder);
  if (!capture) return {.notices = {"There are no pictures: " + capture.error().message}};
  page::Extras extras = outline_of(*capture, report);
  EmulatorOptions tracking = options;
  tracking.track_non_finite = tracking.track_unwritten = true;
  const size_t count = std::min(report.findings.size(), kMostIllustrated);
  Progress progress("drawing the report", count);
  for (const Finding& finding : std::span(report.findings).first(count)) {
    page::Illustration& made = extras.illustrations.emplace_back();
    try {
      if (finding.thread && finding.location.ptx) {
        made = of_kernel(*capture, finding, tracking);
      } else if (finding.kind == FindingKind::Uninitialized && finding.location.call) {
        made = of_copy(*capture, finding, tracking);
      }
    } catch (const CommandError& error) {
      extras.notices.push_back(
          fmt::format("Finding {} has no pictures: {}.", extras.illustrations.size(), error.message));
    }
    progress.advance();
  }
  if (count < report.findings.size())
    extras.notices.push_back(fmt::format("Only the first {} findings have pictures.", count));
  return extras;
}

}  // namespace

std::vector<page::PtxLine> listing_of(const Capture& capture, const Finding& finding) {
  const CapturedLaunch* launch = launch_of(capture, finding);
  if (launch == nullptr) return {};
  const auto module = capture.parse(capture.modules()[*launch->module]);
  return module ? listing_around(**module, finding.location.ptx->line) : std::vector<page::PtxLine>();
}

page::Extras outline_of(const Capture& capture, const Report& report) {
  page::Extras extras{fmt::format("{}", fmt::join(capture.run().command, " "))};
  std::set<uint64_t> at_fault;
  for (const Finding& finding : report.findings) {
    if (finding.thread) at_fault.insert(finding.thread->launch);
  }

  for (const CapturedLaunch& launch : capture.launches()) {
    const LaunchConfig& config = launch.config;
    if (extras.timeline.size() >= kMostLaunches && !at_fault.contains(config.number)) continue;
    extras.timeline.push_back({config.number, config.stream, bare_name(demangle(launch.kernel)),
                               fmt::format("<<<{}, {}>>>", config.grid, config.block)});
  }
  if (extras.timeline.size() < capture.launches().size()) {
    extras.notices.push_back(
        fmt::format("Of {} launches, the timeline has the first {} and those with a finding.",
                    capture.launches().size(), kMostLaunches));
  }
  return extras;
}

std::unique_ptr<TemporaryFolder> arrange_illustrations(RunOptions& options, const std::string& folder) {
  std::unique_ptr<TemporaryFolder> temporary;
  if (std::ranges::none_of(options.report.files,
                           [](const std::string& path) { return path.ends_with(".html"); }))
    return temporary;
  if (folder.empty() && options.capture.empty()) {
    temporary = std::make_unique<TemporaryFolder>();
    static_cast<void>(parse_options(run_options(options), {"--capture=" + temporary->capture()}));
  }
  options.report.illustrate = [source = folder.empty() ? options.capture : folder,
                               &emulator = options.emulator](const Report& report, page::Extras& extras) {
    extras = illustrate(report, source, emulator);
  };
  return temporary;
}

}  // namespace ptxemu
