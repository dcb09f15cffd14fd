#include "report/source_lines.h"

#include "support/sources.h"
#include "support/text.h"

namespace ptxemu {

std::optional<std::string> SourceLines::line(const std::string& path, uint32_t number) {
  const auto [file, is_new] = files_.try_emplace(path);
  std::vector<std::string>& lines = file->second;
  if (const auto text = !is_new ? std::nullopt : read_ ? read_(path) : read_source(path)) {
    for (const std::string_view text_line : split_lines(*text)) lines.emplace_back(text_line);
  }
  if (number == 0 || number > lines.size()) return std::nullopt;
  return lines[number - 1];
}

}  // namespace ptxemu
