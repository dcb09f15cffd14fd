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

// Where a NaN or an infinity came out of inputs that had none, or an operator took unwritten elements.
struct LibraryBirth {
  struct Operand {
    std::string name;
    ptx::Type type{};
    uint64_t bits = 0;
  };

  HostCallRef call;
  std::string element;  // the first: "C[3 + 5 * 64]"
  ptx::Type type{};
  bool in_operator = false;
  uint64_t count = 0;
  std::vector<Operand> operands;  // where the element has one from an input
  std::string infinite_input;     // an element that a NaN was computed from, if one was infinite
  Poison ancestor;                // that element's, or the unwritten one's,
  AllocationRef allocation;       // which lies here
  uint64_t offset = 0;
};

// Whether it was born in an operator, and so is yet to be reported.
inline bool is_deferred(const Poison& poison) {
  if (!poison.birth) return false;
  if (poison.birth->library) return poison.birth->library->in_operator;
  return poison.birth->site.launch->config.is_operator &&
         (poison.taint == Taint::Nan || poison.taint == Taint::Infinity);
}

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
  std::vector<Poison> garbage;  // that kernels made, and that a library computes with
  std::vector<Poison> births;   // that are reported now; known only at the end
};

}  // namespace ptxemu
