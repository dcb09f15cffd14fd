// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frontend/types.h"
#include "support/result.h"

namespace ptxemu {

struct NpyArray {
  std::string dtype;  // without a byte order: "f4"
  std::vector<uint64_t> shape;
  std::string data;  // little-endian and in C order, whatever the file had

  uint64_t item_bytes() const;
  ptx::Type type() const;  // of each number, so f32 for "c8"; None for "V2", which is only bytes
};

Result<NpyArray> read_npy(const std::string& path);

// Zeros. A type that NumPy lacks, such as bf16, is stored as unsigned integers.
Result<NpyArray> make_npy(ptx::Type type, std::vector<uint64_t> shape);

// These replace only an empty file or another .npy, and never with half of one.
Result<void> check_npy_target(const std::string& path);
Result<void> write_npy(const std::string& path, const NpyArray& array);

}  // namespace ptxemu
