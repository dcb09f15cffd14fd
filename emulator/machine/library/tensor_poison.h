// Poison's way through a library operation.
//
// Outputs lie in global memory, so the rules are those of a store: a NaN or unwritten data is reported here
// and not again, and an infinity keeps its birth, to explain a later NaN. An operator reports nothing, and
// all that it bears stays in memory as poison. With clean inputs and finite
// outputs, it costs a look at the inputs' shadows and one scan of the outputs. An input's values are scanned
// only if an output turns out not to be finite, or if the operation is about to overwrite them.
#pragma once

#include <vector>

#include "emulator/machine/library/tensor_causes.h"
#include "emulator/machine/memory/storage.h"

namespace ptxemu {

class TensorPoison {
 public:
  TensorPoison(LibraryEvent& event, const PoisonPolicy& policy);  // before the outputs are written

  void pass_on();  // after

 private:
  void read_shadow(size_t input);
  void scan(size_t tensor);
  bool is_overwritten(size_t input) const;
  void mark(size_t output, uint64_t address, uint64_t count, const Poison& poison) const;
  void mark_ranks(size_t output, uint64_t rank, uint64_t count, const Poison& poison) const;
  Poison taken_from_unwritten(size_t output, bool is_moved) const;
  std::shared_ptr<LibraryBirth> birth_at(size_t output, uint64_t rank, const TensorCauses& causes) const;
  void pass_to_copy(size_t output);
  void pass_to_result(size_t output);

  LibraryEvent& event_;
  std::vector<Tensor>& tensors_;
  const PoisonPolicy& policy_;
  std::vector<std::vector<PoisonedRun>> poisoned_;  // for each tensor
  std::vector<bool> is_scanned_;
};

}  // namespace ptxemu
