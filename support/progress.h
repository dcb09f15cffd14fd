#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace ptxemu {

// One line on standard error that says how far long work has come: "ptxemu: replaying 37%". It appears only
// on a terminal, and only after half a second, and it is wiped at the end. For one thread at a time.
class Progress {
 public:
  Progress(std::string activity, uint64_t total);  // with a total of 0, it shows the count instead
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { wipe(); }

  void advance(uint64_t done = 1);
  void wipe();  // before anything else is printed

 private:
  using Clock = std::chrono::steady_clock;

  std::string activity_;
  uint64_t total_;
  uint64_t done_ = 0;
  bool on_terminal_;
  bool shown_ = false;
  Clock::time_point next_showing_;
};

}  // namespace ptxemu
