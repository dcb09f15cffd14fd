#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxemu {

// A subcommand. Each has a file in commands/ and a line in main.cpp.
struct Command {
  std::string_view name;
  std::string_view summary;                               // empty for one that only ptxemu itself calls
  int (*run)(const std::vector<std::string>& arguments);  // those after the name; returns the exit status
};

extern const Command kRun;
extern const Command kInspect;
extern const Command kTrace;
extern const Command kReplay;
extern const Command kMerge;
extern const Command kLaunch;
extern const Command kBisect;
extern const Command kDebug;
extern const Command kDiff;
extern const Command kGpuWorker;
extern const Command kAwaitExit;

}  // namespace ptxemu
