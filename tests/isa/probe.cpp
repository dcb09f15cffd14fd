#include "tests/isa/probe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <iterator>
#include <optional>
#include <sstream>
#include <utility>

#include "numerics/format.h"
#include "support/bits.h"

namespace ptxemu::probe {
namespace {

using numerics::Format;

constexpr uint32_t kTileWords = 32;  // for each thread

struct Kind {
  explicit Kind(const std::string& text) : fills_tile(text.starts_with("tile:")), mood(text.back()) {
    const std::string name = text.substr(fills_tile ? text.find(':') + 1 : 0);
    element = name.substr(0, name.find_first_of("x~?_^"));
    if (name.size() > element.size() && name[element.size()] == 'x') count = name[element.size() + 1] - '0';
  }

  std::optional<Format> format() const {
    if (element == "f64") return numerics::kF64;
    if (element == "f32") return numerics::kF32;
    if (element == "f16") return numerics::kF16;
    if (element == "bf16") return numerics::kBf16;
    if (element == "e4m3") return numerics::kE4m3;
    if (element == "e5m2") return numerics::kE5m2;
    return {};
  }
  int element_bits() const {
    if (format()) return format()->width();
    return element.starts_with('b') && element != "bits" ? std::stoi(element.substr(1)) : 32;
  }
  std::string register_type() const {
    return element == "pred" ? ".pred" : fmt::format(".b{}", element_bits() * count);
  }

