// Turns lines into commands.
#pragma once

#include "tools/debug/debugger.h"

namespace ptxemu::debug {

class Interpreter {
 public:
  Interpreter(Debugger& debugger, bool json) : debugger_(debugger), json_(json) {}

  // These print any complaint, and return whether there was none.
  bool execute(const std::string& line);
  bool repeat();  // for an empty line at the prompt

  // The words that could follow `before`.
  std::vector<std::string> completions(const std::string& before);

 private:
  std::optional<std::string> attempt(const std::string& line);  // gives the complaint
  void dispatch(const std::string& line);
  void run_script(const std::string& path);
  void help(const std::string& topic) const;

  Debugger& debugger_;
  const bool json_;
  std::string repeatable_;
  unsigned open_files_ = 0;
};

}  // namespace ptxemu::debug
