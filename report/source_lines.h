#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ptxemu {

// Gives a source file's text, if it is to be had.
using SourceReader = std::function<std::optional<std::string>(const std::string& path)>;

// Reads each source file once, for excerpts.
class SourceLines {
 public:
  explicit SourceLines(SourceReader read = {}) : read_(std::move(read)) {}  // from the disk, by default
  std::optional<std::string> line(const std::string& path, uint32_t number);

 private:
  SourceReader read_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace ptxemu
