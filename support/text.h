#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxemu {

// Safe for a terminal: control characters other than tab, and bytes that are not UTF-8, become \xNN.
std::string printable(std::string_view text);

// "scale(float*, int)" for "_Z5scalePfi". Any other name stays as it is.
std::string demangle(const std::string& name);

// With all that `demangle` leaves out for a reader's sake.
std::optional<std::string> demangle_whole(const std::string& name);

// A demangled function without its result, template arguments and parameters: "solver::scale".
std::string bare_name(std::string_view demangled);

// The lines of a file as people save it: with or without a byte order mark, and with LF, CRLF or CR.
std::vector<std::string_view> split_lines(std::string_view text);

inline std::string_view unindented(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

std::string_view trimmed(std::string_view text);  // of spaces and tabs at both ends

std::string count_of(uint64_t count, std::string_view noun);  // "1 byte", "2 bytes", "2 launches"

}  // namespace ptxemu
