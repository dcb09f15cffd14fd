// A routine's arguments in memory, as its caller describes them.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "runtime/libraries/view.h"

namespace ptxemu::libraries {

// Where each matrix of a batch is.
struct Batched {
  Batched(const void* only) : pointer(only) {}
  Batched(const void* first, int64_t elements_apart) : pointer(first), stride(elements_apart) {}
  static Batched by_table(const void* table) {
    Batched batched(table);
    batched.is_table = true;
    return batched;
  }

  const void* pointer;
  int64_t stride = 0;
  bool is_table = false;
};

// A size or a step, and what its routine calls it.
struct Named {
  const char* name;
  int64_t value;

  operator int64_t() const { return value; }
};

struct Operand {
  Tensor tensor;  // without its address, or an axis for the batch
  Batched place;
  int64_t offset = 0;  // of the element whose indices are 0

  ElementType type() const { return {tensor.type, tensor.parts}; }
  Operand within(const Band& band) const;
  Operand labelled(std::string_view labels) const;
};

// `labels` has a letter for each axis: see Axis. The batch's is 'z'.
Operand single(std::string name, ElementType type, Batched place);
Operand array(std::string name, ElementType type, Batched place, char label, int64_t count);
// With a negative step, the first element is the last in memory.
Operand vector(std::string name, ElementType type, Batched place, char label, int64_t count, Named step);
Operand matrix(std::string name, ElementType type, Batched place, std::string_view labels, int64_t rows,
               int64_t columns, Named ld);
// One that has these labels and sizes after an operation of 'N', 'T' or 'C'.
Operand matrix_for(char operation, std::string name, ElementType type, Batched place, std::string_view labels,
                   int64_t rows, int64_t columns, Named ld);

// `uplo` is 'L' or 'U'.
inline Band triangle(char uplo, bool with_diagonal = true) {
  const int64_t other = with_diagonal ? 0 : -1;
  return uplo == 'L' ? Band{.above = other} : Band{.below = other};
}

// A number that the host has given, or that the device will hold when the operation's turn has come.
struct Scalar {
  const char* name;
  ElementType type;
  const void* on_device = nullptr;
  Complex value;
};

}  // namespace ptxemu::libraries
