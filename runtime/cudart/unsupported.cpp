#include "runtime/cudart/unsupported.h"

#include <string>

#include "runtime/cudart/api.h"
#include "runtime/faces/hooks.h"

using namespace ptxemu::runtime;

int ptxemu::runtime::refuse_entry_point(const char* name) {
  return run_api(name, ApiCall::Needs::Nothing,
                 [&](ApiCall&) { return unsupported(std::string(name) + " is not supported"); });
}

void ptxemu_report_unsupported(const char* api_name, const char* message) {
  run_api(api_name, ApiCall::Needs::Nothing, [&](ApiCall&) { return unsupported(message); });
}

// It has no way to fail, so it cannot be left to a stub.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
