// Instrumentation that looks for NaN: first for the blocks that store one, and then for its birth in one of
// them.
#pragma once

#include "tools/gpu/instrument/log_writer.h"

namespace ptxemu::gpu {

// The log is a byte for each block, which is not zero if the block stored a NaN to global memory.
Instrumented flag_nan_stores(const ptx::Module& module, uint32_t kernel, uint64_t ctas);

// What the entries of `log_nans` hold: first `operands`, as they were before the instruction, then `results`.
struct NanWatch {
  enum class Kind : uint8_t {
    Arithmetic,
    Matrix,      // its operands are other threads' too, so the entry holds nothing
    Store,       // to global memory
    OtherStore,  // a store to any other
  };

  Kind kind = Kind::Arithmetic;
  std::vector<ptx::Operand> operands;  // each is a register, with a type that says how to read it
  std::vector<ptx::Operand> results;
};

// Makes one block log the instructions that give a NaN, or store one.
// `watches` gets an item for each probe.
Instrumented log_nans(const ptx::Module& module, const LogRequest& request, std::vector<NanWatch>& watches);

}  // namespace ptxemu::gpu
