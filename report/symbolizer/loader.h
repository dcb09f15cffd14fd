#pragma once

#include <dlfcn.h>

#include "report/symbolizer/plugin.h"
#include "support/files.h"

namespace ptxemu {

// A function of plugin.h, or null if the plug-in was not built. The first call loads it.
template <class Function>
Function* from_plugin(const char* name) {
  static void* const library =
      dlopen(installed_path("lib/libptxemu-symbolizer.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
  return reinterpret_cast<Function*>(library != nullptr ? dlsym(library, name) : nullptr);
}

}  // namespace ptxemu
