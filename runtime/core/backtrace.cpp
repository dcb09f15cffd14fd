// Unwinding costs more than an empty launch, and a loop of launches comes with the same stack each time. So
// each thread remembers where its last few stacks had their return addresses, and looks whether they are
// still there.
#include "runtime/core/backtrace.h"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

// The linker's names for the two ends of this library's code.
extern "C" const char kCodeStart[] asm("__ehdr_start") __attribute__((visibility("hidden")));
extern "C" const char kCodeEnd[] asm("__etext") __attribute__((visibility("hidden")));

namespace ptxemu::runtime {
namespace {

constexpr size_t kMostFrames = 96;  // Thrust built without optimisation is some 40 deep
constexpr size_t kStacksRemembered = 8;

struct Stack {
  struct Frame {
    uintptr_t return_address;
    const uintptr_t* slot;

    [[gnu::no_sanitize("address", "thread")]] bool is_in_place() const { return *slot == return_address; }
  };

  std::span<const Frame> frames() const { return std::span(all).first(count); }

  const void* top;
  size_t count;
  bool is_fresh;
  std::array<Frame, kMostFrames> all;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* opaque) {
  Stack& stack = *static_cast<Stack*>(opaque);
  const Stack::Frame frame{_Unwind_GetIP(context),
                           reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(context)) - 1};
  // The first is the caller's own, and is gone when the unwinder has returned.
  const bool is_first = std::exchange(stack.is_fresh, false);
  if (frame.return_address != 0 && !is_first) stack.all[stack.count++] = frame;
  return stack.count < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

std::pair<const char*, const char*> stand_ins;

bool is_ours(uintptr_t address) {
  const auto* code = reinterpret_cast<const char*>(address);
  return (code >= kCodeStart && code < kCodeEnd) || (code >= stand_ins.first && code < stand_ins.second);
}

}  // namespace

void leave_out_of_stacks(const char* start, const char* end) { stand_ins = {start, end}; }

[[gnu::noinline]] std::vector<uintptr_t> program_return_addresses() {
  thread_local std::array<Stack, kStacksRemembered> remembered;
  thread_local size_t unwound = 0;
  const void* top = __builtin_frame_address(0);
  auto* stack = std::ranges::find_if(remembered, [&](const Stack& each) {
    return each.top == top && std::ranges::all_of(each.frames(), &Stack::Frame::is_in_place);
  });
  if (stack == remembered.end()) {
    stack = &remembered[unwound++ % kStacksRemembered];
    stack->top = top;
    stack->count = 0;
    stack->is_fresh = true;
    _Unwind_Backtrace(add_frame, stack);
  }
  std::vector<uintptr_t> addresses;
  addresses.reserve(stack->count);
  for (const Stack::Frame& frame : stack->frames()) {
    if (!is_ours(frame.return_address)) addresses.push_back(frame.return_address);
  }
  return addresses;
}

}  // namespace ptxemu::runtime
