// Turns lines into commands.
#pragma once

#include "tools/debug/session.h"

namespace ptxemu::debug {

class Interpreter {
 public:
  explicit Interpreter(Session& session) : session_(session) {}

  // These print any complaint, and return whether there was none. A script ends at its first.
  bool execute(const std::string& line);
  bool execute_file(const std::string& path);
  bool repeat();  // for an empty line at the prompt

  // The words that could follow `before`.
  std::vector<std::string> completions(const std::string& before);

 private:
  void dispatch(const std::string& line);
  void help(const std::string& topic) const;

  Session& session_;
  std::string repeatable_;
  unsigned open_files_ = 0;
};

}  // namespace ptxemu::debug
