// A cubin is an ELF file of machine code, which we cannot run. Some also hold the PTX that it was made from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxemu {

// One module's PTX.
struct PtxSource {
  std::string name;  // for messages
  std::string text;
  std::string assembler_options;  // as for ptxas
  std::string machine_code;       // a linked cubin of the same kernels, whose tables say what they need
  std::string remark;             // for the user, if an H100 would run code for another architecture
  bool is_compiled = false;       // a device would have machine code, and so no use for the driver's compiler
};

namespace cubin {

using Bytes = std::span<const std::byte>;

// The whole of a 64-bit ELF file that lies in memory, as far as its own tables say.
Bytes at(const void* start);

// The contents of the section with this name, in any 64-bit ELF file. Empty if there is none.
Bytes section(Bytes file, std::string_view name);

struct Architectures {
  uint32_t machine = 0;  // 90 for sm_90
  uint32_t ptx = 0;      // that it was made from
};
std::optional<Architectures> architectures_of(Bytes file);  // nothing unless it is a cubin
bool is_linked(Bytes file);

// What with_ptx() put there. Or else what ptxas keeps under -lineinfo and -G, which lacks the source lines.
std::vector<PtxSource> ptx_in(Bytes file);

// The same cubin with one more section, so a GPU can still load it, and so can we after any cache on disk.
// Bytes that are no ELF file come back unchanged.
std::string with_ptx(std::string file, std::span<const PtxSource> sources);

}  // namespace cubin
}  // namespace ptxemu
