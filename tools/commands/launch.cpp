// ptxemu launch: runs one kernel from a PTX file, with no host program.
#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/common/gpu_choice.h"
#include "emulator/common/launch_directives.h"
#include "frontend/parser.h"
#include "report/builds.h"
#include "runtime/core/kernels/direct_launch.h"
#include "runtime/core/reporting/recording.h"
#include "runtime/stopping.h"
#include "support/files.h"
#include "support/text.h"
#include "tools/command.h"
#include "tools/illustrate/illustrate.h"
#include "tools/launch/arguments.h"
#include "tools/offline/checked_run.h"

namespace ptxemu {
namespace {

constexpr uint64_t kMostPtxBytes = uint64_t{1} << 30;

constexpr std::string_view kUsage =
    R"(Usage: ptxemu launch FILE.ptx --grid-dim X,Y,Z --block-dim X,Y,Z [OPTIONS] -- ARGS

Runs one kernel, from any compiler, on scalars and .npy files. --kernel chooses among several.

Arguments:
  7, -2.5, s32:7, f32:2.5, bf16:0x3f80   a scalar; without a type, it has the parameter's
  a.npy, in:a.npy                        a pointer to the file's array
  out:f32[64,64]:c.npy                   to an unwritten array, which is then saved
  inout:c.npy, inout:a.npy:c.npy         to the first file's array, which is then saved to the last
  zeros:s32[16], out:u8[4096], null      to zeros, to unwritten scratch memory, to nothing
  struct:in:a.npy,s32:64,f32:2           a struct of these fields, laid out as C would
  bytes:0100ffff, raw:FILE               a struct of these bytes
  numba:in:a.npy                         all the arguments that Numba passes for one array
)";

struct LaunchFlags {
  RunOptions run;
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<Dim3> cluster;
  uint32_t shared_bytes = 0;
  uint32_t stack_bytes = kDefaultStackBytes;
  bool cooperative = false;
  std::vector<std::string> variables;
  std::string assembler_options;
  bool json = false;
};

Option size_option(std::string name, std::string help, std::optional<Dim3>& size) {
  return {std::move(name), "X,Y,Z", std::move(help), [&size](const std::string& text) {
            std::string padded = text;
            for (auto commas = std::ranges::count(text, ','); commas < 2; ++commas) padded += ",1";
            return trace::parse(padded, size) ? Problem()
                                              : fmt::format("expected X, X,Y or X,Y,Z, not '{}'", text);
          }};
}

Options options_of(LaunchFlags& flags) {
  Options options = {
      size_option("grid-dim", "how many blocks; Y and Z default to 1", flags.grid),
      size_option("block-dim", "how many threads in each, unless the kernel says with .reqntid", flags.block),
      size_option("cluster-dim", "how many blocks in a cluster", flags.cluster),
      {"shared-bytes", "N", "dynamic shared memory for each block (0)",
       [&](const std::string& text) { return parse_number(text, 0, UINT32_MAX, flags.shared_bytes); }},
      {"stack-bytes", "N", "each thread's stack, as cudaLimitStackSize sets it (1024)",
       [&](const std::string& text) { return parse_number(text, 0, kMaxStackBytes, flags.stack_bytes); }},
      switch_option("cooperative", "let the grid synchronise", flags.cooperative),
      {"variable", "NAME=ARRAY", "set or save a __device__ or __constant__ variable",
       [&](const std::string& text) { return flags.variables.push_back(text), Problem(); }},
      {"ptxas-options", "TEXT",
       "those that the device's code would be built with, such as -O0 or --fmad=false",
       [&](const std::string& text) { return flags.assembler_options = text, Problem(); }},
      switch_option("json", "print the launch and its findings as JSON", flags.json)};
  std::ranges::move(run_options(flags.run), std::back_inserter(options));
  std::erase_if(options, [](const Option& option) { return option.name == "on"; });
  return options;
}

// A pattern that is a kernel's whole name means that kernel, even if it is part of others' too.
const ptx::Function& choose_kernel(const ptx::Module& module, const RunOptions& options) {
  const trace::KernelPattern& pattern = options.trace.selection.kernel;
  std::vector<const ptx::Function*> all;
  std::vector<const ptx::Function*> matches;
  std::vector<const ptx::Function*> named;
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel || !function.defined) continue;
    all.push_back(&function);
    if (pattern && !pattern(function.name)) continue;
    matches.push_back(&function);
    const std::string& wanted = pattern ? options.given.at("kernel") : "";
    if (function.name == wanted || bare_name(demangle(function.name)) == wanted) named.push_back(&function);
  }
  if (named.size() == 1) return *named.front();
  if (matches.size() == 1) return *matches.front();
  if (all.empty()) throw CommandError("{} has no kernel", module.name);
  std::vector<std::string> names;
  for (const ptx::Function* function : matches.empty() ? all : matches)
    names.push_back(demangle(function->name));
  throw CommandError("choose one kernel of {} with --kernel: {}", module.name, fmt::join(names, "; "));
}

