#pragma once

#include <algorithm>

#include "support/command_error.h"
#include "support/options.h"

namespace ptxemu {

using Words = std::vector<std::string>;

// A subcommand. Each has a file in commands/ and a line in main.cpp.
struct Command {
  std::string_view name;
  std::string_view summary;            // empty for one that only ptxemu itself calls
  int (*run)(const Words& arguments);  // those after the name; returns the exit status
};

// The words before the first `--`, and those after it.
inline std::pair<Words, Words> split_at_dashes(const Words& words) {
  const auto dashes = std::ranges::find(words, "--");
  return {{words.begin(), dashes}, {dashes + (dashes != words.end() ? 1 : 0), words.end()}};
}

// Adds those of `from` that have these names.
inline void add_options(Options& to, Options from, std::initializer_list<std::string_view> names) {
  std::ranges::copy_if(from, std::back_inserter(to),
                       [&](const Option& it) { return std::ranges::count(names, it.name) != 0; });
}

extern const Command kRun;
extern const Command kInspect;
extern const Command kTrace;
extern const Command kReplay;
extern const Command kMerge;
extern const Command kLaunch;
extern const Command kBisect;
extern const Command kAccuracy;
extern const Command kDebug;
extern const Command kDiff;
extern const Command kGpuWorker;
extern const Command kAwaitExit;
extern const Command kFindingsSoFar;
extern const Command kDumpBuffer;

}  // namespace ptxemu
