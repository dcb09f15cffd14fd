#include "emulator/machine/memory/memory.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxemu {
namespace {

struct Memory : testing::Test {
  AllocationRef allocate(uint64_t bytes) { return *memory.allocate({MemoryKind::Device, bytes}); }

  DeviceMemory memory{{}, {.unwritten = true}, uint64_t{80} << 30};
};

TEST_F(Memory, TwoDevicesShareNoAddress) {
  DeviceMemory first({0, 2}, {}, kH100.memory_bytes);
  DeviceMemory second({1, 2}, {}, kH100.memory_bytes);
  const AllocationRef mine = *first.allocate({MemoryKind::Device, 100});
  const AllocationRef theirs = *second.allocate({MemoryKind::Device, 100});
  EXPECT_EQ(mine->device, 0);
  EXPECT_EQ(theirs->device, 1);
  EXPECT_EQ(first.find_nearest(theirs->start), nullptr);
  EXPECT_EQ(second.find_nearest(mine->start), nullptr);
}

TEST_F(Memory, AStaleOrStrayAddressStillTellsWhatItMeant) {
  const AllocationRef first = allocate(100);
  memory.release(first, nullptr);
  const AllocationRef second = allocate(100);
  EXPECT_EQ(memory.find(first->start), nullptr);
  EXPECT_EQ(memory.find_nearest(first->start + 50), first);
  EXPECT_EQ(memory.find(second->start + 100), nullptr);
  EXPECT_EQ(memory.find_nearest(second->start + 100'000), second);
}

TEST_F(Memory, HugeAllocationsWorkUpToTheCapacity) {
  const AllocationRef huge = allocate(uint64_t{40} << 30);
  const uint64_t last = raw(huge->start) + huge->bytes - 1;
  uint8_t byte = 0;
  EXPECT_TRUE(memory.set({{last}, {1}, 7}));
  EXPECT_TRUE(memory.copy({{reinterpret_cast<uint64_t>(&byte)}, {last}, {1}}));
  EXPECT_EQ(byte, 7);
  EXPECT_FALSE(memory.allocate({MemoryKind::Device, uint64_t{41} << 30}));
  EXPECT_FALSE(memory.allocate({MemoryKind::Pinned, UINT64_MAX}));
}

TEST_F(Memory, TransfersThatDoNotFitAreRefused) {
  const uint64_t start = raw(allocate(100)->start);
  EXPECT_TRUE(memory.set({{start, 30}, {10, 4}}));
  EXPECT_FALSE(memory.set({{start, 30}, {11, 4}}));
  EXPECT_FALSE(memory.set({{start, uint64_t{1} << 63}, {1, 3}}));
  EXPECT_FALSE(memory.set({{start + 200}, {1}}));
}

TEST_F(Memory, AddressesAreUsedAgainOnlyWhenTheyRunOut) {
  const AllocationRef kept = allocate(1);
  for (int i = 0; i < 600; ++i) {
    const AllocationRef passing = allocate(uint64_t{60} << 30);
    ASSERT_FALSE(passing->contains(kept->start));
    memory.release(passing, nullptr);
  }
  EXPECT_EQ(memory.find(kept->start), kept);
}

TEST(Shadows, MatchAModelWithATagForEachByte) {
  constexpr uint64_t kBytes = 1500;
  std::mt19937 random(1);
  std::vector<Poison> tags{{}, {}, {nullptr, Taint::Unwritten}};
  for (int i = 0; i < 400; ++i)
    tags.push_back({std::make_shared<Birth>(), i % 2 == 0 ? Taint::Nan : Taint::Unwritten});
  Shadow shadow(kBytes, Shadow::Sharing::ManyThreads);
  std::vector<Poison> model(kBytes, tags[2]);

  for (int round = 0; round < 20'000; ++round) {
    const uint64_t length = 1 + random() % 300;
    const uint64_t to = random() % (kBytes - length - 8);
    if (round % 50 == 0) {
      const uint64_t from = random() % (kBytes - length);
      shadow.copy(to, shadow, from, length);
      const std::vector<Poison> moved(&model[from], &model[from + length]);
      std::ranges::copy(moved, &model[to]);
    } else if (round % 50 == 1) {
      shadow.mark_clean(to, length);
      shadow.refresh();
      std::fill_n(&model[to], length, Poison{});
    } else {
      const Poison poison = tags[random() % tags.size()].on(random());
      shadow.write(to, 8, poison);
      for (unsigned i = 0; i < 8; ++i)
        model[to + i] = (poison.bytes >> i & 1) != 0 && poison ? poison : Poison{};
    }
    for (uint64_t at = round % 97; at < kBytes; at += 97) {
      ASSERT_TRUE(shadow.read(at, 1).same_origin(model[at])) << "round " << round << ", byte " << at;
      ASSERT_FALSE(model[at] && shadow.clean_up_to(at + 1));
    }
  }
}

}  // namespace
}  // namespace ptxemu
