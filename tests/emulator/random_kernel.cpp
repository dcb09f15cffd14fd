#include "tests/emulator/random_kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <random>
#include <span>
#include <utility>

namespace ptxemu::test {
namespace {

constexpr uint32_t kScratchWords = 1 << 14;
constexpr uint32_t kResultWords = 64;  // for each thread

// A register's kind is a letter: i for a small index, r and l for 32 and 64 random bits, f and d for floats,
// p for a predicate. In these patterns, =x is a result, $x a source, #n a number below n, and [a|b] a choice.
constexpr auto kArithmetic = std::to_array<std::string_view>({
    "mov.u32 =i, [%tid.x|%tid.y|%tid.z|%laneid|%ctaid.x|%ntid.x|#9|$i];",
    "[add|sub].s32 =i, $i, [$i|#40];",
    "[mul.lo.s32|shl.b32|shr.u32|shr.s32] =i, $i, #4;",
    "[and|or|xor].b32 =i, $i, [#64|31|32|-32|$i];",
    "mad.lo.s32 =i, %ctaid.x, %ntid.x, $i;",
    "[min|max|div|rem].[s32|u32] =i, $i, [$i|#9];",
    "and.b32 =i, $r, 63;",
    "sad.u32 =i, $i, $i, #9;",
    "[bfind.u32|cnot.b32] =i, $i;",
    "selp.b32 =i, $i, $i, $p;",
    "[add|sub|mul.lo|mul.hi|min|max|div|rem].[s32|u32] =r, [$r|$i], [$r|$i|-#9|#2000000000];",
    "[and|or|xor|shl].b32 =r, [$r|$i], [$r|$i];",
    "shr.[s32|u32] =r, $r, [$i|#40];",
    "[not|popc|clz|brev].b32 =r, [$r|$i];",
    "[abs|neg].s32 =r, [$r|$i];",
    "bfe.[s32|u32] =r, [$r|$i], #34, #34;",
    "bfi.b32 =r, $i, $r, #34, #34;",
    "[prmt.b32|shf.l.wrap.b32|shf.r.wrap.b32] =r, $r, $r, [#65536|#8|$i];",
    "lop3.b32 =r, $r, $i, $r, #256;",
    "cvt.[s32.s8|s32.s16|u32.u16|u8.u32|s16.s32] =r, [$r|$i];",
    "cvt.[u32.u64|s32.s64] =r, $l;",
    "mov.b64 {=r, =r}, $l;",
    "mov.b64 =l, {$i, $r};",
    "cvt.[s64.s32|u64.u32] =l, [$r|$i];",
    "mul.wide.[s32|u32] =l, [$r|$i], [$i|-#9|#9];",
    "[add|sub|mul.lo|mul.hi|min|div].[s64|u64] =l, $l, [$l|#99];",
    "[shl.b64|shr.s64|shr.u64] =l, $l, [$i|#70];",
    "setp.[eq|ne|lt|le|gt|ge].[s32|u32] =p, $i, [$i|#40];",
    "setp.[lt|ge].[s64|u64] =p, $l, $l;",
    "setp.[lt|geu|ne|gt][|.ftz].f32 =p, $f, $f;",
    "setp.[le|gtu].f64 =p, $d, $d;",
    "[and|or|xor].pred =p, $p, [|!]$p;",
    "cvt.rn.f32.[s32|u32] =f, $i;",
    "[add|sub|mul|min|max][|.ftz].f32 =f, $f, $f;",
    "fma.rn[|.ftz].f32 =f, $f, $f, $f;",
    "[abs|neg|cvt.rni.f32|cvt.sat.f32|ex2.approx|ex2.approx.ftz|rcp.approx.ftz].f32 =f, $f;",
    "div.[rn|rn|approx|full.ftz].f32 =f, $f, [0f40400000|0f40400000|$f];",
    "selp.f32 =f, $f, $f, $p;",
    "cvt.[rzi|rni|rmi].[s32|u32].f32 =r, $f;",
    "cvt.f64.f32 =d, $f;",
    "cvt.rn.f32.f64 =f, $d;",
    "[add|sub|mul|max].f64 =d, $d, $d;",
    "fma.rn.f64 =d, $d, $d, $d;",
    "add.cc.u32 %t, $r, $i; [addc.cc|subc.cc].u32 %t, $r, %t; [addc|subc].u32 =r, %t, $i;",
    "dp4a.[s32|u32].[s32|u32] =r, [$r|$i], $r, [$r|$i];",
    "fma.rm[|.ftz].f32 =f, $f, [$f|0f437c0000], 0f4b400001;",
    "cvt.rn.[f16x2|bf16x2].f32 =r, $f, $f;",
    "[add|mul|max].[f16x2|bf16x2] =r, $r, $r;",
    "fma.rn.[f16x2|bf16x2] =r, $r, $r, $r;",
});

// These bear poison in some lanes, and most let it die again.
constexpr auto kHazards = std::to_array<std::string_view>({
    "selp.f32 %x, 0f00000000, $f, $p; div.rn.f32 %y, [%x|$f], %x; add.f32 %x, %y, $f; setp.num.f32 %q, %y, "
    "%y; "
    "selp.f32 =f, %x, $f, [%q|%q|$p];",
    "selp.f32 %x, [0f00000000|0fbf800000], $f, $p; [rcp.rn|sqrt.rn].f32 %y, %x; [min|max].f32 =f, [%y, "
    "$f|$f, %y];",
    "selp.f32 %x, [0f43800000|0fc3800000], $f, $p; ex2.approx.ftz.f32 %y, %x; [add|mul].f32 %y, %y, "
    "0f3f800000; "
    "[rcp.rn|rcp.approx.ftz|neg].f32 =f, %y;",
    "selp.f32 %x, 0f00800000, $f, $p; mul.ftz.f32 %y, %x, %x; [st.global.f32 <%out+248>, %y|div.rn.f32 =f, "
    "$f, %y];",
    "selp.f32 %x, [0fff800000|0f7fc00001], $f, $p; [add|mul|sub].f32 %y, %x, [$f|%x]; [abs|cvt.sat.f32].f32 "
    "=f, %y;",
    "selp.f64 %z, 0d0000000000000000, $d, $p; div.rn.f64 %z, [%z|$d], %z; setp.lt.f64 %q, %z, $d; selp.f64 "
    "=d, %z, $d, [%q|$p];",
    "[@$p mov.f32 %unset, $f|selp.f32 =f, %unset, $f, $p];",
});

// As a debug build has them: %sp points to a variable of 64 bytes, which may not have been written.
constexpr auto kCalls = std::to_array<std::string_view>({
    "add.u64 %w, %sp, [0|16|32|32|60]; call (=f), twice, (%w, $f);",
    "add.u64 %w, [%sp|%data], [0|16]; call (=f), nested, (%w, $f);",
    "setp.eq.u32 %q, [%ctaid.x|%ctaid.x|$i], 1; mov.u64 %w, twice; @%q mov.u64 %w, nested; call (=f), %w, "
    "(%sp, $f), either;",
    "st.u64 <%sp+48>, [%sp|%data]; ld.u64 %w, <%sp+48>; ld.f32 =f, <%w+[4|8]>;",
});

constexpr std::string_view kFunctions = R"(
.func (.reg .b32 sum) triangle(.reg .b32 n) {
  .reg .pred %q; mov.u32 sum, 0; and.b32 n, n, 7;
AGAIN: add.u32 sum, sum, n; setp.eq.u32 %q, n, 0; @%q ret; sub.u32 n, n, 1; bra AGAIN;
}
.func (.reg .f32 y) twice(.reg .b64 p, .reg .f32 x) {
  .reg .f32 %a; ld.f32 %a, [p]; fma.rn.f32 y, %a, 0f40000000, x; st.f32 [p+4], x; ret;
}
.func (.reg .f32 y) nested(.reg .b64 p, .reg .f32 x) {
  .local .align 8 .b8 own[16]; .reg .b64 %o; .reg .f32 %a, %b;
  cvta.local.u64 %o, own; ld.f32 %a, [p+8]; st.f32 [%o], %a; st.u8 [%o+9], 7; bra ON;
ON: call (%a), twice, (%o, x); ld.f32 %b, [%o+4]; mul.f32 y, %a, %b; ret;
}
)";

// %a is an address that suits the space.
constexpr auto kAccesses = std::to_array<std::string_view>({
    "ld~.f32 =f, <%a>;",
    "ld~.f32 =f, <%a+[4|8|-4|128]>;",
    "ld~.[u32|s8|u8|s16|u16] =r, <%a+[0|4]>;",
    "st~.f32 <%a+[0|4]>, $f;",
    "st~.[u8|u16] <%a>, $i;",
    "[atom~.add.u32 =r,|red~.or.b32] <%a>, $i;",
});
constexpr auto kWideAccesses = std::to_array<std::string_view>({
    "ld~.v2.f32 {=f, =f}, <%a+[0|8]>;",
    "ld~.v4.f32 {=f, =f, =f, =f}, <%a+[0|16]>;",
    "ld~.[u64|v2.u32 {=r, =r}, <%a>; ld~.u64] =l, <%a>;",
    "st~.v2.f32 <%a>, {$f, $f};",
    "st~.v4.f32 <%a>, {$f, $f, $f, $f};",
});

constexpr auto kCollectives = std::to_array<std::string_view>({
    "shfl.sync.[up|down|bfly|idx].b32 =r, [$r|$i], [#34|$i], [31|0|0x181f], -1;",
    "shfl.sync.idx.b32 =i, $i, #32, 31, -1;",
    "vote.sync.[all|any].pred =p, $p, -1;",
    "vote.sync.ballot.b32 =r, $p, -1;",
    "setp.lt.u32 %q, %laneid, [4|3|32]; @%q mov.f32 %part, $f; shfl.sync.bfly.b32 %x, %part, [1|2|4], 31, "
    "-1; "
    "[max.f32|add.f32|xor.b32] %y, %x, %part; setp.eq.u32 %q, %laneid, [0|3]; "
    "[@%q st.global.f32 <%out+248>, %y|@%q st.shared.f32 <%tile>, %y|selp.f32 =f, %y, $f, %q];",
    "bar.sync 0;",
    "bar.sync 0;",
});

constexpr auto kBlocks = std::to_array<Dim3>(
    {{32}, {64}, {128}, {96}, {1}, {7}, {40}, {16, 4}, {8, 8}, {32, 2}, {4, 4, 4}, {6, 10}, {16, 16}});

class Writer {
 public:
  explicit Writer(std::mt19937_64& random) : random_(random) {}

