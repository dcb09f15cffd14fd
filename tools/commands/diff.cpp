// ptxemu diff: compares the emulator with a real GPU.
#include "tools/gpu/diff/diff.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "support/files.h"
#include "support/progress.h"
#include "tools/command.h"
#include "tools/gpu/device/driver.h"
#include "tools/gpu/diff/print.h"
#include "tools/illustrate/diff_page.h"
#include "tools/offline/chosen_launches.h"
#include "tools/offline/program_capture.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = R"(Usage: ptxemu diff CAPTURE [OPTIONS]
       ptxemu diff [OPTIONS] -- PROGRAM [ARGS]

Runs each launch on the emulator and on a real GPU, from the same memory, and compares what they write. Where
they differ, it names the first instruction that disagrees, and the cause. Without a GPU it uses the results
that --record has stored in the capture.

The exit status is 0 for the same, 1 for different, and 2 if they could not be compared.
)";

constexpr int kExitDifferent = 1;
constexpr uint64_t kMostTimeoutSeconds = 1'000'000;

struct DiffFlags {
  RunOptions run;
  gpu::DiffOptions diff;
  bool json = false;
};

Options options_of(DiffFlags& flags) {
  const std::map<std::string, std::string> shared = {
      {"kernel", "compare only kernels whose name has a match"},
      {"launch", "compare only these launches, counted from 0"},
      {"block", "look for the divergent instruction in this block"},
      {"capture", "with a program: keep its capture there"},
      {"report", "also write an .html page, with maps of the errors"},
      {"gpu", "which GPU to be, if not the one most like the real one"},
      {"fusion", ""}};
  Options options = run_options(flags.run);
  std::erase_if(options, [&](const Option& option) { return !shared.contains(option.name); });
  for (Option& option : options) {
    if (const std::string& help = shared.at(option.name); !help.empty()) option.help = help;
  }
  gpu::DiffOptions& diff = flags.diff;
  options.push_back(
      {"ulp", "N", "let floats differ by up to N units in the last place",
       [&](const std::string& text) { return parse_number(text, 0, UINT64_MAX, diff.tolerance.emplace()); }});
  options.push_back({"timeout", "SECONDS", "after this long, a kernel on the GPU has hung (30)",
                     [&](const std::string& text) {
                       return parse_number(text, 1, kMostTimeoutSeconds, diff.device.timeout_seconds);
                     }});
  options.push_back(switch_option("record", "store the GPU's results in the capture", diff.device.record));
  options.push_back(switch_option("json", "print JSON", flags.json));
  return options;
}

int diff_capture(const std::string& folder, DiffFlags& flags, gpu::Gpu& device) {
  const auto opened = choose_launches(folder, flags.run);
  note_library_calls(opened->capture);
  const ChosenLaunches& chosen = *opened;
  const Result<std::string> name = device.name();
  const auto is_recorded = [&](const auto* launch) {
    return gpu::DeviceResults::are_recorded(chosen.capture, *launch);
  };
  if (!name && std::ranges::none_of(chosen.launches, is_recorded)) {
    throw CommandError(
        "there is no GPU ({}), and {} has no recording from one; make that with `ptxemu diff "
        "--record` where there is a GPU",
        name.error().message, folder);
  }

  // The device runs the PTX as it is, so the emulator does too, whatever the captured run overrode.
  flags.diff.emulator = {.fill = flags.run.emulator.fill, .fusion = flags.run.emulator.fusion};
  const std::string real = name ? *name
                                : gpu::DeviceResults::recorded_device(
                                      chosen.capture, **std::ranges::find_if(chosen.launches, is_recorded));
  flags.diff.emulator.gpu =
      flags.run.given.contains("gpu") ? flags.run.emulator.gpu : &gpu_like(gpu::architecture_in(real));
  flags.diff.block = flags.run.trace.selection.block;
  gpu::Differ differ(chosen.capture, device, flags.diff);
  gpu::Comparison comparison{!name, flags.diff.tolerance};
  SourceLines sources(flags.run.report.sources);
  Progress progress("comparing", chosen.launches.size());
  for (const capture::CapturedLaunch* captured : chosen.launches) {
    const gpu::LaunchDiff& launch = comparison.launches.emplace_back(differ.compare(*captured));
    progress.wipe();
    if (!flags.json) write_all(STDOUT_FILENO, to_text(launch, sources));
    progress.advance();
  }
  progress.wipe();
  if (!write_all(STDOUT_FILENO,
                 flags.json ? to_json(comparison, flags.run.report.sources) : summary_of(comparison)))
    throw CommandError("cannot write the output: {}", std::strerror(errno));
  must(write_diff_pages(comparison, chosen.capture, flags.run.report));
  const gpu::Verdict verdict = comparison.verdict();
  return verdict == gpu::Verdict::Same        ? 0
         : verdict == gpu::Verdict::Different ? kExitDifferent
                                              : kExitBadUsage;
}

void capture_for(const DiffFlags& flags, const std::string& folder, const Words& command) {
  std::vector<std::string> options;
  for (const auto& [name, value] : flags.run.given) {
    if (name == "kernel" || name == "launch") options.push_back(fmt::format("--{}={}", name, value));
  }
  capture_program(folder, options, command, flags.json);
}

// Each process after the first leaves a capture of its own beside the folder, with its id after a dot.
bool has_sibling(const std::filesystem::path& folder) {
  const std::string prefix = folder.filename().string() + ".";
  return std::ranges::any_of(
      std::filesystem::directory_iterator(folder.parent_path()), [&](const auto& entry) {
        return entry.is_directory() && entry.path().filename().string().starts_with(prefix);
      });
}

int run(const Words& arguments) {
  const auto [own, command] = split_at_dashes(arguments);
  const bool has_program = own.size() != arguments.size();
  DiffFlags flags;
  const Options options = options_of(flags);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto words = must(parse_options(options, own));
  if (has_program ? !words.empty() || command.empty() : words.size() != 1)
    throw CommandError("expected ptxemu diff CAPTURE [OPTIONS], or ptxemu diff [OPTIONS] -- PROGRAM [ARGS]");
  const bool records = flags.diff.device.record, keeps = !flags.run.capture.empty();
  if (keeps && !has_program) throw CommandError("--capture goes with -- and a program");
  if (records && has_program && !keeps)
    throw CommandError("--record needs a capture to store results in: add --capture DIR");
  for (const std::string& path : flags.run.report.files) {
    if (!path.ends_with(".html"))
      throw CommandError("diff's --report takes an .html file, not {}; --json prints JSON", path);
  }

  gpu::Gpu device;
  if (has_program || records) must(device.require());
  if (has_program && !flags.run.given.contains("gpu"))
    flags.run.text += fmt::format(" --gpu={}", gpu_like(gpu::architecture_in(must(device.name()))).key);
  if (!has_program) return diff_capture(words.front(), flags, device);
  std::optional<TemporaryFolder> temporary;
  const std::string folder = keeps ? flags.run.capture : temporary.emplace().capture();
  capture_for(flags, folder, command);
  if (!keeps && has_sibling(folder))
    throw CommandError(
        "several processes used the device; keep their captures with --capture DIR, and diff each");
  return diff_capture(folder, flags, device);
}

int serve(const std::vector<std::string>& /*arguments*/) { gpu::serve_jobs(); }

}  // namespace

const Command kDiff{"diff", "Compare the emulator with a real GPU", run};
const Command kGpuWorker{gpu::kWorkerCommand, "", serve};

}  // namespace ptxemu
