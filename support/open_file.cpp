#include "support/open_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/files.h"

namespace ptxemu {
namespace {

struct stat status_of(int descriptor) {
  struct stat status {};
  fstat(descriptor, &status);
  return status;
}

}  // namespace

Result<OpenFile> OpenFile::open(const std::string& path, Mode mode) {
  const int flags = mode == Mode::Read ? O_RDONLY : O_RDWR | O_APPEND | (mode == Mode::Create ? O_CREAT : 0);
  OpenFile file(path, mode);
  file.descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (file.descriptor_ < 0) return file.cannot(std::strerror(errno));
  file.identity_ = file.identity();
  if (!S_ISREG(status_of(file.descriptor_).st_mode)) return file.cannot("it must be a regular file");
  return file;
}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : path_(std::move(other.path_)),
      mode_(other.mode_),
      descriptor_(std::exchange(other.descriptor_, -1)),
      identity_(std::move(other.identity_)) {}

OpenFile::Identity OpenFile::identity() const {
  const struct stat status = status_of(descriptor_);
  return {status.st_dev, status.st_ino};
}

uint64_t OpenFile::size() const { return status_of(descriptor_).st_size; }

std::string OpenFile::read_at(uint64_t offset, uint64_t count) const {
  std::string bytes(count, '\0');
  uint64_t done = 0;
  while (done < count) {
    const ssize_t got = pread(descriptor_, &bytes[done], count - done, static_cast<off_t>(offset + done));
    if (got == 0 || (got < 0 && errno != EINTR)) break;
    if (got > 0) done += got;
  }
  bytes.resize(done);
  return bytes;
}

// A file system without locks is taken to have no other writer.
bool OpenFile::lock() { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

Result<void> OpenFile::clear() {
  if (ftruncate(descriptor_, 0) != 0) return cannot(std::strerror(errno));
  return {};
}

Result<void> OpenFile::append(std::string_view bytes) {
  if (identity() != identity_) return cannot("the program closed it");
  if (!write_all(descriptor_, bytes)) return cannot(std::strerror(errno));
  return {};
}

void OpenFile::close() {
  if (descriptor_ >= 0 && identity() == identity_) ::close(descriptor_);
  descriptor_ = -1;
}

Error OpenFile::cannot(std::string_view reason) const {
  const std::string_view action = mode_ == Mode::Read ? "read" : "write";
  return {ErrorKind::System, {}, fmt::format("cannot {} {}: {}", action, path_, reason)};
}

uint64_t largest_file_bytes() {
  rlimit most{};
  return getrlimit(RLIMIT_FSIZE, &most) == 0 ? most.rlim_cur : UINT64_MAX;
}

}  // namespace ptxemu
