#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ptxemu {

// Reads each source file once, for excerpts.
class SourceLines {
 public:
  std::optional<std::string> line(const std::string& path, uint32_t number);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace ptxemu
