#include "tools/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <sstream>

namespace ptxemu {
namespace {

constexpr int kSignalStatusBase = 128;

bool is_executable(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

Error cannot_run(const std::string& name, std::string_view reason) {
  return {ErrorKind::System, {}, fmt::format("cannot run {}: {}", name, reason)};
}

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

  siginfo_t next() const {
    siginfo_t info{};
    while (sigwaitinfo(&held_, &info) < 0) continue;
    return info;
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

ProcessEnd wait_for(pid_t child, const HeldSignals& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const siginfo_t info = signals.next();
    const bool came_from_terminal = info.si_code == SI_KERNEL;  // then the child has had it too
    if (info.si_signo != SIGCHLD && !came_from_terminal) kill(child, info.si_signo);
  }
  if (WIFSIGNALED(status)) return {kSignalStatusBase + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status)};
}

}  // namespace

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
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  std::array<int, 2> exec_failure{};  // closes without a word if exec succeeds
  if (pipe2(exec_failure.data(), O_CLOEXEC) != 0) return cannot_run(path, std::strerror(errno));
  const HeldSignals signals;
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
  const ProcessEnd end = wait_for(child, signals);
  if (failed) return cannot_run(path, std::strerror(code));
  return end;
}

}  // namespace ptxemu
