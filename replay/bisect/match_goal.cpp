#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/common/scalar_parser.h"
#include "emulator/common/value_distance.h"
#include "emulator/common/value_text.h"
#include "replay/bisect/goal.h"
#include "replay/replay.h"
#include "replay/writer_search.h"
#include "support/bytes.h"
#include "support/options.h"

namespace ptxemu::bisect {
namespace {

struct BufferOffset {
  capture::Id allocation = 0;
  uint64_t offset = 0;
};

bool is_within(ptx::Type type, uint64_t a, uint64_t b, uint64_t ulps) {
  const uint64_t distance = distance_between(type, a, b);
  return distance != kInfiniteDistance && distance <= (ptx::is_float(type) ? ulps : 0);
}

class MatchGoal final : public Goal {
 public:
  MatchGoal(const ChosenLaunches& launches, ExpectedArray reference, BufferOffset target, uint64_t ulps)
      : launches_(launches), reference_(std::move(reference)), target_(target), ulps_(ulps) {}

  bool may_need_other_rounding() const override { return true; }

  GoalResult judge(const EmulatorOptions& options) override {
    capture::Replayer replayer(launches_.capture, options, {}, launches_.refill);
    launches_.run_all(replayer);
    const std::string_view ours = as_text(replayer.bytes(target_.allocation)).substr(target_.offset);
    const ptx::Type type = reference_.type == ptx::Type::None ? ptx::Type::B8 : reference_.type;
    const size_t size = ptx::bits_of(type) / 8;
    uint64_t differences = 0;
    uint64_t first = 0;
    std::string example;
    for (size_t at = 0; at < reference_.data.size(); at += size) {
      const uint64_t got = bits_at(ours, at, size);
      const uint64_t wanted = bits_at(reference_.data, at, size);
      if (is_within(type, got, wanted, ulps_) || differences++ != 0) continue;
      first = at;
      example =
          fmt::format("element {} is {}, not {}", at / size, value_text(type, got), value_text(type, wanted));
    }
    if (differences == 0) return {};
    GoalResult verdict{
        fmt::format("{} of {} elements differ: {}", differences, reference_.data.size() / size, example)};
    if (!std::exchange(is_first_, false)) return verdict;

    const uint64_t address =
        raw(launches_.capture.allocations()[target_.allocation].start) + target_.offset + first;
    WriterSearch search({{.bytes = {address, 1}}});
    capture::Replayer again(launches_.capture, options, {&search}, launches_.refill);
    launches_.run_all(again);
    if (const auto& last = search.watched().front().last) verdict.focus = {last->launch, last->cta};
    return verdict;
  }

 private:
  const ChosenLaunches& launches_;
  const ExpectedArray reference_;
  const BufferOffset target_;
  const uint64_t ulps_;
  bool is_first_ = true;
};

// With the word that names each.
std::vector<std::pair<std::string, uint64_t>> pointers_of(const ChosenLaunches& launches,
                                                          const capture::CapturedLaunch& launch,
                                                          const EmulatorOptions& options) {
  capture::Replayer replayer(launches.capture, options);
  const Kernel* kernel = must(replayer.prepare(launch));
  std::vector<std::pair<std::string, uint64_t>> pointers;
  for (size_t i = 0; i < kernel->parameters.size(); ++i) {
    const auto [offset, bytes] = kernel->parameters[i];
    if (bytes == sizeof(uint64_t))
      pointers.emplace_back(fmt::format("arg{}", i), bits_at(as_text(launch.config.arguments), offset));
  }
  for (const capture::Buffer& buffer : launch.buffers) {
    const uint64_t start = raw(launches.capture.allocations()[buffer.allocation].start);
    if (std::ranges::count(pointers, start, &std::pair<std::string, uint64_t>::second) == 0)
      pointers.emplace_back(fmt::format("{:#x}", start), start);
  }
  return pointers;
}

BufferOffset find_target(const ChosenLaunches& launches, const EmulatorOptions& options,
                         const std::string& name, uint64_t bytes) {
  const capture::CapturedLaunch& last = *launches.launches.back();
  auto pointers = pointers_of(launches, last, options);
  if (const auto address = parse_address(name)) pointers = {{name, *address}};
  std::vector<BufferOffset> fits;
  std::vector<std::string> choices;
  for (const auto& [word, address] : pointers) {
    for (const capture::Buffer& buffer : last.buffers) {
      const Allocation& allocation = launches.capture.allocations()[buffer.allocation];
      if (!allocation.contains(DeviceAddress{address})) continue;
      const uint64_t offset = address - raw(allocation.start);
      const uint64_t room = allocation.bytes - offset;
      choices.push_back(fmt::format("{} ({} bytes)", word, room));
      if (name.empty() ? room == bytes && buffer.after != buffer.before : word == name && room >= bytes)
        fits.push_back({buffer.allocation, offset});
    }
  }
  if (fits.size() == 1) return fits.front();
  throw CommandError("say with --buffer which buffer of launch {} should match the reference's {} bytes: {}",
                     last.config.number, bytes, fmt::join(choices, ", "));
}

}  // namespace

std::unique_ptr<Goal> make_match_goal(const ChosenLaunches& launches, const EmulatorOptions& options,
                                      ExpectedArray reference, const std::string& buffer, uint64_t ulps) {
  const auto target = find_target(launches, options, buffer, reference.data.size());
  return std::make_unique<MatchGoal>(launches, std::move(reference), target, ulps);
}

}  // namespace ptxemu::bisect
