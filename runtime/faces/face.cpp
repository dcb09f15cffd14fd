// The whole of libcudart.so.13, libcuda.so.1, libcublas.so.13 and the rest: each function is a jump into
// libptxemu-core.so or libptxemu-libraries.so, so a process has one device however many of them it loads. A
// jump leaves the arguments and the stack as the caller made them. CMake defines ENTRY_POINTS and CUDA_MAJOR.
#include "runtime/faces/hooks.h"

#define ENTRY_POINT(name)                                                                           \
  extern "C" {                                                                                      \
  [[gnu::used]] void* target_of_##name;                                                             \
  [[gnu::naked, gnu::visibility("default")]] void name() { asm("jmp *target_of_" #name "(%rip)"); } \
  }
#include ENTRY_POINTS
#undef ENTRY_POINT

namespace {

[[gnu::constructor]] void find_targets() {
#ifdef CUDA_MAJOR
#define ENTRY_POINT(name) target_of_##name = ptxemu_entry_point(#name, CUDA_MAJOR);
#else
#define ENTRY_POINT(name) target_of_##name = ptxemu_library_entry_point(#name);
#endif
#include ENTRY_POINTS
}

}  // namespace
