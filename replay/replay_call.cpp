#include "replay/replay_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "emulator/checks/describe.h"

namespace ptxemu::capture {
namespace {

using Role = Tensor::Role;

void unpack(const Tensor& tensor, std::span<const std::byte> packed, std::byte* data) {
  tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    const uint64_t bytes = count * tensor.element_bytes();
    std::copy_n(packed.begin(), bytes, data + static_cast<int64_t>(at - tensor.address));
    packed = packed.subspan(bytes);
  });
}

// The same elements on the host, with no gaps between them but those of a band or a choice.
void move_to_host(Tensor& tensor, std::span<const std::byte> packed, std::vector<std::byte>& room) {
  int64_t stride = 1;
  for (Axis& axis : tensor.axes)
    axis.stride = std::exchange(stride, stride * static_cast<int64_t>(axis.count));
  room.resize(tensor.ranks() * tensor.element_bytes());
  tensor.on_host = true;
  tensor.address = reinterpret_cast<uintptr_t>(room.data());
  tensor.as_in_script.reset();
  if (!packed.empty()) unpack(tensor, packed, room.data());
}

Finding stale_result_finding(const HostCallRef& call, const Tensor& input) {
  Finding finding = finding_at(FindingKind::Unsupported, call);
  finding.severity = Severity::Warning;
  finding.message =
      fmt::format("{} has another {} than in the run, but a replay can only give its stored result",
                  call->api, input.name);
  finding.hint = "run the program itself with these options";
  return finding;
}

}  // namespace

Result<void> replay_call(const Capture& capture, const CapturedCall& call, Emulator& emulator,
                         ReplayMemory& memory, FindingSink* findings) {
  const LibraryOperation& stored = call.operation;
  std::vector<Tensor> tensors = stored.tensors;
  std::vector<std::vector<std::byte>> packed(tensors.size());
  std::deque<std::vector<std::byte>> on_host;
  for (size_t i = 0; i < tensors.size(); ++i) {
    Tensor& tensor = tensors[i];
    tensor.non_finite.clear();
    if (call.images[i] == Blob::None) {
      if (tensor.on_host) tensor = {.name = tensor.name, .role = Role::Scratch, .axes = {{}}};
      if (stored.was_computed && tensor.role != Role::Scratch) return memory.skip(call), Result<void>();
      continue;
    }
    const auto image = capture.memory_of(tensor.bytes(), call.images[i]);
    if (!image) return image.error();
    packed[i].resize(image->bytes);
    if (auto read = capture.read(*image, 0, packed[i]); !read) return read;
    const bool has_changed =
        !tensor.on_host && tensor.role == Role::Input && !memory.restore(tensor, packed[i], image->unwritten);
    if (has_changed && findings != nullptr) findings->add(stale_result_finding(call.call, tensor));
    // The stored result is judged by the inputs that made it.
    if (tensor.on_host || has_changed) move_to_host(tensor, packed[i], on_host.emplace_back());
  }

  emulator.run(
      [&](LibraryContext& context) {
        std::vector<std::byte*> data(tensors.size());
        std::ranges::transform(tensors, data.begin(),
                               [&](const Tensor& tensor) { return context.declare(tensor); });
        if (stored.is_operator) context.be_operator();
        if (!stored.was_computed) context.refuse(stored.complaint);
        context.compute([&] {
          for (size_t i = 0; i < tensors.size(); ++i) {
            if (tensors[i].role != Role::Output) continue;
            unpack(tensors[i], packed[i], data[i]);
            if (!tensors[i].on_host) memory.keep(tensors[i]);
          }
        });
      },
      call.call);
  return {};
}

}  // namespace ptxemu::capture
