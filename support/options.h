// Command-line options as a table.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/result.h"

namespace ptxemu {

using Problem = Result<void, std::string>;  // says what was expected

struct Option {
  std::string name;
  std::string value;  // as the help calls it; empty for a switch
  std::string help;
  std::function<Problem(const std::string&)> apply;
};
using Options = std::vector<Option>;

Option switch_option(std::string name, std::string help, bool& on);

// Applies each option, and returns the words that are none. There are no short options, so -1.5 is such a
// word, and no abbreviations, each of which would have to be kept for ever.
Result<std::vector<std::string>> parse_options(const Options& options, const std::vector<std::string>& words);

// If --help or -h comes before any --, prints `usage` and the options.
bool print_help_if_asked(std::string_view usage, const Options& options,
                         const std::vector<std::string>& words);

Error bad_usage(std::string message);

Problem parse_number(const std::string& text, uint64_t least, uint64_t most, uint64_t& number);

template <class T>
Problem parse_number(const std::string& text, uint64_t least, uint64_t most, T& number) {
  uint64_t wide = 0;
  Problem parsed = parse_number(text, least, most, wide);
  number = static_cast<T>(wide);
  return parsed;
}

template <class T>
Problem choose(T& out, std::string_view text, std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (name == text) {
      out = choice;
      return {};
    }
    names.append(names.empty() ? "" : ", ").append(name);
  }
  return "expected one of " + names + ", not '" + std::string(text) + "'";
}

}  // namespace ptxemu
