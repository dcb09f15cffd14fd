#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "support/result.h"

namespace ptxemu {

// A regular file that is held open, perhaps inside the user's process. A program may close descriptors that
// it did not open, and the number may then come to mean a file of its own, so this checks before it writes.
class OpenFile {
 public:
  enum class Mode : uint8_t { Read, Append, Create };  // Create appends too, and truncates nothing

  static Result<OpenFile> open(const std::string& path, Mode mode);

  OpenFile(OpenFile&& other) noexcept;
  ~OpenFile() { close(); }

  const std::string& path() const { return path_; }
  uint64_t size() const;
  std::string read_at(uint64_t offset, uint64_t count) const;  // fewer bytes, if there are no more

  bool lock();  // false if another writer holds it
  Result<void> clear();
  Result<void> append(std::string_view bytes);
  void close();

  Error cannot(std::string_view reason) const;  // "cannot write PATH: reason"

 private:
  using Identity = std::pair<dev_t, ino_t>;

  OpenFile(std::string path, Mode mode) : path_(std::move(path)), mode_(mode) {}
  Identity identity() const;

  std::string path_;
  Mode mode_;
  int descriptor_ = -1;
  Identity identity_;
};

// `ulimit -f`. To write beyond it would kill the process.
uint64_t largest_file_bytes();

}  // namespace ptxemu
