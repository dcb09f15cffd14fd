#include "support/text.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>

namespace ptxemu {
namespace {

// The bytes of the harmless character that `text` starts with, or 0.
size_t printable_prefix(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return (lead >= ' ' && lead != 0x7F) || lead == '\t' ? 1 : 0;

  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  const uint32_t least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;  // C1 controls end at 0x9F
  const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < least || code > 0x10FFFF || reorders || surrogate ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = printable_prefix(text);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

std::optional<std::string> demangle_whole(const std::string& name) {
  if (!name.starts_with("_Z")) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? std::optional<std::string>(plain.get()) : std::nullopt;
}

namespace {

// libstdc++ refuses names of over 1024 characters, as CUTLASS's kernels have. Their arguments are left out.
// LLVM's demangler has no such limit, and so a deeply nested name from a stranger's file overflows its stack.
std::optional<std::string> demangle_template_name(const std::string& name) {
  const bool nested = name.starts_with("_ZN");
  size_t end = nested ? 3 : 2;
  for (size_t length = 0; end < name.size();) {
    const auto [after, error] = std::from_chars(name.data() + end, name.data() + name.size(), length);
    if (error != std::errc() || length > name.size()) break;
    end = after - name.data() + length;
  }
  if (end >= name.size() || name[end] != 'I') return std::nullopt;
  const std::optional<std::string> head = demangle_whole(name.substr(0, end) + (nested ? "E" : ""));
  return head ? std::optional(*head + "<...>") : std::nullopt;
}

}  // namespace

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  std::optional<std::string> plain = demangle_whole(name);
  if (!plain) plain = demangle_template_name(name);
  if (!plain) return name;
  // Numba spells out its options in tags.
  if (const size_t tags = plain->find("[abi:v");
      tags != std::string::npos && plain->find("][abi:", tags) == plain->find(']', tags)) {
    plain->resize(tags);
    return plain->substr(plain->rfind(':') + 1);
  }
  // nvcc puts static functions in a namespace that it names after the file.
  const std::string_view text = *plain;
  const size_t scope = text.starts_with("_INTERNAL_") ? text.find("::") : std::string_view::npos;
  return std::string(scope == std::string_view::npos ? text : text.substr(scope + 2));
}

std::string bare_name(std::string_view demangled) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name;
  int depth = 0;
  for (size_t i = 0; i < demangled.size(); ++i) {
    const char c = demangled[i];
    if (demangled.substr(i).starts_with(kAnonymous)) {
      i += kAnonymous.size() - 1;
    } else if (depth == 0 && name.ends_with("operator")) {
      return name += demangled.substr(i, demangled.find('(', i + 1) - i);
    } else if (c == '<' || c == '(') {
      ++depth;
    } else if (c == '>' || c == ')') {
      --depth;
    } else if (depth == 0 && c == ' ') {
      if (demangled.find('(', i) == std::string_view::npos) break;  // a trailing "const"
      name.clear();                                                 // that was the result's type
    } else if (depth == 0) {
      name += c;
    }
  }
  return name;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return lines;
}

std::string_view trimmed(std::string_view text) {
  return unindented(text.substr(0, text.find_last_not_of(" \t") + 1));
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

}  // namespace ptxemu
