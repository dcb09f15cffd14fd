#pragma once

#include "emulator/common/launch.h"

namespace ptxemu {

// As files and JSON spell it.
constexpr const char* name_of(Fault fault) {
  switch (fault) {
    case Fault::IllegalAddress: return "illegal-address";
    case Fault::MisalignedAddress: return "misaligned-address";
    case Fault::InvalidAddressSpace: return "invalid-address-space";
    case Fault::IllegalInstruction: return "illegal-instruction";
    case Fault::InvalidPc: return "invalid-pc";
    case Fault::StackOverflow: return "stack-overflow";
    case Fault::Assert: return "assert";
    case Fault::Trap: return "trap";
    case Fault::Deadlock: return "deadlock";
    case Fault::Unsupported: break;
  }
  return "unsupported";
}

}  // namespace ptxemu
