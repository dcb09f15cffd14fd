#include "support/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <charconv>
#include <sstream>

#include "support/man_page.h"

namespace ptxemu {
namespace {

namespace po = boost::program_options;

po::options_description describe(const Options& options) {
  constexpr unsigned kLineLength = 100;
  po::options_description described("Options", kLineLength);
  for (const auto& [name, value, help, apply] : options) {
    if (value.empty()) {
      described.add_options()(name.c_str(), help.c_str());
    } else {
      described.add_options()(name.c_str(), po::value<std::string>()->value_name(value), help.c_str());
    }
  }
  return described;
}

}  // namespace

Option switch_option(std::string name, std::string help, bool& on) {
  return {std::move(name), "", std::move(help), [&on](const std::string&) -> Problem {
            on = true;
            return {};
          }};
}

Result<std::vector<std::string>> parse_options(const Options& options,
                                               const std::vector<std::string>& words) try {
  using namespace po::command_line_style;
  const po::options_description known = describe(options);
  const po::parsed_options parsed = po::command_line_parser(words)
                                        .options(known)
                                        .style(allow_long | long_allow_adjacent | long_allow_next)
                                        .run();
  std::vector<std::string> others;
  for (const po::option& given : parsed.options) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    const auto option = std::ranges::find(options, given.string_key, &Option::name);
    if (option == options.end()) {
      others.push_back(value);
    } else if (const Problem applied = option->apply(value); !applied) {
      return bad_usage(fmt::format("--{}: {}", option->name, applied.error()));
    }
  }
  return others;
} catch (const po::error& error) {
  return bad_usage(error.what());
}

bool print_help_if_asked(std::string_view usage, const Options& options,
                         const std::vector<std::string>& words) {
  if (words == std::vector<std::string>{std::string(kManPageWord)}) {
    fmt::print("{}", man_section(usage, options));
    return true;
  }
  const auto is_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (std::none_of(words.begin(), std::ranges::find(words, "--"), is_help)) return false;
  std::ostringstream text;
  text << describe(options);
  fmt::print("{}\n{}", usage, text.str());
  return true;
}

Error bad_usage(std::string message) { return {ErrorKind::BadInput, {}, std::move(message)}; }

Problem parse_number(const std::string& text, uint64_t least, uint64_t most, uint64_t& number) {
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec == std::errc{} && parsed.ptr == end && number >= least && number <= most) return {};
  return fmt::format("expected a number from {} to {}, not '{}'", least, most, text);
}

}  // namespace ptxemu
