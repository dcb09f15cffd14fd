#include "runtime/preload/environment.h"

#include "support/files.h"

namespace ptxemu {

std::string preload_path() { return installed_path("lib/libptxemu-preload.so"); }

std::vector<ListEntry> entries_for_emulation() {
  const std::string folder = installed_path("lib");
  const std::string preload = preload_path();
  const bool has_space = preload.find(' ') != std::string::npos;  // which would split LD_PRELOAD
  return {{"LD_LIBRARY_PATH", folder + ":" + folder + "/driver:" + folder + "/stand-ins"},
          {"PYTHONPATH", folder + "/python"},
          {"LD_PRELOAD", has_space ? preload.substr(folder.size() + 1) : preload},
          // AddressSanitizer would refuse to be loaded second, and its leak check crashes on the thread-local
          // data of a library that was dlopened.
          {"ASAN_OPTIONS", "verify_asan_link_order=0:intercept_tls_get_addr=0"}};
}

}  // namespace ptxemu
