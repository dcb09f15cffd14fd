// The race check's two containers, against plain ones.
#include "emulator/checks/race/knowledge.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "emulator/checks/race/history.h"

namespace ptxemu::race {
namespace {

TEST(Clock, JoinsAsAMapDoes) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> agents{0, 1, UINT64_MAX, uint64_t{1} << 63};
  while (agents.size() < 100) agents.push_back(random() >> random() % 64);
  std::vector<std::pair<Clock, std::map<uint64_t, Time>>> pairs(8);
  for (int step = 0; step < 3000; ++step) {
    auto& [clock, map] = pairs[random() % pairs.size()];
    if (random() % 4 == 0) {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be the pair that changes
      const auto other = pairs[random() % pairs.size()];
      clock |= other.first;
      for (const auto& [agent, time] : other.second) map[agent] = std::max(map[agent], time);
    } else {
      const uint64_t agent = agents[random() % agents.size()];
      const Time time = random() % (step + 1);
      clock.advance(agent, time);
      map[agent] = std::max(map[agent], time);
    }
    for (const uint64_t agent : agents) ASSERT_EQ(clock.at(agent), map[agent]) << "at step " << step;
  }
  Clock::forget_joins();
}

Stamp stamp_for(uint64_t byte) { return Stamp::of(1 + byte / 256, 3, byte / 32 % 8).in_lane(byte % 32); }

TEST(AccessHistory, KeepsStampsThroughPackingAndRefining) {
  constexpr uint64_t kBytes = 2 << 20;
  PageStore store;
  AccessHistory history;
  for (uint64_t offset = 0; offset < kBytes; offset += Page::kBytes) {
    Page& page = history.page_at(offset);
    store.open(page, 2, true);
    for (uint32_t cell = 0; cell < page.cells(); ++cell)
      store.plane(page, kWrite)[cell] = stamp_for(offset + cell * 4);
    store.open(page, 0, true);
    for (uint32_t cell = 0; cell < page.cells(); ++cell)
      store.plane(page, kNewRead)[cell] = stamp_for(offset + cell);
    store.trim();
  }
  EXPECT_FALSE(history.page_at(0).open);
  for (uint64_t offset = 0; offset < kBytes; offset += 97) {
    Page& page = history.page_at(offset);
    store.open(page, 0, true);
    ASSERT_EQ(page.at(kWrite, offset % Page::kBytes), stamp_for(offset - offset % 4));
    ASSERT_EQ(page.at(kNewRead, offset % Page::kBytes), stamp_for(offset));
    ASSERT_FALSE(page.at(kOldRead, offset % Page::kBytes));
  }
}

}  // namespace
}  // namespace ptxemu::race
