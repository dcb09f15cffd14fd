

#include <fmt/core.h>

#include "emulator/common/value_text.h"
#include "tools/gpu/diff/print.h"

namespace ptxemu::gpu {
namespace {

// In the order of Cause.
constexpr std::pair<std::string_view, std::string_view> kCauses[] = {
    {"race", "a race"},
    {"unwritten-memory", "unwritten memory"},
    {"atomic-order", "the order of atomics"},
    {"ptxas-optimization", "ptxas's optimisation"},
    {"model-gap", "a gap in ptxemu's model"},
    {"undefined-behavior", "undefined behaviour"},
    {"hardware-state", "the hardware's own state"},
    {"unknown", "unknown"},
};
static_assert(std::size(kCauses) == static_cast<size_t>(Cause::Unknown) + 1);

std::string distance_text(ptx::Type type, uint64_t distance) {
  if (!ptx::is_float(type)) return fmt::format("off by {}", distance);
  return distance == kInfiniteDistance ? "NaN against a number" : fmt::format("{} ULP", distance);
}

}  // namespace

std::string_view name_of(Cause cause) { return kCauses[static_cast<size_t>(cause)].first; }
std::string_view title_of(Cause cause) { return kCauses[static_cast<size_t>(cause)].second; }

std::string with_bits(const OperandValue& value) {
  return fmt::format("{} = {}", value.name,
                     value_and_bits(ptx::type_named(value.type).value_or(ptx::Type::B64), value.bits));
}

std::string ending(const std::string& fault) {
  if (fault == "hang") return "does not finish";
  return fault.empty() ? "finishes" : "stops with " + fault;
}

std::string endings_of(const LaunchDiff& launch) {
  return fmt::format("the emulator {}, and the device {}", ending(launch.emulator_fault),
                     ending(launch.device_fault));
}

std::string text_of(const ElementDiff& element, ptx::Type type) {
  return fmt::format("[{}] emulator {}, device {}: {}", element.index, value_and_bits(type, element.emulator),
                     value_and_bits(type, element.device), distance_text(type, element.distance));
}

std::string extent_of(const BufferDiff& buffer) {
  const std::string tolerated =
      buffer.tolerated != 0 ? fmt::format(", and {} within the tolerance", buffer.tolerated) : "";
  return fmt::format("{} of {} {} elements differ{}; the worst is [{}], {}", buffer.differing,
                     buffer.elements, ptx::name_of(buffer.type), tolerated, buffer.worst->index,
                     distance_text(buffer.type, buffer.worst->distance));
}

std::vector<std::string_view> caveats_of(const Divergence& divergence) {
  std::vector<std::string_view> caveats;
  if (!divergence.every_result_logged)
    caveats.emplace_back(
        "only loads, stores and predicates were logged, so the cause may lie in what feeds it");
  if (!divergence.output_unchanged)
    caveats.emplace_back("the instrumented kernel gave another output, so this is only a lead");
  return caveats;
}

}  // namespace ptxemu::gpu
