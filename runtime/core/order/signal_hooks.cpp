#include "runtime/core/order/signal_hooks.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <string>

namespace ptxemu::runtime {
namespace {

constexpr std::array kOurSignals{SIGSEGV, SIGTRAP};

enum SignalCall : uint8_t { kSigaction, kSignal, kSigprocmask, kPthreadSigmask, kAttributeMask, kSigsuspend };
struct SignalFunction {
  const char* name;
};
constexpr SignalFunction kSignalFunctions[] = {
    {"sigaction"}, {"signal"}, {"sigprocmask"}, {"pthread_sigmask"}, {"pthread_attr_setsigmask_np"},
    {"sigsuspend"}};

int64_t on_signal_call(size_t index, const HookArguments& arguments);
using SignalHooks = HookTable<kSignalFunctions, on_signal_call>;

std::atomic<bool> has_signals = false;
std::array<struct sigaction, kOurSignals.size()> programs_actions{};
thread_local std::array<bool, kOurSignals.size()> seems_blocked{};

int call_libc(SignalCall function, uint64_t first, const void* second, const void* third) {
  return static_cast<int>(SignalHooks::call_original(
      function, {first, reinterpret_cast<uintptr_t>(second), reinterpret_cast<uintptr_t>(third)}));
}

sigset_t without_ours(sigset_t set) {
  for (const int signal : kOurSignals) sigdelset(&set, signal);
  return set;
}

struct sigaction* programs_action_for(int signal) {
  const auto* found = std::ranges::find(kOurSignals, signal);
  return has_signals && found != kOurSignals.end() ? &programs_actions[found - kOurSignals.begin()] : nullptr;
}

int set_action(int signal, const struct sigaction* action, struct sigaction* old) {
  struct sigaction wanted {};
  if (action != nullptr) wanted = *action;
  if (struct sigaction* kept = programs_action_for(signal)) {
    if (old != nullptr) *old = *kept;
    if (action != nullptr) *kept = wanted;
    return 0;
  }
  wanted.sa_mask = without_ours(wanted.sa_mask);
  return call_libc(kSigaction, signal, action != nullptr ? &wanted : nullptr, old);
}

int set_mask(SignalCall function, int how, const sigset_t* set, sigset_t* old) {
  const sigset_t asked = set != nullptr ? *set : sigset_t{};
  const sigset_t real = how == SIG_UNBLOCK ? asked : without_ours(asked);
  const int result = call_libc(function, how, set != nullptr ? &real : nullptr, old);
  for (size_t i = 0; i < kOurSignals.size() && result == 0; ++i) {
    if (old != nullptr && seems_blocked[i]) sigaddset(old, kOurSignals[i]);
    const bool is_named = sigismember(&asked, kOurSignals[i]) == 1;
    if (set != nullptr && (is_named || how == SIG_SETMASK)) seems_blocked[i] = is_named && how != SIG_UNBLOCK;
  }
  return result;
}

int64_t on_signal_call(size_t index, const HookArguments& arguments) {
  const auto function = static_cast<SignalCall>(index);
  const auto number = static_cast<int>(arguments[0]);
  if (function == kSigaction) {
    return set_action(number, reinterpret_cast<const struct sigaction*>(arguments[1]),
                      reinterpret_cast<struct sigaction*>(arguments[2]));
  }
  if (function == kSigprocmask || function == kPthreadSigmask) {
    return set_mask(function, number, reinterpret_cast<const sigset_t*>(arguments[1]),
                    reinterpret_cast<sigset_t*>(arguments[2]));
  }
  if (function == kSignal) {
    struct sigaction* kept = programs_action_for(number);
    if (kept == nullptr) return SignalHooks::call_original(index, arguments);
    struct sigaction action {};
    action.sa_handler = reinterpret_cast<sighandler_t>(arguments[1]);
    return reinterpret_cast<intptr_t>(std::exchange(*kept, action).sa_handler);
  }
  HookArguments changed = arguments;
  uint64_t& mask = changed[function == kSigsuspend ? 0 : 1];
  const sigset_t real = mask != 0 ? without_ours(*reinterpret_cast<const sigset_t*>(mask)) : sigset_t{};
  if (mask != 0) mask = reinterpret_cast<uintptr_t>(&real);
  return SignalHooks::call_original(index, changed);
}

bool is_traced_or_deaf(const std::filesystem::path& task) {
  std::ifstream status(task / "status");
  for (std::string word; status >> word;) {
    uint64_t value = 0;
    if (word == "TracerPid:" && status >> value && value != 0) return true;
    if (word == "SigBlk:" && status >> std::hex >> value)
      return std::ranges::any_of(kOurSignals, [&](int signal) { return (value >> (signal - 1) & 1) != 0; });
  }
  return false;
}

}  // namespace

std::vector<Hook> signal_hooks() {
  const auto hooks = SignalHooks::hooks();
  return {hooks.begin(), hooks.end()};
}

bool take_over_signals(SignalHandler on_fault, SignalHandler on_trap) {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    if (set_action(signal, nullptr, &action) == 0 && sigismember(&action.sa_mask, SIGSEGV) == 1)
      set_action(signal, &action, nullptr);
  }
  for (size_t i = 0; i < kOurSignals.size(); ++i) {
    struct sigaction action {};
    action.sa_sigaction = kOurSignals[i] == SIGSEGV ? on_fault : on_trap;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    // Another handler, run meanwhile, could not be let through a guarded page.
    sigfillset(&action.sa_mask);
    call_libc(kSigaction, kOurSignals[i], &action, &programs_actions[i]);
  }
  has_signals = true;
  sigset_t mask;
  set_mask(kPthreadSigmask, SIG_BLOCK, nullptr, &mask);
  set_mask(kPthreadSigmask, SIG_SETMASK, &mask, nullptr);

  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error); task != decltype(task){};
       task.increment(error)) {
    if (is_traced_or_deaf(task->path())) return false;
  }
  return !error;
}

void pass_on_signal(int signal, siginfo_t* info, void* context) {
  struct sigaction& kept = *programs_action_for(signal);
  const struct sigaction action = kept;
  const bool is_fatal = action.sa_handler == SIG_DFL || (action.sa_handler == SIG_IGN && info->si_code > 0);
  if (is_fatal) {
    const struct sigaction none {};
    call_libc(kSigaction, signal, &none, nullptr);
    // A fault comes again by itself, and then has its own address.
    if (signal != SIGSEGV || info->si_code <= 0) raise(signal);
    return;
  }
  if (action.sa_handler == SIG_IGN) return;
  if ((action.sa_flags & SA_RESETHAND) != 0) kept = {};
  sigset_t mask;
  sigorset(&mask, &static_cast<ucontext_t*>(context)->uc_sigmask, &action.sa_mask);
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, signal);
  call_libc(kPthreadSigmask, SIG_SETMASK, &mask, nullptr);
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, context)
                                      : action.sa_handler(signal);
}

}  // namespace ptxemu::runtime
