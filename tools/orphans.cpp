#include "tools/orphans.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <iterator>

namespace ptxemu {
namespace {

std::vector<pid_t> own_children() {
  std::ifstream list("/proc/thread-self/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

}  // namespace

Orphans::Orphans() : earlier_children_(own_children()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<Orphans::Process> Orphans::living() const {
  while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  std::vector<Process> processes;
  for (const pid_t id : own_children()) {
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", id)), name);
    // Our compiler may go on to fill the cache for the next run.
    if (std::ranges::count(earlier_children_, id) == 0 && name != "ptxemu-jit")
      processes.push_back({id, name});
  }
  return processes;
}

}  // namespace ptxemu
