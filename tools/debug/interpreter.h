// Turns lines into commands, and prints their answers as text or JSON.
#pragma once

#include "support/text.h"
#include "tools/debug/printer.h"

namespace ptxemu::debug {

class Interpreter {
 public:
  Interpreter(Debugger& debugger, bool json);

  // These print any error, and return whether there was none.
  bool execute(const std::string& line);
  bool repeat();  // for an empty line at the prompt

  bool has_quit() const { return has_quit_; }

  // The words that could follow `before`.
  std::vector<std::string> completions(const std::string& before);

 private:
  std::optional<std::string> attempt(const std::string& line);  // gives the error
  void dispatch(const std::string& line);
  void run_script(const std::string& path);
  void help(const std::string& topic);
  void say(const std::string& line) { print(printable(line) + "\n"); }
  void print(const std::string& text);

  Debugger& debugger_;
  AnswerPrinter printer_;
  const bool json_;
  std::string output_;  // of the command so far, with --json
  bool has_quit_ = false;
  std::string repeatable_;
  unsigned open_files_ = 0;
};

void catch_interrupts();

// Reads and runs commands until `quit` or the end of the input. On a terminal there are editing, history and
// completion, if libedit is installed. Returns false if a command from a pipe or a file failed.
bool converse(Interpreter& interpreter);

}  // namespace ptxemu::debug
