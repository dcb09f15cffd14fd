// Commands that show values.
#include <fmt/format.h>

#include <functional>

#include "replay/debug/debugger.h"
#include "replay/debug/language/evaluate.h"
#include "support/options.h"

namespace ptxemu::debug {
namespace {

constexpr uint64_t kMostExamined = 1 << 16;

// "[/LETTERS] [-lanes] EXPRESSION"
struct PrintArguments {
  explicit PrintArguments(std::string text) {
    const auto take_word = [&] {
      const size_t end = std::min(text.find(' '), text.size());
      std::string word = text.substr(0, end);
      text.erase(0, std::min(text.find_first_not_of(' ', end), text.size()));
      return word;
    };
    if (text.starts_with('/')) letters = take_word().substr(1);
    all_lanes = text.starts_with("-lanes ");
    if (all_lanes) take_word();
    expression = parse_expression(text);
    spelling = std::move(text);
  }

  std::string letters;
  bool all_lanes = false;
  std::string spelling;
  Expression expression;
};

// An error in another lane than the focus is that lane's value.
LaneValues in_all_lanes(Debugger& debugger, const std::function<ValueRow(const Scope&)>& row_in) {
  const Moment& moment = debugger.timeline.moment();
  const uint64_t threads = moment.launch.config.block.count() - uint64_t{moment.warp.index()} * kWarpSize;
  LaneValues answer;
  for (unsigned lane = 0; lane < std::min<uint64_t>(threads, kWarpSize); ++lane) {
    try {
      answer.lanes.push_back(row_in(debugger.thread_scope(lane)));
    } catch (const CommandError& error) {
      if (lane == debugger.timeline.lane()) throw;
      answer.lanes.push_back({{}, {fmt::format("<{}>", error.what())}});
    }
  }
  return answer;
}

std::string requested_text(const PrintArguments& request, const Scope& scope) {
  if (request.letters.size() > 1 || request.letters.find_first_not_of("xdutf") != std::string::npos) {
    throw CommandError("The formats are /x, /d, /u, /t and /f, not /{}.", request.letters);
  }
  return text_of(evaluate(request.expression, scope), scope,
                 request.letters.empty() ? 0 : request.letters.front());
}

Answer print(Debugger& debugger, const std::string& text) {
  const PrintArguments request(text);
  if (!request.all_lanes) return NamedValue{request.spelling, requested_text(request, *debugger.scope())};
  return in_all_lanes(debugger, [&](const Scope& scope) {
    return ValueRow{{}, {requested_text(request, scope)}};
  });
}

Answer examine(Debugger& debugger, const std::string& text) {
  const PrintArguments request(text);
  const size_t digits = std::min(request.letters.find_first_not_of("0123456789"), request.letters.size());
  uint64_t count = 1;
  if (digits != 0 && !parse_number(request.letters.substr(0, digits), 1, kMostExamined, count))
    throw CommandError("The count is from 1 to {}.", kMostExamined);
  char format = 'x';
  unsigned bits = 32;
  for (const char letter : request.letters.substr(digits)) {
    if (const size_t size = std::string_view("bhwg").find(letter); size != std::string_view::npos) {
      bits = 8U << size;
    } else if (std::string_view("xdutf").find(letter) != std::string_view::npos) {
      format = letter;
    } else {
      throw CommandError("The formats are x, d, u, t and f, and the sizes b, h, w and g, not {}.", letter);
    }
  }
  const TypeRef type = number_type(*ptx::type_named(fmt::format("u{}", bits)));
  const auto row = [&](const Scope& scope, uint64_t first, uint64_t end) {
    const uint64_t start = address_in(evaluate(request.expression, scope), scope);
    ValueRow read{start + first * type->bytes};
    for (uint64_t i = first; i < end; ++i)
      read.values.push_back(text_of({type, start + i * type->bytes}, scope, format));
    return read;
  };
  if (request.all_lanes)
    return in_all_lanes(debugger, [&](const Scope& scope) { return row(scope, 0, count); });
  const auto scope = debugger.scope();
  const uint64_t in_row = bits <= 16 ? 8 : 4;
  // Row by row, since the memory may end before the count does.
  uint64_t first = 0;
  for (; count - first > in_row; first += in_row)
    debugger.notify(std::vector{row(*scope, first, first + in_row)});
  return std::vector{row(*scope, first, count)};
}

Answer describe_type(Debugger& debugger, const std::string& text) {
  return evaluate(parse_expression(text), *debugger.scope()).type;
}

Answer display(Debugger& debugger, const std::string& text) {
  if (!text.empty()) {
    if (PrintArguments(text).all_lanes) throw CommandError("`display` shows one lane.");
    debugger.displays.emplace(++debugger.displays_made, text);
  }
  return evaluate_displays(debugger);
}

Answer undisplay(Debugger& debugger, const std::string& text) {
  unsigned number = 0;
  if (text.empty()) {
    debugger.displays.clear();
  } else if (!parse_number(text, 1, UINT32_MAX, number) || debugger.displays.erase(number) == 0) {
    throw CommandError("There is no display numbered '{}'.", text);
  }
  return {};
}

constexpr DebuggerCommand kDataCommands[] = {
    {"print", "p", "[/x|d|u|t|f] [-lanes] EXPRESSION", "show a value, in the thread or in all 32 lanes",
     print},
    {"x", "", "[/COUNT x|d|u|t|f b|h|w|g] [-lanes] ADDRESS", "show memory", examine},
    {"display", "", "[/x|d|u|t|f] [EXPRESSION]", "show a value at every stop", display},
    {"undisplay", "", "[N]", "stop showing it", undisplay},
    {"ptype", "whatis", "EXPRESSION", "show a value's type", describe_type},
    {"why", "", "[EXPRESSION]", "show where a value came from; by default the instruction's result", why},
};

}  // namespace

Displays evaluate_displays(Debugger& debugger) {
  Displays displays;
  for (const auto& [number, text] : debugger.displays) {
    const PrintArguments request(text);
    displays[number] = {request.spelling,
                        value_or_error([&] { return requested_text(request, *debugger.scope()); })};
  }
  return displays;
}

Commands data_commands() { return kDataCommands; }

}  // namespace ptxemu::debug
