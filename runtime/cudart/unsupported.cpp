#include "runtime/cudart/unsupported.h"

#include <string>

#include "runtime/cudart/api.h"

using namespace ptxemu::runtime;

int ptxemu::runtime::refuse_entry_point(const char* name) {
  return run_api(name, ApiCall::Needs::Nothing,
                 [&](ApiCall&) { return unsupported(std::string(name) + " is not supported"); });
}

// It has no way to fail, so it cannot be left to a stub.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
