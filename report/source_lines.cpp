#include "report/source_lines.h"

#include <filesystem>

#include "support/files.h"
#include "support/text.h"

namespace ptxemu {

std::optional<std::string> SourceLines::line(const std::string& path, uint32_t number) {
  constexpr uint64_t kMaxFileBytes = 64 << 20;
  const auto [file, is_new] = files_.try_emplace(path);
  std::vector<std::string>& lines = file->second;
  // The path comes from the program, and reading a pipe or a terminal would never end.
  if (std::error_code ignored; is_new && std::filesystem::is_regular_file(path, ignored)) {
    if (const auto text = read_file(path, kMaxFileBytes)) {
      for (const std::string_view text_line : split_lines(*text)) lines.emplace_back(text_line);
    }
  }
  if (number == 0 || number > lines.size()) return std::nullopt;
  return lines[number - 1];
}

}  // namespace ptxemu