  std::string kernel() {
    expand("mov.u32 +i, %tid.x; mov.u32 +i, %tid.y; mov.u32 +i, %ctaid.x; mul.lo.u32 +r, $i, 747796405;");
    expand("cvt.rn.f32.u32 +f, $i; mov.f32 +f, 0f3f400000; cvt.f64.f32 +d, $f; cvt.u64.u32 +l, $r;");
    expand("setp.lt.u32 +p, $i, #20;");
    for (unsigned at = 0, written = below(3) != 0 ? 64 : 32; at < written; at += 4)
      expand(fmt::format("st.f32 <%sp+{}>, $f;", at));
    if (below(8) != 0)
      expand(
          "mov.u32 %t, %thread; FILL: shl.b32 %s, %t, 2; add.u32 %s, %s, %tile; st.shared.f32 <%s>, $f; "
          "add.u32 %t, %t, %threads; setp.lt.u32 %q, %t, 4096; @%q bra FILL; bar.sync 0;");
    statements(30 + below(40), {});
    unsigned at = 0;
    for (const auto& [kind, names] : registers_) {
      for (const std::string& name : std::span(names).last(std::min<size_t>(names.size(), 5))) {
        text_ += kind == 'p' ? fmt::format("@{} st.global.u32 [%out+{}], 1;\n", name, at)
                             : fmt::format("st.global.b{} [%out+{}], {};\n",
                                           kind == 'l' || kind == 'd' ? 64 : 32, at, name);
        at += 8;
      }
    }
    return fmt::format(R"(.version 8.0
.target sm_90
.address_size 64{4}.entry k(.param .u64 data) {{
.shared .align 16 .b8 tile[16384];
.local .align 16 .b8 stack[64];
either: .callprototype (.reg .f32 _) _ (.reg .b64 _, .reg .f32 _);
.reg .b32 %i<{0}>, %r<{0}>, %n<{0}>, %s, %t, %tile, %thread, %threads;
.reg .b64 %l<{0}>, %g<{0}>, %w, %data, %out, %sp;
.reg .f32 %f<{0}>, %x, %y, %unset, %part; .reg .f64 %d<{0}>, %z; .reg .pred %p<{0}>, %q;
ld.param.u64 %data, [data]; mov.u32 %tile, tile; cvta.local.u64 %sp, stack;
mad.lo.u32 %t, %tid.z, %ntid.y, %tid.y; mad.lo.u32 %thread, %t, %ntid.x, %tid.x;
mul.lo.u32 %t, %ntid.x, %ntid.y; mul.lo.u32 %threads, %t, %ntid.z;
mad.lo.u32 %t, %ctaid.x, %threads, %thread; mad.wide.u32 %out, %t, {1}, %data; add.u64 %out, %out, {2};
{3}ret;
}})",
                       names_ + 1, 4 * kResultWords, 4 * kScratchWords, text_, kFunctions);
  }

