#pragma once

#include <fmt/core.h>

#include <stdexcept>

#include "support/result.h"

namespace ptxemu::debug {

// Ends the user's command, as gdb's error() does.
struct CommandError : std::runtime_error {
  template <class... Args>
  explicit CommandError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

template <class T>
T must(Result<T>&& result) {
  if (!result) throw CommandError("{}", to_string(result.error()));
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

}  // namespace ptxemu::debug
