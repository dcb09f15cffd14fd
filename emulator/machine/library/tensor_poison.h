// Poison's way through a library operation.
//
// Outputs lie in global memory, so the rules are those of a store: a NaN or unwritten data is reported here
// and not again, and an infinity keeps its birth, to explain a later NaN. With clean inputs and finite
// outputs, it costs a look at the inputs' shadows and one scan of the outputs. An input's values are scanned
// only if an output turns out not to be finite, or if the operation is about to overwrite them.
#pragma once

#include <vector>

#include "emulator/machine/events/library_event.h"
#include "emulator/machine/memory/storage.h"

namespace ptxemu {

class TensorPoison {
 public:
  TensorPoison(LibraryEvent& event, const PoisonPolicy& policy);  // before the outputs are written

  void pass_on();  // after

 private:
  struct PoisonedRun {
    uint64_t rank = 0;
    uint64_t count = 0;
    uint64_t position = 0;  // counts the elements before it that take part
    Poison poison;
  };
  struct Input {
    std::vector<PoisonedRun> poisoned;
    bool is_scanned = false;
  };
  class Causes;

  void read_shadow(size_t input);
  void scan(size_t tensor);
  bool is_overwritten(size_t input) const;
  void mark(size_t output, uint64_t address, uint64_t count, const Poison& poison) const;
  void pass_to_copy(size_t output);
  void pass_to_result(size_t output);

  LibraryEvent& event_;
  std::vector<Tensor>& tensors_;
  const PoisonPolicy& policy_;
  std::vector<Input> inputs_;  // one for each tensor
};

}  // namespace ptxemu
