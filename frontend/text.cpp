#include "frontend/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <set>

namespace ptxemu::ptx {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::optional<uint32_t> to_number(std::string_view digits) {
  uint32_t number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

std::string_view intern(std::string_view text) {
  // Never destroyed: a program may launch kernels from its own static destructors.
  static auto& mutex = *new std::mutex;
  static auto& pool = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto found = pool.find(text);
  return found != pool.end() ? *found : *pool.emplace(text).first;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 120;
  std::string safe;
  for (const char c : text.substr(0, kMaxBytes)) {
    if (c >= ' ' && c <= '~') {
      safe += c;
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
    }
  }
  if (text.size() > kMaxBytes) safe += "...";
  return safe;
}

std::string list_alternatives(const std::vector<std::string_view>& words, std::string_view prefix) {
  std::string list;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) list += i + 1 == words.size() ? " or " : ", ";
    list.append(prefix).append(words[i]);
  }
  return list;
}

}  // namespace ptxemu::ptx
