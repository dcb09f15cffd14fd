#include "runtime/core/kernels/jit_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "emulator/model/occupancy.h"

namespace ptxemu::runtime {
namespace {

enum class JitOption : uint32_t {
  MaxRegisters = 0,
  ThreadsPerBlock = 1,
  WallTime = 2,
  InfoLog = 3,
  InfoLogBytes = 4,
  ErrorLog = 5,
  ErrorLogBytes = 6,
  OptimizationLevel = 7,
  Target = 9,
  DebugInfo = 11,
  Fma = 24,
  MinCtasPerSm = 31,
  MaxThreadsPerBlock = 32,
  OverrideDirectives = 33,
  Count = 35,
};

constexpr unsigned kHighestLevel = 3;
constexpr unsigned kArchitectureMask = 0xFFFF;  // the rest stands for a suffix

}  // namespace

void JitOptions::Log::write(const std::string& message) const {
  if (text == nullptr || capacity == 0) return;
  std::snprintf(text, capacity, "%s", message.c_str());
  // The program may use the same options again, so an empty log leaves the capacity as it is.
  if (used != nullptr && !message.empty()) *used = reinterpret_cast<void*>(std::strlen(text) + 1);
}

ApiResult<JitOptions> JitOptions::read(unsigned count, const void* names, void** values, Use use) {
  if (count != 0 && (names == nullptr || values == nullptr)) return invalid_value();
  JitOptions options;
  Log info;
  bool debugs = false;
  bool optimizes = false;
  for (unsigned i = 0; i < count; ++i) {
    JitOption name{};
    std::memcpy(&name, static_cast<const char*>(names) + i * sizeof name, sizeof name);
    const auto number = static_cast<unsigned>(reinterpret_cast<uintptr_t>(values[i]));
    const auto pass = [&](std::string_view option, unsigned value) {
      options.assembler_options += fmt::format(" {}={}", option, value);
    };
    if (name >= JitOption::Count || (name == JitOption::MaxRegisters && number == 0) ||
        (use == Use::LinkInput && (name == JitOption::Target || name == JitOption::Fma)))
      return invalid_value();
    switch (name) {
      case JitOption::MaxRegisters: pass("--maxrregcount", number); break;
      case JitOption::ThreadsPerBlock: pass("--maxrregcount", most_registers_for(number)); break;
      case JitOption::WallTime: values[i] = nullptr; break;
      case JitOption::InfoLog: info.text = static_cast<char*>(values[i]); break;
      case JitOption::InfoLogBytes: info.capacity = number; break;
      case JitOption::ErrorLog: options.errors.text = static_cast<char*>(values[i]); break;
      case JitOption::ErrorLogBytes: options.errors = {options.errors.text, number, &values[i]}; break;
      case JitOption::OptimizationLevel:
        pass("--opt-level", std::min(number, kHighestLevel));
        optimizes = number != 0;
        break;
      case JitOption::Target: options.architecture = number & kArchitectureMask; break;
      case JitOption::DebugInfo: debugs = number != 0; break;
      case JitOption::MinCtasPerSm: pass("--minnctapersm", number); break;
      case JitOption::MaxThreadsPerBlock: pass("--maxntid", number); break;
      case JitOption::OverrideDirectives:
        if (number != 0) options.assembler_options += " --override-directive-values";
        break;
      default: break;  // it changes neither results nor what a kernel needs
    }
  }
  if (debugs) options.assembler_options += " -g";
  options.is_contradictory = debugs && optimizes;
  info.write("");
  options.errors.write("");
  return options;
}

}  // namespace ptxemu::runtime
