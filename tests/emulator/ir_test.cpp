#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "emulator/common/value_text.h"
#include "emulator/ir/dependence.h"
#include "emulator/lower/decode.h"
#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

using enum ptx::Type;

TEST(ValueText, HasAnExponentOnlyFrom1e16) {
  const auto text = [](float value) { return value_text(F32, std::bit_cast<uint32_t>(value)); };
  EXPECT_EQ(text(16777216), "16777216");
  EXPECT_EQ(text(-1.118034e11F), "-111803400000");
  EXPECT_EQ(text(1e16F), "1e+16");
  EXPECT_EQ(text(0.25F), "0.25");
}

TEST(Decode, TakesTheLongestSpelling) {
  using enum Opcode;
  for (const auto& [mnemonic, opcode] : std::initializer_list<std::pair<std::string_view, Opcode>>{
           {"cp.async.ca.shared.global", CpAsync},
           {"cp.async.bulk.wait_group.read", CpGroup},
           {"cp.async.bulk.prefetch.L2.global", Prefetch},
           {"cp.async.mbarrier.arrive.b64", CpArrive},
           {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes", CpAsync},
           {"barrier.cluster.wait", BarCluster},
           {"fence.acq_rel.cluster", Fence},
           {"cvt.u32.u8", CvtInt},
           {"cvt.sat.u8.u32", Cvt},
           {"tcgen05.shift.cta_group::1.down", TmemCopy},
           {"multimem.st.b32", Unsupported}})
    EXPECT_EQ(decode(mnemonic).opcode, opcode) << mnemonic;
}

// PTX ISA, "Memory Consistency Model".
TEST(Decode, KnowsOrderAndScope) {
  const OpForm swap = decode("atom.acq_rel.cta.global.cas.b32");
  EXPECT_TRUE(swap.acquires() && swap.releases());
  EXPECT_EQ(swap.scope, MemoryScope::Cta);
  for (const char* strong :
       {"red.add.u32", "ld.volatile.u32", "st.relaxed.gpu.u32", "ld.cv.u32", "st.wt.u32"})
    EXPECT_TRUE(decode(strong).is_strong()) << strong;
  for (const char* weak : {"ld.weak.u32", "ld.global.nc.u32", "st.cg.u32"})
    EXPECT_FALSE(decode(weak).is_strong()) << weak;
}

TEST(OrderDependence, SparesUpdatesThatCommute) {
  using enum OrderDependence;
  EXPECT_EQ(order_dependence(decode("atom.add.u32"), false), None);
  EXPECT_EQ(order_dependence(decode("atom.add.u32"), true), AtomicResult);
  EXPECT_EQ(order_dependence(decode("red.add.f32"), false), FloatSum);
  EXPECT_EQ(order_dependence(decode("atom.exch.b32"), false), LastWriter);
}

// Changes one byte of the sources in each lane, and lets the handler show which bytes of the result follow.
TEST(Dependences, CoverAllThatHandlersDo) {
  struct Case {
    std::string_view mnemonic;
    ptx::Type result;
    std::vector<ptx::Type> sources;
    size_t most_links;
  };
  std::mt19937 random(1);
  for (const auto& [mnemonic, result, types, most_links] :
       std::initializer_list<Case>{{"prmt.b32", B32, {B32, B32, B32}, 5},
                                   {"slct.b32.s32", B32, {B32, B32, S32}, 2},
                                   {"slct.ftz.b32.f32", B32, {B32, B32, F32}, 2},
                                   {"fma.rn.f16x2", F16x2, {F16x2, F16x2, F16x2}, 6},
                                   {"add.u16x2", U16x2, {U16x2, U16x2}, 4},
                                   {"cvt.rn.bf16x2.f32", Bf16x2, {F32, F32}, 2},
                                   {"shr.u32", U32, {U32, U32}, 2},
                                   {"mov.b32", B32, {B32}, 1}}) {
    Bench bench(fmt::format(R"(.version 8.0 .target sm_90 .address_size 64
        .visible .entry k(.param .u64 data) {{
          .reg .b32 %r<4>;  .reg .b64 %at;
          mov.u32 %r0, %tid.x;  ld.param.u64 %at, [data];  mad.wide.u32 %at, %r0, 16, %at;
          ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%at];
          {} %r3{};  st.global.u32 [%at+12], %r3;  ret;
        }})",
                            mnemonic, std::string_view(", %r0, %r1, %r2").substr(0, 5 * types.size())),
                {.threads = 1}, nullptr, false);
    for (int trial = 0; trial < 100; ++trial) {
      LaneOperands operands{.results = {result}};
      for (const ptx::Type type : types)
        operands.sources.push_back({type, random() & (trial % 2 != 0 ? ~0U : 0x807f'ffffU)});
      std::vector<uint32_t> data(4 * kWarpSize);
      for (unsigned i = 0; i < data.size(); ++i)
        data[i] = i % 4 < types.size() ? operands.sources[i % 4].bits : 0;
      for (unsigned byte = 0; byte < 4 * types.size(); ++byte)
        data[4 * (byte + 1) + byte / 4] ^= (1 + random() % 255) << byte % 4 * 8;
      ASSERT_FALSE(bench.run("k", data).result.fault) << mnemonic;

      const Dependences links = dependences(decode(mnemonic), operands, 0);
      ASSERT_LE(links.size(), most_links) << mnemonic;
      std::array<uint64_t, 12> may_change{};
      for (const auto& [kind, source, from, to, lanes] : links) {
        for (unsigned byte = from.offset; byte < from.end(); ++byte)
          may_change.at(4 * source + byte) |= to.bits();
        if (kind != Dependence::Kind::Copies) continue;
        EXPECT_EQ((data[3] & to.bits()) >> 8 * to.offset, (data[source] & from.bits()) >> 8 * from.offset)
            << mnemonic;
      }
      for (unsigned byte = 0; byte < 4 * types.size(); ++byte)
        EXPECT_EQ((data[4 * (byte + 1) + 3] ^ data[3]) & ~may_change.at(byte), 0U)
            << mnemonic << ", byte " << byte;
    }
  }
}

TEST(Births, GoByElement) {
  constexpr uint64_t kOne = 0x3c00;
  constexpr uint64_t kInfinity = 0x7c00;
  constexpr uint64_t kNan = 0x7fff;
  const auto pair = [](uint64_t high, uint64_t low) { return Datum{F16x2, high << 16 | low}; };
  const std::array sources{pair(kInfinity, kNan), pair(kInfinity, kOne)};
  EXPECT_FALSE(is_born(pair(kNan, kNan), 0, sources));
  EXPECT_TRUE(is_born(pair(kNan, kNan), 1, sources));
  EXPECT_FALSE(is_born(pair(kInfinity, kNan), FloatClass::Infinity, sources));
  EXPECT_TRUE(is_born(pair(kInfinity, kOne), FloatClass::Infinity, std::array{pair(kOne, kInfinity)}));
}

}  // namespace
}  // namespace ptxemu::test
