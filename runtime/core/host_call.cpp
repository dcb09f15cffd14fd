#include "runtime/core/host_call.h"

#include <algorithm>
#include <atomic>

#include "runtime/core/backtrace.h"
#include "runtime/core/interpreter.h"

namespace ptxemu::runtime {
namespace {

std::atomic<uint64_t> calls_made = 0;
thread_local const char* outer_call = nullptr;

std::shared_ptr<HostCall> record(std::string api, std::vector<uintptr_t> stack = program_return_addresses()) {
  if (Interpreter* script = interpreter) script->add_frames(stack);
  return std::make_shared<HostCall>(HostCall{++calls_made, std::move(api), std::move(stack)});
}

}  // namespace

OuterCall::OuterCall(const char* name) : is_outermost_(outer_call == nullptr) {
  if (is_outermost_) outer_call = name;
}

OuterCall::~OuterCall() {
  if (is_outermost_) outer_call = nullptr;
}

HostCallRef record_host_call(std::string api) {
  if (outer_call == nullptr) return record(std::move(api));
  const std::string_view name = outer_call;
  return record(std::string(name.substr(0, name.find('_'))));  // without _v2
}

HostCallRef record_script_call(std::string api) { return record(std::move(api), {}); }

HostCallRef renumber(const HostCall& call) {
  return std::make_shared<HostCall>(HostCall{++calls_made, call.api, call.return_addresses});
}

HostCallRef record_host_fault(uintptr_t instruction) {
  const auto call = record("");
  std::vector<uintptr_t>& addresses = call->return_addresses;
  const auto fault = std::ranges::find(addresses, instruction);
  if (fault != addresses.end()) {
    ++*fault;  // readers step back from a return address into its call
    addresses.erase(addresses.begin(), fault);
  }
  return call;
}

}  // namespace ptxemu::runtime
