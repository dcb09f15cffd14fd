// Which lane holds which element, for each form of the matrix instructions.
#pragma once

#include "emulator/ir/matrix.h"

namespace ptxemu::matrix {

using ConstantIn = std::function<std::optional<uint64_t>(const ptx::Operand&)>;

// Nothing if the instruction is of another kind, or is one that the GPU lacks.
//
// A product's sources are A, B, C, then the metadata, and then `use_c` or the two registers of scales. For
// wgmma, A is as it would be in registers, and B is in runs of 16 bytes, one for each lane of four sources.
// So are the rows that ldmatrix loads and stmatrix stores.
std::optional<Operation> operation_of(const ConstantIn& constant_in, const ptx::Instruction& instruction,
                                      const GpuModel& gpu);

unsigned scales_in_a_row(const ptx::Instruction& instruction);  // of a block-scaled form; 0 if it cannot be

// What ldmatrix does with the rows of `count` 8x8 matrices.
Rearrangement rows_to_squares(unsigned count, bool transposed);

// The fragment that wmma.load makes or wmma.store takes.
std::optional<Fragment> fragment_of(const ptx::Instruction& instruction);

// The immediates and the operands of wgmma.mma_async, whose positions vary.
struct WarpgroupOperands {
  explicit WarpgroupOperands(const ptx::Instruction& instruction);

  const ptx::Operand* metadata = nullptr;
  const ptx::Operand* use_c = nullptr;
  uint64_t selector = 0;
  bool a_in_registers = false;
  bool negated = false;
  bool transposes_a = false;
  bool transposes_b = false;
  bool valid = true;
};

}  // namespace ptxemu::matrix
