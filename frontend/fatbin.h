// Reads the container in which nvcc embeds device code in a program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "frontend/target.h"
#include "support/result.h"

namespace ptxemu::fatbin {

using Bytes = std::span<const std::byte>;

inline constexpr size_t kHeaderBytes = 16;

enum class Kind : uint8_t { Ptx, Cubin, Other };
enum class Compression : uint8_t { None, Lz4, Zstd };

// One piece of device code. It points into the fatbin's bytes.
struct Entry {
  Kind kind = Kind::Other;
  uint32_t architecture = 0;   // 90 for sm_90 and compute_90
  char suffix = 0;             // 'a' for compute_90a, 'f' for compute_100f, else 0
  uint32_t version_major = 0;  // of the PTX language
  uint32_t version_minor = 0;
  std::string identifier;     // the source file's name, if nvcc recorded it
  std::string ptxas_options;  // those for compiling this PTX, such as "--fmad false" or "-g"
  Compression compression = Compression::None;
  Bytes payload;
  uint64_t uncompressed_bytes = 0;

  ptx::Target target() const { return {architecture, suffix}; }
};

std::string architecture_name(const Entry& entry);  // "compute_90a" for PTX, "sm_90a" for a cubin

// Whether these bytes start with a fatbin's magic number. Four are enough.
bool is_fatbin(Bytes bytes);

// The size of a whole fatbin, from its first kHeaderBytes.
Result<size_t> total_size(Bytes header);

// The fatbins behind a pointer that was given to __cudaRegisterFatBinary or a module-loading call: a fatbin
// or nvcc's wrapper around one. A program linked with -rdc gives the linked fatbin and then those of the
// objects that went into it, which alone hold PTX.
Result<std::vector<Bytes>> unwrap(const void* image);

// The fatbins that lie end to end in an ELF section such as .nv_fatbin.
Result<std::vector<Bytes>> split_section(Bytes section);

// Decompresses nothing.
Result<std::vector<Entry>> list_entries(Bytes fatbin);

// The PTX with the highest target that the device can run, or else the oldest of the newer ones. The
// error names nvcc's flag for PTX.
Result<Entry> best_ptx(std::span<const Entry> entries, const ptx::Device& device = {});

// The machine code that the device would pick, or null.
const Entry* cubin_for(std::span<const Entry> entries, const ptx::Device& device);
bool has_code_for(std::span<const Entry> entries, const ptx::Device& device);  // of either kind

// An entry's contents, decompressed. PTX comes without its trailing NUL bytes.
Result<std::string> extract(const Entry& entry);

}  // namespace ptxemu::fatbin
