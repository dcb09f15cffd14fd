// A survey may only spare the race check work. So random kernels that race, or nearly do, must give the same
// findings and the same memory with one and without, on each engine and at any number of threads.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>
#include <random>

#include "tests/emulator/kernel_runner.h"
#include "tests/emulator/seeds.h"

namespace ptxemu::test {
namespace {

constexpr unsigned kZones = 3;
constexpr unsigned kZoneBytes = 4352;  // room for 256 and a few of the widest accesses
constexpr unsigned kBlocks = 5;

class KernelWriter {
 public:
  explicit KernelWriter(unsigned seed) : random_(seed) {
    constexpr Dim3 kShapes[] = {{32}, {48}, {64}, {128}, {16, 4}, {8, 8}, {1}};
    block = kShapes[pick(std::size(kShapes))];
    for (Habit& habit : habits_) habit = {pick(kIndices), 1U << (pick(3) == 0 ? pick(5) : 2), pick(4)};
  }

  std::string write() {
    const unsigned turns = pick(16) == 0 ? 3000 : 1 + pick(3);  // enough to fill a log
    for (unsigned steps = 2 + pick(8); steps != 0; --steps) pick(4) == 0 ? synchronise() : access();
    if (pick(3) != 0 && turns < 10) body_ += "bar.sync 0;\n";
    return fmt::format(R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 data) {{
.reg .pred %p; .reg .b32 %t, %i, %s, %v, %w, %x, %y, %n, %sum; .reg .b64 %g, %own, %a;
.shared .align 16 .b8 tile[{0}];
ld.param.u64 %g, [data]; cvta.to.global.u64 %g, %g;
mov.u32 %t, %tid.y; mov.u32 %i, %tid.x; mad.lo.u32 %t, %t, {1}, %i;
mov.u32 %i, %ctaid.x; mul.wide.u32 %a, %i, {0}; add.u64 %own, %g, %a;
mov.u32 %sum, %t; mov.u32 %n, 0;
loop:
{2}add.u32 %n, %n, 1; setp.lt.u32 %p, %n, {3}; @%p bra loop;
mul.wide.u32 %a, %t, 4; add.u64 %a, %own, %a; st.global.u32 [%a+{4}], %sum;
}})",
                       (kZones + 1) * kZoneBytes, block.x, body_, turns, kZones * kZoneBytes);
  }

  Dim3 block;

 private:
  // How a zone is mostly used, so that many kernels are correct.
  struct Habit {
    unsigned index;
    unsigned bytes;
    unsigned use;
  };
  static constexpr unsigned kIndices = 11;

  unsigned pick(size_t count) { return random_() % count; }

  void synchronise() {
    const bool has_whole_warps = block.count() % kWarpSize == 0;
    switch (has_whole_warps ? pick(6) : 0) {
      case 1: body_ += "bar.warp.sync -1;\n"; break;
      case 2: body_ += "shfl.sync.bfly.b32 %sum, %sum, 1, 31, -1;\n"; break;
      case 3: body_ += "and.b32 %i, %t, 16; shl.b32 %i, 0xffff, %i; bar.warp.sync %i;\n"; break;
      default: body_ += "bar.sync 0;\n"; habits_[pick(habits_.size())].index = pick(kIndices);
    }
  }

