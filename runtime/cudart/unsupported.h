#pragma once

namespace ptxemu::runtime {

// Makes an `unsupported` finding, and returns cudaErrorNotSupported.
int refuse_entry_point(const char* name);

}  // namespace ptxemu::runtime
