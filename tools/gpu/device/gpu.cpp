#include "tools/gpu/device/gpu.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "emulator/record/wire.h"
#include "support/command_error.h"
#include "support/files.h"
#include "support/options.h"
#include "tools/gpu/device/executor.h"

namespace ptxemu::gpu {
namespace {

// The child sends one when it has started, and one for each job.
struct Reply {
  std::string error;
  std::string device;
  JobResult outcome;

  static auto fields(auto& it) { return std::tie(it.error, it.device, it.outcome); }
};

template <class Byte, class Transfer>
bool transfer_all(Byte* data, size_t bytes, Transfer transfer) {
  while (bytes != 0) {
    const ssize_t done = transfer(data, bytes);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    data += done;
    bytes -= done;
  }
  return true;
}

bool send_bytes(int socket, std::string_view bytes) {
  const auto put = [&](const char* data, size_t count) { return send(socket, data, count, MSG_NOSIGNAL); };
  const uint64_t size = bytes.size();
  return transfer_all(reinterpret_cast<const char*>(&size), sizeof size, put) &&
         transfer_all(bytes.data(), size, put);
}

bool receive_bytes(int socket, std::string& bytes) {
  const auto get = [&](char* data, size_t count) { return recv(socket, data, count, 0); };
  uint64_t size = 0;
  if (!transfer_all(reinterpret_cast<char*>(&size), sizeof size, get)) return false;
  bytes.resize(size);
  return transfer_all(bytes.data(), size, get);
}

bool send_record(int socket, const auto& record) { return send_bytes(socket, trace::encode(record)); }

bool receive_record(int socket, auto& record) {
  std::string bytes;
  if (!receive_bytes(socket, bytes)) return false;
  trace::RecordReader reader(bytes);
  reader.get(record);
  return !reader.failed();
}

bool serve_one(Executor& executor) {
  Job job;
  if (!receive_record(STDIN_FILENO, job)) return false;
  std::vector<std::string> contents(job.memory.size());
  for (size_t i = 0; i < contents.size(); ++i) {
    if (!receive_bytes(STDIN_FILENO, contents[i])) return false;
    job.memory[i].contents = contents[i];
  }
  return send_record(STDIN_FILENO, Reply{.outcome = executor.run(job)});
}

}  // namespace

Result<void> Gpu::start() {
  if (absence_) return *absence_;
  if (child_ >= 0) return {};
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Error{ErrorKind::System, {}, fmt::format("cannot make a socket: {}", std::strerror(errno))};
  socket_ = ends[0];

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  // What a kernel prints is no part of our output.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);
  hide_own_libraries();
  std::string program = installed_path("bin/ptxemu"), command = kWorkerCommand;
  const std::array<char*, 3> words{program.data(), command.data()};
  const int failure = posix_spawn(&child_, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  Reply reply;
  if (failure != 0) {
    child_ = -1;
    reply.error = fmt::format("cannot run {}: {}", program, std::strerror(failure));
  } else if (!receive_record(socket_, reply)) {
    reply.error = stop();
  }
  name_ = reply.device;
  if (reply.error.empty()) return {};
  stop();
  return absence_.emplace(Error{ErrorKind::NotFound, {}, reply.error});
}

std::string Gpu::stop() {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
  int status = 0;
  if (child_ >= 0) {
    kill(child_, SIGKILL);
    while (waitpid(child_, &status, 0) < 0 && errno == EINTR) continue;
    child_ = -1;
  }
  return fmt::format(
      "the process that drives the GPU ended: {}",
      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : fmt::format("status {}", WEXITSTATUS(status)));
}

Result<std::string> Gpu::name() {
  if (name_.empty()) {
    if (auto started = start(); !started) return started.error();
  }
  return name_;
}

Result<void> Gpu::require() {
  const Result<std::string> found = name();
  return found ? Result<void>() : bad_usage(fmt::format("there is no GPU ({})", found.error().message));
}

Result<JobResult> Gpu::run(const Job& job) {
  if (auto started = start(); !started) return started.error();
  bool sent = send_record(socket_, job);
  for (const Region& region : job.memory) sent = sent && send_bytes(socket_, region.contents);
  Reply reply;
  if (!sent || !receive_record(socket_, reply)) return Error{ErrorKind::System, {}, stop()};
  if (!reply.error.empty() || !reply.outcome.fault.empty()) stop();
  if (!reply.error.empty()) return Error{ErrorKind::System, {}, reply.error};
  return std::move(reply.outcome);
}

void serve_jobs() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a kernel that hangs must not outlive whoever asked for it
  try {
    Executor executor;
    if (send_record(STDIN_FILENO, Reply{.device = executor.device_name()})) {
      while (serve_one(executor)) continue;
    }
  } catch (const CommandError& error) {
    send_record(STDIN_FILENO, Reply{error.message});
  }
  _exit(0);  // the driver's own clean-up would wait for the kernel
}

}  // namespace ptxemu::gpu