 private:
  struct Place {
    unsigned depth = 0;
    bool together = true;  // all threads come here
    unsigned loop = 0;     // the innermost one's label
  };

  unsigned below(size_t count) { return random_() % count; }

  // Young registers are likelier, so that chains form.
  const std::string& existing(char kind) {
    const std::vector<std::string>& names = registers_.at(kind);
    return names[names.size() - 1 - below(below(3) == 0 ? names.size() : std::min<size_t>(names.size(), 3))];
  }

  void expand(std::string_view pattern, bool guarded = false) {
    std::vector<std::pair<char, std::string>> born;
    std::string rest(pattern);
    for (size_t at = 0; at < rest.size(); ++at) {
      const char mark = rest[at];
      if (mark == '[') {
        const size_t end = rest.find(']', at);
        std::vector<std::string> choices(1);
        for (const char each : rest.substr(at + 1, end - at - 1))
          each == '|' ? void(choices.emplace_back()) : choices.back().push_back(each);
        rest.replace(at, end + 1 - at, choices[below(choices.size())]);
        --at;
      } else if (mark == '#') {
        size_t digits = 0;
        text_ += std::to_string(below(std::stoul(rest.substr(at + 1), &digits)));
        at += digits;
      } else if (mark == '$') {
        text_ += existing(rest[++at]);
      } else if (mark == '=' || (mark == '+' && std::isalpha(rest[at + 1]) != 0)) {
        const char kind = rest[++at];
        const bool reuses =
            mark == '=' && (guarded || below(4) == 0) && std::ranges::count(pattern, '=') == 1;
        text_ +=
            reuses ? existing(kind) : born.emplace_back(kind, fmt::format("%{}{}", kind, ++names_)).second;
      } else {
        text_ += mark == '<' ? '[' : mark == '>' ? ']' : mark;
        if (mark != ';') continue;
        for (auto& [kind, name] : std::exchange(born, {})) registers_[kind].push_back(name);
      }
    }
    text_ += '\n';
  }

