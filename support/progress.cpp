#include "support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/files.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr auto kFirstDelay = std::chrono::milliseconds(500);
constexpr auto kInterval = std::chrono::milliseconds(100);
constexpr std::string_view kWipeLine = "\r\x1b[K";

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

Progress::Progress(std::string activity, uint64_t total)
    : activity_(std::move(activity)),
      total_(total),
      on_terminal_(can_redraw()),
      next_showing_(Clock::now() + kFirstDelay) {}

void Progress::advance(uint64_t done) {
  done_ += done;
  if (!on_terminal_ || Clock::now() < next_showing_) return;
  const std::string amount =
      total_ == 0 ? std::to_string(done_) : fmt::format("{}%", std::min(done_, total_) * 100 / total_);
  write_all(STDERR_FILENO, fmt::format("{}ptxemu: {} {}", kWipeLine, printable(activity_), amount));
  shown_ = true;
  next_showing_ = Clock::now() + kInterval;
}

void Progress::wipe() {
  if (std::exchange(shown_, false)) write_all(STDERR_FILENO, kWipeLine);
}

}  // namespace ptxemu
