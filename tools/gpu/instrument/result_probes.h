#pragma once

#include "tools/gpu/instrument/log_writer.h"

namespace ptxemu::gpu {

enum class Detail : uint8_t {
  Everything,  // that can be seen without disturbing ptxas, as far as we know
  Memory,      // only what is loaded, what is stored, and predicates: the kernel needs those values anyway
};

// Makes one block log the results of its instructions.
Instrumented log_results(const ptx::Module& module, const LogRequest& request, Detail detail);

}  // namespace ptxemu::gpu
