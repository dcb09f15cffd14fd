#include "runtime/core/host_call.h"

#include <execinfo.h>

#include <algorithm>
#include <array>
#include <atomic>

// The linker's names for the two ends of this library's code.
extern "C" const char kCodeStart[] asm("__ehdr_start") __attribute__((visibility("hidden")));
extern "C" const char kCodeEnd[] asm("__etext") __attribute__((visibility("hidden")));

namespace ptxemu::runtime {
namespace {

constexpr int kMaxFrames = 96;  // Thrust built without optimisation is some 40 deep

std::atomic<uint64_t> calls_made = 0;
thread_local const char* outer_call = nullptr;

bool is_ours(uintptr_t address) {
  return address >= reinterpret_cast<uintptr_t>(kCodeStart) &&
         address < reinterpret_cast<uintptr_t>(kCodeEnd);
}

std::shared_ptr<HostCall> record(std::string api) {
  auto call = std::make_shared<HostCall>(HostCall{++calls_made, std::move(api)});
  std::array<void*, kMaxFrames> frames;
  const int count = backtrace(frames.data(), kMaxFrames);
  call->return_addresses.reserve(count);
  for (int i = 0; i < count; ++i) {
    const auto address = reinterpret_cast<uintptr_t>(frames[i]);
    if (!is_ours(address)) call->return_addresses.push_back(address);
  }
  return call;
}

}  // namespace

OuterCall::OuterCall(const char* name) : is_outermost_(outer_call == nullptr) {
  if (is_outermost_) outer_call = name;
}

OuterCall::~OuterCall() {
  if (is_outermost_) outer_call = nullptr;
}

const char* OuterCall::name() { return outer_call; }

HostCallRef record_host_call(std::string api) {
  if (outer_call == nullptr) return record(std::move(api));
  const std::string_view name = outer_call;
  return record(std::string(name.substr(0, name.find('_'))));  // without _v2
}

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