  void access() {
    constexpr const char* kIndex[kIndices] = {
        "mov.u32 %i, %t;",          "mov.u32 %i, %t;",         "xor.b32 %i, %t, 1;",
        "add.u32 %i, %t, 1;",       "xor.b32 %i, %t, 16;",     "shl.b32 %i, %t, 1;",
        "sub.u32 %i, 127, %t;",     "shr.u32 %i, %t, 5;",      "mul.lo.u32 %i, %t, 37; and.b32 %i, %i, 127;",
        "mad.lo.u32 %i, %t, 2, 1;", "mad.lo.u32 %i, %t, 2, 2;"};
    constexpr const char* kGuard[] = {"setp.lt.u32 %p, %t, 20;", "setp.eq.u32 %p, %t, 0;",
                                      "and.b32 %s, %t, 1; setp.eq.u32 %p, %s, 0;"};
    const unsigned zone = pick(habits_.size());
    const bool is_shared = zone >= kZones;
    Habit habit = habits_[zone];
    if (pick(8) == 0) habit.index = pick(kIndices);
    if (pick(16) == 0) habit.bytes = 1U << pick(5);
    if (pick(8) == 0) habit.use = pick(4);
    if (habit.use == 3) habit.bytes = 4;

    body_ += pick(12) == 0 ? "mov.u32 %i, 3;" : kIndex[habit.index];
    const bool is_guarded = pick(4) == 0;
    if (is_guarded) body_ += kGuard[pick(std::size(kGuard))];
    body_ += is_shared ? fmt::format("mov.u32 %s, tile; mad.lo.u32 %s, %i, {}, %s;", habit.bytes)
                       : fmt::format("mul.wide.u32 %a, %i, {}; add.u64 %a, %a, {};", habit.bytes,
                                     pick(24) == 0 ? "%g" : "%own");
    const std::string place = fmt::format("[{}+{}]", is_shared ? "%s" : "%a", zone % kZones * kZoneBytes);
    const char* space = is_shared ? "shared" : "global";
    const std::string type =
        habit.bytes > 4 ? fmt::format("v{}.u32", habit.bytes / 4) : fmt::format("u{}", 8 * habit.bytes);
    const auto values = [&](std::string_view first, std::string_view rest) {
      return habit.bytes <= 4 ? std::string(first) : fmt::format("{{{}, {}}}", first, rest);
    };
    const bool is_wide = habit.bytes == 16;
    const char* guard = is_guarded ? "@%p " : "";
    if (habit.use == 3) {
      body_ += pick(2) == 0 && zone % 2 == 0 ? fmt::format("{}red.{}.add.u32 {}, %t;\n", guard, space, place)
                                             : fmt::format("{}st.{}.u32 {}, 7;\n", guard, space, place);
    } else if (habit.use == 0 || pick(2) == 0) {
      body_ += fmt::format("mov.u32 %v, 0; {}ld.{}{}.{} {}, {}; add.u32 %sum, %sum, %v;\n", guard, space,
                           !is_shared && pick(12) == 0 ? ".nc" : "", type,
                           values("%v", is_wide ? "%w, %x, %y" : "%w"), place);
    } else {
      body_ += fmt::format("{}st.{}.{} {}, {};\n", guard, space, type, place,
                           values(pick(6) == 0 ? "%n" : "%sum", is_wide ? "%n, %n, %n" : "%n"));
    }
  }

  std::mt19937 random_;
  std::array<Habit, size_t{2} * kZones> habits_{};
  std::string body_;
};

struct Outcome {
  std::vector<std::string> findings;
  std::vector<uint32_t> memory;
};

// Twice, since the second launch starts with what the first has learnt.
Outcome run(const std::string& ptx, Dim3 block, const EmulatorOptions& options, KindSet kinds) {
  Bench bench(ptx, options, kinds);
  Outcome outcome{.memory = std::vector<uint32_t>(kBlocks * (kZones + 1) * kZoneBytes / 4)};
  std::iota(outcome.memory.begin(), outcome.memory.end(), 0);
  for (int launch = 0; launch < 2; ++launch) {
    for (const Finding& finding : bench.run("k", outcome.memory, {{kBlocks}, block}).findings)
      outcome.findings.push_back(fmt::format("{} ({} times)", finding.message, finding.count));
  }
  return outcome;
}

void compare(Engine engine, unsigned usual_count) {
  const auto [first, count] = chosen_seeds(usual_count);
  unsigned racy = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    KernelWriter writer(seed);
    const std::string ptx = writer.write();
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, ptx));
    const KindSet kinds = seed % 4 == 0 ? KindSet::all() : KindSet::with(kOfOrder);
    const Outcome exact = run(ptx, writer.block, {.engine = Engine::Interpreter, .surveys = false}, kinds);
    const Outcome surveyed = run(ptx, writer.block, {.threads = 1 + seed % 3, .engine = engine}, kinds);
    ASSERT_EQ(surveyed.findings, exact.findings);
    ASSERT_EQ(surveyed.memory, exact.memory);
    racy += exact.findings.empty() ? 0 : 1;
  }
  EXPECT_GT(racy, count / 5);
  EXPECT_LT(racy, count - count / 5);
}

TEST(Survey, ChangesNothingInTheInterpreter) { compare(Engine::Interpreter, 600); }

#ifdef PTXEMU_HAS_JIT
TEST(Survey, ChangesNothingInCompiledCode) { compare(Engine::Jit, 100); }
#endif

}  // namespace
}  // namespace ptxemu::test
