// ptxemu replay: runs a capture's launches again, without the program.
#include "replay/replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/stall.h"
#include "runtime/stopping.h"
#include "support/progress.h"
#include "support/text.h"
#include "tools/command.h"
#include "tools/gpu/on_device.h"
#include "tools/illustrate/illustrate.h"
#include "tools/offline/checked_run.h"
#include "tools/offline/chosen_launches.h"
#include "tools/offline/launch_list.h"
#include "tools/offline/shard.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = R"(Usage: ptxemu replay CAPTURE [OPTIONS]

Runs the launches that `ptxemu run --capture` saved, or some of them, with any checks and without the program.
)";

struct ReplayFlags {
  RunOptions run;
  uint32_t schedules = 0;
  bool list = false;
  bool json = false;
};

std::unique_ptr<trace::Recorder> start_trace(const ChosenLaunches& chosen, const RunOptions& options) {
  if (options.trace.path.empty()) return nullptr;
  return must(trace::start_trace(options.trace, {.options = options.text,
                                                 .command = chosen.capture.run().command,
                                                 .warn = print_note,
                                                 .sources = options.report.sources,
                                                 .gpu = options.emulator.gpu}));
}

void note_comparison(const ChosenLaunches& chosen, const GpuModel& gpu, uint64_t compared,
                     const std::vector<uint64_t>& different) {
  const std::string& device = chosen.capture.run().device;
  const std::string theirs = device.empty() ? "the captured run" : "the " + device;
  const size_t count = chosen.launches.size();
  std::string text = "replayed " + count_of(count, "launch");
  if (gpu.key != chosen.capture.run().gpu) text += fmt::format(" as {}", gpu.title);
  note_library_calls(chosen.capture);
  if (!different.empty()) {
    text += fmt::format("; {} gave other bits than {}, first launch {}", different.size(), theirs,
                        different.front());
  } else if (compared == count && count != 0) {
    text += ", with the same bits as " + theirs;
  }
  print_note(text);
}

void note_lone_wait(const capture::CapturedLaunch& launch, bool is_one_block) {
  print_note(
      fmt::format("launch {} did not deadlock when it was captured. It polls memory that {} may have "
                  "changed, which a replay leaves out",
                  launch.config.number,
                  is_one_block ? "another block, another stream or the host" : "the host or another stream"));
}

// A replay goes on all the same, since the program might have asked that GPU for less.
void note_refusal(const capture::CapturedLaunch& launch, const GpuModel& gpu, std::set<std::string>& noted) {
  const LaunchConfig& config = launch.config;
  std::string reason;
  if (config.dynamic_shared_bytes > gpu.shared_bytes_per_block_opt_in()) {
    reason = fmt::format("it asks for {} bytes of shared memory, and the limit is {}",
                         config.dynamic_shared_bytes, gpu.shared_bytes_per_block_opt_in());
  } else if (config.cluster && config.cluster->count() > 1 && !gpu.has_clusters()) {
    reason = "it has clusters";
  }
  if (!reason.empty() && noted.insert(launch.kernel).second)
    print_note(fmt::format("{} would refuse launch {}: {}", gpu.title, config.number, reason));
}

int replay(const ChosenLaunches& chosen, const ReplayFlags& flags) {
  const RunOptions& options = flags.run;
  CheckedRun run(options, flags.json);
  const std::optional<Shard>& shard = options.report.shard;
  run.findings().is_whole_run = !shard && !chosen.block && !chosen.capture.cut_short() &&
                                chosen.launches.size() == chosen.capture.launches().size();
  const auto recorder = start_trace(chosen, options);
  Listeners listeners;
  if (recorder) listeners.push_back(recorder.get());

  std::set<std::string> refused;
  for (const capture::CapturedLaunch* launch : chosen.launches)
    note_refusal(*launch, *options.emulator.gpu, refused);

  std::vector<ScheduleVerdict> verdicts;
  if (flags.schedules != 0) {
    Progress progress("trying schedules", chosen.launches.size() * (uint64_t{flags.schedules} + 1));
    verdicts = try_schedules(chosen, options.emulator, flags.schedules, [&] { progress.advance(); });
  }

  interrupt_on_signals();
  capture::Replayer replayer(chosen.capture, options.emulator, listeners, chosen.refill);
  replayer.enable_checks(options.checks, run.findings());
  Progress progress("replaying", chosen.launches.size());
  uint64_t compared = 0;
  std::vector<uint64_t> different;
  for (size_t i = 0; i < chosen.launches.size() && !process_is_interrupted(); ++i) {
    const capture::CapturedLaunch& launch = *chosen.launches[i];
    if (shard && shard->divides_blocks) {
      if (auto share = run_share_of_blocks(*shard, replayer, launch))
        run.add({launch.config.number, launch.kernel, *std::move(share)});
      continue;
    }

    bool stalled = false;
    const StallHandler on_stall([&] { return stalled = true, false; });
    auto result = must(replayer.run(launch, {.only_cta = chosen.only_cta(launch)}));
    if (stalled && result.fault == Fault::Deadlock && launch.fault != Fault::Deadlock) {
      progress.wipe();
      note_lone_wait(launch, chosen.block.has_value());
    }
    LaunchSummary summary{launch.config.number, launch.kernel, std::move(result)};
    if (!verdicts.empty()) summary.schedules = verdicts[i];
    if (!chosen.block && launch.ended) {
      summary.matches_capture = must(replayer.matches_capture(launch));
      ++compared;
      if (!*summary.matches_capture) different.push_back(launch.config.number);
    }
    if (!summary.result.standard_output.empty() || summary.schedules) progress.wipe();
    run.add(std::move(summary));
    progress.advance();
  }
  must(replayer.finish());
  if (recorder) recorder->finish();
  progress.wipe();
  if (!process_is_interrupted()) note_comparison(chosen, *options.emulator.gpu, compared, different);
  return run.finish();
}

int run(const Words& arguments) {
  ReplayFlags flags;
  std::optional<Shard>& shard = flags.run.report.shard;
  Options options = run_options(flags.run);
  std::erase_if(options, [](const Option& option) { return option.name == "capture"; });
  options.push_back(
      {"schedules", "N", "also try N other orders of threads, and say if the result depends on them",
       [&](const std::string& value) { return parse_number(value, 1, 1'000'000, flags.schedules); }});
  options.push_back({"shard", "I/N",
                     "only the Ith of N shares of the launches, or of the only launch's blocks",
                     [&](const std::string& value) { return parse(value, shard); }});
  options.push_back(
      switch_option("list", "list the launches and their buffers, and run nothing", flags.list));
  options.push_back(switch_option("json", "print the launches and findings as JSON", flags.json));
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto words = must(parse_options(options, arguments));
  if (words.size() != 1) throw CommandError("expected one capture: ptxemu replay CAPTURE [OPTIONS]");

  const auto chosen = choose_launches(words.front(), flags.run, !flags.run.on_device && !shard);
  if (shard) {
    take_share(*shard, *chosen, flags.run);
    if (flags.run.on_device) throw CommandError("--shard is for the emulator, not for --on device");
    if (shard->divides_blocks && flags.schedules != 0)
      throw CommandError("--schedules needs whole launches, and --shard would divide the only one");
  }
  if (flags.list) {
    print_launches(*chosen, flags.json);
    return 0;
  }
  arrange_illustrations(flags.run, words.front());
  return flags.run.on_device ? gpu::replay_on_device(*chosen, flags.run, flags.json) : replay(*chosen, flags);
}

}  // namespace

const Command kReplay{"replay", "Run captured launches again, without the program", run};

}  // namespace ptxemu
