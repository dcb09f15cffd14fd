#include "tools/debug/interpreter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "report/json.h"
#include "support/files.h"

namespace ptxemu::debug {
namespace {

constexpr uint64_t kMostScriptBytes = 16 << 20;
constexpr unsigned kMostOpenFiles = 16;

// The interpreter runs these itself.
constexpr DebuggerCommand kOwnCommands[] = {
    {"info", "i", "TOPIC", "see `help info`"},
    {"source", "", "FILE", "run the commands in a file"},
    {"cuda", "", "block ...|thread ...", "cuda-gdb's way to say `block` and `thread`"},
    {"echo", "", "TEXT", "print a line"},
    {"help", "h", "[COMMAND]", "list the commands, or describe one"},
    {"quit", "q", "", "leave"},
};

std::vector<DebuggerCommand> all_commands() {
  std::vector<DebuggerCommand> all;
  for (const Commands group : {motion_commands(), breakpoint_commands(), source_commands(), data_commands(),
                               Commands(kOwnCommands)}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

std::pair<std::string, std::string> first_word_and_rest(std::string_view text) {
  const size_t end = std::min(text.find_first_of(" \t/"), text.size());
  return {std::string(text.substr(0, end)), std::string(trimmed(text.substr(end)))};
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

Json focus_of(Debugger& debugger) {
  const ThreadName thread = debugger.thread();
  const Activation here = debugger.selected_activation();
  Json focus = {{"launch", thread.launch},
                {"block", json_of(thread.block)},
                {"thread", json_of(thread.thread)},
                {"location", {{"file", here.file}, {"line", here.line}, {"function", here.function}}}};
  if (thread.child != 0) focus["child"] = thread.child;
  return focus;
}

}  // namespace

Interpreter::Interpreter(Debugger& debugger, bool json)
    : debugger_(debugger), printer_(debugger), json_(json) {
  debugger.notify = [this](const Answer& answer) { print(printer_.text_of(answer)); };
}

void Interpreter::print(const std::string& text) {
  json_ ? void(output_ += text) : fmt::print("{}", text);
  std::fflush(stdout);
}

void Interpreter::help(const std::string& topic) {
  const std::vector<DebuggerCommand> all = all_commands();
  if (topic.empty() || find(all, topic).name == "info") {
    for (const DebuggerCommand& command : topic.empty() ? Commands(all) : info_commands()) {
      const std::string alias = command.alias.empty() ? "" : fmt::format(", {}", command.alias);
      say(fmt::format("{:<31}{}", fmt::format("{}{}{}", topic.empty() ? "" : "info ", command.name, alias),
                      command.help));
    }
    return;
  }
  const DebuggerCommand command = find(all, topic);
  say(fmt::format("{} {}", command.name, command.arguments));
  say(fmt::format("  {}", command.help));
}

void Interpreter::dispatch(const std::string& line) {
  const auto [word, rest] = first_word_and_rest(line);
  if (word == "set") throw CommandError("A capture has happened already, so nothing can be set.");
  const DebuggerCommand command = find(all_commands(), word);
  repeatable_ = !command.repeats ? "" : command.name == "list" ? "list" : line;
  if (command.run != nullptr) return debugger_.notify(command.run(debugger_, rest));
  if (command.name == "quit") return void(has_quit_ = true);
  if (command.name == "echo") return say(rest);
  if (command.name == "help") return help(rest);
  if (command.name == "source") return run_script(rest);
  if (command.name == "cuda")
    return dispatch(rest.starts_with("block") || rest.starts_with("thread") ? rest : "frame");
  if (rest.empty()) return help("info");
  const auto [topic, arguments] =
      first_word_and_rest(trimmed(rest.substr(rest.starts_with("cuda ") ? sizeof "cuda" : 0)));
  debugger_.notify(find(info_commands(), topic, "help info").run(debugger_, arguments));
}

std::optional<std::string> Interpreter::attempt(const std::string& line) try {
  const std::string text(trimmed(line));
  if (!text.empty() && !text.starts_with('#')) dispatch(text);
  return std::nullopt;
} catch (const CommandError& error) {
  return error.what();
}

bool Interpreter::execute(const std::string& line) {
  interrupted = false;
  const std::optional<std::string> error = attempt(line);
  if (json_) {
    Json json = {{"version", 1}, {"command", line}, {"output", split_lines(std::exchange(output_, ""))}};
    if (error) json["error"] = *error;
    if (debugger_.timeline.is_stopped()) json.update(focus_of(debugger_));
    fmt::print("{}", pretty(json, -1));
    std::fflush(stdout);
  } else if (error) {
    fmt::print(stderr, "{}\n", printable(*error));
  }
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
  while (done < lines.size() && !error && !has_quit_) error = attempt(std::string(lines[done++]));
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
  if (name == "catch") {
    for (const std::string_view kind : KindSet::all().names()) words.emplace_back(kind);
    return words;
  }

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
