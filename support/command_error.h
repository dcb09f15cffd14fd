// Libraries return their errors. A command can only give up at one, so it throws, as with gdb's error() and
// LLVM's ExitOnError. `main` and the debugger's prompt catch it.
#pragma once

#include <fmt/core.h>

#include <exception>

#include "support/result.h"

namespace ptxemu {

struct CommandError : std::exception {
  template <class... Args>
  explicit CommandError(fmt::format_string<Args...> format, Args&&... args)
      : message(fmt::format(format, std::forward<Args>(args)...)) {}
  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
};

template <class T>
T must(Result<T>&& result) {
  if (!result) throw CommandError("{}", to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

}  // namespace ptxemu
