#include "support/unseen_process.h"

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

#include "support/files.h"
#include "support/open_file.h"

// The C library's other name for `clone`. ThreadSanitizer takes a call of that for a fork, and goes astray.
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

namespace ptxemu {
namespace {

struct Spawn {
  std::vector<char*> arguments;
  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

// The helper is the orphan of a go-between, which ends without a signal.
void start_unseen(Spawn& spawn) {
  const auto go_between = [](void* opaque) {
    const auto& [arguments, actions, attributes] = *static_cast<Spawn*>(opaque);
    std::array<char*, 1> no_environment{};
    pid_t child = 0;
    return posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), no_environment.data());
  };
  std::vector<std::byte> stack(64 << 10);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t process = __clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &spawn);
  if (process > 0) waitpid(process, nullptr, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

UnseenProcess::UnseenProcess(std::vector<std::string> command, std::string_view input, int result_file) {
  const int input_file = memfd_create("ptxemu-input", MFD_CLOEXEC);
  std::array<int, 2> ends{-1, -1};
  if (input.size() <= largest_file_bytes() && write_all(input_file, input) &&
      lseek(input_file, 0, SEEK_SET) == 0 && pipe2(ends.data(), O_CLOEXEC) == 0) {
    Spawn spawn{std::vector<char*>(command.size() + 1)};
    std::ranges::transform(command, spawn.arguments.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_init(&spawn.actions);
    posix_spawn_file_actions_adddup2(&spawn.actions, input_file, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&spawn.actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&spawn.actions, ends[1], STDERR_FILENO);
    if (result_file >= 0) posix_spawn_file_actions_adddup2(&spawn.actions, result_file, STDERR_FILENO + 1);
    posix_spawnattr_init(&spawn.attributes);
    posix_spawnattr_setflags(&spawn.attributes, POSIX_SPAWN_SETSIGMASK);  // to none blocked
    start_unseen(spawn);
    posix_spawnattr_destroy(&spawn.attributes);
    posix_spawn_file_actions_destroy(&spawn.actions);
    close(ends[1]);
  }
  close(input_file);
  answer_ = ends[0];
}

UnseenProcess::~UnseenProcess() { close(answer_); }

bool UnseenProcess::has_answered() const {
  pollfd wanted{answer_, POLLIN, 0};
  return answer_ < 0 || poll(&wanted, 1, 0) > 0;
}

std::string UnseenProcess::wait() const {
  std::string answer;
  std::vector<char> buffer(64 << 10);
  for (ssize_t bytes = 0;
       (bytes = read(answer_, buffer.data(), buffer.size())) > 0 || (bytes < 0 && errno == EINTR);)
    answer.append(buffer.data(), std::max<ssize_t>(bytes, 0));
  return answer;
}

}  // namespace ptxemu
