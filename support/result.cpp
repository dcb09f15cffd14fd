#include "support/result.h"

#include <fmt/core.h>

namespace ptxemu {

std::string to_string(const Error& error) {
  if (!error.where) return error.message;
  return fmt::format("{}:{}:{}: {}", error.where->file, error.where->line, error.where->column,
                     error.message);
}

}  // namespace ptxemu
