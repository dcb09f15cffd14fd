// What machine code declares that its kernels need. Only its tables are read, never its instructions.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace ptxemu::cubin {

struct KernelResources {
  uint32_t registers = 0;    // for each thread
  uint32_t local_bytes = 0;  // as cudaFuncGetAttributes gives them: 0 if the linker met recursion
  uint32_t stack_bytes = 0;  // that a launch makes room for; recursion and alloca take more
  uint32_t barriers = 0;
};

struct Resources {
  // What a call of the function takes from the stack: 0 if ptxas inlined it. A kernel is a function too.
  uint32_t frame_bytes(const std::string& kernel, const std::string& function) const;

  // Before a link, `kernels` has device functions too, and the figures of each leave out what it calls.
  bool is_linked = false;
  std::map<std::string, KernelResources, std::less<>> kernels;
  std::map<std::string, uint32_t> frames;  // by symbol
};

// Empty for a file that is damaged.
Resources resources_in(std::string_view file);

}  // namespace ptxemu::cubin
