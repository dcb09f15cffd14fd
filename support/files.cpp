#include "support/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace ptxemu {
namespace {

Error system_error(const std::string& action, const std::string& path) {
  const int code = errno;
  return {code == ENOENT ? ErrorKind::NotFound : ErrorKind::System,
          {},
          "cannot " + action + " " + path + ": " + std::strerror(code)};
}

Result<std::string> read_all(int descriptor, const std::string& path, uint64_t max_bytes) {
  std::string contents;
  std::array<char, 16384> chunk{};
  while (const ssize_t got = read(descriptor, chunk.data(), chunk.size())) {
    if (got < 0 && errno != EINTR) return system_error("read", path);
    if (got > 0) contents.append(chunk.data(), got);
    if (contents.size() > max_bytes) {
      return Error{ErrorKind::BadInput, {}, path + " is larger than " + std::to_string(max_bytes) + " bytes"};
    }
  }
  return contents;
}

constexpr int kWriteFlags = O_WRONLY | O_CREAT | O_CLOEXEC;

Result<void> write_parts(int descriptor, const std::string& path,
                         std::initializer_list<std::string_view> parts) {
  if (descriptor < 0) return system_error("write", path);
  const bool written = std::ranges::all_of(parts, [&](auto part) { return write_all(descriptor, part); });
  if (close(descriptor) != 0 || !written) return system_error("write", path);
  return {};
}

// The folder above the one that holds this code's program or library.
std::string find_prefix() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_prefix), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::array<char, PATH_MAX> resolved{};
  if (realpath(is_library ? object->l_name : "/proc/self/exe", resolved.data()) == nullptr) return "..";
  const std::string path = resolved.data();
  return path.substr(0, path.rfind('/', path.rfind('/') - 1));
}

}  // namespace

Result<std::string> read_file(const std::string& path, uint64_t max_bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return system_error("read", path);
  auto contents = read_all(descriptor, path, max_bytes);
  close(descriptor);
  return contents;
}

Result<void> write_file(const std::string& path, std::string_view contents) {
  return write_parts(open(path.c_str(), kWriteFlags | O_TRUNC, 0666), path, {contents});
}

Result<void> replace_file(const std::string& path, std::initializer_list<std::string_view> parts) {
  std::error_code failed;
  const std::string target = std::filesystem::weakly_canonical(path, failed);
  const std::string partial = target + "." + std::to_string(getpid()) + ".partial";
  if (const int descriptor = open(partial.c_str(), kWriteFlags | O_EXCL, 0666); descriptor >= 0) {
    Result<void> written = write_parts(descriptor, path, parts);
    if (written && rename(partial.c_str(), target.c_str()) == 0) return {};
    unlink(partial.c_str());
    if (!written) return written;
  }
  // A file that is mounted into a container can be written, but not replaced.
  return write_parts(open(path.c_str(), kWriteFlags | O_TRUNC, 0666), path, parts);
}

Result<void> make_folder_for(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  std::error_code failed;
  std::filesystem::create_directories(folder, failed);
  errno = failed.value();
  if (failed || access(folder.c_str(), W_OK) != 0) return system_error("write", path);
  return {};
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    // Whoever shares a pipe or a terminal with us may have made it non-blocking.
    if (pollfd room{descriptor, POLLOUT, 0}; written < 0 && errno == EAGAIN && poll(&room, 1, -1) > 0)
      continue;
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

bool write_standard_error(std::string_view text) {
  sigset_t pipe_signal;
  sigset_t before;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  const bool written = write_all(STDERR_FILENO, text);
  if (const timespec at_once{}; !written && errno == EPIPE) sigtimedwait(&pipe_signal, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return written;
}

std::string installed_path(std::string_view relative) {
  static const std::string prefix = find_prefix();
  return prefix + "/" + std::string(relative);
}

std::string path_for_process(std::string pattern, int process_id) {
  const size_t at = pattern.find("%p", pattern.rfind('/') + 1);
  return at == std::string::npos ? pattern : pattern.replace(at, 2, std::to_string(process_id));
}

}  // namespace ptxemu
