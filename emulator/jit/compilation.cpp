#include "emulator/jit/compilation.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "support/files.h"

// The C library's other name for `clone`. ThreadSanitizer takes a call of that for a fork, and goes astray.
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

namespace ptxemu::jit {
namespace {

struct Command {
  std::array<const char*, 3> arguments;
  posix_spawn_file_actions_t actions;
};

// The program must see no child of ours, in `wait` or as SIGCHLD. So the compiler is the orphan of a
// go-between, which ends without a signal.
void start_unseen(Command& command) {
  const auto go_between = [](void* opaque) {
    const auto& [arguments, actions] = *static_cast<Command*>(opaque);
    std::array<char*, 1> no_environment{};
    pid_t child = 0;
    return posix_spawn(&child, arguments[0], &actions, nullptr, const_cast<char* const*>(arguments.data()),
                       no_environment.data());
  };
  std::vector<std::byte> stack(64 << 10);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t process = __clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &command);
  if (process > 0) waitpid(process, nullptr, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

Compilation::Compilation(std::string_view text, const std::string& cache_path) {
  const int input = memfd_create("ptxemu-jit", MFD_CLOEXEC);
  std::array<int, 2> ends{-1, -1};
  if (write_all(input, text) && lseek(input, 0, SEEK_SET) == 0 && pipe2(ends.data(), O_CLOEXEC) == 0) {
    const std::string compiler = installed_path("lib/ptxemu-jit");
    Command command{{compiler.c_str(), cache_path.c_str(), nullptr}, {}};
    posix_spawn_file_actions_init(&command.actions);
    posix_spawn_file_actions_adddup2(&command.actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&command.actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&command.actions, ends[1], STDERR_FILENO);
    start_unseen(command);
    posix_spawn_file_actions_destroy(&command.actions);
    close(ends[1]);
  }
  close(input);
  answer_ = ends[0];
}

Compilation::~Compilation() { close(answer_); }

// It writes nothing before its work is done.
bool Compilation::has_ended() const {
  pollfd wanted{answer_, POLLIN, 0};
  return answer_ < 0 || poll(&wanted, 1, 0) > 0;
}

Result<std::unique_ptr<Code>> Compilation::wait() const {
  std::string answer;
  std::vector<char> buffer(64 << 10);
  for (ssize_t bytes = 0;
       (bytes = read(answer_, buffer.data(), buffer.size())) > 0 || (bytes < 0 && errno == EINTR);)
    answer.append(buffer.data(), std::max<ssize_t>(bytes, 0));
  if (std::unique_ptr<Code> code = Code::load(answer)) return code;
  if (answer.empty()) answer = "lib/ptxemu-jit did not run; it is built only where LLVM is installed";
  if (answer.starts_with("ptxcode")) answer = "the system does not let it run";
  // As LLVM, the C++ library and the loader put it.
  const bool lacks_memory =
      std::ranges::any_of(std::array{" memory", "bad_alloc", "failed to map"},
                          [&](const char* sign) { return answer.find(sign) != std::string::npos; });
  return Error{
      lacks_memory ? ErrorKind::OutOfMemory : ErrorKind::System, {}, answer.substr(0, answer.find('\n'))};
}

}  // namespace ptxemu::jit
