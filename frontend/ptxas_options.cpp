#include "frontend/ptxas_options.h"

#include <algorithm>
#include <cctype>
#include <optional>

namespace ptxemu {
namespace {

struct Option {
  std::string_view short_name;
  std::string_view long_name;
  bool has_value = true;
};

constexpr Option kDebug{"-g", "--device-debug", false};
constexpr Option kLevel{"-O", "--opt-level"};
constexpr Option kFmad{"-fmad", "--fmad"};
constexpr Option kShapingOptions[] = {
    kDebug,
    kLevel,
    kFmad,
    {"-c", kCompileOnly, false},
    {"-maxrregcount", "--maxrregcount"},
    {"-maxntid", "--maxntid"},
    {"-minnctapersm", "--minnctapersm"},
    {"-regUsageLevel", "--register-usage-level"},
    {"-override-directive-values", "--override-directive-values", false},
    {"-no-bb-merge", "--dont-merge-basicblocks", false},
    {"-ret-end", "--return-at-end", false},
};

// ptxas takes an option's value after a space or an equals sign, or, for -O, after nothing.
std::vector<std::string_view> words_of(std::string_view options) {
  std::vector<std::string_view> words;
  while (!options.empty()) {
    const bool is_level = options.starts_with("-O") && !options.starts_with("-Ofc");
    const size_t length = is_level ? 2 : std::min(options.find_first_of(" \t="), options.size());
    if (length > 0) words.push_back(options.substr(0, length));
    options.remove_prefix(std::max<size_t>(length, 1));
  }
  return words;
}

// The word after the last appearance of an option, which is "" at the end.
std::optional<std::string_view> find_option(std::string_view options, const Option& option) {
  const std::vector<std::string_view> words = words_of(options);
  for (size_t index = words.size(); index-- > 0;) {
    if (words[index] == option.short_name || words[index] == option.long_name)
      return index + 1 < words.size() ? words[index + 1] : "";
  }
  return {};
}

}  // namespace

bool ptxas_optimizes(const ptx::Module& module, std::string_view assembler_options) {
  return std::ranges::count(module.targets, "debug") == 0 && !find_option(assembler_options, kDebug) &&
         find_option(assembler_options, kLevel) != "0";
}

bool ptxas_fuses(const ptx::Module& module, std::string_view assembler_options) {
  return ptxas_optimizes(module, assembler_options) && find_option(assembler_options, kFmad) != "false";
}

std::vector<std::string> options_that_shape_code(std::string_view assembler_options) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == ','; };
  std::vector<std::string> words;
  for (const Option& option : kShapingOptions) {
    const std::optional<std::string_view> value = find_option(assembler_options, option);
    if (value && !option.has_value) {
      words.emplace_back(option.long_name);
    } else if (value && !value->empty() && std::ranges::all_of(*value, is_plain)) {
      words.push_back(std::string(option.long_name).append("=").append(*value));
    }
  }
  return words;
}

}  // namespace ptxemu
