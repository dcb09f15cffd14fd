// Which PTX a device's driver takes, and how it refuses the rest. None of this applies to the code that nvcc
// has packed into a program, which ptxas has seen already.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "emulator/model/gpu.h"
#include "frontend/cubin.h"
#include "frontend/module.h"
#include "runtime/core/kernels/jit_options.h"

namespace ptxemu::runtime {

enum class Purpose : uint8_t { Run, Link };  // what is to be linked may leave symbols undefined

ApiResult<std::shared_ptr<const ptx::Module>> accept_text(const PtxSource& source, const JitOptions& options,
                                                          Purpose purpose);

// The public symbols of a link's inputs so far.
class LinkSymbols {
 public:
  ApiResult<> add(const ptx::Module& module);  // fails if it contradicts an earlier one

 private:
  struct Known {
    std::vector<uint64_t> sizes;  // of a variable, or of a function's results and parameters; none if unknown
    bool is_defined = false;      // and not weakly
  };

  ApiResult<> add(const std::string& name, Known symbol);

  std::map<std::string, Known> known_;
};

// Of the result of a link.
ApiResult<> accept_linked(const ptx::Module& module);

// Fails if ptxas cannot fit an instruction into the registers that a kernel's directives leave. It finds that
// only while it generates code, which is slow, so it is asked only about kernels that come near.
Result<void> check_register_bounds(const ptx::Module& module, std::string_view assembler_options,
                                   const GpuModel& gpu);

}  // namespace ptxemu::runtime
