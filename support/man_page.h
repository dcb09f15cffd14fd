// A command's help in roff, so that the man page is made from the same tables as --help.
#pragma once

#include "support/options.h"

namespace ptxemu {

inline constexpr std::string_view kManPageWord = "--help=man";

std::string man_section(std::string_view usage, const Options& options);

}  // namespace ptxemu
