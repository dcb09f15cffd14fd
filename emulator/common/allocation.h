#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "emulator/common/basics.h"

namespace ptxemu {

enum class MemoryKind : uint8_t {
  Device,      // cudaMalloc
  Managed,     // cudaMallocManaged: the address is the host's too
  Pinned,      // cudaMallocHost: likewise
  Registered,  // cudaHostRegister: the program's own memory
  Variable,    // __device__
  Constant,    // __constant__
  Piece,       // a part of a pool, annotated through NVTX
  Array,       // cudaMallocArray: texels, which only textures, surfaces and copies reach
  Internal,    // the runtime's own, such as a texture's descriptor
};

struct AllocationRequest {
  MemoryKind kind = MemoryKind::Device;
  uint64_t bytes = 0;
  HostCallRef call;
  std::string name;        // of a variable
  uint64_t pitch = 0;      // cudaMallocPitch: the distance between rows,
  uint64_t row_bytes = 0;  // and how much of each was asked for
};

// One object in global memory. It outlives its release, so that a late use can name it.
struct Allocation : AllocationRequest {
  DeviceAddress start{};
  unsigned device = 0;  // the ordinal of the one that made it
  HostCallRef released_by;
  bool released = false;

  bool contains(DeviceAddress address) const { return raw(address) - raw(start) < bytes; }
  bool host_can_touch() const {
    return kind == MemoryKind::Managed || kind == MemoryKind::Pinned || kind == MemoryKind::Registered;
  }
};
using AllocationRef = std::shared_ptr<const Allocation>;

}  // namespace ptxemu
