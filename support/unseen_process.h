// Runs one of our helpers from inside the user's program, which must see no child of ours, in `wait` or as
// SIGCHLD. The helper has no environment, and goes on if the program ends first.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxemu {

class UnseenProcess {
 public:
  // `input` is its standard input. A `result_file` that is open here is its /dev/fd/3.
  UnseenProcess(std::vector<std::string> command, std::string_view input, int result_file = -1);
  ~UnseenProcess();
  UnseenProcess(const UnseenProcess&) = delete;
  UnseenProcess& operator=(const UnseenProcess&) = delete;

  bool has_answered() const;
  std::string wait() const;  // its standard output and error; empty if it could not be started

 private:
  int answer_ = -1;
};

}  // namespace ptxemu
