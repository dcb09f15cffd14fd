#include "emulator/record/selection.h"

#include <fmt/core.h>
#include <regex.h>

#include <array>
#include <cctype>
#include <charconv>

#include "support/text.h"

namespace ptxemu::trace {
namespace {

constexpr std::string_view kUnits = "KMGT";
constexpr unsigned kBitsPerUnit = 10;

template <class T>
bool read_number(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

std::string expected(std::string_view what, std::string_view text) {
  return fmt::format("expected {}, not '{}'", what, text);
}

}  // namespace

bool Selection::has_launch(uint64_t number, const std::string& mangled, const Dim3& grid) const {
  return launches.has(number) && (!block || index_of(*block, grid)) && (!kernel || kernel(mangled));
}

std::optional<uint64_t> index_of(const Dim3& at, const Dim3& size) {
  if (at.x >= size.x || at.y >= size.y || at.z >= size.z) return std::nullopt;
  return at.x + size.x * (at.y + uint64_t{size.y} * at.z);
}

Problem parse(std::string_view text, uint64_t& number) {
  if (!read_number(text, number)) return expected("a number", text);
  return {};
}

Problem parse(std::string_view text, Range& range) {
  const size_t dash = text.find('-');
  const std::string_view last = dash == std::string_view::npos ? text : text.substr(dash + 1);
  range = {};
  if (read_number(text.substr(0, dash), range.first) && (last.empty() || read_number(last, range.last)) &&
      range.first <= range.last) {
    return {};
  }
  return expected("N, N-M with N <= M, or N-", text);
}

Problem parse(std::string_view text, std::optional<Dim3>& at) {
  at = Dim3{0, 0, 0};
  std::string_view rest = text;
  for (uint32_t* coordinate : {&at->x, &at->y, &at->z}) {
    const size_t comma = rest.find(',');
    if (!read_number(rest.substr(0, comma), *coordinate)) break;
    if (comma == std::string_view::npos) return {};
    rest.remove_prefix(comma + 1);
  }
  return expected("X, X,Y or X,Y,Z", text);
}

// std::regex recurses for each character, and the name of a kernel can have thousands.
Problem parse(const std::string& text, KernelPattern& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (const int code = regcomp(compiled.get(), text.c_str(), REG_EXTENDED | REG_NOSUB); code != 0) {
    std::array<char, 128> reason{};
    regerror(code, compiled.get(), reason.data(), reason.size());
    return fmt::format("{}: {}", expected("a regular expression", text), reason.data());
  }
  const std::shared_ptr<regex_t> regex(compiled.release(), [](regex_t* done) {
    regfree(done);
    delete done;
  });
  pattern = [regex](const std::string& mangled) {
    const auto matches = [&](const std::string& name) {
      return regexec(regex.get(), name.c_str(), 0, nullptr, 0) == 0;
    };
    const std::string demangled = demangle(mangled);
    return matches(bare_name(demangled)) || matches(demangled) || matches(mangled);
  };
  return {};
}

Problem parse_size(std::string_view text, uint64_t& bytes) {
  const size_t unit = text.empty() ? std::string_view::npos
                                   : kUnits.find(static_cast<char>(std::toupper(uint8_t(text.back()))));
  const unsigned shift = unit == std::string_view::npos ? 0 : (unit + 1) * kBitsPerUnit;
  if (!read_number(text.substr(0, text.size() - (shift != 0 ? 1 : 0)), bytes) ||
      bytes > UINT64_MAX >> shift) {
    return expected("a size such as 500M or 20G", text);
  }
  bytes <<= shift;
  return {};
}

std::string size_text(uint64_t bytes) {
  size_t units = 0;
  for (; units < kUnits.size() && bytes != 0 && bytes % (1U << kBitsPerUnit) == 0; ++units) {
    bytes >>= kBitsPerUnit;
  }
  return std::to_string(bytes) += units == 0 ? "" : kUnits.substr(units - 1, 1);
}

}  // namespace ptxemu::trace
