#include <fmt/core.h>

#include <cstring>
#include <set>

#include "api/relay.h"
#include "emulator/common/host_stack.h"
#include "frontend/parser.h"
#include "report/report.h"
#include "runtime/core/kernels/direct_launch.h"
#include "runtime/run_options.h"
#include "support/text.h"

namespace ptxemu::api {
namespace {

template <class T>
T value_of(Result<T> result) {
  if (!result) throw Error(to_string(result.error()));
  return *std::move(result);
}

RunOptions options_of(const std::string& text) {
  const std::set<std::string> known{"check",  "fill", "fusion",  "override", "suppress",
                                    "engine", "gpu",  "threads", "timeout",  "schedule-seed"};
  RunOptions options = value_of(parse_run_options_text(text));
  for (const auto& [name, value] : options.given) {
    if (!known.contains(name)) throw Error(fmt::format("--{} is not an option of the library", name));
  }
  return options;
}

Dim3 size_of(const Dimensions& size) { return {size.x, size.y, size.z}; }

std::vector<std::byte> pack(const Kernel& kernel, const std::vector<Argument>& arguments) {
  if (arguments.size() != kernel.parameters.size()) {
    throw Error(fmt::format("{} takes {}, not {}", demangle(kernel.function->name),
                            count_of(kernel.parameters.size(), "argument"), arguments.size()));
  }
  std::vector<std::byte> packed(kernel.argument_bytes);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto [offset, bytes] = kernel.parameters[i];
    if (arguments[i].bytes().size() != bytes) {
      throw Error(fmt::format("argument {} must have {}, not {}", i, count_of(bytes, "byte"),
                              arguments[i].bytes().size()));
    }
    std::memcpy(packed.data() + offset, arguments[i].bytes().data(), bytes);
  }
  return packed;
}

}  // namespace

class Device::State final : public FindingSink {
 public:
  explicit State(const std::string& text)
      : options(options_of(text)),
        suppressions(value_of(read_suppressions(options.report.suppression_files))),
        session(options, this, {&relay}) {}

  void add(ptxemu::Finding finding) override { findings.push_back(std::move(finding)); }

  // With the findings and notes since the last one.
  Outcome outcome_of(LaunchResult result) {
    Outcome outcome{result.fault ? name_of(*result.fault) : "", std::move(result.standard_output)};
    for (const ptxemu::Finding& found : make_report(std::exchange(findings, {}), suppressions).findings) {
      outcome.findings.push_back({std::string(name_of(found.kind)), found.severity == Severity::Error,
                                  found.message, location_of(found.location), to_text(found, {})});
    }
    outcome.notes = std::exchange(notes, {});
    return outcome;
  }

  HostCallRef call(std::string name) {
    ++calls;
    return std::make_shared<HostCall>(
        HostCall{calls, std::move(name), {calls}, std::make_shared<HostStack>()});
  }

  void copy(uint64_t to, uint64_t from, size_t bytes, Pointer on_device, std::string name) {
    DeviceMemory& memory = emulator.memory();
    if (!memory.find(DeviceAddress{static_cast<uint64_t>(on_device)}) ||
        !memory.copy({{to}, {from}, {bytes}, call(std::move(name))})) {
      throw Error(fmt::format("no allocation has {} at {:#x}", count_of(bytes, "byte"),
                              static_cast<uint64_t>(on_device)));
    }
  }

  runtime::LoadedKernel find_kernel(const std::string& name) const {
    std::vector<runtime::LoadedKernel> found;
    for (const auto& [owner, module] : modules) {
      for (const ptx::Function& function : module->source().functions) {
        if (!function.is_kernel || !function.defined) continue;
        if (function.name != name && bare_name(demangle(function.name)) != name) continue;
        found.push_back({std::make_shared<runtime::Function>(owner, function.name), module,
                         value_of(module->kernel(function.name))});
      }
    }
    if (found.size() != 1) throw Error(fmt::format("{} kernels are named {}", found.size(), name));
    return found.front();
  }

  const RunOptions options;
  const std::vector<Suppression> suppressions;
  std::vector<ptxemu::Finding> findings;
  Relay relay;
  Session session;
  Emulator& emulator = session.emulator();
  std::vector<std::pair<std::shared_ptr<runtime::Module>, std::shared_ptr<LoadedModule>>> modules;
  std::set<std::string> noted;
  std::vector<std::string> notes;  // since the last launch
  uint64_t calls = 0;
  uint64_t launches = 0;
  bool has_freed = false;
};

Device::Device(const std::string& options) : state_(std::make_unique<State>(options)) {}

Device::~Device() = default;

void Device::listen(Listener& listener) { state_->relay.add(listener); }

void Device::load(const std::string& name, const std::string& ptx) {
  const auto source = value_of(ptx::parse_module(name, ptx));
  const auto owner = value_of(runtime::Module::direct(source, "", *state_->options.emulator.gpu,
                                                      [state = state_.get()](const std::string& note) {
                                                        if (state->noted.insert(note).second)
                                                          state->notes.push_back(note);
                                                      }));
  state_->modules.emplace_back(owner, value_of(state_->emulator.load(source, "", state_->call("load"))));
}

Pointer Device::allocate(size_t bytes) {
  const AllocationRef allocation =
      value_of(state_->emulator.memory().allocate({MemoryKind::Device, bytes, state_->call("allocate")}));
  return Pointer{raw(allocation->start)};
}

void Device::free(Pointer pointer) {
  const DeviceAddress address{static_cast<uint64_t>(pointer)};
  const AllocationRef allocation = state_->emulator.memory().find(address);
  if (!allocation || allocation->start != address || allocation->kind != MemoryKind::Device)
    throw Error(fmt::format("no allocation starts at {:#x}", raw(address)));
  state_->emulator.memory().release(allocation, state_->call("free"));
  state_->has_freed = true;
}

void Device::upload(Pointer to, const void* from, size_t bytes) {
  state_->copy(static_cast<uint64_t>(to), reinterpret_cast<uint64_t>(from), bytes, to, "upload");
}

void Device::download(void* to, Pointer from, size_t bytes) {
  state_->copy(reinterpret_cast<uint64_t>(to), static_cast<uint64_t>(from), bytes, from, "download");
}

Outcome Device::launch(const std::string& kernel, const Shape& shape,
                       const std::vector<Argument>& arguments) {
  const runtime::LoadedKernel loaded = state_->find_kernel(kernel);
  LaunchConfig config{.number = state_->launches,
                      .grid = size_of(shape.grid),
                      .block = size_of(shape.block),
                      .dynamic_shared_bytes = shape.dynamic_shared_bytes,
                      .arguments = pack(*loaded.code, arguments),
                      .call = state_->call("launch"),
                      .stack_limit_bytes = shape.stack_bytes};
  if (const auto fits = runtime::settle_direct_launch(loaded, config); !fits)
    throw Error(fits.error().message);
  ++state_->launches;
  return state_->outcome_of(state_->emulator.launch(*loaded.code, config));
}

Outcome Device::finish() {
  Ownership owned{state_->emulator.memory().live_allocations(), state_->has_freed, "Device::free"};
  std::erase_if(owned.unfreed, [](const AllocationRef& it) { return it->kind != MemoryKind::Device; });
  state_->session.finish(std::move(owned));
  return state_->outcome_of({});
}

}  // namespace ptxemu::api