  bool fills_tile;
  char mood;
  std::string element;
  int count = 1;
};

// SplitMix64's finaliser.
uint64_t mix(uint64_t z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// Every digest depends on this class, down to the order in which it draws its numbers.
class Operands {
 public:
  static constexpr int kEdges = 32;
  static constexpr int kNoEdge = -1;

  int any_edge() { return static_cast<int>(draw() % kEdges); }

  uint64_t make(const Kind& kind, int edge) {
    if (kind.element == "pred") return draw() & 1;
    if (kind.element == "count") return draw() % 72;
    if (kind.element == "lane") return draw() % 32;
    if (kind.element == "bits") return draw() >> 32;
    if (kind.element == "meta1:2") return make_metadata({0x4, 0xe});
    if (kind.element == "meta2:4") return make_metadata({0x4, 0x8, 0x9, 0xc, 0xd, 0xe});
    if (kind.element == "meta-any") return make_metadata({1, 2, 3, 4, 6, 7, 8, 9, 0xb, 0xc, 0xd, 0xe});
    uint64_t packed = 0;
    for (int i = 0; i < kind.count; ++i) {
      if (i > 0 && edge != kNoEdge) edge = any_edge();
      const uint64_t value = kind.format() ? make_float(*kind.format(), kind.mood, edge)
                                           : make_integer(kind.element_bits(), edge);
      packed |= value << i * kind.element_bits();
    }
    return packed;
  }

 private:
  uint64_t draw() { return mix(state_ += 0x9e3779b97f4a7c15); }

  uint64_t make_metadata(std::initializer_list<uint64_t> nibbles) {
    uint64_t word = 0;
    for (int i = 0; i < 8; ++i) word = word << 4 | std::data(nibbles)[draw() % nibbles.size()];
    return word;
  }

  uint64_t make_float(Format format, char mood, int edge) {
    const int bias = format.bias();
    const int top = 2 * bias + 1;
    const uint64_t ones = format.min_normal() - 1;
    const uint64_t half = format.quiet_bit();
    const auto pack = [&](uint64_t sign, int exponent, uint64_t fraction) {
      return format.sign((sign & 1) != 0) | std::clamp(exponent, 0, top) * format.min_normal() |
             (fraction & ones);
    };
    const uint64_t sign = draw();
    const uint64_t fraction = draw();
    const uint64_t pick = draw();
    const uint64_t spread = draw() >> 8;
    const auto below = [&](int limit) { return static_cast<int>(spread % limit); };

    if (mood == '?' && pick % 8 == 0) return pack(sign, 0, 0);
    if (mood == '?' && pick % 128 == 1) edge = below(kEdges);
    if (mood == '~' || (mood == '?' && pick % 128 != 1)) return pack(sign, bias - 5 + below(9), fraction);
    if (mood == '_')
      return pick % 2 == 0
                 ? pack(sign, 0, 0)
                 : pack(sign, below(3), fraction >> 50 >> pick / 2 % 14 | (pick & 64 ? fraction : 0));
    if (mood == '^') return pack(sign, top - 1 - below(12), fraction);
    if (edge != kNoEdge) {
      const std::array<std::pair<int, uint64_t>, kEdges / 2> edges = {{{0, 0},
                                                                       {0, 1},
                                                                       {0, ones},
                                                                       {1, 0},
                                                                       {bias - 1, 0},
                                                                       {bias - 1, ones},
                                                                       {bias, 0},
                                                                       {bias, 1},
                                                                       {bias, half},
                                                                       {bias + 1, half / 2},
                                                                       {bias + 31, 0},
                                                                       {top - 2, 1},
                                                                       {top - 1, ones},
                                                                       {top, 0},
                                                                       {top, half | 1},
                                                                       {top, 1}}};
      return pack(edge, edges[edge / 2].first, edges[edge / 2].second);
    }
    switch (pick % 8) {
      case 0: return fraction & low_bits(format.width());
      case 1: return pack(sign, below(3), fraction);
      case 2: return pack(sign, top - 1 - below(3), fraction);
      case 3: return pack(sign, bias - 30 + below(96), fraction << spread / 96 % format.fraction_bits);
      case 4: return pack(sign, bias / 2 - 8 + below(12), fraction);
      default: return pack(sign, bias - 4 + below(12), fraction);
    }
  }

  uint64_t make_integer(int bits, int edge) {
    const uint64_t high = uint64_t{1} << (bits - 1);
    const uint64_t value = draw();
    const uint64_t shift = draw() % bits;
    const std::array<uint64_t, kEdges / 2> edges = {0,  1,   2,   7,   16,     31,       32,       33,
                                                    64, 127, 128, 255, 0x8000, 0x800000, high / 2, high - 1};
    if (edge != kNoEdge) return (edge % 2 == 1 ? ~edges[edge / 2] : edges[edge / 2]) & low_bits(bits);
    return (shift % 2 == 1 ? value : static_cast<int64_t>(value) >> (64 - bits + shift)) & low_bits(bits);
  }

  uint64_t state_ = 1;
};

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

constexpr std::string_view kKernel = R"(.version 8.7
.target {target}
.address_size 64
.visible .entry probe(.param .u64 in, .param .u64 out, .param .u64 scratch)
{{
.reg .b32 %i, %j, %s, %threads, %t<4>;
.reg .b64 %in, %out, %g, %w<4>;
.reg .b16 %h<4>;
.reg .pred %p<4>;
.shared .align 16 .b8 slots[{shared_bytes}];
mov.u32 %j, %tid.x;
mov.u32 %s, slots;
mad.lo.u32 %s, %j, {scratch_bytes}, %s;
mov.u32 %i, %ctaid.x;
mov.u32 %threads, %ntid.x;
mad.lo.u32 %i, %i, %threads, %j;
{before}{code}
{after}ret;
}}
)";

// The tile is aligned for every swizzle. Its words are those of one input, from cases all over the grid.
std::string fill_tile(size_t input, size_t inputs) {
  std::string text = fmt::format(
      ".reg .b32 %tile;\n.reg .b64 %matrix;\n.shared .align 1024 .b8 tile[{}];\nmov.u32 %tile, tile;\n"
      "shr.u32 %t0, %tile, 4;\nand.b32 %t0, %t0, 0x3fff;\ncvt.u64.u32 %matrix, %t0;\n"
      "mov.u32 %t0, %tid.x;\nmad.lo.u32 %t0, %t0, 4, %tile;\nld.param.u64 %w0, [in];\n"
      "cvta.to.global.u64 %w0, %w0;\n",
      kTileWords * kBlock * 4);
  for (uint32_t word = 0; word < kTileWords; ++word) {
    text += fmt::format(
        "mad.lo.u32 %t1, %i, {}, {};\nand.b32 %t1, %t1, {};\nmad.wide.u32 %w1, %t1, {}, %w0;\n"
        "ld.global.b32 %t1, [%w1+{}];\nst.shared.b32 [%t0+{}], %t1;\n",
        2 * word + 1, 61 * word, kCases - 1, 8 * inputs, 8 * input, 4 * kBlock * word);
  }
  return text;
}

std::string point_at_case(std::string_view pointer, std::string_view parameter, size_t stride) {
  return fmt::format(
      "ld.param.u64 {0}, [{1}];\ncvta.to.global.u64 {0}, {0};\nmad.wide.u32 {0}, %i, {2}, {0};\n", pointer,
      parameter, stride);
}

}  // namespace

Form make_form(const std::string& outputs, const std::string& inputs, const std::string& code) {
  return {words_of(outputs), words_of(inputs), code};
}

std::vector<Recorded> read_recorded(const std::string& path) {
  std::vector<Recorded> all;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    uint64_t digest = 0;
    std::array<std::string, 3> parts;
    (fields >> std::hex >> digest).ignore();
    for (std::string& part : parts) std::getline(fields, part, '\t');
    if (!fields) return {};
    all.push_back({digest, make_form(parts[0], parts[1], parts[2])});
  }
  return all;
}