  void instruction(std::string_view pattern) {
    const bool guarded =
        below(5) == 0 && std::ranges::count(pattern, '=') <= 1 && std::ranges::count(pattern, ';') == 1;
    expand(guarded ? "@[|!]$p " + std::string(pattern) : std::string(pattern), guarded);
  }

  void accesses() {
    const bool shared = below(2) == 0;
    const bool wide = below(3) == 0;
    const std::string address = fmt::format("%{}{}", shared ? 'n' : 'g', ++names_);
    // A wild index is rare, since it ends the kernel.
    expand(below(3) == 0 ? "mov.u32 %t, $i;"
                         : "[and.b32 %t, $i, 511|add.u32 %t, %thread, #40|mov.u32 %t, %tid.x];");
    expand(fmt::format(
        fmt::runtime(shared ? "mad.lo.s32 {0}, %t, {1}, %tile; add.u32 {0}, {0}, {2};"
                            : "mul.wide.s32 %w, %t, {1}; add.u64 {0}, %data, %w; add.u64 {0}, {0}, {2};"),
        address, wide ? "16" : "[4|4|4|8|12]", below(16) == 0 ? "0" : "1024"));
    accesses_at(address, shared ? ".shared" : below(4) == 0 ? "" : ".global", wide);
  }

  // At a fixed place, at one that lanes agree on, or each at its own.
  void local_accesses() {
    const bool wide = below(3) == 0;
    const bool generic = below(2) == 0;
    const std::string address = fmt::format("%g{}", ++names_);
    expand(fmt::format(
        "and.b32 %t, [#8|#8|%ctaid.x|$i], {}; mad.wide.u32 %w, %t, {}, 16; {} {}, stack; add.u64 {}, {}, %w;",
        wide ? 1 : 7, wide ? 16 : 4, generic ? "cvta.local.u64" : "mov.u64", address, address, address));
    accesses_at(address, generic ? "" : ".local", wide);
  }

  void accesses_at(const std::string& address, std::string_view space, bool wide) {
    for (unsigned count = 1 + below(4); count != 0; --count) {
      std::string pattern(wide ? kWideAccesses[below(kWideAccesses.size())]
                               : kAccesses[below(kAccesses.size())]);
      if (space == ".local" && pattern.starts_with("[atom")) continue;
      for (size_t at = 0; (at = pattern.find("%a")) != std::string::npos;) pattern.replace(at, 2, address);
      for (size_t at = 0; (at = pattern.find('~')) != std::string::npos;) pattern.replace(at, 1, space);
      instruction(pattern);
    }
  }

