#include "report/suppressions.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "report/default_suppressions.h"
#include "report/places.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr uint64_t kMaxFileBytes = 16 << 20;
constexpr std::string_view kBlank = " \t";

bool glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool matches_file(const std::string& pattern, const std::string& file) {
  return glob(pattern, file) || glob("*/" + pattern, file);
}

// An instruction that has no line, as in a function's prologue, may be anybody's.
bool is_inside(const std::vector<std::string>& patterns, const Finding& finding) {
  bool is_known = false;
  const auto fits = [&](const Place& place) {
    const auto frame = place.stack.begin();
    if (!place.ptx || frame == place.stack.end() || frame->line == 0) return true;
    is_known = true;
    return std::ranges::any_of(
        patterns, [&](const std::string& pattern) { return matches_file(pattern, frame->file); });
  };
  return fits(finding.location) && std::ranges::all_of(finding.related, fits, &Related::place) && is_known;
}

bool matches_function(const std::string& pattern, const std::string& mangled) {
  const std::string full = demangle(mangled);
  return glob(pattern, mangled) || glob(pattern, full) || glob(pattern, bare_name(full));
}

// Memory that has an allocation is the caller's, and so is what has come back to the host.
bool is_scratch_of(const std::vector<std::string>& patterns, const Finding& finding) {
  const auto is_callers = [](const Related& note) {
    return note.role == "allocation" || (note.role == "use" && !note.place.ptx);
  };
  if (!finding.thread || std::ranges::any_of(finding.related, is_callers)) return false;
  const auto is_in_kernel = [&](const std::string& pattern) {
    return matches_function(pattern, finding.thread->kernel);
  };
  const std::vector<SourceFrame>& stack = finding.location.stack;
  const bool is_users_read =
      !stack.empty() && stack.front().line != 0 && !is_library_file(stack.front().file);
  return std::ranges::any_of(patterns, is_in_kernel) ? !is_users_read : is_inside(patterns, finding);
}

// Splits "solver.cu:42". What follows the last colon belongs to the file's name unless it is a number.
void set_file(Suppression& suppression, std::string_view place) {
  const size_t colon = place.rfind(':');
  const std::string_view digits = colon == std::string_view::npos ? "" : place.substr(colon + 1);
  uint32_t line = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), line).ptr;
  const bool has_line = line != 0 && end == digits.data() + digits.size();
  suppression.file = has_line ? place.substr(0, colon) : place;
  suppression.line = has_line ? line : 0;
}

Result<Suppression, std::string> parse_line(std::string_view line) {
  const std::string_view kind = line.substr(0, line.find_first_of(kBlank));
  const std::string_view selector = trimmed(line.substr(kind.size()));
  Suppression suppression{.kind = finding_kind_named(kind)};
  if (!suppression.kind && kind != "*") return fmt::format("expected a kind of finding or *, not '{}'", kind);

  const std::string_view pattern = selector.substr(selector.find(':') + 1);
  if (selector.starts_with("file:")) set_file(suppression, pattern);
  if (selector.starts_with("function:")) suppression.function = pattern;
  suppression.is_scratch = selector.starts_with("scratch:");
  std::istringstream words(selector.starts_with("inside:") || suppression.is_scratch ? std::string(pattern)
                                                                                     : "");
  for (std::string word; words >> word;) suppression.inside.push_back(word);
  if (!selector.empty() && suppression.file.empty() && suppression.function.empty() &&
      suppression.inside.empty()) {
    return fmt::format(
        "expected file:PATTERN[:LINE], function:PATTERN, inside:PATTERN or scratch:PATTERN, not '{}'",
        selector);
  }
  return suppression;
}

}  // namespace

bool Suppression::matches(const Finding& finding) const {
  if (kind && *kind != finding.kind) return false;
  if (!file.empty()) {
    const SourceFrame* frame = own_frame(finding.location);
    return frame != nullptr && (line == 0 || line == frame->line) && matches_file(file, frame->file);
  }
  if (!inside.empty()) return (is_scratch ? is_scratch_of : is_inside)(inside, finding);
  if (function.empty()) return true;
  if (finding.thread && matches_function(function, finding.thread->kernel)) return true;
  return std::ranges::any_of(finding.location.stack, [&](const SourceFrame& frame) {
    return matches_function(function, frame.function);
  });
}

Result<std::vector<Suppression>> parse_suppressions(const std::string& name, std::string_view text) {
  std::vector<Suppression> suppressions;
  uint32_t number = 0;
  for (const std::string_view whole : split_lines(text)) {
    ++number;
    const std::string_view line = trimmed(whole);
    if (line.empty() || line.starts_with('#')) continue;
    auto suppression = parse_line(line);
    if (!suppression) {
      const auto column = static_cast<uint32_t>(line.data() - whole.data() + 1);
      return Error{ErrorKind::BadInput, SourcePos{name, number, column}, suppression.error()};
    }
    suppressions.push_back(std::move(*suppression));
  }
  return suppressions;
}

Result<std::vector<Suppression>> read_suppressions(const std::vector<std::string>& paths) {
  std::vector<Suppression> all = *parse_suppressions("default.supp", kDefaultSuppressions);
  for (const std::string& path : paths) {
    const auto text = read_file(path, kMaxFileBytes);
    if (!text) return text.error();
    const auto some = parse_suppressions(display_path(path), *text);
    if (!some) return some.error();
    all.insert(all.end(), some->begin(), some->end());
  }
  return all;
}

}  // namespace ptxemu
