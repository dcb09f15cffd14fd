// Small helpers for text, private to the frontend.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxemu::ptx {

// Empty pieces are dropped.
std::vector<std::string_view> split(std::string_view text, char separator);

// The whole of `digits` as a decimal number.
std::optional<uint32_t> to_number(std::string_view digits);

// A copy that lasts as long as the process. Meant for the small vocabulary of mnemonics and special names.
std::string_view intern(std::string_view text);

// The user's text, made safe and short enough for a message.
std::string excerpt(std::string_view text);

// "a, b or c", with `prefix` before each.
std::string list_alternatives(const std::vector<std::string_view>& words, std::string_view prefix);

}  // namespace ptxemu::ptx
