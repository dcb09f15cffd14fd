// A library operation, as listeners hear of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/common/library_operation.h"
#include "emulator/machine/events/incidents.h"

namespace ptxemu {

class Shadow;

struct TensorPlace {
  Tensor::Span span;
  AllocationRef allocation;  // that it lies in, or was meant to; null on the host
  std::optional<BadAccess::Kind> problem;
  bool is_fatal = false;
  std::byte* data = nullptr;  // of Tensor::address; null if that is fatal, or if a replay only announces it
  Shadow* shadow = nullptr;
  uint64_t shadow_start = 0;  // the address of the shadow's first byte
};

// Where a NaN or an infinity came out of inputs that had none.
struct LibraryBirth {
  HostCallRef call;
  std::string element;  // the first: "C[3 + 5 * 64]"
  ptx::Type type{};
  uint64_t count = 0;
  std::string infinite_input;  // an element that a NaN was computed from, if one was infinite
  Poison ancestor;             // that element's
};

struct LibraryEvent {
  struct UnwrittenInput {
    size_t tensor = 0;
    uint64_t rank = 0;  // of the first such element
    uint64_t count = 0;
    Poison poison;
  };

  HostCallRef call;
  LibraryOperation operation;
  std::vector<TensorPlace> places;  // one for each tensor
  std::vector<UnwrittenInput> unwritten;
  std::vector<Poison> births;  // each has a LibraryBirth; known only at the end
};

}  // namespace ptxemu
