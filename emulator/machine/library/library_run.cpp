#include "emulator/machine/library/library_run.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>

#include "emulator/machine/library/tensor_poison.h"
#include "numerics/float_environment.h"

namespace ptxemu {
namespace {

using Kind = BadAccess::Kind;

bool share_an_element(const Tensor& one, const Tensor& other) {
  std::vector<std::pair<uint64_t, uint64_t>> runs;  // where each ends, and starts
  one.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    runs.emplace_back(at + count * one.element_bytes(), at);
  });
  std::ranges::sort(runs);
  bool shared = false;
  other.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    const auto next = std::ranges::upper_bound(runs, std::pair(at, UINT64_MAX));
    shared |= next != runs.end() && next->second < at + count * other.element_bytes();
  });
  return shared;
}

class LibraryRun final : public LibraryContext {
 public:
  LibraryRun(const HostCallRef& call, DeviceMemory& memory, const PoisonPolicy& policy, WorkerPool& workers)
      : memory_(memory), policy_(policy), workers_(workers), event_{call} {}

  std::byte* declare(Tensor tensor) override;
  uint32_t declared() const override { return event_.places.size(); }
  void refuse(std::optional<Complaint> complaint) override;
  void be_operator() override { event_.operation.is_operator = true; }
  void compute(const std::function<void()>& body) override;
  void in_parallel(uint64_t count, const std::function<void(uint64_t)>& task) override;

  std::optional<Fault> finish();

 private:
  // A tensor that overruns by less than a device would notice works on a copy, of which only a part is real.
  struct Bounce {
    std::vector<std::byte> bytes;
    std::span<std::byte> real;
    uint64_t offset = 0;
    bool is_written = false;
  };

  TensorPlace place(const Tensor& tensor);
  std::byte* bounce(const Tensor& tensor, const Tensor::Span& span, const DeviceMemory::Mapping& mapping);
  std::optional<Complaint> overlap() const;

  DeviceMemory& memory_;
  const PoisonPolicy& policy_;
  WorkerPool& workers_;
  LibraryEvent event_;
  std::vector<std::shared_ptr<Storage>> kept_;
  std::deque<Bounce> bounces_;
  bool is_refused_ = false;
  std::optional<Fault> fault_;
};

std::byte* LibraryRun::declare(Tensor tensor) {
  const TensorPlace& placed = event_.places.emplace_back(place(tensor));
  if (placed.is_fatal && !fault_)
    fault_ = placed.problem == Kind::Misaligned ? Fault::MisalignedAddress : Fault::IllegalAddress;
  event_.operation.tensors.push_back(std::move(tensor));
  return placed.data;
}

TensorPlace LibraryRun::place(const Tensor& tensor) {
  TensorPlace placed{tensor.span()};
  const auto [start, bytes] = placed.span;
  if (tensor.on_host || bytes == 0) {
    alignas(16) static std::array<std::byte, 16> nothing;
    placed.data = tensor.on_host ? reinterpret_cast<std::byte*>(tensor.address) : nothing.data();
    return placed;
  }
  DeviceMemory::Mapping mapping = memory_.map(DeviceAddress{start});
  if (!mapping) mapping = memory_.map(DeviceAddress{tensor.address});
  placed.allocation = mapping ? mapping.allocation : memory_.find_nearest(DeviceAddress{start});
  const Object object = object_of(placed.allocation);
  placed.is_fatal = true;
  if (!mapping && start >= kNullPageBytes && !DeviceMemory::in_device_range(start) &&
      object.distance_to(start) != 0) {
    placed.allocation = nullptr;
    placed.problem = Kind::HostPointer;
  } else if (!mapping || !object.holds(start, bytes)) {
    placed.problem = object && object.allocation->released ? Kind::Released : Kind::OutOfBounds;
    placed.is_fatal = !object || !object.device_survives(start) || !object.device_survives(start + bytes - 1);
  } else if (tensor.address % (ptx::bits_of(tensor.type) / 8) != 0) {
    placed.problem = Kind::Misaligned;
  } else if (!allows(mapping.protection_of(start, bytes), tensor.role != Tensor::Role::Input)) {
    placed.problem = Kind::ReadOnly;
  } else {
    placed.is_fatal = false;
  }
  if (placed.is_fatal) return placed;

  if (mapping) {
    placed.shadow = mapping.storage->shadow();
    placed.shadow_start = object.start - mapping.offset;
    kept_.push_back(mapping.storage);
  }
  placed.data = placed.problem ? bounce(tensor, placed.span, mapping)
                               : mapping.storage->data() + (tensor.address - placed.shadow_start);
  return placed;
}