LaunchConfig shape_of(const LaunchFlags& flags, const runtime::LoadedKernel& kernel) {
  const auto block = flags.block ? flags.block : size_in_directive(*kernel.code->function, "reqntid");
  if (!flags.grid || !block) throw CommandError("expected --grid-dim and --block-dim");
  LaunchConfig config{.grid = *flags.grid,
                      .block = *block,
                      .dynamic_shared_bytes = flags.shared_bytes,
                      .cluster = flags.cluster,
                      .cooperative = flags.cooperative,
                      .stack_limit_bytes = flags.stack_bytes};
  must(runtime::settle_direct_launch(kernel, config));
  if (const auto& only = flags.run.trace.selection.block; only && !trace::index_of(*only, config.grid)) {
    throw CommandError("--block lies outside the grid; --block-dim gives the size of a block");
  }
  return config;
}

LaunchSummary launch_kernel(const LaunchFlags& flags, Emulator& emulator, CheckedRun& run,
                            const std::shared_ptr<const ptx::Module>& module, const ptx::Function& function,
                            const std::vector<std::string>& words) {
  const auto owner =
      must(runtime::Module::direct(module, flags.assembler_options, *flags.run.emulator.gpu,
                                   [&](std::string note) { run.findings().note(std::move(note)); }));
  const auto loaded = must(emulator.load(module, flags.assembler_options, launch::call_for(module->name)));
  const Kernel* kernel = must(loaded->kernel(function.name));
  LaunchConfig config =
      shape_of(flags, {std::make_shared<runtime::Function>(owner, function.name), loaded, kernel});

  launch::Arguments arguments(emulator.memory());
  for (const std::string& assignment : flags.variables) arguments.bind(*loaded, assignment);
  config.arguments = arguments.pack(*kernel, words);
  config.call = launch::call_for("ptxemu launch");

  interrupt_on_signals();
  LaunchSummary summary{0, function.name, emulator.launch(*kernel, config)};
  if (!summary.result.fault) arguments.save();  // half a result must not replace a whole one
  return summary;
}

int launch_file(LaunchFlags& flags, const std::string& path, const std::vector<std::string>& words) {
  const auto module = must(ptx::parse_module(path, must(read_file(path, kMostPtxBytes))));
  if (!flags.run.given.contains("gpu")) flags.run.emulator.gpu = &usual_gpu_for(ptx::target_of(*module));
  const bool was_built = module->text.find("// Generated by ") != std::string::npos;  // not written by hand
  if (was_built) note_sources(*module, path);
  const ptx::Function& function = choose_kernel(*module, flags.run);
  CheckedRun run(flags.run, flags.json);

  Session session(flags.run, &run.findings());
  runtime::start_recording(session, flags.run);
  LaunchSummary summary;
  try {
    summary = launch_kernel(flags, session.emulator(), run, module, function, words);
  } catch (const CommandError&) {
    runtime::finish_session(session, flags.run, run.findings());
    throw;
  }
  runtime::finish_session(session, flags.run, run.findings());
  run.add(std::move(summary));
  return run.finish();
}

int run(const Words& arguments) {
  LaunchFlags flags;
  const Options options = options_of(flags);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto [own, words] = split_at_dashes(arguments);
  const auto files = must(parse_options(options, own));
  if (files.size() != 1)
    throw CommandError(
        "expected one PTX file, and the kernel's arguments after --; see ptxemu launch --help");
  const auto temporary = arrange_illustrations(flags.run);
  return launch_file(flags, files.front(), words);
}

}  // namespace

const Command kLaunch{"launch", "Run one kernel from a PTX file, on scalars and .npy files", run};

}  // namespace ptxemu