std::string to_line(const Recorded& recorded) {
  return fmt::format("{:016x}\t{}\t{}\t{}", recorded.digest, fmt::join(recorded.form.outputs, " "),
                     fmt::join(recorded.form.inputs, " "), recorded.form.code);
}

std::string kernel_text(const Form& form) {
  std::string before = point_at_case("%in", "in", 8 * form.inputs.size()) +
                       point_at_case("%out", "out", 8 * form.outputs.size()) +
                       point_at_case("%g", "scratch", kScratchBytes);
  std::string after;
  for (size_t k = 0; k < form.outputs.size(); ++k) {
    const std::string type = Kind(form.outputs[k]).register_type();
    before += fmt::format(".reg {} %d{};\n", type, k);
    after += type == ".pred"
                 ? fmt::format("selp.b32 %j, 1, 0, %d{};\nst.global.b32 [%out+{}], %j;\n", k, 8 * k)
                 : fmt::format("st.global{} [%out+{}], %d{};\n", type, 8 * k, k);
  }
  for (size_t k = 0; k < form.inputs.size(); ++k) {
    const std::string type = Kind(form.inputs[k]).register_type();
    before += fmt::format(".reg {} %a{};\n", type, k);
    before += type == ".pred"
                  ? fmt::format("ld.global.b32 %j, [%in+{}];\nsetp.ne.b32 %a{}, %j, 0;\n", 8 * k, k)
                  : fmt::format("ld.global{} %a{}, [%in+{}];\n", type, k, 8 * k);
  }
  const bool warpgroup = form.code.find("wgmma") != std::string::npos;
  for (size_t k = 0; k < form.inputs.size(); ++k) {
    if (!Kind(form.inputs[k]).fills_tile) continue;
    before += fill_tile(k, form.inputs.size()) + (warpgroup ? "fence.proxy.async;\n" : "") + "bar.sync 0;\n";
  }
  return fmt::format(kKernel, fmt::arg("target", warpgroup ? "sm_90a" : "sm_90"),
                     fmt::arg("shared_bytes", kScratchBytes * kBlock),
                     fmt::arg("scratch_bytes", kScratchBytes), fmt::arg("before", before),
                     fmt::arg("code", form.code), fmt::arg("after", after));
}

std::vector<uint64_t> make_inputs(const std::vector<std::string>& kinds) {
  constexpr int kEdges = Operands::kEdges;
  const std::vector<Kind> parsed(kinds.begin(), kinds.end());
  const int edge_cases = kinds.size() == 1 ? kEdges : kEdges * kEdges;
  std::vector<uint64_t> inputs;
  Operands operands;
  for (int i = 0; i < int{kCases}; ++i) {
    bool has_nan = false;
    for (size_t k = 0; k < parsed.size(); ++k) {
      int edge = Operands::kNoEdge;
      if (i < edge_cases) edge = k == 0 ? i % kEdges : k == 1 ? i / kEdges : operands.any_edge();
      uint64_t value = operands.make(parsed[k], edge);
      // Which of two f64 NaNs survives depends on the order that ptxas gives them, so allow only one.
      if (parsed[k].element == "f64" && numerics::kF64.is_nan(value) && std::exchange(has_nan, true)) {
        value = std::bit_cast<uint64_t>(3.0);
      }
      inputs.push_back(value);
    }
  }
  return inputs;
}

uint64_t digest_of(const std::vector<uint64_t>& outputs) {
  uint64_t digest = outputs.size();
  for (const uint64_t word : outputs) digest = mix(digest ^ word);
  return digest;
}

}  // namespace ptxemu::probe
