// Runs forms on the emulator, with the handlers of one vector instruction set.
#pragma once

#include <string>
#include <vector>

#include "emulator/emulator.h"
#include "tests/isa/probe.h"

namespace ptxemu::probe {

std::vector<VectorIsa> host_vector_isas();
std::string name_of(VectorIsa vectors);

class Runner {
 public:
  explicit Runner(VectorIsa vectors, Engine engine = Engine::Interpreter);

  // `cases` is a multiple of `block`.
  Result<std::vector<uint64_t>> run(const Form& form, const std::vector<uint64_t>& inputs,
                                    uint32_t cases = kCases, uint32_t block = kBlock);
  // The same outputs, from a run in which all the lanes of a warp have one case. It fails if they disagree.
  Result<std::vector<uint64_t>> run_a_warp_each(const Form& form, const std::vector<uint64_t>& inputs);

 private:
  AllocationRef upload(const std::vector<uint64_t>& words);

  Emulator emulator_;
};

}  // namespace ptxemu::probe
