#include <gtest/gtest.h>

#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

// Each CTA stores 1 to its own word, and then 2, and then out of bounds.
constexpr const char* kTwoStores = R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 words) {
  .reg .u64 %at;
  .reg .u32 %cta;
  ld.param.u64 %at, [words];
  mov.u32 %cta, %ctaid.x;
  mad.wide.u32 %at, %cta, 4, %at;
  st.global.u32 [%at], 1;
  st.global.u32 [%at], 2;
  st.global.u32 [%at + 16], 3;
})";

struct StoreCounter : ListensAs<WriteListener, InstructionListener> {
  Subscription subscribe(const Launch& started) override {
    launch = &started;
    return wanted;
  }
  void on_write(uint64_t /*cta*/, uint64_t /*address*/, uint64_t /*bytes*/) override { ++writes; }
  void on_instruction(const InstructionEvent& event) override {
    if (event.op.info->memory && ++stores == cancels_after) launch->cancel();
  }

  Subscription wanted;
  unsigned cancels_after = 0;
  const Launch* launch = nullptr;
  unsigned writes = 0;
  unsigned stores = 0;
};

TEST(Listeners, HearOnlyWhatTheySubscribeTo) {
  for (const bool instructions : {false, true}) {
    StoreCounter counter;
    counter.wanted = {.writes = !instructions, .instructions = instructions};
    std::vector<uint32_t> words(3);
    Bench(kTwoStores, {.threads = 1}, &counter, false).run("k", words, {.grid = {3}, .block = {1}});
    EXPECT_EQ(counter.stores, instructions ? 9 : 0);
    EXPECT_EQ(counter.writes != 0, !instructions);
  }
}

TEST(Listeners, CancellingEndsALaunchAtThatInstructionAndLeavesTheNextAlone) {
  StoreCounter counter;
  counter.wanted = {.instructions = true};
  counter.cancels_after = 4;
  Bench bench(kTwoStores, {}, &counter);
  std::vector<uint32_t> words(3);
  const Observed cancelled = bench.run("k", words, {.grid = {3}, .block = {1}});
  EXPECT_EQ(words, (std::vector<uint32_t>{2, 1, 0}));
  EXPECT_EQ(cancelled.result.interruption, Interruption::Cancelled);
  EXPECT_TRUE(cancelled.findings.empty());

  const Observed next = bench.run("k", words, {.grid = {3}, .block = {1}});
  EXPECT_EQ(words, (std::vector<uint32_t>{2, 2, 2}));
  EXPECT_EQ(next.findings.size(), 1);
}

}  // namespace
}  // namespace ptxemu::test
