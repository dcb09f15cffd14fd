// A weak definition of every entry point of NVIDIA's library, so that any program links and loads. The
// linker drops each one that another file defines.
#include "runtime/cudart/unsupported.h"

#define ENTRY_POINT(name)                                           \
  extern "C" [[gnu::weak, gnu::visibility("default")]] int name() { \
    return ptxemu::runtime::refuse_entry_point(#name);              \
  }

#include "entry_points.inc"  // made by CMake from entry_points.txt
