#pragma once

#include <memory>
#include <string>

#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu::ptx {

// An instruction that reads as one but fits no form is no error here: it keeps its `problem`, so that
// the module's other kernels still run.
Result<std::shared_ptr<const Module>> parse_module(std::string name, std::string text);

}  // namespace ptxemu::ptx
