#include "tools/debug/interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "replay/debug/error.h"
#include "support/files.h"
#include "support/text.h"
#include "tools/debug/json_answer.h"

namespace ptxemu::debug {
namespace {

constexpr uint64_t kMostScriptBytes = 16 << 20;
constexpr unsigned kMostOpenFiles = 16;

// The interpreter runs those that have no function itself.
constexpr DebuggerCommand kOwnCommands[] = {
    {"info", "i", "TOPIC", "see `help info`", nullptr},
    {"source", "", "FILE", "run the commands in a file", nullptr},
    {"cuda", "", "block ...|thread ...", "cuda-gdb's way to say `block` and `thread`", nullptr},
    {"echo", "", "TEXT", "print a line",
     [](Debugger& debugger, const std::string& text) { debugger.say(text); }},
    {"help", "h", "[COMMAND]", "list the commands, or describe one", nullptr},
    {"quit", "q", "", "leave", [](Debugger& debugger, const std::string&) { debugger.quit = true; }},
};

std::vector<DebuggerCommand> all_commands() {
  std::vector<DebuggerCommand> all;
  for (const Commands group :
       {motion_commands(), point_commands(), source_commands(), data_commands(), Commands(kOwnCommands)}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
}

std::pair<std::string, std::string> first_word_and_rest(const std::string& text) {
  const size_t end = std::min(text.find_first_of(" \t/"), text.size());
  return {text.substr(0, end), trimmed(text.substr(end))};
}

// By its name, its alias, or enough of its name.
DebuggerCommand find(Commands among, const std::string& word, std::string_view help = "help") {
  std::vector<DebuggerCommand> begun;
  for (const DebuggerCommand& command : among) {
    if (!word.empty() && (command.name == word || command.alias == word)) return command;
    if (command.name.starts_with(word)) begun.push_back(command);
  }
  if (begun.empty()) throw CommandError("There is no command '{}'. Try `{}`.", word, help);
  if (begun.size() == 1) return begun.front();
  std::vector<std::string_view> names;
  std::ranges::transform(begun, std::back_inserter(names), &DebuggerCommand::name);
  throw CommandError("That could be {}.", fmt::join(names, ", "));
}

}  // namespace

void Interpreter::help(const std::string& topic) const {
  const std::vector<DebuggerCommand> all = all_commands();
  if (topic.empty() || find(all, topic).name == "info") {
    for (const DebuggerCommand& command : topic.empty() ? Commands(all) : info_commands()) {
      const std::string alias = command.alias.empty() ? "" : fmt::format(", {}", command.alias);
      debugger_.say(fmt::format("{:<31}{}",
                                fmt::format("{}{}{}", topic.empty() ? "" : "info ", command.name, alias),
                                command.help));
    }
    return;
  }
  const DebuggerCommand command = find(all, topic);
  debugger_.say(fmt::format("{} {}", command.name, command.arguments));
  debugger_.say(fmt::format("  {}", command.help));
}

void Interpreter::dispatch(const std::string& line) {
  const auto [word, rest] = first_word_and_rest(line);
  if (word == "set") throw CommandError("A capture has happened already, so nothing can be set.");
  const DebuggerCommand command = find(all_commands(), word);
  repeatable_ = !command.repeats ? "" : command.name == "list" ? "list" : line;
  if (command.run != nullptr) return command.run(debugger_, rest);
  if (command.name == "help") return help(rest);
  if (command.name == "source") return run_script(rest);
  if (command.name == "cuda")
    return dispatch(rest.starts_with("block") || rest.starts_with("thread") ? rest : "frame");
  if (rest.empty()) return help("info");
  const auto [topic, arguments] =
      first_word_and_rest(rest.starts_with("cuda ") ? trimmed(rest.substr(sizeof "cuda")) : rest);
  find(info_commands(), topic, "help info").run(debugger_, arguments);
}

std::optional<std::string> Interpreter::attempt(const std::string& line) try {
  const std::string text = trimmed(line);
  if (!text.empty() && !text.starts_with('#')) dispatch(text);
  return std::nullopt;
} catch (const CommandError& error) {
  return error.what();
}

bool Interpreter::execute(const std::string& line) {
  interrupted = false;
  if (json_) return answer_in_json(debugger_, line, [&] { return attempt(line); });
  const std::optional<std::string> error = attempt(line);
  std::fflush(stdout);
  if (error) fmt::print(stderr, "{}\n", printable(*error));
  return !error;
}

bool Interpreter::repeat() { return execute(std::string(repeatable_)); }

// It ends at its first mistake.
void Interpreter::run_script(const std::string& path) {
  if (open_files_ == kMostOpenFiles) throw CommandError("Scripts are nested too deeply.");
  const std::string text = must(read_file(path, kMostScriptBytes));
  const std::vector<std::string_view> lines = split_lines(text);
  std::optional<std::string> error;
  size_t done = 0;
  ++open_files_;
  while (done < lines.size() && !error && !debugger_.quit) error = attempt(std::string(lines[done++]));
  --open_files_;
  if (error) throw CommandError("{}:{}: {}", path, done, *error);
}

std::vector<std::string> Interpreter::completions(const std::string& before) try {
  std::vector<std::string> words;
  const auto add_commands = [&](Commands commands) {
    for (const DebuggerCommand& command : commands) words.emplace_back(command.name);
  };
  const std::string first = first_word_and_rest(trimmed(before)).first;
  const std::string_view name = first.empty() ? "help" : find(all_commands(), first).name;
  if (name == "help" || name == "info") {
    add_commands(name == "help" ? Commands(all_commands()) : info_commands());
    return words;
  }
  for (size_t i = 0; name == "catch" && i < kFindingKinds; ++i)
    words.emplace_back(name_of(static_cast<FindingKind>(i)));
  if (name == "catch") return words;

  CaptureCode& codes = debugger_.timeline.codes;
  const bool wants_place =
      (name.ends_with("break") || name == "list") && before.find(" if ") == std::string::npos;
  for (capture::Id id = 0; id < codes.size(); ++id) {
    const ptx::Module& module = codes[id].module();
    if (!wants_place) {
      words.insert(words.end(), codes[id].variable_names().begin(), codes[id].variable_names().end());
      continue;
    }
    for (const ptx::Function& function : module.functions)
      words.push_back(bare_name(demangle(function.name)));
    for (const auto& [number, path] : module.files) {
      if (!is_library_file(path)) words.push_back(std::filesystem::path(path).filename().string() + ":");
    }
  }
  if (!wants_place)
    words.insert(words.end(), {"threadIdx", "blockIdx", "blockDim", "gridDim", "isnan", "isinf"});
  return words;
} catch (const CommandError&) {
  return {};
}

}  // namespace ptxemu::debug
