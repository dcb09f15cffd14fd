// A program that is linked with -static cannot load our libraries: its C library crashes on the attempt,
// before any code of ours has run. So it must be recognised before it starts.
#pragma once

#include <array>
#include <climits>

namespace ptxemu {

using PathBuffer = std::array<char, PATH_MAX>;

enum class Lookup : bool { Path, SearchPath };

// Gives its absolute path if it is such a program and has device code. For any other it allocates nothing,
// unless that is static too.
bool find_static_cuda_program(const char* name, Lookup lookup, PathBuffer& path);

}  // namespace ptxemu
