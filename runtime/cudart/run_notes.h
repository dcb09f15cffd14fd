#pragma once

#include <string>

#include "runtime/core/process.h"

namespace ptxemu::runtime {

// The Notes of every module that a program has.
inline void note_for_run(std::string text) { Process::get().log().note(std::move(text)); }

}  // namespace ptxemu::runtime
