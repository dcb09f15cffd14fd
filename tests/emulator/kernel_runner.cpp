#include "tests/emulator/kernel_runner.h"

#include <cstring>
#include <stdexcept>
#include <utility>

#include "frontend/parser.h"

namespace ptxemu::test {
namespace {

template <class T>
T value_of(Result<T> result) {
  if (!result) throw std::runtime_error(to_string(result.error()));
  return *std::move(result);
}

// All that leave the options' tracking as it is.
KindSet checks_for(const EmulatorOptions& options, bool races) {
  KindSet kinds = KindSet::all();
  if (!races) kinds = kinds - KindSet::with(kOfOrder);
  if (!options.track_non_finite) kinds = kinds - KindSet::with(kTracksNonFinite);
  return options.track_unwritten ? kinds : kinds - KindSet::with(kTracksUnwritten);
}

}  // namespace

Bench::Bench(const std::string& ptx, const EmulatorOptions& options, Listener* listener, bool races)
    : Bench(ptx, options, checks_for(options, races), listener) {}

Bench::Bench(const std::string& ptx, const EmulatorOptions& options, KindSet checks, Listener* listener)
    : session_({options, checks}, this) {
  if (listener != nullptr) emulator_.add_listener(*listener);
  module_ = value_of(emulator_.load(value_of(ptx::parse_module("test.ptx", ptx)), "", nullptr));
}

Observed Bench::run_on(const std::string& kernel, std::span<std::byte> data, const Shape& shape) {
  DeviceMemory& memory = emulator_.memory();
  const AllocationRef buffer = value_of(memory.allocate({MemoryKind::Device, data.size()}));
  const Strided device{raw(buffer->start)};
  const Strided host{reinterpret_cast<uint64_t>(data.data())};
  memory.copy({device, host, {data.size()}});

  LaunchConfig config{0, shape.grid, shape.block, shape.dynamic_shared_bytes,
                      std::vector<std::byte>(sizeof(uint64_t))};
  std::memcpy(config.arguments.data(), &device.address, sizeof(uint64_t));
  LaunchResult result = emulator_.launch(*value_of(module_->kernel(kernel)), config);
  memory.copy({host, device, {data.size()}});
  memory.release(buffer, nullptr);
  return {std::move(result), std::exchange(findings_, {})};
}

}  // namespace ptxemu::test
