#include "tests/isa/probe_runner.h"

#include <array>
#include <span>

#include "frontend/parser.h"

namespace ptxemu::probe {

std::vector<VectorIsa> host_vector_isas() {
  std::vector<VectorIsa> supported;
  for (const VectorIsa vectors : {VectorIsa::Baseline, VectorIsa::Avx2, VectorIsa::Avx512}) {
    if (vectors <= best_vector_isa()) supported.push_back(vectors);
  }
  return supported;
}

std::string name_of(VectorIsa vectors) {
  return std::array{"baseline", "avx2", "avx512"}[static_cast<size_t>(vectors)];
}

Runner::Runner(VectorIsa vectors, Engine engine)
    : emulator_({.threads = 1, .vectors = vectors, .engine = engine}) {}

AllocationRef Runner::upload(const std::vector<uint64_t>& words) {
  AllocationRef allocation = *emulator_.memory().allocate({.bytes = 8 * words.size() + 8});
  emulator_.memory().copy(
      {{raw(allocation->start)}, {reinterpret_cast<uint64_t>(words.data())}, {8 * words.size()}});
  return allocation;
}

Result<std::vector<uint64_t>> Runner::run(const Form& form, const std::vector<uint64_t>& inputs,
                                          uint32_t cases, uint32_t block) {
  const auto source = ptx::parse_module("probe.ptx", kernel_text(form));
  if (!source) return source.error();
  const auto module = emulator_.load(*source, "", nullptr);
  if (!module) return module.error();
  const Result<const Kernel*> kernel = (*module)->kernel("probe");
  if (!kernel) return kernel.error();

  std::vector<uint64_t> outputs(cases * form.outputs.size());
  const std::array buffers = {upload(inputs), upload(outputs),
                              upload(std::vector<uint64_t>(cases * kScratchBytes / 8))};
  const std::array pointers = {buffers[0]->start, buffers[1]->start, buffers[2]->start};
  const std::span<const std::byte> arguments = std::as_bytes(std::span(pointers));
  const LaunchResult result = emulator_.launch(
      **kernel,
      {.grid = {cases / block}, .block = {block}, .arguments = {arguments.begin(), arguments.end()}});

  emulator_.memory().copy(
      {{reinterpret_cast<uint64_t>(outputs.data())}, {raw(pointers[1])}, {8 * outputs.size()}});
  for (const AllocationRef& buffer : buffers) emulator_.memory().release(buffer, nullptr);
  if (!result.fault) return outputs;
  return Error{
      ErrorKind::Unsupported, {}, result.fault == Fault::Unsupported ? "it is unsupported" : "it faults"};
}

Result<std::vector<uint64_t>> Runner::run_a_warp_each(const Form& form, const std::vector<uint64_t>& inputs) {
  std::vector<uint64_t> repeated;
  for (size_t thread = 0; thread < size_t{kCases} * kWarpSize; ++thread) {
    const auto words = std::span(inputs).subspan(thread / kWarpSize * form.inputs.size(), form.inputs.size());
    repeated.insert(repeated.end(), words.begin(), words.end());
  }
  const Result<std::vector<uint64_t>> all = run(form, repeated, kCases * kWarpSize);
  if (!all) return all.error();
  const size_t width = form.outputs.size();
  std::vector<uint64_t> outputs;
  for (size_t word = 0; word < all->size(); ++word) {
    if (word / width % kWarpSize == 0) {
      outputs.push_back((*all)[word]);
    } else if ((*all)[word] != (*all)[word - width]) {
      return Error{ErrorKind::BadInput, {}, "its lanes disagree"};
    }
  }
  return outputs;
}

}  // namespace ptxemu::probe
