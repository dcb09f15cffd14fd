// The libraries of NVIDIA's that have a stand-in.
#pragma once

#include <algorithm>
#include <string_view>

namespace ptxemu {

struct NvidiaLibrary {
  std::string_view title;
  std::string_view prefix;  // of its functions
  std::string_view file;
  // Its statuses.
  int not_initialized;
  int invalid_value;
  int not_supported;
  int execution_failed;
  int internal_error;
};

// Where one prefix starts with another, the longer comes first.
inline constexpr NvidiaLibrary kNvidiaLibraries[] = {
    {"cuBLASLt", "cublasLt", "libcublasLt", 1, 7, 15, 13, 14},
    {"cuBLAS", "cublas", "libcublas", 1, 7, 15, 13, 14},
    {"cuFFT", "cufft", "libcufft", 1, 4, 16, 6, 5},
    {"cuRAND", "curand", "libcurand", 101, 104, 103, 201, 999},
    {"cuSPARSE", "cusparse", "libcusparse", 1, 3, 10, 6, 7},
    {"cuSOLVER", "cusolver", "libcusolver", 1, 3, 9, 6, 7},
    {"cuDNN", "cudnn", "libcudnn", 1001, 2000, 3000, 5000, 4000},
    {"NCCL", "nccl", "libnccl", 5, 4, 5, 1, 3},
    {"NVML", "nvml", "libnvidia-ml", 1, 2, 3, 999, 999},
};

constexpr bool has_prefix(std::string_view function, std::string_view prefix) {
  return function.size() > prefix.size() && function.starts_with(prefix) && function[prefix.size()] >= 'A' &&
         function[prefix.size()] <= 'Z';
}

constexpr const NvidiaLibrary* library_of(std::string_view function) {
  for (const NvidiaLibrary& library : kNvidiaLibraries) {
    if (has_prefix(function, library.prefix)) return &library;
  }
  return nullptr;
}

// A Python wheel may have put a hash after the name.
inline bool is_library_file_name(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(kNvidiaLibraries, [&](const NvidiaLibrary& library) {
    return name.starts_with(library.file) &&
           name.find_first_of(".-", library.file.size()) == library.file.size();
  });
}

}  // namespace ptxemu
