#include "tools/debug/interpreter.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "support/text.h"

namespace ptxemu::debug {
namespace {

constexpr const char* kPrompt = "(ptxemu) ";
constexpr int kRememberedLines = 1000;

// libedit's readline interface. It is loaded on demand, so that no other command needs it.
class Editor {
 public:
  explicit Editor(Interpreter& interpreter) {
    for (const char* name : {"libedit.so.2", "libedit.so.0"}) {
      if (library_ == nullptr) library_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    if (library_ == nullptr) return;
    current = this;
    interpreter_ = &interpreter;
    *symbol<char** (*)(const char*, int, int)>("rl_attempted_completion_function") = complete;
    symbol<void()>("using_history")();
    symbol<void(int)>("stifle_history")(kRememberedLines);
    if (!history_.empty()) symbol<int(const char*)>("read_history")(history_.c_str());
  }
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor() {
    if (library_ == nullptr || history_.empty()) return;
    std::error_code ignored;
    std::filesystem::create_directories(history_.parent_path(), ignored);
    symbol<int(const char*)>("write_history")(history_.c_str());
  }

  std::optional<std::string> read() {
    if (library_ == nullptr) {
      std::string line;
      std::cin.clear();
      std::cout << kPrompt << std::flush;
      return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
    }
    const std::unique_ptr<char, decltype(&std::free)> line(symbol<char*(const char*)>("readline")(kPrompt),
                                                           std::free);
    if (!line) return std::nullopt;
    if (*line != '\0') symbol<int(const char*)>("add_history")(line.get());
    return line.get();
  }

 private:
  template <class T>
  T* symbol(const char* name) const {
    return reinterpret_cast<T*>(dlsym(library_, name));
  }

  static std::filesystem::path history_path() {
    if (const char* state = std::getenv("XDG_STATE_HOME"))
      return std::filesystem::path(state) / "ptxemu/history";
    const char* home = std::getenv("HOME");
    return home != nullptr ? std::filesystem::path(home) / ".local/state/ptxemu/history" : "";
  }

  static char** complete(const char* word, int start, int /*end*/) {
    *current->symbol<int>("rl_attempted_completion_over") = 1;  // never file names
    const std::string before(*current->symbol<char*>("rl_line_buffer"), start);
    std::vector<std::string>& matches = current->matches_ = current->interpreter_->completions(before);
    std::erase_if(
        matches, [&](const std::string& each) { return !each.starts_with(word) || printable(each) != each; });
    std::ranges::sort(matches, std::greater());
    matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
    *current->symbol<int>("rl_completion_append_character") =
        matches.size() == 1 && matches.front().ends_with(':') ? 0 : int{' '};
    return current->symbol<char**(const char*, char* (*)(const char*, int))>("rl_completion_matches")(
        word, next_match);
  }

  static char* next_match(const char* /*word*/, int /*state*/) {
    if (current->matches_.empty()) return nullptr;
    char* match = strdup(current->matches_.back().c_str());
    current->matches_.pop_back();
    return match;
  }

  static inline Editor* current = nullptr;  // the library's callbacks carry no context

  void* library_ = nullptr;
  Interpreter* interpreter_ = nullptr;
  const std::filesystem::path history_ = history_path();
  std::vector<std::string> matches_;
};

}  // namespace

// Without SA_RESTART, so that it also ends the reading of a line.
void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  sigaction(SIGINT, &action, nullptr);
}

bool converse(Interpreter& interpreter) {
  if (isatty(STDIN_FILENO) == 0) {
    bool went_well = true;
    for (std::string text; !interpreter.has_quit() && std::getline(std::cin, text);) {
      for (const std::string_view line : split_lines(text)) {
        if (!interpreter.has_quit()) went_well &= interpreter.execute(std::string(line));
      }
    }
    return went_well;
  }
  Editor editor(interpreter);
  while (!interpreter.has_quit()) {
    interrupted = false;
    const std::optional<std::string> line = editor.read();
    if (line) {
      line->empty() ? interpreter.repeat() : interpreter.execute(*line);
      continue;
    }
    std::cout << '\n' << std::flush;
    if (!interrupted) break;
  }
  return true;
}

}  // namespace ptxemu::debug
