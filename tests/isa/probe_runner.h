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
  explicit Runner(VectorIsa vectors);

  // `cases` is a multiple of kBlock.
  Result<std::vector<uint64_t>> run(const Form& form, const std::vector<uint64_t>& inputs,
                                    uint32_t cases = kCases);

 private:
  AllocationRef upload(const std::vector<uint64_t>& words);

  Emulator emulator_;
};

}  // namespace ptxemu::probe
