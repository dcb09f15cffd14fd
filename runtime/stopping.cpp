#include "runtime/stopping.h"

#include <unistd.h>

#include <csignal>

namespace ptxemu {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 10s;
constexpr int kSignalStatusBase = 128;

std::atomic<int> caught_signal = 0;
pid_t owner = 0;

void handle_endings(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER | SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
}

void note_signal(int signal) {
  caught_signal = signal;
  interrupt_process(Interruption::Signal);
}

void die_once_kernels_stop(int signal) {
  note_signal(signal);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  // A child of fork has the count of launches, but not their threads.
  while (getpid() == owner && Watchdog::any_launch_runs() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  // A program's later handler may have called this one, and then decides for itself.
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_DFL) raise(signal);
}

}  // namespace

void stop_kernels_before_dying() {
  owner = getpid();
  handle_endings(die_once_kernels_stop);
}

void interrupt_on_signals() { handle_endings(note_signal); }

std::optional<int> interrupted_status() {
  return caught_signal != 0 ? std::optional(kSignalStatusBase + caught_signal) : std::nullopt;
}

}  // namespace ptxemu
