#pragma once

#include <unistd.h>

#include <cstdio>

namespace ptxemu {

// While it lives, standard output goes to another file descriptor.
class RedirectedOutput {
 public:
  explicit RedirectedOutput(int to) : saved_(dup(STDOUT_FILENO)) { point_to(to); }
  RedirectedOutput(const RedirectedOutput&) = delete;
  RedirectedOutput& operator=(const RedirectedOutput&) = delete;
  ~RedirectedOutput() {
    point_to(saved_);
    close(saved_);
  }

 private:
  static void point_to(int descriptor) {
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
  }

  const int saved_;
};

}  // namespace ptxemu
