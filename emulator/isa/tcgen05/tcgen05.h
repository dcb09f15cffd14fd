// PTX ISA, "TensorCore 5th Generation Family Instructions". lower/tcgen05.cpp puts these ops together.
//
// Each is done as soon as it is issued. That a program must wait for it matters only to the race check, which
// hears of it in a TensorMemoryEvent.
#pragma once

#include <cstdint>

#include "emulator/isa/semantics.h"
#include "emulator/machine/events/access_events.h"

namespace ptxemu::isa::tcgen05 {

// ---- Allocation, waits and fences (management.cpp) ----

Semantics allocate();  // from a number of columns, gives their address
Semantics release();   // from an address, and a number of columns
Semantics relinquish();
Semantics announce(TensorMemoryEvent::Kind wait_or_fence);

// ---- Loads and stores (fragments.cpp) ----

struct CellOffset {
  uint32_t lane = 0;
  uint32_t column = 0;

  uint32_t bytes() const { return column * kTensorColumnBytes + lane * kTensorCellBytes; }
};

// PTX ISA, "Data Movement Shape". A cell is the sum of its thread's offset and its register's.
struct FragmentShape {
  enum class Kind : uint8_t { By32x32, By16x64, By16x128, By16x256, By16x32Twice };

  Kind kind = Kind::By32x32;
  bool stores = false;
  bool in_halves = false;  // a register is the low halves of two cells in a row
  uint8_t registers = 0;
  uint32_t split = 0;  // how many columns lie between the two accesses of the last kind

  CellOffset of_thread(unsigned lane) const;
  CellOffset of_register(unsigned index) const;
};

// From an address in tensor memory and an offset, gives the shared address of each thread's first cell.
Semantics place_fragment(const FragmentShape& shape);

// ---- Copies and shifts (copies.cpp). Their sources are an address, an offset and a copy's descriptor. ----

struct CopyShape {
  enum class Kind : uint8_t { Rows128, Rows64ToHalves, Rows64ToNeighbours, Rows32, Rows4 };

  Kind kind = Kind::Rows128;
  uint8_t row_bytes = 0;
  uint16_t ctas = 1;
  uint32_t element_bits = 8;  // in shared memory; narrower ones are widened to a byte
};
Semantics copy(const CopyShape& shape);
Semantics shift(unsigned ctas);

// ---- Products (products.cpp) ----

struct ProductForm {
  enum class Kind : uint8_t { F16, Tf32, F8f6f4, I8, Mxf8f6f4, Mxf4, Mxf4nvf4 };
  // Its sources. Each address has a second source, for its offset. What the instruction lacks is 0.
  enum Source : uint8_t {
    kD = 0,
    kA = 2,
    kB = 4,
    kMetadata,
    kDescriptor = 7,
    kScalesA,
    kScalesB = 10,
    kUsesD = 12,
    kScaleOfD,
    kZeroColumns,
    kDisabledLanes
  };

  Kind kind = Kind::F16;
  uint8_t ctas = 1;
  uint8_t scales = 0;  // in a row of A
  bool is_sparse = false;
  bool a_in_tensor_memory = false;
  bool keeps_weights = false;  // .ws
  bool shifts_a = false;
  uint8_t unused = 0;
};
Semantics multiply(const ProductForm& form);

}  // namespace ptxemu::isa::tcgen05
