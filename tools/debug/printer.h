// The debugger's answers as text, in the manner of gdb.
#pragma once

#include "replay/debug/debugger.h"

namespace ptxemu::debug {

class AnswerPrinter {
 public:
  explicit AnswerPrinter(Debugger& debugger) : capture_(debugger.capture), sources_(debugger.sources) {}

  std::string text_of(const Answer& answer);  // whole lines, safe for a terminal

 private:
  struct Writer;

  const capture::Capture& capture_;
  SourceLines& sources_;
  std::string last_heading_;  // a stop names its thread and function only if they have changed
};

}  // namespace ptxemu::debug
