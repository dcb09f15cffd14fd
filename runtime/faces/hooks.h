// All that is exported for the faces and the preloaded library.
#pragma once

// The function that has this name in NVIDIA's runtime or driver, or null. A few of the runtime's take other
// arguments in CUDA 12 than in 13.
extern "C" [[gnu::visibility("default")]] void* ptxemu_entry_point(const char* name, int cuda_major);

// The same for NVIDIA's other libraries; libptxemu-libraries.so exports this one. A function of theirs that
// we lack gets one that says so.
extern "C" [[gnu::visibility("default")]] void* ptxemu_library_entry_point(const char* name);

// Told of each function that NVRTC or nvJitLink exports. Returns one to call in its place, or null.
extern "C" [[gnu::visibility("default")]] void* ptxemu_wrap_compiler(const char* path, const char* symbol,
                                                                     void* original);

namespace ptxemu {

// Our libraries have this among their symbols, which tells them from NVIDIA's.
inline constexpr const char* kEntryPointHook = "ptxemu_entry_point";
inline constexpr const char* kLibraryEntryPointHook = "ptxemu_library_entry_point";

}  // namespace ptxemu
