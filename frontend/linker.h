// Joins the PTX of separately compiled files, as nvlink joins their machine code.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu::ptx {

// The text of one module that has all of theirs. A symbol that none defines stays declared, and private
// symbols that clash get a suffix. Line information is kept, and other debug information is not.
// `must_not_fuse` marks the modules whose options for ptxas forbid it, where the result's do not.
Result<std::string> link_modules(std::span<const std::shared_ptr<const Module>> modules,
                                 const std::vector<bool>& must_not_fuse);

}  // namespace ptxemu::ptx