std::byte* LibraryRun::bounce(const Tensor& tensor, const Tensor::Span& span,
                              const DeviceMemory::Mapping& mapping) {
  Bounce& copy = bounces_.emplace_back(Bounce{std::vector<std::byte>(span.bytes)});
  const Object object = object_of(mapping.allocation);
  const uint64_t first = std::max(span.start, object.start);
  const uint64_t end = std::min(span.start + span.bytes, object.start + object.bytes);
  if (first < end) {
    copy.real = {mapping.storage->data() + mapping.offset + (first - object.start), end - first};
    copy.offset = first - span.start;
    copy.is_written = tensor.role == Tensor::Role::Output;
    std::ranges::copy(copy.real, &copy.bytes[copy.offset]);
  }
  return copy.bytes.data() + static_cast<int64_t>(tensor.address - span.start);
}

void LibraryRun::refuse(std::optional<Complaint> complaint) {
  if (!std::exchange(is_refused_, true)) event_.operation.complaint = std::move(complaint);
}

// Blocks of the library's kernel would read what others have written already.
std::optional<Complaint> LibraryRun::overlap() const {
  const std::vector<Tensor>& tensors = event_.operation.tensors;
  for (size_t i = 0; i < tensors.size(); ++i) {
    for (size_t o = 0; o < tensors.size(); ++o) {
      const Tensor& input = tensors[i];
      const Tensor& output = tensors[o];
      const auto& [read, written] = std::tie(event_.places[i].span, event_.places[o].span);
      if (!event_.operation.feeds(i, o) || input.on_host || read.start >= written.start + written.bytes ||
          written.start >= read.start + read.bytes || input.name == output.name)
        continue;
      if (input.address == output.address && (output.may_be_in_place || input.axes == output.axes)) continue;
      if (!share_an_element(input, output)) continue;
      return Complaint{.text = fmt::format("writes {}, which overlaps its input {}", output.name, input.name),
                       .hint = "on a GPU the result is undefined: give it a buffer of its own"};
    }
  }
  return std::nullopt;
}

void LibraryRun::compute(const std::function<void()>& body) {
  LibraryOperation& operation = event_.operation;
  operation.was_computed = !fault_ && !is_refused_;
  if (operation.was_computed && !operation.is_operator) operation.complaint = overlap();
  TensorPoison poison(event_, policy_);
  for (MemoryListener* listener : memory_.listeners()) listener->on_library_start(event_);
  if (operation.was_computed) body();
  for (const Bounce& copy : bounces_) {
    if (copy.is_written) std::copy_n(&copy.bytes[copy.offset], copy.real.size(), copy.real.begin());
  }
  if (!fault_) poison.pass_on();
  for (MemoryListener* listener : memory_.listeners()) listener->on_library_end(event_);

  event_ = {std::move(event_.call)};
  kept_.clear();
  bounces_.clear();
  is_refused_ = false;
}

void LibraryRun::in_parallel(uint64_t count, const std::function<void(uint64_t)>& task) {
  std::atomic<uint64_t> next = 0;
  const auto work = [&] {
    for (uint64_t index = next++; index < count; index = next++) task(index);
  };
  count > 1 ? workers_.run(std::min<uint64_t>(count, workers_.threads()) - 1, work) : work();
}

std::optional<Fault> LibraryRun::finish() {
  if (declared() != 0 || is_refused_) compute([] {});
  return fault_;
}

}  // namespace

Loan lend(const Tensor& tensor, DeviceMemory& memory) {
  const Tensor::Span span = tensor.span();
  const DeviceMemory::Mapping mapping = memory.map(DeviceAddress{span.start});
  if (!mapping || !object_of(mapping.allocation).holds(span.start, span.bytes)) return {};
  const uint64_t base = raw(mapping.allocation->start) - mapping.offset;
  Loan loan{{mapping.storage, mapping.storage->data() + (tensor.address - base)}};
  Shadow* shadow = mapping.storage->shadow();
  if (shadow != nullptr) shadow->refresh();
  if (shadow == nullptr || shadow->clean_up_to(span.start + span.bytes - base)) return loan;
  tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    for (const Shadow::TaggedRun& run :
         shadow->poisoned(at - base, at - base + count * tensor.element_bytes())) {
      if (run.tag.taint == Taint::Unwritten || run.tag.taint == Taint::Garbage)
        loan.unwritten.emplace_back(base + run.offset, base + run.offset + run.bytes);
    }
  });
  return loan;
}

std::optional<Fault> run_library_code(const LibraryCode& code, const HostCallRef& call, DeviceMemory& memory,
                                      const PoisonPolicy& policy, WorkerPool& workers) {
  const numerics::DefaultFloatEnvironment float_environment;
  LibraryRun run(call, memory, policy, workers);
  code(run);
  return run.finish();
}

}  // namespace ptxemu
