#include "tools/child_process.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>

#include "report/publish.h"
#include "support/command_error.h"

namespace ptxemu {
namespace {

using namespace std::chrono_literals;

constexpr int kSignalStatusBase = 128;
constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

bool is_executable(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

[[noreturn]] void cannot_run(const std::string& name, std::string_view reason) {
  throw CommandError("cannot run {}: {}", name, reason);
}

// Then our children have had it too.
bool came_from_terminal(const siginfo_t& signal) { return signal.si_code == SI_KERNEL; }

// While one lives, these signals wait for next() instead of acting.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2})
      sigaddset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &before_);
    std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the child's status would be lost
  }
  ~HeldSignals() { release(); }

  void release() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  // One that is to be passed on, if it comes within the time. A child's end cuts the wait short.
  std::optional<int> next(const timespec* timeout = nullptr) {
    siginfo_t info{};
    if (sigtimedwait(&held_, &info, timeout) < 0 || info.si_signo == SIGCHLD) return std::nullopt;
    if (std::ranges::count(kEndingSignals, info.si_signo) != 0) ending = info;
    return came_from_terminal(info) ? std::nullopt : std::optional(info.si_signo);
  }

  std::optional<siginfo_t> ending;  // the last one that asked us to end

 private:
  sigset_t held_{};
  sigset_t before_{};
};

// `among` is the child, or -1 to reap others meanwhile.
ProcessEnd wait_for(pid_t child, pid_t among, HeldSignals& signals) {
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(among, &status, WNOHANG)) != child && ended >= 0;) {
    if (const auto signal = ended == 0 ? signals.next() : std::nullopt) kill(child, *signal);
  }
  if (WIFSIGNALED(status)) return {kSignalStatusBase + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status)};
}

ProcessEnd run_child(const std::string& path, std::vector<std::string> arguments, HeldSignals& signals,
                     bool reaps_others) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  std::array<int, 2> exec_failure{};  // closes without a word if exec succeeds
  if (pipe2(exec_failure.data(), O_CLOEXEC) != 0) cannot_run(path, std::strerror(errno));
  const pid_t child = fork();
  if (child < 0) cannot_run(path, std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // a time-out that kills us must not leave it running
    signals.release();
    execvp(path.c_str(), pointers.data());
    const int code = errno;
    _exit(write(exec_failure[1], &code, sizeof code) < 0 ? 1 : 0);
  }

  close(exec_failure[1]);
  int code = 0;
  const bool failed = read(exec_failure[0], &code, sizeof code) > 0;
  close(exec_failure[0]);
  const ProcessEnd end = wait_for(child, reaps_others ? -1 : child, signals);
  if (failed) cannot_run(path, std::strerror(code));
  return end;
}

std::vector<pid_t> own_children() {
  std::ifstream list("/proc/thread-self/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

using Processes = std::vector<std::pair<pid_t, std::string>>;

// The processes that the program has left running. Those that have ended are reaped.
Processes orphans(const std::vector<pid_t>& earlier_children) {
  while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  Processes living;
  for (const pid_t id : own_children()) {
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", id)), name);
    // Our compiler may go on to fill the cache for the next run.
    if (std::ranges::count(earlier_children, id) == 0 && name != "ptxemu-jit") living.emplace_back(id, name);
  }
  return living;
}

std::vector<std::string> names_of(const Processes& processes) {
  std::vector<std::string> names;
  for (const auto& [id, name] : processes) names.push_back(fmt::format("{} ({})", name, id));
  return names;
}

// There is no telling a daemon from a script that has yet to start its CUDA program, but by waiting.
JobEnd wait_for_background(const ProcessEnd& program, const std::vector<pid_t>& earlier_children,
                           HeldSignals& signals, const std::function<bool()>& uses_cuda) {
  constexpr auto kTimeout = 10s;
  constexpr auto kShortTimeout = 2s;
  constexpr auto kNoteAfter = 1s;
  constexpr timespec kTick{.tv_nsec = std::chrono::nanoseconds(20ms).count()};
  const auto now = std::chrono::steady_clock::now;
  const auto start = now();
  auto deadline = start + (program.was_killed() ? kShortTimeout : kTimeout);
  bool said = false;
  JobEnd end{program};
  for (auto living = orphans(earlier_children); !living.empty(); living = orphans(earlier_children)) {
    if (signals.ending && !end.interruption) {
      end.interruption = signals.ending->si_signo;
      for (const auto& [id, name] : living) {
        if (!came_from_terminal(*signals.ending)) kill(id, *end.interruption);
      }
      deadline = now() + kShortTimeout;
    }
    if (!end.interruption && !program.was_killed() && uses_cuda()) deadline = now() + kTimeout;
    if (now() > deadline) {
      end.left_running = names_of(living);
      break;
    }
    if (now() - start > kNoteAfter && !std::exchange(said, true))
      print_note(fmt::format("waiting for {}, in the background", fmt::join(names_of(living), ", ")));
    signals.next(&kTick);
  }
  return end;
}

}  // namespace

// A shell passes on the signal that killed its last command as a status.
bool ProcessEnd::was_killed() const {
  constexpr std::array kCrashes{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
  if (signal) return std::ranges::count(kCrashes, *signal) == 0;
  return status == kSignalStatusBase + SIGKILL ||
         std::ranges::count(kEndingSignals, status - kSignalStatusBase) != 0;
}

int JobEnd::status() const {
  return program.status == 0 && interruption ? kSignalStatusBase + *interruption : program.status;
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (is_executable(name)) return name;
    cannot_run(name, access(name.c_str(), F_OK) == 0 ? "it is not an executable file" : std::strerror(errno));
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_executable(candidate)) return candidate;
  }
  cannot_run(name,
             is_executable(name) ? "it is not on PATH; did you mean ./" + name + "?" : "it is not on PATH");
}

ProcessEnd run_to_end(const std::string& path, std::vector<std::string> arguments) {
  HeldSignals signals;
  return run_child(path, std::move(arguments), signals, false);
}

JobEnd run_job_to_end(const std::string& path, std::vector<std::string> arguments,
                      const std::function<bool()>& uses_cuda) {
  HeldSignals signals;
  const std::vector<pid_t> earlier_children =
      own_children();                // such as the `tee` of a shell's `2> >(tee log)`
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // a descendant that loses its parent becomes our child
  const ProcessEnd program = run_child(path, std::move(arguments), signals, true);
  if (!program.was_killed()) signals.ending.reset();  // it has dealt with that itself
  return wait_for_background(program, earlier_children, signals, uses_cuda);
}

}  // namespace ptxemu
