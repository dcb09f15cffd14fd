#include "emulator/isa/tcgen05/reach.h"

#include <fmt/core.h>

namespace ptxemu::isa::tcgen05 {
namespace {

const Region& tensor_memory_of(const Cta& cta) {
  return *std::ranges::find_if(cta.memory().shared(),
                               [](const Region& it) { return is_tensor_memory(it.object.start); });
}

std::string allocated_text(const TensorMemory& memory) {
  std::string text;
  for (const TensorMemory::Allocation& it : memory.allocations())
    text += fmt::format("{}{} to {}", text.empty() ? "" : ", ", it.first_column,
                        it.first_column + it.columns - 1);
  return text.empty() ? "none" : text;
}

}  // namespace

Reach::Reach(Issue& reaching, unsigned thread, Cta& reached)
    : issue(reaching), lane(thread), cta(reached), cells(tensor_memory_of(reached)) {}

bool Reach::has_peer(const Issue& issue, unsigned thread, unsigned ctas) {
  if (issue.cta.cluster().size() % ctas == 0) return true;
  issue.misuse(thread, {.kind = Misuse::Kind::TensorMemory,
                        .message = fmt::format(".cta_group::2 needs pairs of blocks, and the cluster has {}",
                                               issue.cta.cluster().size()),
                        .hint = "launch the kernel in clusters of an even size",
                        .fault = Fault::IllegalInstruction});
  return false;
}

// CUTLASS keeps notes of its own in the top bits.
CellOffset Reach::cell_named_by(size_t source) const {
  const auto address = static_cast<uint32_t>(value(source) + value(source + 1));
  return {address >> 16 & 0xff, address & 0xffff};
}

bool Reach::touch(TensorMemoryEvent::Kind kind, TensorCells touched, std::string_view what) const {
  const uint32_t end = touched.first_column + touched.columns;
  const bool exists = end <= kTensorMemoryColumns;
  if (!cta.tensor_memory().holds(touched.first_column, touched.columns)) {
    issue.misuse(lane,
                 {.kind = Misuse::Kind::Range,
                  .message = fmt::format(
                      "{} takes {} of {}tensor memory, where the allocated ones are {}", what,
                      touched.columns == 1 ? fmt::format("column {}", touched.first_column)
                                           : fmt::format("columns {} to {}", touched.first_column, end - 1),
                      &cta != &issue.cta ? "the peer block's " : "", allocated_text(cta.tensor_memory())),
                  .hint = "count from the address that tcgen05.alloc gives, and free the columns only after "
                          "their last use",
                  .fault = exists ? std::nullopt : std::optional(Fault::IllegalAddress)});
  }
  if (exists) notify(TensorMemoryEvent{kind, issue.warp, issue.op, LaneMask::only(lane), &cells, touched});
  return exists;
}

const Region* Reach::read_shared(uint32_t address, uint32_t bytes, AccessBatch& reads) const {
  const Access access{shared_address(address), bytes, ptx::Space::SharedCluster, false, 0, 1};
  const Region* region = issue.resolve(access, lane);
  if (region != nullptr && issue.cta.context().follows_accesses())
    reads.add(lane, *region, access.address, bytes);
  return region;
}

bool Reach::refuse(std::string message, std::string hint) const {
  issue.misuse(lane, {.kind = Misuse::Kind::TensorMemory,
                      .message = std::move(message),
                      .hint = std::move(hint),
                      .fault = Fault::IllegalInstruction});
  return false;
}

bool Reach::lack_support(std::string_view what) const {
  issue.warp.stop(&issue.op, Fault::Unsupported, fmt::format("{} is not supported", what));
  return false;
}

// PTX ISA, "Shared memory descriptor".
bool Reach::check_descriptor(uint64_t descriptor, std::string_view of) const {
  const uint64_t swizzle = descriptor >> 61;
  if ((descriptor >> 46 & 7) != 1) {
    return refuse(
        fmt::format("the descriptor of {}, {:#x}, does not have 1 in bits 46 to 48", of, descriptor),
        "a descriptor for wgmma does not serve tcgen05: set bit 46");
  }
  if (swizzle % 2 != 0 && swizzle != 1) {
    return refuse(fmt::format("the descriptor of {} has the swizzle mode {}", of, swizzle),
                  "bits 61 to 63 must hold 0, 1, 2, 4 or 6");
  }
  return (descriptor >> 52 & 1) == 0 || lack_support("a matrix descriptor with an absolute leading address");
}

}  // namespace ptxemu::isa::tcgen05