  // As a compiler writes `array[index]`, with registers that nothing else writes.
  void subscript() {
    const unsigned name = names_ += 2;
    const bool wide = below(4) == 0;
    expand(
        fmt::format("[mov.u32 %n{0}, $i|add.u32 %n{0}, %tid.x, #40|sub.u32 %n{0}, %laneid, %ctaid.x|mov.u32 "
                    "%n{0}, %tid.y|"
                    "mad.lo.u32 %n{0}, %tid.y, 48, %tid.x|and.b32 %n{0}, $r, 1023];",
                    name));
    const bool shared = below(3) == 0;
    expand(fmt::format(fmt::runtime(shared ? "mad.lo.u32 %n{1}, %n{0}, {2}, %tile;"
                                           : "mul.wide.[s32|u32] %g{1}, %n{0}, {2}; "
                                             "add.s64 %g{0}, [%data, %g{1}|%g{1}, %data];"),
                       name, name - 1, wide ? 8 : 4));
    for (unsigned count = 1 + below(3) / 2; count != 0; --count) {
      expand(fmt::format(
          fmt::runtime(below(3) != 0 ? "ld.{0}.{2} ={3}, <{1}+64>;" : "st.{0}.{2} <{1}+64>, ${3};"),
          shared ? "shared" : "global", shared ? fmt::format("%n{}", name - 1) : fmt::format("%g{}", name),
          wide ? "u64" : "u32", wide ? 'l' : 'r'));
    }
  }

  void nested(Place place) {
    const auto outside = registers_;
    ++place.depth;
    statements(1 + below(7), place);
    registers_ = outside;
  }

  void choice(Place place) {
    const unsigned label = ++names_;
    place.together = false;
    expand(fmt::format("[|setp.lt.u32 =p, $i, #40;|setp.gt.f32 =p, $f, $f;] @[|!]$p bra ELSE{};", label));
    nested(place);
    const bool otherwise = below(2) == 0;
    expand(fmt::format(fmt::runtime(otherwise ? "bra END{0}; ELSE{0}:" : "ELSE{0}:"), label));
    if (otherwise) nested(place);
    expand(fmt::format("END{}:", label));
  }

  void loop(Place place) {
    const bool uniform = below(2) == 0;
    place.together &= uniform;
    const unsigned label = ++names_;
    place.loop = uniform ? 0 : label;
    expand(fmt::format("and.b32 %n{0}, {1}, 3; LOOP{0}: add.u32 =i, %n{0}, $i;", label,
                       uniform ? "[3|%ctaid.x]" : "$i"));
    nested(place);
    expand(fmt::format(
        "NEXT{0}: sub.s32 %n{0}, %n{0}, 1; setp.ge.s32 %q, %n{0}, 0; @%q bra LOOP{0}; DONE{0}:", label));
  }

  void statements(unsigned count, const Place& place) {
    for (; count != 0; --count) {
      const unsigned roll = below(100);
      if (roll < 14) {
        accesses();
      } else if (roll < 21 && place.depth < 3) {
        choice(place);
      } else if (roll < 26 && place.depth < 3) {
        loop(place);
      } else if (roll < 30 && place.loop != 0) {
        expand(fmt::format("@$p bra [NEXT|DONE]{};", place.loop));
      } else if (roll < 34 && place.together) {
        expand(kCollectives[below(kCollectives.size())]);
      } else if (roll >= 92) {
        subscript();
      } else if (roll >= 87) {
        local_accesses();
      } else if (roll >= 84) {
        expand(kCalls[below(kCalls.size())]);
      } else if (roll >= 79) {
        expand(kHazards[below(kHazards.size())]);
      } else if (roll == 35) {
        expand("[setp.eq.u32 %q, $i, #40; @%q ret|activemask.b32 =r|call (=r), triangle, ($i)];");
      } else {
        instruction(kArithmetic[below(kArithmetic.size())]);
      }
    }
  }

  std::mt19937_64& random_;
  std::string text_;
  unsigned names_ = 0;
  std::map<char, std::vector<std::string>> registers_;  // that are written wherever the text now is
};

}  // namespace

RandomKernel::RandomKernel(uint64_t seed) : grid{3} {
  std::mt19937_64 random(seed);
  block = kBlocks[random() % kBlocks.size()];
  ptx = Writer(random).kernel();
  constexpr std::array kOddNumbers{0x7fc0'0001U, 0xff80'0000U, 0x7f7f'ffffU,
                                   0x0000'0100U, 0x0080'0000U, 0x8000'0000U};
  data.resize(kScratchWords + grid.count() * block.count() * kResultWords);
  for (uint32_t& word : std::span(data).first(kScratchWords)) {
    word = random() % 512 == 0 ? kOddNumbers[random() % kOddNumbers.size()]
                               : std::bit_cast<uint32_t>(static_cast<float>(random() % 4096) / 512 - 4);
  }
}

}  // namespace ptxemu::test
