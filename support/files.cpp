#include "support/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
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

std::optional<std::string> read_source(const std::string& path) {
  constexpr uint64_t kMostBytes = 64 << 20;
  // Reading a pipe or a terminal would never end.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  auto text = read_file(path, kMostBytes);
  return text ? std::optional(*std::move(text)) : std::nullopt;
}

Result<void> write_file(const std::string& path, std::string_view contents) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) return system_error("write", path);
  const bool written = write_all(descriptor, contents);
  if (close(descriptor) != 0 || !written) return system_error("write", path);
  return {};
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string installed_path(std::string_view relative) {
  static const std::string prefix = find_prefix();
  return prefix + "/" + std::string(relative);
}

}  // namespace ptxemu
