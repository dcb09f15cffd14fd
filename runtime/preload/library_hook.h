// The one function that our libcudart exports for the preloaded library. It also tells ours from NVIDIA's.
#pragma once

extern "C" [[gnu::visibility("default")]] void ptxemu_report_unsupported(const char* api,
                                                                         const char* message);

namespace ptxemu {

inline constexpr const char* kLibraryHook = "ptxemu_report_unsupported";

}  // namespace ptxemu
