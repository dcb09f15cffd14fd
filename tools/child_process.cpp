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
#include <sstream>

#include "report/publish.h"
#include "tools/orphans.h"

namespace ptxemu {
namespace {

using namespace std::chrono_literals;

constexpr int kSignalStatusBase = 128;
constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

bool is_executable(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

Error cannot_run(const std::string& name, std::string_view reason) {
  return {ErrorKind::System, {}, fmt::format("cannot run {}: {}", name, reason)};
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

Result<ProcessEnd> run_child(const std::string& path, std::vector<std::string> arguments,
                             HeldSignals& signals, bool reaps_others) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  std::array<int, 2> exec_failure{};  // closes without a word if exec succeeds
  if (pipe2(exec_failure.data(), O_CLOEXEC) != 0) return cannot_run(path, std::strerror(errno));
  const pid_t child = fork();
  if (child < 0) return cannot_run(path, std::strerror(errno));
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
  if (failed) return cannot_run(path, std::strerror(code));
  return end;
}

std::vector<std::string> names_of(const std::vector<Orphans::Process>& processes) {
  std::vector<std::string> names;
  for (const auto& [id, name] : processes) names.push_back(fmt::format("{} ({})", name, id));
  return names;
}

// There is no telling a daemon from a script that has yet to start its CUDA program, but by waiting.
JobEnd wait_for_background(const ProcessEnd& program, const Orphans& orphans, HeldSignals& signals,
                           const std::function<bool()>& uses_cuda) {
  constexpr auto kTimeout = 10s;
  constexpr auto kShortTimeout = 2s;
  constexpr auto kNoteAfter = 1s;
  constexpr timespec kTick{.tv_nsec = std::chrono::nanoseconds(20ms).count()};
  const auto now = std::chrono::steady_clock::now;
  const auto start = now();
  auto deadline = start + (program.was_killed() ? kShortTimeout : kTimeout);
  bool said = false;
  JobEnd end{program};
  for (auto living = orphans.living(); !living.empty(); living = orphans.living()) {
    if (signals.ending && !end.interruption) {
      end.interruption = signals.ending->si_signo;
      for (const Orphans::Process& process : living) {
        if (!came_from_terminal(*signals.ending)) kill(process.id, *end.interruption);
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

Result<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (is_executable(name)) return name;
    return cannot_run(
        name, access(name.c_str(), F_OK) == 0 ? "it is not an executable file" : std::strerror(errno));
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_executable(candidate)) return candidate;
  }
  return cannot_run(
      name, is_executable(name) ? "it is not on PATH; did you mean ./" + name + "?" : "it is not on PATH");
}

Result<ProcessEnd> run_to_end(const std::string& path, std::vector<std::string> arguments) {
  HeldSignals signals;
  return run_child(path, std::move(arguments), signals, false);
}

Result<JobEnd> run_job_to_end(const std::string& path, std::vector<std::string> arguments,
                              const std::function<bool()>& uses_cuda) {
  HeldSignals signals;
  const Orphans orphans;
  const auto program = run_child(path, std::move(arguments), signals, true);
  if (!program) return program.error();
  if (!program->was_killed()) signals.ending.reset();  // it has dealt with that itself
  return wait_for_background(*program, orphans, signals, uses_cuda);
}

}  // namespace ptxemu
