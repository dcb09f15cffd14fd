#include "support/man_page.h"

#include <fmt/core.h>

#include "support/text.h"

namespace ptxemu {
namespace {

std::string escaped(std::string_view line) {
  std::string text = "\\&";  // or a dot at the start would be a request
  for (const char c : line) {
    text += c == '\\'   ? "\\e"
            : c == '-'  ? "\\-"
            : c == '\'' ? "\\(aq"
            : c == '`'  ? "\\(ga"
                        : std::string(1, c);
  }
  return text;
}

// Prose is filled. A synopsis or a table keeps its lines.
std::string paragraph(std::string_view text) {
  constexpr std::string_view kUsage = "Usage: ";
  const bool is_synopsis = text.starts_with(kUsage);
  const bool keeps_lines = is_synopsis || text.find("  ") != std::string_view::npos;
  std::string roff = keeps_lines ? ".PP\n.nf\n" : ".PP\n";
  for (const std::string_view line : split_lines(text))
    roff += escaped(is_synopsis ? line.substr(std::min(kUsage.size(), line.size())) : line) + "\n";
  return keeps_lines ? roff + ".fi\n" : roff;
}

}  // namespace

std::string man_section(std::string_view usage, const Options& options) {
  std::string roff;
  while (!usage.empty()) {
    const std::string_view text = usage.substr(0, usage.find("\n\n"));
    roff += paragraph(text);
    usage.remove_prefix(std::min(usage.size(), text.size() + 2));
  }
  for (const Option& option : options) {
    roff += fmt::format(".TP\n\\fB{}\\fP \\fI{}\\fP\n{}\n", escaped("--" + option.name),
                        escaped(option.value), escaped(option.help));
  }
  return roff;
}

}  // namespace ptxemu
